"""A graph in ONNX Runtime gives the plain network's answers, or is not used."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import support
from PIL import Image
from support import ROOT, needs, run

import trainzoo
from trainzoo.acceleration import MANY_INPUTS
from trainzoo.errors import TrainzooError
from trainzoo.launch.environments import framework_environment
from trainzoo.workflows import graph_libraries
from trainzoo.workflows.trained import open_trained

JOBS = ROOT / "tests/released/stored/jobs"
TASKS = ("classification", "masked_language_model")
ROUNDING = 1e-5


@pytest.fixture
def outcomes(once):
    def make(folder):
        jobs = {task: open_trained(str(JOBS / task)).loading("pytorch")[0]["job"] for task in TASKS}
        (folder / "jobs.json").write_text(json.dumps(jobs))
        (folder / "helper.py").touch()
        python = framework_environment("pytorch", "cpu", ["text", "onnx"]).prepare()
        env = {"PYTHONPATH": ROOT / "common", "TRAINZOO_HOME": folder / "home"}
        done = run([python, Path(__file__).with_name("graph_scenarios.py"), "jobs.json"], env=env, cwd=folder)
        (folder / "outcomes.json").write_text(done.stdout.splitlines()[-1])

    return json.loads((once("graphs", make) / "outcomes.json").read_text())


@needs("pytorch")
@pytest.mark.slow
class TestInPyTorch:
    @pytest.mark.parametrize("network", ["images", "texts", "another encoder"])
    def test_a_graph_gives_the_plain_outputs_on_new_inputs(self, outcomes, network):
        assert outcomes[network]["graph"] and outcomes[network]["error"] < ROUNDING

    @pytest.mark.parametrize(
        ("fault", "reason"),
        [
            ("wrong", "other outputs"),
            ("random", "other outputs"),
            ("branch for long texts", "other outputs"),
            ("branch for short texts", "other outputs"),
            ("branch on a value", "each input's values"),
            ("values as a list", "each input's values"),
            ("count of a mask", "each input's values"),
            ("caught", "each input's values"),
            ("no operator", "no form in ONNX"),
        ],
    )
    def test_an_unfaithful_graph_is_rejected_once(self, outcomes, fault, reason):
        first, again = outcomes[fault], outcomes[fault]["again"]
        assert not first["graph"] and reason in first["said"]
        assert not again["graph"] and not again["said"]
        assert first["error"] == 0 or fault == "random"

    def test_a_graph_must_repay_its_making_and_be_no_slower(self, outcomes):
        for case in ("few", "first use", "one by one"):
            assert outcomes[case] == {"graph": False, "error": 0, "said": ""}, case
        assert not outcomes["slow"]["graph"] and "slower" in outcomes["slow"]["said"]

    def test_the_plain_network_takes_over_from_a_graph_that_fails(self, outcomes):
        found = outcomes["damaged"]
        assert (found["graph"], found["kept"], found["error"]) == (False, False, 0)
        assert "PyTorch takes over" in found["said"]

    def test_a_stored_graph_serves_only_its_own_weights_settings_and_code(self, outcomes):
        assert [case for case, served in outcomes["stored"].items() if served] == ["the same", "restored"]
        assert outcomes["after an edit"] == [True, False]

    def test_a_reused_job_moves_to_a_graph_and_the_next_start_needs_no_pytorch(self):
        shutil.copytree(JOBS / "classification", "job")
        Path("new").mkdir()
        for number, pixels in enumerate(
            np.random.RandomState(0).randint(0, 256, (MANY_INPUTS, 9, 9), np.uint8)
        ):
            Image.fromarray(pixels).save(f"new/{number:03}.png")
        Path("new/050.png").write_text("no image")
        words = ["predict", "job", "new", "--json", "--device", "cpu"]
        assert "ONNX Runtime gave" not in support.trainzoo(*words, status=1).stderr
        done = support.trainzoo(*words, status=1)
        assert "ONNX Runtime gave" in done.stderr and f"1 of {MANY_INPUTS} inputs" in done.stderr
        answers, has_pytorch = {"first": list(map(json.loads, done.stdout.splitlines()))}, {}
        for choice in ("auto", "off"):
            before = set(psutil.Process().children())
            with trainzoo.load("job", device="cpu", fast_paths=choice, quiet=True) as model:
                answers[choice] = model.predict("new")
                (worker,) = set(psutil.Process().children()) - before
                has_pytorch[choice] = any("libtorch" in each.path for each in worker.memory_maps())
        assert has_pytorch == {"auto": False, "off": True}
        for *fast, plain in zip(*answers.values(), strict=True):
            for answer in fast:
                assert (answer["image"], answer.get("error")) == (plain["image"], plain.get("error"))
                for ours, theirs in zip(answer.get("classes", ()), plain.get("classes", ()), strict=True):
                    assert ours == pytest.approx(theirs, abs=ROUNDING)


def test_a_failed_install_costs_one_notice_and_is_not_repeated(monkeypatch, tmp_path):
    tried, said = [], []

    def environment(framework, vendor, purposes):
        def prepare():
            tried.append(purposes)
            if "onnx" in purposes:
                raise TrainzooError("pip could not install it")

        return SimpleNamespace(is_ready="onnx" not in purposes, prepare=prepare)

    monkeypatch.setenv("TRAINZOO_HOME", str(tmp_path))
    monkeypatch.setattr(graph_libraries, "framework_environment", environment)
    assert not any(graph_libraries.has_onnx([], installs, said.append) for installs in (False, True, True))
    assert (tried, len(said)) == ([[], ["onnx"]], 1)
