"""Every row of the table of operators against PyTorch, forward and backward, on random shapes."""

import json
from pathlib import Path

import pytest
from support import FRAMEWORKS, ROOT, framework_python, needs, run, slow_but_for_the_first

from trainzoo.porting.operators import FRAMEWORKS as TARGETS
from trainzoo.porting.operators import OPERATORS

pytestmark = needs("pytorch")
BOUND = 2e-5
SEED = 0
UNDER_TEST = [name for name in TARGETS if name in FRAMEWORKS]


def script(framework, name, *arguments):
    argv = [framework_python(framework), Path(__file__).with_name(name), *arguments]
    return run(argv, env={"PYTHONPATH": ROOT / "common"}).stdout


@pytest.fixture
def cases(once):
    return once("operators", lambda folder: script("pytorch", "operator_cases.py", folder, SEED, *TARGETS))


def test_the_cases_use_every_row(cases):
    assert set(OPERATORS) - set(json.loads((cases / "used.json").read_text())) == set()


@pytest.mark.parametrize("framework", UNDER_TEST)
@pytest.mark.parametrize("use", slow_but_for_the_first(["training", "export"]))
def test_each_case_has_pytorch_s_output_and_gradients_and_exports_for_any_batch(cases, framework, use):
    errors = json.loads(script(framework, "run_operators.py", cases, framework, use).splitlines()[-1])
    assert len(errors) == len(list(cases.glob("*.expected.npz")))
    assert {name: error for name, error in errors.items() if isinstance(error, str) or error > BOUND} == {}
