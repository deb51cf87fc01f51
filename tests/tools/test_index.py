"""The indexer and `trainzoo new`, in a copy of the checkout."""

import json
import re
import shutil
import sys

import pytest
from support import ROOT, edit, refusal, run, trainzoo

from trainzoo import catalog
from trainzoo.errors import Refusal

LENET, UNET = "cv/classification/lenet", "cv/segmentation/unet"


def copy_of(folder, *parts):
    for name in parts:
        shutil.copytree(ROOT / name, folder / name)
    return folder


@pytest.fixture
def clone(tmp_path):
    """With two models, which is quicker to copy and to index than all of them."""
    folder = copy_of(tmp_path / "a clone", "common", "tools", LENET, UNET)
    for readme in ROOT.glob("README*.md"):
        shutil.copy(readme, folder)
    return folder


def index(clone, *flags, status=0):
    done = run([sys.executable, clone / "tools/index.py", *flags], status=status)
    return done.stdout + done.stderr


def test_a_new_model_shows_in_the_table_and_goes_when_it_is_removed(clone):
    index(clone)
    index(clone, "--check")
    run(
        [sys.executable, clone / "tools/trainzoo", "new", "cv/classification/my_net", "-f", "mindspore"],
        cwd=clone / "cv",
    )
    model = clone / "cv/classification/my_net"
    assert len(list(model.glob("mindspore/scripts/*.sh"))) == 10
    assert "stale: README.md" in index(clone, "--check", status=1)
    index(clone)
    row = "model.yaml) |  |  |  | [not run](cv/classification/my_net/mindspore/README.md) |  | [CIFAR-10]"
    assert row in (clone / "README.md").read_text()
    plan = run([sys.executable, model / "mindspore/train.py", "--dry-run", "--device", "cpu"]).stdout
    assert json.loads(plan)["framework"] == "mindspore"
    (model / "model.yaml").unlink()
    assert "my_net/mindspore/scripts/amp_8cards.sh" in index(clone, "--check", status=1)
    index(clone)
    assert "[my_net]" not in (clone / "README.md").read_text()


def test_the_table_starts_with_classification_and_takes_any_domain(clone):
    for folder in ("audio/tagging/tagger", "cv/attributes/other"):
        shutil.copytree(clone / LENET, clone / folder)
        edit(clone / folder / "model.yaml", "aliases: [lenet5]", "aliases: []")
    index(clone)
    areas = re.findall(r"<summary><b>(\w+/\w+)</b>", (clone / "README.md").read_text())
    assert areas == ["cv/classification", "cv/attributes", "cv/segmentation", "audio/tagging"]


@pytest.mark.parametrize(
    ("model", "proof"),
    [
        ("VGG16", "equals torchvision"),
        ("ResNet50", "is torchvision's"),
        ("LeNet", "engine only"),
        ("Mask R-CNN", "equals torchvision"),
    ],
)
def test_the_table_says_what_each_model_was_compared_with(model, proof):
    (row,) = (
        line for line in (ROOT / "README.md").read_text().splitlines() if line.startswith(f"| [{model}]")
    )
    assert f"| {proof} |" in row


def test_an_edited_script_is_stale_and_a_bad_card_is_refused(clone):
    edit(clone / "cv/classification/lenet/pytorch/scripts/amp_2cards.sh", "--cards 2", "--cards 3")
    assert "stale: cv/classification/lenet/pytorch/scripts/amp_2cards.sh" in index(clone, "--check", status=1)
    edit(clone / LENET / "model.yaml", "title: LeNet\n", "")
    assert "`title` is missing" in index(clone, "--check", status=2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lr: 0.05", "lr: fast", r"lenet/model.yaml, line \d+: `lr` must be a number"),
        ("  momentum:", "  momentun:", "unknown key `momentun`. Did you mean momentum"),
        ("title: LeNet\n", "", "`title` is missing"),
        ("format: 1", "format: 2", "reads card formats up to 1"),
        ("  opt: sgd", "  opt: sgd\n  opt: adam", r"`opt` has two values, on lines \d+ and \d+"),
        ("[lenet5]", "[UNet]", "belongs to both"),
        ("[lenet5]", "[lenet5", r"line \d+: not valid YAML"),
    ],
)
def test_a_bad_card_is_named_with_its_fault(tmp_path, old, new, message):
    edit(copy_of(tmp_path, LENET, UNET) / LENET / "model.yaml", old, new)
    with pytest.raises(Refusal, match=message):
        catalog.all_cards([tmp_path])


def test_new_refuses_to_overwrite_or_to_take_a_name(tmp_path):
    trainzoo("new", "cv/classification/mine")
    assert "exists already" in refusal("new", "cv/classification/mine")
    assert "belongs to" in refusal("new", "cv/classification/LeNet5")
    assert "must be importable" in refusal("new", "cv/classification/my-net")
    assert "must end in cv/" in refusal("new", "mine")
    assert "mine" in trainzoo("list", env={"TRAINZOO_MODELS": tmp_path}).stdout
