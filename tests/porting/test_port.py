"""`trainzoo port` on models of a user's own."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from support import (
    FRAMEWORKS,
    ROOT,
    edit,
    framework_python,
    losses,
    needs,
    private_model,
    refusal,
    run,
    slow_but_for_the_first,
    state,
    todays_turn,
    train,
    trainzoo,
    write_class_folders,
)

from trainzoo import catalog
from trainzoo.workflows.port import written
from trainzoo.workflows.port.porting import FORMATTER, TARGETS

UNDER_TEST = [name for name in TARGETS if name in FRAMEWORKS]
FIRST = next(iter(UNDER_TEST), None)
pytestmark = [needs("pytorch"), pytest.mark.skipif(not UNDER_TEST, reason="needs a second framework")]
PORTED_CARDS = [
    card
    for card in catalog.all_cards([ROOT])
    if any(written.SEAL in path.read_text() for path in card.folder.glob("*/model.py"))
]
CHAIN = """from torch import nn


class Chain(nn.Module):
    def __init__(self, classes):
        super().__init__()
        units = (nn.Sequential(nn.Conv2d(64, 64, 1), nn.BatchNorm2d(64), nn.ReLU()) for _ in range(38))
        self.chain, self.fc = nn.Sequential(nn.Conv2d(3, 64, 8, 8), *units), nn.Linear(64, classes)

    def forward(self, x):
        return self.fc(self.chain(x).mean((2, 3)))


def build(config):
    return Chain(config.num_classes)
"""
ANCHORED = """from torch import nn


class Anchored(nn.Module):
    def __init__(self, config):
        super().__init__()
        outputs, self.gain = 3 * (config.num_classes + 5), config.options.get("gain", 2.0)
        self.conv, self.head = nn.Conv2d(config.channels, outputs, 3), nn.Linear(outputs, config.num_classes)

    def forward(self, x):
        return self.head(self.conv(x).mean((2, 3)) * self.gain)


def build(config):
    return Anchored(config)
"""
OWN_LOSS = """

def loss(outputs, batch{parameters}):
    each = F.cross_entropy(outputs, batch["label"], reduction="none")
    {line}
    return (each * batch["valid"]).sum(), batch["valid"].sum()
"""
SORTING = """
class Sorted(nn.Module):
    def forward(self, x):
        return x.sort(1).values
"""
SORTED_BY_HAND = """import paddle


class Sorted(paddle.nn.Layer):
    def forward(self, x):
        return paddle.sort(x, 1, descending={})
"""


def gated_model(root):
    folder = private_model(root, "gated")
    shutil.copy(Path(__file__).with_name("models") / "gated_windows.py", folder / "pytorch/model.py")
    edit(folder / "model.yaml", "  width: 32", "  dim: 16\n  depth: 3\n  drop: 0.1")
    edit(folder / "model.yaml", "head: fc", "head: head")
    return folder


@pytest.fixture
def ported(once, tmp_path):
    """The test's own copy."""

    def make(root):
        trainzoo("port", gated_model(root), "--to", ",".join(UNDER_TEST))

    shutil.copytree(once("ported", make) / "cv", tmp_path / "cv")
    return tmp_path / "cv/classification/gated"


@pytest.mark.parametrize("framework", UNDER_TEST)
def test_a_port_is_plain_source_that_passes_our_lint(ported, framework):
    path = ported / framework / "model.py"
    source = path.read_text().partition("from __future__")[2]
    assert source.count("class Block") == source.count("class GatedAttention") == 1
    assert "for _ in range(depth)" in source
    assert "torch" not in source
    assert (ported / framework / "scripts/fp32_1card.sh").exists()
    assert not (ported / framework / written.UNPROVEN).exists()
    for command in (["check"], ["format", "--check"]):
        run([sys.executable, "-m", "ruff", *command, "--no-cache", path], cwd=ROOT)


def test_the_formatter_is_the_one_that_lints():
    assert FORMATTER in (ROOT / "requirements-dev.txt").read_text().split()


