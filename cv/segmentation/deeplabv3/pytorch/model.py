"""DeepLabV3: torchvision's head on a ResNet."""

from torch import nn
from torchvision.models.segmentation.deeplabv3 import DeepLabHead

from trainzoo.engine import ModelConfig
from trainzoo.networks.segmenters.pytorch import Segmenter


def build(config: ModelConfig) -> nn.Module:
    return Segmenter(config, DeepLabHead)
