"""MobileNetV4-Conv-S: timm's."""

import timm
from torch import nn

from trainzoo.engine import ModelConfig


def build(config: ModelConfig) -> nn.Module:
    return timm.create_model(
        "mobilenetv4_conv_small", num_classes=config.num_classes, in_chans=config.channels, drop_rate=0.3
    )
