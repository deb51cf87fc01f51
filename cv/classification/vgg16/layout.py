"""VGG16's sizes."""

from __future__ import annotations

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal

DROPOUT = 0.5
# Each stage's convolutions and its multiple of the first width. Max pooling ends each.
STAGES = ((2, 1), (2, 2), (3, 4), (3, 8), (3, 8))
SHRINKAGE = 2 ** len(STAGES)


def stages(config: ModelConfig) -> list[list[tuple[int, int]]]:
    """The input and output channels of each convolution."""
    found, inputs = [], config.channels
    for count, multiple in STAGES:
        outputs = config.options["width"] * multiple
        found.append([(inputs, outputs)] + [(outputs, outputs)] * (count - 1))
        inputs = outputs
    return found


def flat_features(config: ModelConfig) -> int:
    """The last feature map goes whole into the classifier, whose size therefore follows the image's."""
    if config.image_size < SHRINKAGE:
        raise Refusal(f"VGG16 needs an --image-size of at least {SHRINKAGE}.")
    return stages(config)[-1][-1][1] * (config.image_size // SHRINKAGE) ** 2
