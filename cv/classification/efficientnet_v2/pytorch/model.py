"""EfficientNetV2-S: torchvision's."""

import torchvision
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.stem.pytorch import with_channels


def build(config: ModelConfig) -> nn.Module:
    return with_channels(
        torchvision.models.efficientnet_v2_s(num_classes=config.num_classes), config.channels
    )
