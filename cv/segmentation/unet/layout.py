"""U-Net's sizes."""

from __future__ import annotations

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal

HALVINGS = 4


def widths(config: ModelConfig) -> list[int]:
    """The channels at each scale, from the finest."""
    if config.image_size % 2**HALVINGS:
        raise Refusal(f"U-Net needs an --image-size that is a multiple of {2**HALVINGS}.")
    return [config.options["width"] * 2**level for level in range(HALVINGS + 1)]
