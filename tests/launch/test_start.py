"""The weights that a run starts from, and that a dry run resolves as the run does."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import support
from huggingface_hub import constants
from safetensors.numpy import save_file

from trainzoo import catalog
from trainzoo.cli.main import main
from trainzoo.devices import cpu
from trainzoo.errors import Refusal
from trainzoo.launch.resolving import resolve

CARDS = {card.name: card for card in catalog.all_cards([support.ROOT])}
ON_A_BACKBONE = {
    **dict.fromkeys(("detr", "faster_rcnn", "mask_rcnn"), "hf:timm/resnet50.tv_in1k"),
    **dict.fromkeys(("retinanet", "fcos", "fcn", "deeplabv3", "pspnet"), "hf:timm/resnet50.tv_in1k"),
    "lraspp": "https://download.pytorch.org/models/mobilenet_v3_large-8738ca79.pth",
    "rt_detr": "hf:timm/resnet50d.ra2_in1k",
}
ON_THEIR_OWN = (
    *("deepmar", "ssd_resnet34", "yolov3", "simple_baseline", "deeplabv3plus", "t5", "whisper"),
    *("bert_glue", "bert_squad", "bert_ner", "bert_multilabel", "llama", "qwen"),
    *("segformer", "roberta", "distilbert", "albert"),
)
NEEDED = {**{name: CARDS[name].pretrained for name in ON_THEIR_OWN}, **ON_A_BACKBONE}
TINY = {"weight": np.zeros(2, np.float32)}
TIMM = {"architecture": "any", "pretrained_cfg": {"interpolation": "bicubic", "crop_pct": 0.95}}


@pytest.fixture(autouse=True)
def _offline_with_empty_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(cpu, "usable_memory", lambda: 64 << 30)


def cache(source, config):
    """Tiny weights, where a download would have put them."""
    if source.startswith("hf:"):
        repository = Path("hub", "models--" + source[3:].replace("/", "--"))
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs/main").write_text("a" * 40)
        file = repository / "snapshots" / ("a" * 40) / "model.safetensors"
    else:
        file = Path("torch/hub/checkpoints", source.rpartition("/")[2])
    file.parent.mkdir(parents=True, exist_ok=True)
    save_file(TINY, file)
    file.with_name("config.json").write_text(json.dumps(config))


def resolved(model, dry=False, **given):
    return resolve(CARDS[model], "pytorch", {"device": "cpu", "data_path": "data", **given}, dry=dry)


def test_on_real_data_a_recipe_that_needs_weights_takes_them():
    found = {name: resolved(name, dry=True).settings.weights for name in CARDS}
    assert {name: source for name, source in found.items() if source} == NEEDED


@pytest.mark.parametrize("model", [name for name, source in NEEDED.items() if source.startswith("hf:")])
def test_without_a_network_the_refusal_names_the_way_out(model):
    with pytest.raises(Refusal, match=r"Cannot download hf:.*--weights FOLDER.*--no-pretrained"):
        resolved(model)
    ways = [{"pretrained": False}, {"data_path": None}, {"data_path": "synthetic"}, {"mode": "test_loading"}]
    for given in ways:
        settings = resolved(model, **given).settings
        assert (settings.weights, settings.freeze) == (None, None)


def test_the_default_is_the_run_that_the_flag_gives():
    cache(NEEDED["bert_glue"], {"model_type": "bert"})
    run = resolved("bert_glue")
    assert asdict(run.settings) == asdict(resolved("bert_glue", pretrained=True).settings)
    assert run.weights_file.is_file() and NEEDED["bert_glue"] in run.notices[0]
    cache(NEEDED["detr"], TIMM)
    assert resolved("detr").settings.freeze == CARDS["detr"].recipe["freeze"]


def test_random_weights_are_frozen_only_on_request():
    assert (
        resolved("resnet18", dry=True, freeze=("backbone",)).settings.weights == CARDS["resnet18"].pretrained
    )
    for model, given in [
        ("lenet", {"freeze": ("conv1",)}),
        ("llama", {"lora_rank": 4, "options": {"hidden_size": 72}}),
    ]:
        with pytest.raises(Refusal, match=r"would freeze random ones.*--no-pretrained"):
            resolved(model, **given)
        assert "freezes random weights" in resolved(model, pretrained=False, **given).notices[0]


def test_weights_that_cannot_fit_are_not_fetched():
    run = resolved("bert_glue", options={"vocab_size": 99})
    assert run.settings.weights is None and "do not fit --set vocab_size=99" in run.notices[0]
    with pytest.raises(Refusal, match="Pass the --weights that go with --tokenizer"):
        resolved("bert_glue", tokenizer="chinese")
    with pytest.raises(Refusal, match="--no-pretrained forbids"):
        resolved("bert_glue", finetune=True, pretrained=False)


@pytest.mark.parametrize(
    ("keys", "has_weights"),
    [
        ("epoches: 3", True),
        ("max_train_steps: 9", False),
        ("mode: train", False),
        ("pre_trained: false", False),
    ],
)
def test_a_benchmark_of_speed_takes_no_weights(keys, has_weights, capsys):
    Path("own.yaml").write_text(f"pytorch_config:\n  data_url: data\n  {keys}\n")
    words = [
        "benchmark",
        "-e",
        "bert_glue",
        "-y",
        "own.yaml",
        "-f",
        "pytorch",
        "--device",
        "cpu",
        "--dry-run",
    ]
    assert main(words) == 0
    assert (NEEDED["bert_glue"] in capsys.readouterr().out) == has_weights


@pytest.mark.parametrize("model", [name for name, card in CARDS.items() if card.pretrained])
def test_a_dry_run_resolves_as_the_run_does(model):
    card = CARDS[model]
    for source in {card.pretrained, NEEDED.get(model, card.pretrained)}:
        cache(source, {"model_type": "own"} if "vocab_size" in card.options else TIMM)
    starts = [{}, {"pretrained": True}, {"finetune": True}, {"weights": card.pretrained}]
    starts += [{"pretrained": True, "mode": "evaluate"}]
    starts += [{**start, "lora_rank": 4} for start in starts if "lora_rank" in card.task_spec.own_settings]
    for start in starts:
        for data in ("data", None, "synthetic"):
            dry, real = (resolved(model, dry, data_path=data, **start) for dry in (True, False))
            assert (asdict(dry.settings), dry.notices) == (asdict(real.settings), real.notices)


def test_a_dry_run_has_the_recipe_of_weights_that_it_has_not_fetched(capsys):
    assert main(["train", "llama", "--device", "cpu", "--pretrained", "--lora-rank", "8", "--dry-run"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out)["lr"], json.loads(out)["options"]["hidden_size"]) == (2e-4, 576)
    assert "is not here to be read" in err


@support.needs("pytorch")
def test_a_job_s_adapters_go_on_at_their_own_rate_and_a_resumed_job_fetches_nothing():
    support.train("job", "--lora-rank", 2, "--max-steps", 1, model="llama")
    for dry in (True, False):
        settings = resolved("llama", dry, weights="job").settings
        assert (settings.lora_rank, settings.lr) == (2, 2e-4)
    assert resolved("llama", resume="job").settings.weights is None


@pytest.mark.parametrize("given", [{"batch_size": 1}, {"batch_size": 4, "accumulate": 4}])
def test_a_network_that_normalises_its_pooled_features_refuses_to_train_on_one_sample(given):
    with pytest.raises(Refusal, match="at least 2 samples at a time"):
        resolved("pspnet", data_path="synthetic", **given)
    assert resolved("fcn", data_path="synthetic", **given).settings.micro_batch == 1
