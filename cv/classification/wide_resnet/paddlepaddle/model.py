# Written by `trainzoo port`, which replaces this file only while it is unedited: 9185254c5a61
"""wide_resnet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.bn3.weight": init.constant(0.0),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Bottleneck(nn.Layer):
    def __init__(self, inplanes: int, planes: int, stride: int = 1, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(inplanes, planes * 2, 1, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(planes * 2)
        self.conv2 = nn.Conv2D(planes * 2, planes * 2, 3, stride=stride, padding=1, bias_attr=False)
        self.bn2 = nn.BatchNorm2D(planes * 2)
        self.conv3 = nn.Conv2D(planes * 2, planes * 4, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(planes * 4)
        self.relu = nn.ReLU()
        self.downsample = (
            nn.Sequential(
                nn.Conv2D(inplanes, planes * 4, 1, stride=stride, bias_attr=False), nn.BatchNorm2D(planes * 4)
            )
            if has_downsample
            else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.relu(out)
        out = self.conv2(out)
        out = self.bn2(out)
        out = self.relu(out)
        out = self.conv3(out)
        out = self.bn3(out)
        identity = self.downsample(x)
        out = out + identity
        return self.relu(out)


class ResNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int, layers: tuple[Any, ...]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(channels, 64, 7, stride=2, padding=3, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(64)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.layer1 = nn.Sequential(
            *[
                Bottleneck(inplanes=64 if index == 0 else 256, planes=64, has_downsample=index == 0)
                for index in range(layers[0])
            ]
        )
        self.layer2 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=256 if index == 0 else 512,
                    planes=128,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(layers[1])
            ]
        )
        self.layer3 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=512 if index == 0 else 1024,
                    planes=256,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(layers[2])
            ]
        )
        self.layer4 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=1024 if index == 0 else 2048,
                    planes=512,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(layers[0])
            ]
        )
        self.fc = nn.Linear(2048, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.relu(x)
        x = self.maxpool(x)
        x = self.layer1(x)
        x = self.layer2(x)
        x = self.layer3(x)
        x = self.layer4(x)
        x = x.mean((2, 3), keepdim=True)
        x = x.flatten(1, 3)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Layer:
    return ResNet(config.num_classes, config.channels, layers=(3, 4, 6, 3))
