"""U-Net, with padding and BatchNorm."""

import torch
from torch import nn

from trainzoo.engine import ModelConfig

from .. import layout


def block(inputs: int, outputs: int) -> nn.Module:
    layers = []
    for width in (inputs, outputs):
        layers += [
            nn.Conv2d(width, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
        ]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        widths = layout.widths(config)
        self.down = nn.ModuleList(block(*pair) for pair in zip([config.channels, *widths], widths))
        self.pool = nn.MaxPool2d(2)
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(*pair, 2, stride=2) for pair in zip(widths[::-1], widths[-2::-1])
        )
        self.merge = nn.ModuleList(block(*pair) for pair in zip(widths[::-1], widths[-2::-1]))
        self.head = nn.Conv2d(widths[0], config.num_classes, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        scales = [self.down[0](images)]
        for down in self.down[1:]:
            scales.append(down(self.pool(scales[-1])))
        features = scales.pop()
        for up, merge in zip(self.up, self.merge):
            features = merge(torch.cat([scales.pop(), up(features)], 1))
        return self.head(features)


def build(config: ModelConfig) -> nn.Module:
    return UNet(config)
