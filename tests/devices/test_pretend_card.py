"""Every PyTorch entry on a pretend card, whose tensors report `cuda` and do not mix with the host's."""

import json
import math
import os
import sysconfig
from pathlib import Path

import pytest
import support
from released.runs_de49eaa import STORED

from trainzoo import catalog
from trainzoo.launch.environments import framework_environment
from trainzoo.launch.resolving import network_of

pytestmark = [support.needs("pytorch"), pytest.mark.slow]
ZOO = [card for card in catalog.all_cards([support.ROOT]) if "pytorch" in card.frameworks]
# Libraries' classifiers are many, and have no code of ours.
IN_TURN = [card for card in ZOO if card.task == "classification" and card.init == {"*": "native"}]
CARDS = {card.name: card for card in ZOO if card not in IN_TURN or card in support.todays_turn(IN_TURN)}
PRECISIONS = ("bf16", "fp16")
# What follows the model's name and the precision. Gemma runs in transformers' own network.
GEMMA = {"model_type": "gemma", "vocab_size": 512, "hidden_size": 16, "intermediate_size": 16, "head_dim": 8}
GEMMA.update(num_hidden_layers=1, num_attention_heads=2, num_key_value_heads=1)
VARIANTS = {
    "lora": ("llama", "--weights", STORED / "base", "--lora-rank", 2, "--data-path", STORED / "data/chats"),
    "dpo": ("llama", "--weights", STORED / "base", "--data-path", STORED / "data/preferences"),
    "gemma": ("llama", "--set", f"config={json.dumps(GEMMA)}", "--set", "model_type=gemma"),
    "averaged": ("lenet", "--ema", 0.9, "--mixup", "--label-smoothing", 0.1, "--clip-grad", 1),
}
# A file of a new task, what to add to it, and the file of trainzoo's that runs the addition. Metrics count in
# NumPy, so their work on the card is the model's `predict`.
PLANTED = {
    "loss": (
        "pytorch/model.py",
        "def loss(outputs, batch):\n"
        "    return ((outputs - batch['label']).abs() * torch.ones(1)).sum(), batch['valid'].sum()\n",
        "step.py",
    ),
    "metric": (
        "pytorch/model.py",
        "def predict(network, batch):\n    return network(batch['image']) + torch.zeros(1)\n",
        "evaluation.py",
    ),
    "array": (
        "pytorch/model.py",
        "def predict(network, batch):\n    return network(batch['image']).numpy()\n",
        "evaluation.py",
    ),
    "predictor": (
        "task.py",
        "class Predictor(Predictor):\n"
        "    def __call__(self, path, top, drawing):\n"
        "        import torch\n"
        "        return {'value': self.setup.network(torch.zeros(1, 3, 32, 32)).item()}\n",
        "inference.py",
    ),
}


@pytest.fixture
def outcomes(once, write_tools):
    def run(group, cases):
        def make(folder):
            purposes = {
                need for card in CARDS.values() for need in network_of(card, "pytorch", None)[1].purposes
            }
            python = framework_environment("pytorch", "cpu", sorted(purposes)).prepare()
            paths = [Path(__file__).with_name("stand_ins"), support.ROOT / "common"]
            env = {
                "PATH": f"{write_tools('nvidia')}:{os.environ['PATH']}",
                "PYTHONPATH": os.pathsep.join(map(str, paths)),
                "TRAINZOO_PYTHON": python,
            }
            script, planner = Path(__file__).with_name("pretend_runs.py"), sysconfig.get_path("purelib")
            support.run(
                [python, script, json.dumps(cases(folder), default=str), planner], env=env, cwd=folder
            )

        return json.loads((once(f"pretend-{group}", make) / "outcomes.json").read_text())

    return run


@pytest.fixture(params=PRECISIONS)
def precision(request):
    return request.param


@pytest.fixture
def entries(outcomes, precision):
    cases = {**{name: (name,) for name in CARDS}, **VARIANTS}
    for name in {"regnet", "dpn92"} & set(cases):
        cases[name] += ("--image-size", 64)  # BatchNorm over four cells gives gradients that fp16 cannot hold
    return outcomes(
        precision, lambda _: {name: (case[0], precision, *case[1:]) for name, case in cases.items()}
    )


def test_every_entry_trains_evaluates_resumes_and_predicts(entries, precision):
    assert {name: found["error"] for name, found in entries.items() if "error" in found} == {}
    assert entries.keys() == {*CARDS, *VARIANTS}
    for name, found in entries.items():
        result = found["result"]
        assert (result["device"], result["precision"], result["steps"]) == ("cuda", precision, 2), name
        assert result["skipped_updates"] < 2 and math.isfinite(result["eval"]["loss"]), name
        assert len(found["answers"]) > 1 and "error" not in found["answers"], name
    assert all(len(entries[name]["chat"]) > 1 for name in ("llama", "qwen", "gemma"))


def attention_calls(entries):
    return [(name, call) for name, found in entries.items() for call in found["calls"].get("attention", [])]


def test_masks_have_a_shape_that_ascend_s_fused_attention_takes(entries):
    """Those that its error names: [B, N, Sq, Skv], [B, 1, Sq, Skv], [1, 1, Sq, Skv] and [Sq, Skv]."""
    masked = [(name, call) for name, call in attention_calls(entries) if call["mask"]]
    assert "bert_glue" in dict(masked)
    for name, call in masked:
        (rows, heads, queries, _), keys = call["query"], call["key"][2]
        assert call["mask"] in [
            [*first, queries, keys] for first in ((rows, heads), (rows, 1), (1, 1), ())
        ], name


def test_heads_are_shared_only_where_the_flash_kernel_runs(entries, precision):
    """A V100 lacks it, and it takes no fp32. Without it, shared heads cost the square of the length."""
    calls = attention_calls(entries)
    assert {"llama", "gemma"} <= dict(calls).keys()
    sharing = [(name, call) for name, call in calls if call["enable_gqa"]]
    assert {"llama", "qwen"} <= dict(sharing).keys() if precision == "bf16" else sharing == []
    assert [name for name, call in sharing if call["in_fp32"]] == []


def test_convolutions_are_autotuned_only_where_shapes_are_fixed(entries):
    tuned = {name: found["calls"].get("autotuned") for name, found in entries.items()}
    assert [tuned[name] for name in ("resnet50", "unet", "yolov3")] == [[True]] * 3
    assert [tuned[name] for name in ("detr", "faster_rcnn", "mask_rcnn")] == [[False]] * 3


@pytest.mark.parametrize("place", [None, *PLANTED])
def test_a_tensor_on_the_wrong_side_fails_where_it_was_planted(outcomes, place):
    def cases(folder):
        for name in ("sound", *PLANTED):
            support.trainzoo("new", f"cv/regression/{name}", "--task", cwd=folder)
        for name, (file, source, _) in PLANTED.items():
            with (folder / "cv/regression" / name / file).open("a") as added:
                added.write(f"\n\n{source}")
        return {name: (name, "bf16", "--data-path", STORED / "data/ripeness") for name in ("sound", *PLANTED)}

    error = outcomes("planted", cases)[place or "sound"].get("error")
    if place:
        assert "DeviceError" in error.splitlines()[-1] and PLANTED[place][2] in error
    else:
        assert error is None
