"""GoogLeNet: torchvision's."""

import torchvision
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.stem.pytorch import with_channels


def build(config: ModelConfig) -> nn.Module:
    return with_channels(
        torchvision.models.googlenet(num_classes=config.num_classes, aux_logits=False, init_weights=True),
        config.channels,
    )
