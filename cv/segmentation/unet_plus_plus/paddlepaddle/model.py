# Written by `trainzoo port`, which replaces this file only while it is unedited: d2e7e98fbc12
"""unet_plus_plus in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import paddlepaddle as ported


class Pathway(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.Sequential(
            nn.Sequential(
                nn.Sequential(
                    nn.Conv2D(width * 3, width, 3, padding=1, bias_attr=False),
                    nn.BatchNorm2D(width),
                    nn.ReLU(),
                ),
                nn.Sequential(
                    nn.Conv2D(width, width, 3, padding=1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
                ),
            )
        )

    def forward(self, encoded: Tensor, below: Any) -> Any:
        _, _, height, width = encoded.shape
        return encoded, self.nodes(
            paddle.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1)
        )


class Pathway2(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.LayerList(
            [
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 3, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 4, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
            ]
        )

    def forward(self, encoded: Tensor, below: Any) -> Any:
        _, _, height, width = encoded.shape
        x = self.nodes[0](paddle.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1))
        return (
            encoded,
            x,
            self.nodes[1](
                paddle.concat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 1)
            ),
        )


class Pathway3(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.LayerList(
            [
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 3, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 4, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 5, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
            ]
        )

    def forward(self, encoded: Tensor, below: Any) -> Any:
        _, _, height, width = encoded.shape
        x = self.nodes[0](paddle.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1))
        y = self.nodes[1](
            paddle.concat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 1)
        )
        return (
            encoded,
            x,
            y,
            self.nodes[2](
                paddle.concat([encoded, x, y, ported.resize(below[2], (height, width), "bilinear")], 1)
            ),
        )


class Pathway4(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.LayerList(
            [
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 3, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 4, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 5, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(width * 6, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(width),
                        nn.ReLU(),
                    ),
                ),
            ]
        )

    def forward(self, encoded: Tensor, below: Any) -> Tensor:
        _, _, height, width = encoded.shape
        x = self.nodes[0](paddle.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1))
        y = self.nodes[1](
            paddle.concat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 1)
        )
        y2 = self.nodes[2](
            paddle.concat([encoded, x, y, ported.resize(below[2], (height, width), "bilinear")], 1)
        )
        return self.nodes[3](
            paddle.concat([encoded, x, y, y2, ported.resize(below[3], (height, width), "bilinear")], 1)
        )


class UNetPlusPlus(nn.Layer):
    def __init__(self, num_classes: int, channels: int, width: int) -> None:
        in_channels = (channels, width, width * 2, width * 4, width * 8)
        out_channels = (width, width * 2, width * 4, width * 8, width * 16)
        super().__init__()
        self.down = nn.LayerList(
            [
                nn.Sequential(
                    nn.Sequential(
                        nn.Conv2D(in_channels[index], out_channels[index], 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(out_channels[index]),
                        nn.ReLU(),
                    ),
                    nn.Sequential(
                        nn.Conv2D(out_channels[index], out_channels[index], 3, padding=1, bias_attr=False),
                        nn.BatchNorm2D(out_channels[index]),
                        nn.ReLU(),
                    ),
                )
                for index in range(5)
            ]
        )
        self.pool = nn.MaxPool2D(2, 2)
        self.skips = nn.LayerList(
            [Pathway(width=width * 8), Pathway2(width=width * 4), Pathway3(width=width * 2), Pathway4(width)]
        )
        self.head = nn.Conv2D(width, num_classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        encoded = self.down[0](images)
        x = self.down[1](self.pool(encoded))
        y = self.down[2](self.pool(x))
        y2 = self.down[3](self.pool(y))
        y2, y3 = self.skips[0](y2, [self.down[4](self.pool(y2))])
        y, y2, y3 = self.skips[1](y, [y2, y3])
        x, y, y2, y3 = self.skips[2](x, [y, y2, y3])
        return self.head(self.skips[3](encoded, [x, y, y2, y3]))


def build(config: ModelConfig) -> nn.Layer:
    return UNetPlusPlus(config.num_classes, config.channels, width=config.options["width"])
