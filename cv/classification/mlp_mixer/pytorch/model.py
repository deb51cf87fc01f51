"""MLP-Mixer-B/16: timm's."""

import timm
from torch import nn

from trainzoo.engine import ModelConfig


def build(config: ModelConfig) -> nn.Module:
    return timm.create_model(
        "mixer_b16_224",
        num_classes=config.num_classes,
        in_chans=config.channels,
        img_size=config.image_size,
        drop_path_rate=0.1,
    )
