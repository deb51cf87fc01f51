"""A library's own network for a card's `verify.source`, and how its outputs become those of the zoo's task."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, Dict, NamedTuple

import torch
from torch import Tensor

from trainzoo.checkpoints.encoders import config_for
from trainzoo.engine import EngineSpec
from trainzoo.errors import TrainzooError
from trainzoo.networks.convolutions.pytorch import enlarged
from trainzoo.networks.stem.pytorch import with_channels

Inputs = Dict[str, Tensor]
_DENSE_OUTPUTS = ("bbox_regression", "bbox_ctrness", "cls_logits")  # of torchvision's one-stage heads
_ARGUMENTS_IN_TRANSFORMERS = {
    "tokens": "input_ids",
    "attention": "attention_mask",
    "segments": "token_type_ids",
    "mel": "input_features",
    "decoder_tokens": "decoder_input_ids",
}


class Source(NamedTuple):
    network: Any
    run: Callable[[Any, Inputs], Any] = lambda network, inputs: network(*inputs.values())
    only_infers: bool = False  # its pass in training needs the targets, or has other outputs than ours


def _logits(network: Any, inputs: Inputs) -> Tensor:
    has_segments = getattr(network.config, "type_vocab_size", 0) > 1
    given = {name: each for name, each in inputs.items() if name != "segments" or has_segments}
    found = network(
        **{theirs: given[ours] for ours, theirs in _ARGUMENTS_IN_TRANSFORMERS.items() if ours in given}
    )
    if "positions" in inputs:
        return found.logits.take_along_dim(inputs["positions"][..., None], dim=1)
    return found.logits if "logits" in found else torch.stack([found.start_logits, found.end_logits], -1)


def _pixel_logits(network: Any, inputs: Inputs) -> Tensor:
    return enlarged(network(inputs["image"]).logits, inputs["image"])


def _queries(network: Any, inputs: Inputs) -> Tensor:
    found = network(inputs["image"])
    return torch.cat([found.pred_boxes, found.logits], 2)


def _anchors(network: Any, inputs: Inputs) -> Tensor:
    found = network.head(list(network.backbone(inputs["image"]).values()))
    return torch.cat([found[name] for name in _DENSE_OUTPUTS if name in found], 2)


def _regions(network: Any, inputs: Inputs) -> Tensor:
    network.transform.postprocess = lambda found, *_: found  # it would paste the masks into the image
    rows = []
    for image in inputs["image"]:
        (found,) = network([image])
        if not len(found["boxes"]):
            raise TrainzooError(
                "The library's network finds nothing in a made-up image, so nothing is compared."
            )
        columns = [found["boxes"] / image.shape[2], found["scores"][:, None], found["labels"][:, None] - 1]
        table = torch.cat([*columns, *([found["masks"].flatten(1)] if "masks" in found else [])], 1)
        rows.append(
            torch.nn.functional.pad(table, (0, 0, 0, network.roi_heads.detections_per_img - len(table)))
        )
    return torch.stack(rows)


def _of_transformers(library: Any, name: str, spec: EngineSpec) -> Source:
    kind, config = getattr(library, name), spec.config
    stated = config_for(kind.config_class.model_type, config.options)
    labels = {"num_labels": config.num_classes} if config.num_classes else {}
    network = kind(kind.config_class(**stated, **labels, attn_implementation="eager"))
    if name.endswith("ForObjectDetection"):
        return Source(network, _queries, only_infers=True)
    return Source(network, _pixel_logits if name.endswith("ForSemanticSegmentation") else _logits)


def _of_torchvision(library: Any, name: str, spec: EngineSpec) -> Source:
    config, models = spec.config, library.models
    if hasattr(models, name):
        return Source(with_channels(getattr(models, name)(num_classes=config.num_classes), config.channels))
    if hasattr(models.segmentation, name):
        return Source(
            getattr(models.segmentation, name)(num_classes=config.num_classes, weights_backbone=None)
        )
    build = getattr(models.detection, name)
    if "rcnn" not in name:
        return Source(build(num_classes=config.num_classes, weights_backbone=None), _anchors)
    side = config.image_size
    as_given = {"min_size": side, "max_size": side, "image_mean": [0] * 3, "image_std": [1] * 3}
    network = build(num_classes=config.num_classes + 1, weights_backbone=None, **as_given)
    return Source(network, _regions, only_infers=True)


def _of_timm(library: Any, name: str, spec: EngineSpec) -> Source:
    return Source(
        library.create_model(name, num_classes=spec.config.num_classes, in_chans=spec.config.channels)
    )


def library_network(source: str, spec: EngineSpec) -> Source:
    """`source` is LIBRARY:NAME."""
    library, _, name = source.partition(":")
    build = {"transformers": _of_transformers, "torchvision": _of_torchvision, "timm": _of_timm}[library]
    return build(importlib.import_module(library), name, spec)
