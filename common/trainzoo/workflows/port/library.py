"""A model's folder for one of timm's or torchvision's classifiers: its card and its PyTorch form."""

from __future__ import annotations

import re
from pathlib import Path

import yaml

from trainzoo import catalog, files, tasks
from trainzoo.card import FORMAT, ModelCard
from trainzoo.errors import Refusal
from trainzoo.launch.calls import call
from trainzoo.workflows.port import written
from trainzoo.workflows.port.porting import FORMATTER
from trainzoo.zoo import CARD_FILE

SOURCE = re.compile(r"(timm|torchvision):([A-Za-z_]\w*)(\.[\w.-]+)?")
RGB = 3


class LibraryModel:
    def __init__(self, name: str, root: Path, image_size: int | None, channels: int | None) -> None:
        if not (found := SOURCE.fullmatch(name)):
            raise Refusal(f"`{name}` must be a model, its folder, timm:NAME or torchvision:NAME.")
        self.source, self.channels = f"{found[1]}:{found[2]}", channels or RGB
        self.task = next(
            task for task in map(tasks.task, tasks.names()) if task.find("library", "AREA", False)
        )
        self.folder, self.facts = root.resolve() / self.task.find("library", "AREA") / found[2], {}
        has_card = (self.folder / CARD_FILE).exists()
        is_ours = has_card and written.origin(self.folder) == self.source
        if not is_ours and (has_card or (self.folder / "pytorch/model.py").exists()):
            raise Refusal(f"{self.folder} holds another model. Choose another --output-dir.")
        if is_ours:
            if image_size or channels:
                raise Refusal(
                    f"{self.folder / CARD_FILE} exists, and sets the size and the channels. Change them there."
                )
            return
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
        card = {
            "format": FORMAT,
            **self.task.find("library", "card")(self.source, self.facts, self.channels, small),
        }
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
