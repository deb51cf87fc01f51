"""The published model that a job began from, through any jobs between the two."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainzoo.checkpoints.format import CheckpointInfo, is_checkpoint, read_info
from trainzoo.checkpoints.hub import HUB_PREFIX, download_first
from trainzoo.checkpoints.preprocessing import read_object
from trainzoo.checkpoints.sources import file_at_hand, weights_at_hand
from trainzoo.checkpoints.tensors import Tensors
from trainzoo.errors import Refusal

GENERATION_FILE = "generation_config.json"
MOST_ANCESTORS = 8


def _started_from(info: CheckpointInfo) -> str | None:
    if not info.base:
        return info.settings.get("weights")
    return info.base.source if info.base.source.startswith(HUB_PREFIX) else info.base.path


@dataclass(frozen=True)
class Origin:
    source: str | None = None  # a repository or a file; None if there is none, or it is gone

    @classmethod
    def of(cls, info: CheckpointInfo) -> Origin:
        with contextlib.suppress(Refusal):
            for _ in range(MOST_ANCESTORS):
                if not (source := _started_from(info)) or source.startswith(HUB_PREFIX):
                    return cls(source)
                if not (file := file_at_hand(source)) or not is_checkpoint(file):
                    return cls(str(file) if file else None)
                info = read_info(file)
        return cls()

    def weights(self) -> Tensors | None:
        found = weights_at_hand(self.source) if self.source else None
        return found.tensors if found else None

    def generation_settings(self) -> dict[str, Any]:
        """Empty if they cannot be reached."""
        with contextlib.suppress(Refusal):
            if self.source and self.source.startswith(HUB_PREFIX):
                file = download_first(self.source[len(HUB_PREFIX) :], [GENERATION_FILE], "--weights")
            else:
                file = Path(self.source).with_name(GENERATION_FILE) if self.source else None
            if file and file.is_file():
                # With that key, transformers would take config.json's instead.
                return {name: own for name, own in read_object(file).items() if name != "_from_model_config"}
        return {}
