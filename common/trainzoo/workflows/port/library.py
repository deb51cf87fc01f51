"""A model's folder for one of timm's or torchvision's classifiers: its card and its PyTorch form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from trainzoo import catalog, files
from trainzoo.card import FORMAT, ModelCard
from trainzoo.errors import Refusal
from trainzoo.launch.calls import call
from trainzoo.workflows.port import written
from trainzoo.workflows.port.porting import FORMATTER
from trainzoo.zoo import CARD_FILE

SOURCE = re.compile(r"(timm|torchvision):([A-Za-z_]\w*)(\.[\w.-]+)?")
RGB = 3
RECIPE = {
    "epochs": 100,
    "batch_size": 128,
    "opt": "adamw",
    "lr": 0.001,
    "lr_batch": 1024,
    "weight_decay": 0.05,
}
SCHEDULE = {
    "decay_norm_and_bias": False,
    "lr_scheduler": "cosine",
    "warmup_epochs": 5,
    "label_smoothing": 0.1,
}
SAMPLE = {"crop_fraction": 1, "augment": "none", "total_steps": 60, "batch_size": 16, "eval_batch_size": 60}
SAMPLE_SCHEDULE = {"lr_batch": 16, "warmup_steps": 5}
LARGEST_QUICK_SIZE = 128
MANY_PARAMETERS = 15_000_000


def _card(source: str, facts: Mapping[str, Any], channels: int, small: int) -> dict[str, Any]:
    library, _, name = source.partition(":")
    grey = (
        {} if channels == RGB else {"channels": channels, "mean": [0.5] * channels, "std": [0.25] * channels}
    )
    rows = (
        {"batch_size": 2 if facts["parameters"] > MANY_PARAMETERS else 4}
        if small > LARGEST_QUICK_SIZE
        else {}
    )
    card = {
        "format": FORMAT,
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
        "recipe": {**grey, **facts["recipe"], **RECIPE, **SCHEDULE},
        "departures": [
            "The recipe is a plain one for any classifier, and not the one that trained this network."
        ],
        "sample": {"image_size": small, **SAMPLE, **SAMPLE_SCHEDULE},
        "verify": {"image_size": small, **rows},
        "init": {"*": "native"},
    }
    return {key: value for key, value in card.items() if value}


class LibraryModel:
    def __init__(self, name: str, root: Path, image_size: int | None, channels: int | None) -> None:
        if not (found := SOURCE.fullmatch(name)):
            raise Refusal(f"`{name}` must be a model, its folder, timm:NAME or torchvision:NAME.")
        self.source, self.channels = f"{found[1]}:{found[2]}", channels or RGB
        self.folder, self.facts = root.resolve() / "cv" / "classification" / found[2], {}
        if (self.folder / CARD_FILE).exists():
            if written.origin(self.folder) != self.source:
                raise Refusal(f"{self.folder} holds another model. Choose another --output-dir.")
            if image_size or channels:
                raise Refusal(
                    f"{self.folder / CARD_FILE} exists, and sets the size and the channels. Change them there."
                )
            return
        if (self.folder / "pytorch/model.py").exists():
            raise Refusal(f"{self.folder} holds another model. Choose another --output-dir.")
        arguments = {"source": name, "image_size": image_size, "channels": self.channels}
        purposes = [FORMATTER, *(["architecture"] if found[1] == "timm" else [])]
        self.facts = call(
            "pytorch", "trainzoo.porting.pytorch.libraries:describe", arguments, purposes=purposes
        )
        with files.writing_to(self.folder):
            (self.folder / "pytorch").mkdir(parents=True, exist_ok=True)
            self._write_card(self.facts["small_size"])
            files.write_text(self.folder / "pytorch/model.py", self.facts["model"])

    def _write_card(self, small: int) -> None:
        card = _card(self.source, self.facts, self.channels, small)
        files.write_text(
            self.folder / CARD_FILE,
            yaml.safe_dump(card, sort_keys=False, width=110, default_flow_style=False),
        )

    @property
    def card(self) -> ModelCard:
        return catalog.find_card(str(self.folder))

    def keep_to_one_size(self) -> bool:
        """For a network whose source differs with the size. False if the card is not ours to change."""
        if not self.facts:
            return False
        self._write_card(self.facts["recipe"]["image_size"])
        return True
