"""What timm and torchvision say of one of their classifiers, for its card and its PyTorch form."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import nn

from trainzoo.errors import Refusal, suggest
from trainzoo.frameworks.pytorch.network import _import
from trainzoo.networks.stem.pytorch import with_channels
from trainzoo.porting.formatting import formatted

SMALL_SIZES = (64, 96, 112, 128)  # at which `verify` is quick
CLASSES = 1000
Build = Callable[[int], nn.Module]  # for an image size


def _of_timm(name: str, channels: int) -> tuple[dict[str, Any], Build]:
    timm, (architecture, _, tag) = _import("timm"), name.partition(".")
    if not timm.is_model(architecture):
        raise Refusal(f"timm has no network {architecture}.{suggest(architecture, timm.list_models())}")
    tagged = timm.list_models(f"{architecture}.*", include_tags=True)
    if tag and name not in tagged:
        raise Refusal(f"timm has no weights {name}. It has: {', '.join(tagged) or 'none'}.")
    own = timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
    sized = "img_size=config.image_size" if own.fixed_input_size else ""

    def build(size: int) -> nn.Module:
        return timm.create_model(
            architecture, num_classes=CLASSES, in_chans=channels, **({"img_size": size} if sized else {})
        )

    given = f"num_classes=config.num_classes, in_chans=config.channels, {sized}"
    facts: dict[str, Any] = {
        "imports": "import timm\nfrom torch import nn\n\nfrom trainzoo.engine import ModelConfig",
        "call": f'timm.create_model("{architecture}", {given})',
        "pretrained": own.hf_hub_id and f"hf:{own.hf_hub_id}",
        "head": own.classifier
        and ",".join([own.classifier] if isinstance(own.classifier, str) else own.classifier),
        "recipe": {
            "image_size": own.input_size[1],
            "interpolation": own.interpolation,
            "crop_fraction": min(own.crop_pct or 1, 1),
        },
    }
    if len(own.mean) == channels:
        facts["recipe"].update(mean=list(own.mean), std=list(own.std))
    return facts, build


def _of_torchvision(name: str, channels: int) -> tuple[dict[str, Any], Build]:
    models = _import("torchvision").models
    if name not in (known := models.list_models(models)):
        raise Refusal(f"torchvision has no classifier {name}.{suggest(name, known)}")
    own = next(iter(models.get_model_weights(name))).transforms()
    # A task takes one set of logits.
    options = {"aux_logits": False, "init_weights": True} if name in ("googlenet", "inception_v3") else {}
    sized = {"vit": "image_size", "maxvit": "input_size"}.get(name.partition("_")[0])

    def build(size: int) -> nn.Module:
        more = {sized: size if sized == "image_size" else (size, size)} if sized else {}
        return with_channels(models.get_model(name, num_classes=CLASSES, **options, **more), channels)

    given = ["num_classes=config.num_classes", *(f"{key}={value}" for key, value in options.items())]
    given += [f"{sized}=config.{'image_size' if sized == 'image_size' else 'image_shape'}"] if sized else []
    last = [
        path
        for path, layer in build(own.crop_size[0]).named_modules()
        if isinstance(layer, (nn.Linear, nn.Conv2d))
    ][-1]
    facts = {
        "imports": "import torchvision\nfrom torch import nn\n\nfrom trainzoo.engine import ModelConfig\n"
        "from trainzoo.networks.stem.pytorch import with_channels",
        "call": f"with_channels(torchvision.models.{name}({', '.join(given)}), config.channels)",
        "head": last,
        "recipe": {
            "image_size": own.crop_size[0],
            "interpolation": own.interpolation.value,
            "crop_fraction": round(own.crop_size[0] / own.resize_size[0], 3),
        },
    }
    return facts, build


def _last_map(build: Build, size: int, channels: int) -> int:
    """The side of the last map that it pools, or `size` if it pools none. 0 if it does not run."""
    sides = [size]
    try:
        network = build(size)
        for pool in (each for each in network.modules() if isinstance(each, nn.AdaptiveAvgPool2d)):
            pool.register_forward_pre_hook(lambda _, given: sides.append(given[0].shape[-1]))
        with torch.no_grad():
            network(torch.zeros(2, channels, size, size))
    except Exception:  # a network may refuse a size in any way
        return 0
    return sides[-1]


def describe(source: str, image_size: int | None, channels: int) -> dict[str, Any]:
    library, _, name = source.partition(":")
    facts, build = (_of_timm if library == "timm" else _of_torchvision)(name, channels)
    size = facts["recipe"]["image_size"] = image_size or facts["recipe"]["image_size"]
    # BatchNorm over a few maps of one cell magnifies rounding past `verify`'s bounds.
    small = next((each for each in SMALL_SIZES if each < size and _last_map(build, each, channels) > 1), size)
    if small == size and not _last_map(build, size, channels):
        raise Refusal(
            f"{source} does not run on images of {size} pixels with {channels} channels, even in PyTorch."
        )
    model = f'"""{source.partition(".")[0]}, as its library builds it."""\n\n{facts.pop("imports")}\n\n\n'
    model += "def build(config: ModelConfig) -> nn.Module:\n"
    model += f"    return {facts.pop('call')}\n".replace(", )", ")")
    parameters = sum(each.numel() for each in build(size).parameters())
    return {
        **facts,
        "model": formatted(model),
        "small_size": small,
        "parameters": parameters,
        "classes": CLASSES,
    }
