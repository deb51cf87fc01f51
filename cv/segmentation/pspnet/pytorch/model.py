"""PSPNet on a ResNet."""

import torch
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged, unit
from trainzoo.networks.segmenters.pytorch import Segmenter

BINS = (1, 2, 3, 6)  # a side
DROPOUT = 0.1


class Level(nn.Module):
    def __init__(self, inputs: int, width: int, bins: int) -> None:
        super().__init__()
        self.bins, self.narrow = bins, unit(inputs, width, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return enlarged(self.narrow(nn.functional.adaptive_avg_pool2d(features, self.bins)), features)


class PyramidPooling(nn.Module):
    def __init__(self, inputs: int, num_classes: int) -> None:
        super().__init__()
        width = inputs // len(BINS)
        self.levels = nn.ModuleList(Level(inputs, width, bins) for bins in BINS)
        self.fuse = unit(2 * inputs, width, 3)
        self.dropout = nn.Dropout2d(DROPOUT)
        self.score = nn.Conv2d(width, num_classes, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        pyramid = torch.cat([features, *(level(features) for level in self.levels)], 1)
        return self.score(self.dropout(self.fuse(pyramid)))


def build(config: ModelConfig) -> nn.Module:
    return Segmenter(config, PyramidPooling)
