# Written by `trainzoo port`, which replaces this file only while it is unedited: 70ec4005b343
"""seresnet50 in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.bn3.weight": init.constant(0.0),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class SEModule(nn.Cell):
    def __init__(self, channels: int, rd_ratio: float) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(channels, int(channels * rd_ratio), 1, pad_mode="pad", has_bias=True)
        self.act = nn.ReLU()
        self.fc2 = nn.Conv2d(int(channels * rd_ratio), channels, 1, pad_mode="pad", has_bias=True)
        self.gate = nn.Sigmoid()

    def construct(self, x: Tensor) -> Tensor:
        x_se = ops.mean(x, (2, 3), keep_dims=True)
        x_se = self.fc1(x_se)
        x_se = self.act(x_se)
        x_se = self.fc2(x_se)
        return x * self.gate(x_se)


class Bottleneck(nn.Cell):
    def __init__(self, inplanes: int, planes: int, stride: int = 1, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inplanes, planes, 1, pad_mode="pad")
        self.bn1 = nn.BatchNorm2d(planes)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(planes, planes, 3, stride=stride, pad_mode="pad", padding=1)
        self.bn2 = nn.BatchNorm2d(planes)
        self.act2 = nn.ReLU()
        self.conv3 = nn.Conv2d(planes, planes * 4, 1, pad_mode="pad")
        self.bn3 = nn.BatchNorm2d(planes * 4)
        self.se = SEModule(channels=planes * 4, rd_ratio=0.0625)
        self.act3 = nn.ReLU()
        self.downsample = (
            nn.SequentialCell(
                [
                    nn.Conv2d(inplanes, planes * 4, 1, stride=stride, pad_mode="pad"),
                    nn.BatchNorm2d(planes * 4),
                ]
            )
            if has_downsample
            else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv1(x)
        y = self.bn1(y)
        y = self.act1(y)
        y = self.conv2(y)
        y = self.bn2(y)
        y = self.act2(y)
        y = self.conv3(y)
        y = self.bn3(y)
        y = self.se(y)
        shortcut = self.downsample(x)
        x = y + shortcut
        return self.act3(x)


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class ResNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int, layers: tuple[Any, ...], base_width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, base_width, 7, stride=2, pad_mode="pad", padding=3)
        self.bn1 = nn.BatchNorm2d(base_width)
        self.act1 = nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.layer1 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=base_width if index == 0 else base_width * 4,
                    planes=base_width,
                    has_downsample=index == 0,
                )
                for index in range(layers[0])
            ]
        )
        self.layer2 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=base_width * 4 if index == 0 else 512,
                    planes=base_width * 2,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(layers[1])
            ]
        )
        self.layer3 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=512 if index == 0 else 1024,
                    planes=base_width * 4,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(layers[2])
            ]
        )
        self.layer4 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=1024 if index == 0 else 2048,
                    planes=512,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(layers[0])
            ]
        )
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Dense(2048, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.maxpool(x)
        x = self.layer1(x)
        x = self.layer2(x)
        x = self.layer3(x)
        x = self.layer4(x)
        x = self.global_pool(x)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Cell:
    return ResNet(config.num_classes, config.channels, layers=(3, 4, 6, 3), base_width=64)
