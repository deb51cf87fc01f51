"""The model card that `trainzoo port` writes for one of timm's or torchvision's classifiers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

AREA = "cv/classification"
RGB = 3
RECIPE = {
    "epochs": 100,
    "batch_size": 128,
    "opt": "adamw",
    "lr": 0.001,
    "lr_batch": 1024,
    "weight_decay": 0.05,
    "decay_norm_and_bias": False,
    "lr_scheduler": "cosine",
    "warmup_epochs": 5,
    "label_smoothing": 0.1,
}
SAMPLE = {
    "crop_fraction": 1,
    "augment": "none",
    "total_steps": 60,
    "batch_size": 16,
    "eval_batch_size": 60,
    "lr_batch": 16,
    "warmup_steps": 5,
}
LARGEST_QUICK_SIZE = 128
MANY_PARAMETERS = 15_000_000


def card(source: str, facts: Mapping[str, Any], channels: int, small: int) -> dict[str, Any]:
    library, _, name = source.partition(":")
    grey = (
        {} if channels == RGB else {"channels": channels, "mean": [0.5] * channels, "std": [0.25] * channels}
    )
    rows = (
        {"batch_size": 2 if facts["parameters"] > MANY_PARAMETERS else 4}
        if small > LARGEST_QUICK_SIZE
        else {}
    )
    keys = {
        "title": name,
        "description": f"{library}'s image classifier {name}.",
        "task": "classification",
        "parameters": facts["parameters"],
        "dataset": {
            "name": "ImageNet",
            "url": "https://www.image-net.org/download.php",
            "classes": facts["classes"],
        },
        "pretrained": facts.get("pretrained"),
        "head": facts["head"],
        "libraries": ["architecture"] if library == "timm" else None,
        "recipe": {**grey, **facts["recipe"], **RECIPE},
        "departures": [
            "The recipe is a plain one for any classifier, and not the one that trained this network."
        ],
        "sample": {"image_size": small, **SAMPLE},
        "verify": {"image_size": small, **rows},
        "init": {"*": "native"},
    }
    return {key: value for key, value in keys.items() if value}