@pytest.mark.parametrize("framework", slow_but_for_the_first(UNDER_TEST or TARGETS))
def test_a_port_trains_on_two_ranks_and_goes_on_in_pytorch(ported, framework):
    first = train("job", "--cards", 2, "--total-steps", 60, model=ported, framework=framework)
    assert first["cards"] == 2
    assert first["eval"]["top1"] > 40
    same = train("again", "--test-only", "--weights", first["checkpoint"], model=ported)
    assert same["eval"]["loss"] == pytest.approx(first["eval"]["loss"], rel=1e-4)
    assert train("job", "--resume", "job", "--total-steps", 62, model=ported)["steps"] == 62


@pytest.mark.parametrize("framework", slow_but_for_the_first(UNDER_TEST or TARGETS))
def test_a_port_follows_the_card_s_options_and_its_dropout_drops(ported, framework):
    flags = ("--set", "dim=24", "--set", "depth=2", "--image-size", 12, "--max-steps", 1, "--print-freq", 1)
    for job, where, drop in (("source", "pytorch", 0), ("kept", framework, 0), ("dropped", framework, 0.9)):
        weights = ["--weights", "source"] * (job != "source")
        train(job, *flags, "--set", f"drop={drop}", "--lr", 0, *weights, model=ported, framework=where)
    assert losses("kept")[1] == pytest.approx(losses("source")[1], rel=1e-5)
    assert losses("dropped")[1] != pytest.approx(losses("source")[1], rel=1e-5)


def test_a_port_starts_from_what_pytorch_would_draw(ported):
    edit(ported / "model.yaml", "\nrecipe:", '\ninit: {"*": native}\n\nrecipe:')
    edit(
        ported / "pytorch/model.py",
        "        self.again.weight =",
        "        nn.init.normal_(self.project.weight, std=0.6)\n        self.again.weight =",
    )
    trainzoo("port", ported, "--to", FIRST)
    for job, framework in (("source", "pytorch"), ("port", FIRST)):
        train(job, "--max-steps", 1, "--lr", 0, model=ported, framework=framework)
    source, port = (
        {name: array for name, array in state(job).items() if name.startswith("weights")}
        for job in ("source", "port")
    )
    drawn = [name for name, array in source.items() if array.size >= 256]
    assert any(source[name].std() > 0.5 for name in drawn)
    assert [port[name].std() for name in drawn] == pytest.approx(
        [source[name].std() for name in drawn], rel=0.25
    )
    for name in (name for name in source if name.endswith(("slopes", "temperature"))):
        np.testing.assert_array_equal(port[name], source[name])


def test_an_edited_port_is_kept_and_check_sees_a_changed_source(ported):
    assert "current" in trainzoo("port", ported, "--to", FIRST, "--check").stdout
    edit(ported / "pytorch/model.py", ".relu()", ".tanh()")
    assert "port it again" in trainzoo("port", ported, "--to", FIRST, "--check", status=1).stdout
    edit(path := ported / FIRST / "model.py", "class Block", "# Mine.\nclass Block")
    mine = path.read_text()
    assert "edited by hand" in refusal("port", ported, "--to", FIRST)
    assert path.read_text() == mine


def with_loss(root, line, parameters=""):
    model = gated_model(root)
    with open(model / "pytorch/model.py", "a") as file:
        file.write(OWN_LOSS.format(parameters=parameters, line=line))
    return model


def test_a_model_s_own_loss_is_ported_and_verified(tmp_path):
    model = with_loss(tmp_path, "each = each * (1 - (-each).exp()) ** 2")
    trainzoo("port", model, "--to", FIRST)
    assert "def loss(outputs" in (model / FIRST / "model.py").read_text()
    edit(model / "pytorch/model.py", "** 2", "** 1")
    assert (
        "step losses" in trainzoo("verify", model, "-f", FIRST, "--opt", "sgd", "--steps", 1, status=1).stdout
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "parameters", "cause"),
    [
        ("each = each.sort().values", "", "calls `sort`, which has no port, at"),
        ('each = each / 2 if "mix_label" in batch else each', "", "asks which arrays its batch has"),
        ("each = each * (1 - label_smoothing)", ", label_smoothing=0.0", "takes `label_smoothing`"),
        (
            "each = each + sum(row.mean() for row in outputs)",
            "",
            "takes other steps for another size of batch",
        ),
    ],
    ids=["function", "optional array", "smoothing", "loop"],
)
def test_a_loss_that_one_trace_cannot_show_is_refused(tmp_path, line, parameters, cause):
    message = refusal("port", with_loss(tmp_path, line, parameters), "--to", FIRST)
    assert f"The model's `loss` {cause}" in message
    assert "by_hand.py" in message


