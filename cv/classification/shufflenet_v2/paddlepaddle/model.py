# Written by `trainzoo port`, which replaces this file only while it is unedited: 774c07eec375
"""shufflenet_v2 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig


class InvertedResidual(nn.Layer):
    def __init__(self, inp: int, oup: int) -> None:
        super().__init__()
        self.branch1 = nn.Sequential(
            nn.Conv2D(inp, inp, 3, stride=2, padding=1, groups=inp, bias_attr=False),
            nn.BatchNorm2D(inp),
            nn.Conv2D(inp, oup // 2, 1, bias_attr=False),
            nn.BatchNorm2D(oup // 2),
            nn.ReLU(),
        )
        self.branch2 = nn.Sequential(
            nn.Conv2D(inp, oup // 2, 1, bias_attr=False),
            nn.BatchNorm2D(oup // 2),
            nn.ReLU(),
            nn.Conv2D(oup // 2, oup // 2, 3, stride=2, padding=1, groups=oup // 2, bias_attr=False),
            nn.BatchNorm2D(oup // 2),
            nn.Conv2D(oup // 2, oup // 2, 1, bias_attr=False),
            nn.BatchNorm2D(oup // 2),
            nn.ReLU(),
        )

    def forward(self, x: Tensor) -> Tensor:
        out = paddle.concat([self.branch1(x), self.branch2(x)], 1)
        batchsize, num_channels, height, width = out.shape
        channels_per_group = num_channels // 2
        x = out.reshape((batchsize, 2, channels_per_group, height, width))
        x = x.transpose((0, 2, 1, 3, 4))
        return x.reshape((batchsize, num_channels, height, width))


class InvertedResidual2(nn.Layer):
    def __init__(self, inp: int, oup: int) -> None:
        super().__init__()
        self.branch2 = nn.Sequential(
            nn.Conv2D(inp // 2, inp // 2, 1, bias_attr=False),
            nn.BatchNorm2D(inp // 2),
            nn.ReLU(),
            nn.Conv2D(inp // 2, inp // 2, 3, padding=1, groups=oup // 2, bias_attr=False),
            nn.BatchNorm2D(inp // 2),
            nn.Conv2D(inp // 2, oup // 2, 1, bias_attr=False),
            nn.BatchNorm2D(inp // 2),
            nn.ReLU(),
        )

    def forward(self, x: Tensor) -> Tensor:
        x1, x2 = paddle.split(x, 2, 1)
        out = paddle.concat([x1, self.branch2(x2)], 1)
        batchsize, num_channels, height, width = out.shape
        channels_per_group = num_channels // 2
        x = out.reshape((batchsize, 2, channels_per_group, height, width))
        x = x.transpose((0, 2, 1, 3, 4))
        return x.reshape((batchsize, num_channels, height, width))


class ShuffleNetV2(nn.Layer):
    def __init__(self, num_classes: int, channels: int, stages_out_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(
            nn.Conv2D(channels, stages_out_channels[0], 3, stride=2, padding=1, bias_attr=False),
            nn.BatchNorm2D(stages_out_channels[0]),
            nn.ReLU(),
        )
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.stage2 = nn.Sequential(
            InvertedResidual(inp=stages_out_channels[0], oup=stages_out_channels[1]),
            *[InvertedResidual2(inp=stages_out_channels[1], oup=stages_out_channels[1]) for _ in range(3)],
        )
        self.stage3 = nn.Sequential(
            InvertedResidual(inp=stages_out_channels[1], oup=stages_out_channels[2]),
            *[InvertedResidual2(inp=stages_out_channels[2], oup=stages_out_channels[2]) for _ in range(7)],
        )
        self.stage4 = nn.Sequential(
            InvertedResidual(inp=stages_out_channels[2], oup=stages_out_channels[3]),
            *[InvertedResidual2(inp=stages_out_channels[3], oup=stages_out_channels[3]) for _ in range(3)],
        )
        self.conv5 = nn.Sequential(
            nn.Conv2D(stages_out_channels[3], stages_out_channels[4], 1, bias_attr=False),
            nn.BatchNorm2D(stages_out_channels[4]),
            nn.ReLU(),
        )
        self.fc = nn.Linear(stages_out_channels[4], num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.maxpool(x)
        x = self.stage2(x)
        x = self.stage3(x)
        x = self.stage4(x)
        x = self.conv5(x)
        x = x.mean((2, 3))
        return self.fc(x)


def build(config: ModelConfig) -> nn.Layer:
    return ShuffleNetV2(config.num_classes, config.channels, stages_out_channels=(24, 116, 232, 464, 1024))
