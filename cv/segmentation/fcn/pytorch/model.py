"""FCN: torchvision's head on a ResNet."""

from torch import nn
from torchvision.models.segmentation.fcn import FCNHead

from trainzoo.engine import ModelConfig
from trainzoo.networks.segmenters.pytorch import Segmenter


def build(config: ModelConfig) -> nn.Module:
    return Segmenter(config, FCNHead)