def test_a_branch_on_values_is_refused_with_its_module_and_line(tmp_path):
    model = gated_model(tmp_path)
    edit(model / "pytorch/model.py", "x + self.mlp(x)", "x + self.mlp(x) if x.mean() > 0 else x")
    line = (model / "pytorch/model.py").read_text().partition("if x.mean() > 0")[0].count("\n") + 1
    message = refusal("port", model, "--to", FIRST)
    assert "`blocks.0` (Block) decides by a tensor's values" in message
    assert f"pytorch/model.py:{line}" in message
    assert not (model / FIRST).exists()


@needs("paddlepaddle")
def test_a_module_that_has_no_port_is_given_by_hand_and_must_be_right(tmp_path):
    model = gated_model(tmp_path)
    edit(model / "pytorch/model.py", "\nclass Block", f"{SORTING}\n\nclass Block")
    edit(model / "pytorch/model.py", "nn.GELU(),", "Sorted(),")
    port = ("port", model, "--to", "paddlepaddle")
    assert "`blocks.2.mlp.1` (Sorted) calls `sort`" in refusal(*port)

    (model / "paddlepaddle").mkdir()
    (model / "paddlepaddle/by_hand.py").write_text(SORTED_BY_HAND.format(True))
    assert "The first layer that diverges is blocks.0.mlp.1" in trainzoo(*port, status=1).stdout
    assert (model / "paddlepaddle/unproven.py").exists()
    assert "pytorch" in refusal("train", model, "-f", "paddlepaddle")

    (model / "paddlepaddle/by_hand.py").write_text(SORTED_BY_HAND.format(False))
    trainzoo(*port)
    assert "by_hand.Sorted()" in (model / "paddlepaddle/model.py").read_text()
    assert (model / "paddlepaddle/by_hand.py").read_text() == SORTED_BY_HAND.format(False)
    assert not (model / "paddlepaddle/unproven.py").exists()


@pytest.mark.slow
def test_a_setting_that_changes_the_network_s_form_is_refused_by_name(tmp_path):
    model = gated_model(tmp_path)
    edit(model / "pytorch/model.py", "nn.GELU(),", "nn.GELU() if dim == 16 else nn.Tanh(),")
    trainzoo("port", model, "--to", FIRST)
    message = refusal("train", model, "-f", FIRST, "--device", "cpu", "--set", "dim=32")
    assert "made for options.dim 16, and the run has 32" in message


@pytest.mark.slow
def test_a_port_of_several_sizes_of_network_still_takes_any_number_of_classes(tmp_path):
    """No one formula gives the width of VGG's classifier for every width and image size."""
    model, source = tmp_path / "cv/classification/plain_stack", ROOT / "cv/classification/vgg16"
    shutil.copytree(source, model, ignore=shutil.ignore_patterns(*TARGETS))
    card = yaml.safe_load((model / "model.yaml").read_text())
    card.update(aliases=[], options={"width": 4, "hidden": 16}, recipe={**card["recipe"], "image_size": 96})
    (model / "model.yaml").write_text(yaml.safe_dump(card))
    trainzoo("port", model, "--to", FIRST)
    photos = write_class_folders(tmp_path / "photos")
    train(
        "job",
        "--data-path",
        photos,
        "--max-steps",
        1,
        "-b",
        2,
        "--image-size",
        72,
        model=model,
        framework=FIRST,
    )
    assert state("job")["weights/classifier.6.bias"].shape == (2,)


@pytest.mark.slow
def test_a_port_follows_a_detector_s_outputs_and_refuses_an_option_that_only_weights_bring(tmp_path):
    model = gated_model(tmp_path)
    edit(model / "model.yaml", "\nrecipe:", "\nweights_options: {gain: gain}\n\nrecipe:")
    (model / "pytorch/model.py").write_text(ANCHORED)
    trainzoo("port", model, "--to", FIRST)
    source = (model / FIRST / "model.py").read_text()
    assert "(num_classes + 5) * 3" in source
    assert 'ported_case(config, {"options.gain": None})' in source


