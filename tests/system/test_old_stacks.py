"""Old Pythons with old stock wheels of PyTorch, which stand in for the vendors' images.

TRAINZOO_TEST_STACKS names them, separated by colons. `.ci/run` makes the oldest.
"""

import json
import os
import sys
from pathlib import Path

import pytest
import support
from support import ROOT, losses, result, run
from workflows.test_openi import C2NET, write_mnist

STACKS = [python for python in os.environ.get("TRAINZOO_TEST_STACKS", "").split(os.pathsep) if python]
pytestmark = [pytest.mark.system, support.needs("pytorch")]
IMPORT_ALL = """
import importlib, pkgutil, trainzoo
others = ("paddlepaddle", "tensorflow", "mindspore", "decoder", "crop_kernel", "zoo", "gguf")
for module in pkgutil.walk_packages(trainzoo.__path__, "trainzoo."):
    if "pytorch" not in module.name and not set(module.name.split(".")) & set(others):
        importlib.import_module(module.name)
"""


@pytest.fixture(params=STACKS)
def stack(request):
    """Runs a command with this Python as the active one, which must be left as it was."""
    python = Path(request.param)
    before = run([python, "-m", "pip", "freeze"]).stdout

    def active(*argv, env=None, **options):
        path = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
        return run(argv, env={"PATH": path, **(env or {})}, **options)

    active.trainzoo = lambda *words, **options: active("python3", ROOT / "tools/trainzoo", *words, **options)
    active.torch = next(line[len("torch==") :] for line in before.split() if line.startswith("torch=="))
    yield active
    assert run([python, "-m", "pip", "freeze"]).stdout == before


def test_resnet50_trains_resumes_predicts_exports_and_reports(stack, tmp_path):
    script = ROOT / "cv/classification/resnet50/pytorch/scripts/amp_2cards.sh"
    flags = ["--data-path", support.write_class_folders(tmp_path / "data"), "--image-size", 32, "-b", 4]
    flags += ["--print-freq", 1, "--device", "cpu", "--random-erase", "--output-dir", "job"]
    stack("bash", script, *flags, "--max-steps", 2)
    stack("bash", script, *flags, "--max-steps", 3, "--resume", "job")
    found = result("job")
    assert (found["cards"], list(losses("job"))) == (2, [1, 2, 3])
    assert found["versions"]["torch"].startswith(stack.torch)
    answer = json.loads(stack.trainzoo("predict", "job", "data/val/dark/0.jpg", "--json").stdout)
    assert sum(entry["probability"] for entry in answer["classes"]) == pytest.approx(1)
    stack.trainzoo("report", "job", "--output", "report.html")
    assert f"torch {stack.torch}" in Path("report.html").read_text()
    stack.trainzoo("export", "job", "--to", "pytorch")
    use = "import load, numpy; print(load.run(numpy.zeros((3, 3, 32, 32), 'float32')).shape)"
    assert stack("python3", "-c", use, cwd="job/export/pytorch").stdout.strip() == "(3, 2)"


def test_the_benchmark_runs(stack):
    flags = [
        "-e",
        "LeNet",
        "-f",
        "pytorch",
        "--data-path",
        "synthetic",
        "--max-steps",
        5,
        "--output-dir",
        "job",
    ]
    stack("bash", ROOT / "tools/benchmark/benchmark.sh", *flags, "--device", "cpu")
    assert "train success" in Path("job/hw_lenet.log").read_text()
    assert result("job")["versions"]["torch"].startswith(stack.torch)


@pytest.mark.parametrize("optimizer", ["adamw", "rmsprop"])
def test_a_checkpoint_goes_to_the_pinned_pytorch_and_back(stack, optimizer):
    flags = ["--opt", optimizer, "--lr", 1e-4, "--ema", 0.9, "--clip-grad", 1, "--print-freq", 1, "-j", 0]
    support.train("unbroken", *flags, "--max-steps", 6)
    words = ["train", "lenet", "-f", "pytorch", "--device", "cpu", "--output-dir", "job", *flags]
    stack.trainzoo(*words, "--max-steps", 2)
    assert not support.train("job", "--resume", "job", "--max-steps", 4)["versions"]["torch"].startswith(
        stack.torch
    )
    stack.trainzoo(*words, "--resume", "job", "--max-steps", 6)
    assert losses("job") == pytest.approx(losses("unbroken"), rel=1e-5)
    for name, array in support.state("unbroken").items():
        assert support.state("job")[name] == pytest.approx(
            array, rel=1e-2, abs=1e-2 * float(abs(array).max())
        ), name


def test_the_openi_start_files_run_on_torch_dtu(stack, tmp_path):
    write_mnist(tmp_path / "dataset/MNISTDataset_torch", zipped=True)
    (tmp_path / "site/c2net").mkdir(parents=True)
    (tmp_path / "site/c2net/context.py").write_text(C2NET)
    stand_ins, folder = ROOT / "tests/devices/stand_ins", ROOT / "cv/classification/lenet/pytorch"
    env = {"PYTHONPATH": f"{tmp_path / 'site'}:{stand_ins}:{stand_ins / 'dtu'}", "STAND_IN_CALLS": tmp_path}
    env["DATA_DOWNLOAD_METHOD"] = "MOUNT"
    stack("python3", folder / "train_for_c2net.py", "--epoch_size=1", "--batch_size", 8, env=env)
    run(["mkdir", "models"])
    run(["sh", "-c", "rm -r output && mv uploaded models/first"])
    stack("python3", folder / "pretrain_for_c2net.py", "--epoch_size=2", "--batch_size", 8, env=env)
    assert (result("uploaded")["device"], result("uploaded")["steps"]) == ("gcu", 6)
    assert (tmp_path / "0.jsonl").read_text().count('"optimizer_step"') == 6


def test_a_text_model_runs_or_the_refusal_names_the_version(stack):
    done = stack.trainzoo("train", "bert_glue", "--max-steps", 2, "--output-dir", "job", status=None)
    if stack.torch.startswith("1."):
        assert (done.returncode, "need torch 2.1.1 or later" in done.stderr) == (2, True), done.stderr
        assert stack.torch in done.stderr
    else:
        assert (done.returncode, result("job")["steps"]) == (0, 2), done.stderr


def test_the_package_imports(stack):
    core = "from trainzoo.launch.environments import core_environment; print(core_environment().prepare())"
    env = {"PYTHONPATH": ROOT / "common"}
    python = stack("python3", "-c", core, env=env).stdout.strip()
    assert python != sys.executable
    assert stack(python, "-c", f"{IMPORT_ALL}print(module.name)", env=env).stdout.startswith("trainzoo.")
