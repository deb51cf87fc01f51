"""UNet++, without deep supervision."""

from __future__ import annotations

import torch
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged, unit

SCALES = 5


def node(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(unit(inputs, width, 3), unit(width, width, 3))


class Pathway(nn.Module):
    """One scale's skip pathway. Each node takes all before it, and the node below that is one step earlier."""

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.nodes = nn.ModuleList(node((step + 3) * width, width) for step in range(count))

    def forward(self, encoded: torch.Tensor, below: list[torch.Tensor]) -> list[torch.Tensor]:
        row = [encoded]
        for own, coarse in zip(self.nodes, below):
            row.append(own(torch.cat([*row, enlarged(coarse, encoded)], 1)))
        return row


class UNetPlusPlus(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        widths = [config.options["width"] * 2**scale for scale in range(SCALES)]
        self.down = nn.ModuleList(map(node, [config.channels, *widths], widths))
        self.pool = nn.MaxPool2d(2)
        self.skips = nn.ModuleList(Pathway(widths[-1 - count], count) for count in range(1, SCALES))
        self.head = nn.Conv2d(widths[0], config.num_classes, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        encoded = [self.down[0](images)]
        for scale in range(1, SCALES):
            encoded.append(self.down[scale](self.pool(encoded[-1])))
        row = [encoded.pop()]
        for pathway in self.skips:
            row = pathway(encoded.pop(), row)
        return self.head(row[-1])


def build(config: ModelConfig) -> nn.Module:
    return UNetPlusPlus(config)
