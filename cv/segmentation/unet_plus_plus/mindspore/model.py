# Written by `trainzoo port`, which replaces this file only while it is unedited: 85186d3154cb
"""unet_plus_plus in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import mindspore as ported


class Pathway(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 3, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                )
            ]
        )

    def construct(self, encoded: Tensor, below: Any) -> Any:
        _, _, height, width = encoded.shape
        return encoded, self.nodes(
            ops.cat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1)
        )


class Pathway2(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.CellList(
            [
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 3, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 4, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
            ]
        )

    def construct(self, encoded: Tensor, below: Any) -> Any:
        _, _, height, width = encoded.shape
        x = self.nodes[0](ops.cat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1))
        return (
            encoded,
            x,
            self.nodes[1](ops.cat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 1)),
        )


class Pathway3(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.CellList(
            [
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 3, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 4, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 5, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
            ]
        )

    def construct(self, encoded: Tensor, below: Any) -> Any:
        _, _, height, width = encoded.shape
        x = self.nodes[0](ops.cat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1))
        y = self.nodes[1](ops.cat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 1))
        return (
            encoded,
            x,
            y,
            self.nodes[2](ops.cat([encoded, x, y, ported.resize(below[2], (height, width), "bilinear")], 1)),
        )


class Pathway4(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = nn.CellList(
            [
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 3, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 4, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 5, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width * 6, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(width),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                ),
            ]
        )

    def construct(self, encoded: Tensor, below: Any) -> Tensor:
        _, _, height, width = encoded.shape
        x = self.nodes[0](ops.cat([encoded, ported.resize(below[0], (height, width), "bilinear")], 1))
        y = self.nodes[1](ops.cat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 1))
        y2 = self.nodes[2](ops.cat([encoded, x, y, ported.resize(below[2], (height, width), "bilinear")], 1))
        return self.nodes[3](
            ops.cat([encoded, x, y, y2, ported.resize(below[3], (height, width), "bilinear")], 1)
        )


class UNetPlusPlus(nn.Cell):
    def __init__(self, num_classes: int, channels: int, width: int) -> None:
        in_channels = (channels, width, width * 2, width * 4, width * 8)
        out_channels = (width, width * 2, width * 4, width * 8, width * 16)
        super().__init__()
        self.down = nn.CellList(
            [
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(
                                    in_channels[index], out_channels[index], 3, pad_mode="pad", padding=1
                                ),
                                nn.BatchNorm2d(out_channels[index]),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(
                                    out_channels[index], out_channels[index], 3, pad_mode="pad", padding=1
                                ),
                                nn.BatchNorm2d(out_channels[index]),
                                nn.ReLU(),
                            ]
                        ),
                    ]
                )
                for index in range(5)
            ]
        )
        self.pool = nn.MaxPool2d(2, 2)
        self.skips = nn.CellList(
            [Pathway(width=width * 8), Pathway2(width=width * 4), Pathway3(width=width * 2), Pathway4(width)]
        )
        self.head = nn.Conv2d(width, num_classes, 1, pad_mode="pad", has_bias=True)

    def construct(self, images: Tensor) -> Tensor:
        encoded = self.down[0](images)
        x = self.down[1](self.pool(encoded))
        y = self.down[2](self.pool(x))
        y2 = self.down[3](self.pool(y))
        y2, y3 = self.skips[0](y2, [self.down[4](self.pool(y2))])
        y, y2, y3 = self.skips[1](y, [y2, y3])
        x, y, y2, y3 = self.skips[2](x, [y, y2, y3])
        return self.head(self.skips[3](encoded, [x, y, y2, y3]))


def build(config: ModelConfig) -> nn.Cell:
    return UNetPlusPlus(config.num_classes, config.channels, width=config.options["width"])
