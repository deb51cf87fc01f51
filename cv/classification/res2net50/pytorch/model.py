"""Res2Net50: timm's."""

import timm
from torch import nn

from trainzoo.engine import ModelConfig


def build(config: ModelConfig) -> nn.Module:
    return timm.create_model("res2net50_26w_4s", num_classes=config.num_classes, in_chans=config.channels)
