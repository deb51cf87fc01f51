# Written by `trainzoo port`, which replaces this file only while it is unedited: fad8c4e60e6f
"""shufflenet_v2 in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig


class InvertedResidual(nn.Cell):
    def __init__(self, inp: int, oup: int) -> None:
        super().__init__()
        self.branch1 = nn.SequentialCell(
            [
                nn.Conv2d(inp, inp, 3, stride=2, pad_mode="pad", padding=1, group=inp),
                nn.BatchNorm2d(inp),
                nn.Conv2d(inp, oup // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(oup // 2),
                nn.ReLU(),
            ]
        )
        self.branch2 = nn.SequentialCell(
            [
                nn.Conv2d(inp, oup // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(oup // 2),
                nn.ReLU(),
                nn.Conv2d(oup // 2, oup // 2, 3, stride=2, pad_mode="pad", padding=1, group=oup // 2),
                nn.BatchNorm2d(oup // 2),
                nn.Conv2d(oup // 2, oup // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(oup // 2),
                nn.ReLU(),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        out = ops.cat([self.branch1(x), self.branch2(x)], 1)
        batchsize, num_channels, height, width = out.shape
        channels_per_group = num_channels // 2
        x = out.reshape((batchsize, 2, channels_per_group, height, width))
        x = x.transpose((0, 2, 1, 3, 4))
        return x.reshape((batchsize, num_channels, height, width))


class InvertedResidual2(nn.Cell):
    def __init__(self, inp: int, oup: int) -> None:
        super().__init__()
        self.branch2 = nn.SequentialCell(
            [
                nn.Conv2d(inp // 2, inp // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(inp // 2),
                nn.ReLU(),
                nn.Conv2d(inp // 2, inp // 2, 3, pad_mode="pad", padding=1, group=oup // 2),
                nn.BatchNorm2d(inp // 2),
                nn.Conv2d(inp // 2, oup // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(inp // 2),
                nn.ReLU(),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x1, x2 = ops.chunk(x, 2, 1)
        out = ops.cat([x1, self.branch2(x2)], 1)
        batchsize, num_channels, height, width = out.shape
        channels_per_group = num_channels // 2
        x = out.reshape((batchsize, 2, channels_per_group, height, width))
        x = x.transpose((0, 2, 1, 3, 4))
        return x.reshape((batchsize, num_channels, height, width))


class ShuffleNetV2(nn.Cell):
    def __init__(self, num_classes: int, channels: int, stages_out_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.conv1 = nn.SequentialCell(
            [
                nn.Conv2d(channels, stages_out_channels[0], 3, stride=2, pad_mode="pad", padding=1),
                nn.BatchNorm2d(stages_out_channels[0]),
                nn.ReLU(),
            ]
        )
        self.maxpool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.stage2 = nn.SequentialCell(
            [
                InvertedResidual(inp=stages_out_channels[0], oup=stages_out_channels[1]),
                *[
                    InvertedResidual2(inp=stages_out_channels[1], oup=stages_out_channels[1])
                    for _ in range(3)
                ],
            ]
        )
        self.stage3 = nn.SequentialCell(
            [
                InvertedResidual(inp=stages_out_channels[1], oup=stages_out_channels[2]),
                *[
                    InvertedResidual2(inp=stages_out_channels[2], oup=stages_out_channels[2])
                    for _ in range(7)
                ],
            ]
        )
        self.stage4 = nn.SequentialCell(
            [
                InvertedResidual(inp=stages_out_channels[2], oup=stages_out_channels[3]),
                *[
                    InvertedResidual2(inp=stages_out_channels[3], oup=stages_out_channels[3])
                    for _ in range(3)
                ],
            ]
        )
        self.conv5 = nn.SequentialCell(
            [
                nn.Conv2d(stages_out_channels[3], stages_out_channels[4], 1, pad_mode="pad"),
                nn.BatchNorm2d(stages_out_channels[4]),
                nn.ReLU(),
            ]
        )
        self.fc = nn.Dense(stages_out_channels[4], num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.maxpool(x)
        x = self.stage2(x)
        x = self.stage3(x)
        x = self.stage4(x)
        x = self.conv5(x)
        x = ops.mean(x, (2, 3))
        return self.fc(x)


def build(config: ModelConfig) -> nn.Cell:
    return ShuffleNetV2(config.num_classes, config.channels, stages_out_channels=(24, 116, 232, 464, 1024))
