"""Running trainzoo as a user does, in real processes."""

import datetime
import functools
import json
import math
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file

from trainzoo import catalog, settings
from trainzoo.launch.environments import framework_environment

ROOT = Path(__file__).resolve().parents[1]
TRAINZOO = [sys.executable, str(ROOT / "tools/trainzoo")]
# The frameworks under test: `make test FRAMEWORKS=pytorch` narrows them.
FRAMEWORKS = os.environ.get("FRAMEWORKS", "").replace(",", " ").split() or list(settings.FRAMEWORKS)
PATIENCE_SECONDS = 600


def needs(*frameworks):
    return pytest.mark.skipif(not set(frameworks) <= set(FRAMEWORKS), reason=f"needs {', '.join(frameworks)}")


def slow_but_for_the_first(cases=FRAMEWORKS):
    """For a test of shared code that each further framework, or other case, puts to the test again."""
    first, *others = (case if hasattr(case, "marks") else pytest.param(case) for case in cases)
    return [first, *(case._replace(marks=[*case.marks, pytest.mark.slow]) for case in others)]


def one_model_a_task():
    """The card with the fewest parameters, of each task."""
    cards = sorted(catalog.all_cards([ROOT]), key=lambda card: -(card.parameters or math.inf))
    return list({card.task: card for card in cards}.values())


def todays_turn(cards):
    """A tenth of them, and another each day. TRAINZOO_TEST_ALL=1 gives all."""
    return (
        cards if os.environ.get("TRAINZOO_TEST_ALL") else cards[datetime.date.today().toordinal() % 10 :: 10]
    )


def real_data(name):
    folder = os.environ.get("TRAINZOO_TEST_DATA")
    if not folder or not (Path(folder) / name).exists():
        pytest.skip(f"TRAINZOO_TEST_DATA does not name a folder with {name}")
    return Path(folder).resolve() / name


@functools.cache
def framework_python(framework):
    return framework_environment(framework, "cpu").prepare()


def run(argv, *, status=0, env=None, **options):
    """Run a command and check its exit status; None accepts any."""
    done = subprocess.run(
        [str(word) for word in argv],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        **options,
    )
    assert status is None or done.returncode == status, (
        f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    )
    return done


def trainzoo(*words, **options):
    return run([*TRAINZOO, *words], **options)


def train(job, *flags, model="lenet", framework="pytorch", **options):
    """Train on the CPU into `job`, and return its result.json."""
    trainzoo("train", model, "-f", framework, "--device", "cpu", "--output-dir", job, *flags, **options)
    return result(job)


def refusal(*words, **options):
    """The message of a command that must be refused."""
    done = trainzoo(*words, status=2, **options)
    assert "Traceback" not in done.stderr
    return done.stderr


def result(job):
    return json.loads((Path(job) / "result.json").read_text())


def losses(job):
    """Each logged step's loss."""
    lines = [json.loads(line) for line in (Path(job) / "metrics.jsonl").read_text().splitlines()]
    return {line["step"]: line["loss"] for line in lines if "loss" in line}


def state(job):
    """Every array of a job's last checkpoint."""
    return load_file(next(Path(job).glob("*/last.safetensors")))


def assert_identical(first, second):
    assert first.keys() == second.keys()
    assert [name for name in first if first[name].tobytes() != second[name].tobytes()] == []


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def write_class_folders(root, train=12, val=4, classes=("dark", "light"), size=(36, 30)):
    """JPEGs that differ in brightness by class; `train` and `val` count images a class."""
    rng = np.random.RandomState(0)
    for split, count in (("train", train), ("val", val)):
        for label, name in enumerate(classes):
            for index in range(count):
                (root / split / name).mkdir(parents=True, exist_ok=True)
                pixels = rng.randint(0, 96, (*size, 3)) + 159 * label // max(len(classes) - 1, 1)
                Image.fromarray(pixels.astype(np.uint8)).save(root / split / name / f"{index}.jpg")
    return root


def own_loss(framework):
    """Source of a loss whose weight differs from sample to sample, and so from rank to rank."""
    if framework == "tensorflow":
        return (
            "\n\ndef loss(outputs, batch):\n"
            '    weights = batch["valid"] * (1 + tf.cast(batch["label"], tf.float32))\n'
            "    return tf.reduce_sum(tf.reduce_mean((outputs - 1) ** 2, 1) * weights), tf.reduce_sum(weights)\n"
        )
    labels = 'batch["label"].float()' if framework == "pytorch" else 'batch["label"].astype(outputs.dtype)'
    return (
        "\n\ndef loss(outputs, batch):\n"
        f'    weights = batch["valid"] * (1 + {labels})\n'
        "    return (((outputs - 1) ** 2).mean(1) * weights).sum(), weights.sum()\n"
    )


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text, f"{old!r} is not in {path}"
    Path(path).write_text(text.replace(old, new))


def private_model(root, name, frameworks=("pytorch",)):
    """A model from the template, made as a user makes one."""
    for framework in frameworks:
        trainzoo("new", f"cv/classification/{name}", "-f", framework, cwd=root)
    return Path(root) / "cv/classification" / name


def private_lenet(root, name, frameworks=("pytorch",)):
    """A copy of LeNet, which has no BatchNorm, to change."""
    source, folder = ROOT / "cv/classification/lenet", Path(root) / "cv/classification" / name
    for framework in frameworks:
        (folder / framework).mkdir(parents=True)
        shutil.copy(source / framework / "model.py", folder / framework)
    shutil.copy(source / "model.yaml", folder)
    edit(folder / "model.yaml", "aliases: [lenet5]", "aliases: []")
    return folder
