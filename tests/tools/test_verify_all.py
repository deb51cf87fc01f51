"""`make verify-all`: which entries and stages run. `make test-slow` runs a part of the real ones."""

import json
import math
import runpy
import sys

import pytest
from support import FRAMEWORKS, ROOT, edit, needs, run
from tools.test_index import LENET, clone, index  # noqa: F401 (a fixture)

from trainzoo import catalog
from trainzoo.launch.calls import call
from trainzoo.workflows.verify import records
from trainzoo.workflows.verify.stages import Stages, planned


def verify_all(clone, *words, status=0):  # noqa: F811
    return run([sys.executable, clone / "tools/verify_all.py", *words], status=status).stdout


def test_a_model_that_misses_its_threshold_is_recorded_as_failed(clone):  # noqa: F811
    framework = "paddlepaddle" if "paddlepaddle" in FRAMEWORKS else FRAMEWORKS[0]  # the quickest to start
    edit(clone / LENET / "model.yaml", "lr: 0.02", "lr: 0\n  total_steps: 5")
    assert "FAILED to pass `learns`" in verify_all(clone, "lenet", "-f", framework, status=1)
    path = clone / LENET / framework / "verified.json"
    record = json.loads(path.read_text())
    assert [stage["passed"] for stage in record["stages"]] == [False]
    index(clone)
    assert f"[**failed**]({LENET}/{framework}/README.md)" in (clone / "README.md").read_text()

    path.write_text(json.dumps({**record, "stages": [{**record["stages"][0], "passed": True}]}))
    assert "Running 0 of 1" in verify_all(clone, "lenet", "-f", framework)
    current = json.loads(path.read_text())
    path.write_text(json.dumps({**current, "elsewhere": {"resumes on two cards": "../../gone/pytorch"}}))
    assert "stale" in verify_all(clone, "lenet", "-f", framework, "--list")
    path.write_text(json.dumps(current))
    index(clone)
    assert f"[✓]({LENET}/{framework}/README.md)" in (clone / "README.md").read_text()
    edit(clone / LENET / "model.yaml", "lr: 0\n", "lr: 0.01\n")
    index(clone, "--check")  # a stale record blocks nothing
    index(clone)
    assert f"[stale]({LENET}/{framework}/README.md)" in (clone / "README.md").read_text()


def test_a_stage_that_an_entry_leaves_to_another_is_run_by_that_one():
    zoo, runners = catalog.all_cards([ROOT]), {}
    for entry in records.entries(zoo):
        runners[str(entry)] = {stage: str(other) for stage, other in planned(entry, zoo).items()}
    for name, stages in runners.items():
        assert stages["learns"] == stages["equals the reference"] == name
        assert all(runners[other][stage] == other for stage, other in stages.items())
        assert all(hasattr(Stages, stage.replace(" ", "_")) for stage in stages)
        assert not name.endswith("/pytorch") or set(stages.values()) == {name}
    assert runners["resnet50/mindspore"]["fails on shuffled labels"] == "resnet50/pytorch"
    assert runners["resnet50/mindspore"]["resumes on two cards"] == "lenet/mindspore"


WRONG_ENGINE = """
_create = create


def create(spec, *more):
    import dataclasses

    return _create(dataclasses.replace(spec, std=[1.01 * each for each in spec.std]), *more)
"""


@needs("pytorch")
@pytest.mark.parametrize(
    "framework", ["pytorch", pytest.param("paddlepaddle", marks=[needs("paddlepaddle"), pytest.mark.slow])]
)
def test_a_fault_in_an_engine_fails_its_entry(clone, framework):  # noqa: F811
    """One that is too slight to keep the model from learning."""
    with (clone / "common/trainzoo/frameworks" / framework / "engine.py").open("a") as engine:
        engine.write(WRONG_ENGINE)
    said = verify_all(clone, "lenet", "-f", framework, "--brief", status=1)
    assert "FAILED to pass `equals the reference`" in said and "outputs (inference)" in said


def test_every_entry_has_its_turn_and_a_budget_takes_the_cheapest(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    tool = runpy.run_path(ROOT / "tools/verify_all.py")
    entries = records.entries(catalog.all_cards())
    days = range(700_001, 700_001 + math.ceil(len(entries) / 2))
    turns = [tool["choose"](entries, [], False, True, day) for day in days]
    assert {len(turn) for turn in turns} == {2} and {entry for turn in turns for entry in turn} == set(
        entries
    )
    costs = sorted(map(tool["cost"], entries))
    assert sorted(map(tool["cost"], tool["cheapest"](entries, sum(costs[:5]) + 1))) == costs[:5]
    models = [sum(map(tool["cost"], group)) for group in tool["by_model"](entries)]
    assert models == sorted(models, reverse=True) and sum(models) == sum(costs)


@needs("pytorch")
def test_the_classifiers_have_torchvision_s_parameters(tmp_path, monkeypatch):
    (tmp_path / "shapes.py").write_text(
        "import importlib, torch, torchvision\n"
        "from trainzoo.engine import ModelConfig\n"
        "def compare(models):\n"
        "    found = {}\n"
        "    for name, (module, size, options) in models.items():\n"
        "        with torch.device('cpu' if 'regnet' in name else 'meta'):  # it computes its widths\n"
        "            ours = importlib.import_module(module).build(ModelConfig(1000, 3, size, options))\n"
        "            theirs = torchvision.models.get_model(name)\n"
        "        own, other = ({k: v.shape for k, v in net.state_dict().items()} for net in (ours, theirs))\n"
        "        found[name] = own == other and sum(p.numel() for p in theirs.parameters())\n"
        "    return found\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    names = {"resnext50": "resnext50_32x4d", "shufflenet_v2": "shufflenet_v2_x1_0"}
    names.update(squeezenet="squeezenet1_1", regnet="regnet_y_400mf", efficientnet_v2="efficientnet_v2_s")
    names.update(wide_resnet="wide_resnet50_2")
    unlike = ("mobilenet_v3", "googlenet")  # one has timm's names, and the other no auxiliary heads
    others = (c for c in catalog.all_cards() if "architecture" not in c.libraries and c.name not in unlike)
    imagenet = [c for c in others if c.dataset == "ImageNet"]
    cards = {names.get(c.name, c.name): c for c in imagenet}
    counts = call(
        "pytorch",
        "shapes:compare",
        {
            "models": {
                name: (c.module("pytorch"), c.recipe["image_size"], c.options) for name, c in cards.items()
            }
        },
    )
    assert len(counts) == 16 and counts == {name: card.parameters for name, card in cards.items()}
