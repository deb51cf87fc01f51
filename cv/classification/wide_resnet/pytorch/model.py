"""Wide ResNet-50-2: torchvision's."""

import torchvision
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.stem.pytorch import with_channels


def build(config: ModelConfig) -> nn.Module:
    return with_channels(
        torchvision.models.wide_resnet50_2(num_classes=config.num_classes, zero_init_residual=True),
        config.channels,
    )
