"""ConvNeXt V2-T: timm's."""

import timm
from torch import nn

from trainzoo.engine import ModelConfig


def build(config: ModelConfig) -> nn.Module:
    return timm.create_model(
        "convnextv2_tiny", num_classes=config.num_classes, in_chans=config.channels, drop_path_rate=0.1
    )
