"""SqueezeNet 1.1: torchvision's."""

import torchvision
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.stem.pytorch import with_channels


def build(config: ModelConfig) -> nn.Module:
    return with_channels(torchvision.models.squeezenet1_1(num_classes=config.num_classes), config.channels)