@pytest.mark.slow
def test_a_size_at_which_pytorch_takes_another_branch_stops_the_port(tmp_path):
    """The remainder is the same at each size that `port` traces."""
    model = gated_model(tmp_path)
    edit(model / "pytorch/model.py", "x = self.stem(x)", "x = self.stem(x if x.shape[2] % 2 == 0 else -x)")
    trainzoo("port", model, "--to", FIRST)
    train("even", "--image-size", 10, "--max-steps", 1, model=model, framework=FIRST)
    done = trainzoo("train", model, "-f", FIRST, "--device", "cpu", "--image-size", 9, status=1)
    assert "This port is for another size of input" in done.stdout + done.stderr


@pytest.mark.slow
def test_a_text_model_ports_for_any_length(tmp_path):
    trainzoo("new", "nlp/text_classification/reader", cwd=tmp_path)
    model = tmp_path / "nlp/text_classification/reader"
    trainzoo("port", model, "--to", ",".join(UNDER_TEST))
    trained = train("job", "--max-steps", 3, model=model, framework=UNDER_TEST[-1])
    same = train("again", "--test-only", "--weights", trained["checkpoint"], model=model)
    assert same["eval"]["loss"] == pytest.approx(trained["eval"]["loss"], rel=1e-4)


@pytest.mark.slow
def test_a_library_s_network_is_ported_on_first_use_and_exports(tmp_path):
    framework, flags = UNDER_TEST[-1], ("--model", "timm:test_resnet", "--image-size", 32, "--max-steps", 2)
    train("job", *flags, model="resnet18", framework=framework)
    Image.fromarray(np.random.RandomState(0).randint(0, 255, (40, 40, 3), np.uint8)).save("noise.png")
    ours, theirs = (
        json.loads(trainzoo("predict", "job", "noise.png", "--json", "-f", where).stdout)["classes"][0]
        for where in (framework, "pytorch")
    )
    assert ours["probability"] == pytest.approx(theirs["probability"], rel=1e-4)
    trainzoo("export", "job", "--to", framework, "--output-dir", "out")
    exported = json.loads(
        run([framework_python(framework), "out/predict.py", "noise.png"]).stdout.splitlines()[-1]
    )
    assert exported["classes"][0]["probability"] == pytest.approx(ours["probability"], rel=1e-3)


@pytest.mark.slow
@needs("mindspore")
def test_mindspore_exports_a_port_that_has_a_guard_on_an_open_length():
    train("job", "--max-steps", 1, model="distilbert")
    trainzoo("export", "job", "--to", "mindspore", "--output-dir", "export")
    assert Path("export/model.mindir").stat().st_size > 10**5


def test_none_of_the_zoo_s_ports_has_been_edited():
    ports = [card.folder / framework / "model.py" for card in PORTED_CARDS for framework in TARGETS]
    assert [path for path in ports if not written.is_unedited(path)] == []


@pytest.mark.slow
@pytest.mark.parametrize("card", todays_turn(PORTED_CARDS), ids=lambda card: card.name)
def test_the_zoo_s_ports_are_what_port_writes_today(card):
    assert "its ports are current" in trainzoo("port", card.folder, "--to", "all", "--check").stdout


@pytest.mark.slow
def test_verify_calms_a_long_chain_of_norms_and_still_sees_a_fault_in_it(tmp_path):
    model = private_model(tmp_path, "chain")
    (model / "pytorch/model.py").write_text(CHAIN)
    trainzoo("port", model, "--to", FIRST)
    edit(model / "pytorch/model.py", "self.chain(x)", "self.chain(x + 0.1)")
    done = trainzoo("verify", model, "-f", FIRST, "--opt", "sgd", "--steps", 1, status=1)
    assert "Every layer agrees alone" in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("resnet18 --to pytorch", "all, or some of"),
        ("resnet18 --to all", "written or edited by hand"),
        ("resnet18 --to all --image-size 64", "are for a library's network"),
        ("hub:resnet18 --to all", "timm:NAME or torchvision:NAME"),
    ],
)
def test_what_cannot_be_ported_is_refused(words, cause):
    assert cause in refusal("port", *words.split())
