# Written by `trainzoo port`, which replaces this file only while it is unedited: 232079634472
"""res2net50 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.bn3.weight": init.constant(0.0),
    "*.downsample.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Bottle2neck(nn.Layer):
    def __init__(self, inplanes: int, planes: int, stride: int, out_channels: int) -> None:
        super().__init__()
        self.width = out_channels // 4
        self.stride = stride
        self.conv1 = nn.Conv2D(inplanes, out_channels, 1, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(out_channels)
        self.convs = nn.LayerList(
            [
                nn.Conv2D(out_channels // 4, out_channels // 4, 3, stride=stride, padding=1, bias_attr=False)
                for _ in range(3)
            ]
        )
        self.bns = nn.LayerList([nn.BatchNorm2D(out_channels // 4) for _ in range(3)])
        self.conv3 = nn.Conv2D(out_channels, planes * 4, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(planes * 4)
        self.relu = nn.ReLU()
        self.downsample = nn.Sequential(
            nn.Conv2D(inplanes, planes * 4, 1, stride=stride, bias_attr=False), nn.BatchNorm2D(planes * 4)
        )

    def forward(self, x: Tensor) -> Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.relu(out)
        out, split, split2, split3 = paddle.split(out, [self.width, self.width, self.width, self.width], 1)
        sp = self.convs[0](out)
        sp = self.bns[0](sp)
        sp = self.relu(sp)
        sp2 = self.convs[1](split)
        sp2 = self.bns[1](sp2)
        sp2 = self.relu(sp2)
        sp3 = self.convs[2](split2)
        sp3 = self.bns[2](sp3)
        sp3 = self.relu(sp3)
        out = paddle.concat([sp, sp2, sp3, ported.avg_pool2d(split3, 3, self.stride, 1)], 1)
        out = self.conv3(out)
        out = self.bn3(out)
        shortcut = self.downsample(x)
        out = out + shortcut
        return self.relu(out)


class Bottle2neck2(nn.Layer):
    def __init__(self, inplanes: int, out_channels: int) -> None:
        super().__init__()
        self.width = out_channels // 4
        self.conv1 = nn.Conv2D(inplanes, out_channels, 1, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(out_channels)
        self.convs = nn.LayerList(
            [nn.Conv2D(out_channels // 4, out_channels // 4, 3, padding=1, bias_attr=False) for _ in range(3)]
        )
        self.bns = nn.LayerList([nn.BatchNorm2D(out_channels // 4) for _ in range(3)])
        self.conv3 = nn.Conv2D(out_channels, inplanes, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(inplanes)
        self.relu = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.relu(out)
        out, split, split2, split3 = paddle.split(out, [self.width, self.width, self.width, self.width], 1)
        sp = self.convs[0](out)
        sp = self.bns[0](sp)
        sp = self.relu(sp)
        sp2 = sp + split
        sp2 = self.convs[1](sp2)
        sp2 = self.bns[1](sp2)
        sp2 = self.relu(sp2)
        sp3 = sp2 + split2
        sp3 = self.convs[2](sp3)
        sp3 = self.bns[2](sp3)
        sp3 = self.relu(sp3)
        out = paddle.concat([sp, sp2, sp3, split3], 1)
        out = self.conv3(out)
        out = self.bn3(out)
        out = out + x
        return self.relu(out)


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class ResNet(nn.Layer):
    def __init__(
        self, num_classes: int, channels: int, layers: tuple[Any, ...], base_width: int, stem_width: int
    ) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(channels, stem_width, 7, stride=2, padding=3, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(stem_width)
        self.act1 = nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.layer1 = nn.Sequential(
            Bottle2neck(inplanes=stem_width, planes=stem_width, stride=1, out_channels=base_width * 4),
            Bottle2neck2(inplanes=stem_width * 4, out_channels=base_width * 4),
            Bottle2neck2(inplanes=stem_width * 4, out_channels=base_width * 4),
        )
        self.layer2 = nn.Sequential(
            Bottle2neck(inplanes=stem_width * 4, planes=stem_width * 2, stride=2, out_channels=208),
            *[Bottle2neck2(inplanes=512, out_channels=208) for _ in range(layers[0])],
        )
        self.layer3 = nn.Sequential(
            Bottle2neck(inplanes=512, planes=stem_width * 4, stride=2, out_channels=416),
            *[Bottle2neck2(inplanes=1024, out_channels=416) for _ in range(5)],
        )
        self.layer4 = nn.Sequential(
            Bottle2neck(inplanes=1024, planes=512, stride=2, out_channels=832),
            Bottle2neck2(inplanes=2048, out_channels=832),
            Bottle2neck2(inplanes=2048, out_channels=832),
        )
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Linear(2048, num_classes)

    def forward(self, x: Tensor) -> Tensor:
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


def build(config: ModelConfig) -> nn.Layer:
    return ResNet(config.num_classes, config.channels, layers=(3, 4, 6, 3), base_width=26, stem_width=64)
