"""MobileViT-XXS: timm's."""

import timm
from torch import nn

from trainzoo.engine import ModelConfig


def build(config: ModelConfig) -> nn.Module:
    return timm.create_model("mobilevit_xxs", num_classes=config.num_classes, in_chans=config.channels)
