# Written by `trainzoo port`, which replaces this file only while it is unedited: 2f124515c0dd
"""resnest50 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from paddle import Tensor, nn
from paddle.nn import functional as F

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.3.weight": init.scaled_normal(2, "fan_out"),
    "*.6.weight": init.scaled_normal(2, "fan_out"),
    "*.conv1.weight": init.scaled_normal(2, "fan_out"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv3.weight": init.scaled_normal(2, "fan_out"),
    "*.bn3.weight": init.constant(0.0),
    "*.downsample.1.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class RadixSoftmax(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        batch = x.shape[0]
        x = x.reshape((batch, 1, 2, -1)).transpose((0, 2, 1, 3))
        x = F.softmax(x, 1)
        return x.reshape((batch, -1))


class SplitAttn(nn.Layer):
    def __init__(self, in_channels: int, radix: int) -> None:
        super().__init__()
        self.conv = nn.Conv2D(in_channels, in_channels * radix, 3, padding=1, groups=2, bias_attr=False)
        self.bn0 = nn.BatchNorm2D(in_channels * radix)
        self.act0 = nn.ReLU()
        self.fc1 = nn.Conv2D(in_channels, in_channels // radix, 1)
        self.bn1 = nn.BatchNorm2D(in_channels // radix)
        self.act1 = nn.ReLU()
        self.fc2 = nn.Conv2D(in_channels // radix, in_channels * radix, 1)
        self.rsoftmax = RadixSoftmax()

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        x = self.bn0(x)
        x = self.act0(x)
        B, RC, H, W = x.shape
        size = RC // 2
        x = x.reshape((B, 2, size, H, W))
        x_gap = x.sum(1)
        x_gap = x_gap.mean((2, 3), keepdim=True)
        x_gap = self.fc1(x_gap)
        x_gap = self.bn1(x_gap)
        x_gap = self.act1(x_gap)
        x_attn = self.fc2(x_gap)
        x_attn = self.rsoftmax(x_attn).reshape((B, -1, 1, 1))
        return (x * x_attn.reshape((B, 2, size, 1, 1))).sum(1)


class ResNestBottleneck(nn.Layer):
    def __init__(self, inplanes: int, planes: int, radix: int, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(inplanes, planes, 1, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(planes)
        self.act1 = nn.ReLU()
        self.conv2 = SplitAttn(in_channels=planes, radix=radix)
        self.conv3 = nn.Conv2D(planes, planes * 4, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(planes * 4)
        self.act3 = nn.ReLU()
        self.downsample = (
            nn.Sequential(
                nn.Identity(), nn.Conv2D(inplanes, planes * 4, 1, bias_attr=False), nn.BatchNorm2D(planes * 4)
            )
            if has_downsample
            else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.act1(out)
        out = self.conv2(out)
        out = self.conv3(out)
        out = self.bn3(out)
        shortcut = self.downsample(x)
        out = out + shortcut
        return self.act3(out)


class AvgPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return ported.avg_pool2d(x, 2, 2, 0, ceil_mode=True, count_padding=False)


class ResNestBottleneck2(nn.Layer):
    def __init__(self, inplanes: int, planes: int, radix: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(inplanes, planes, 1, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(planes)
        self.act1 = nn.ReLU()
        self.conv2 = SplitAttn(in_channels=planes, radix=radix)
        self.conv3 = nn.Conv2D(planes, inplanes * radix, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(inplanes * radix)
        self.act3 = nn.ReLU()
        self.downsample = nn.Sequential(
            AvgPool2d(),
            nn.Conv2D(inplanes, inplanes * radix, 1, bias_attr=False),
            nn.BatchNorm2D(inplanes * radix),
        )

    def forward(self, x: Tensor) -> Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.act1(out)
        out = self.conv2(out)
        out = ported.avg_pool2d(out, 3, 2, 1)
        out = self.conv3(out)
        out = self.bn3(out)
        shortcut = self.downsample(x)
        out = out + shortcut
        return self.act3(out)


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class ResNet(nn.Layer):
    def __init__(
        self, num_classes: int, channels: int, layers: tuple[Any, ...], base_width: int, stem_width: int
    ) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(
            nn.Conv2D(channels, stem_width, 3, stride=2, padding=1, bias_attr=False),
            nn.BatchNorm2D(stem_width),
            nn.ReLU(),
            nn.Conv2D(stem_width, stem_width, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(stem_width),
            nn.ReLU(),
            nn.Conv2D(stem_width, base_width, 3, padding=1, bias_attr=False),
        )
        self.bn1 = nn.BatchNorm2D(base_width)
        self.act1 = nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.layer1 = nn.Sequential(
            *[
                ResNestBottleneck(
                    inplanes=base_width if index == 0 else base_width * 4,
                    planes=base_width,
                    radix=2,
                    has_downsample=index == 0,
                )
                for index in range(layers[0])
            ]
        )
        self.layer2 = nn.Sequential(
            ResNestBottleneck2(inplanes=base_width * 4, planes=base_width * 2, radix=2),
            *[ResNestBottleneck(inplanes=512, planes=base_width * 2, radix=2) for _ in range(layers[0])],
        )
        self.layer3 = nn.Sequential(
            ResNestBottleneck2(inplanes=512, planes=base_width * 4, radix=2),
            *[ResNestBottleneck(inplanes=1024, planes=base_width * 4, radix=2) for _ in range(5)],
        )
        self.layer4 = nn.Sequential(
            ResNestBottleneck2(inplanes=1024, planes=512, radix=2),
            ResNestBottleneck(inplanes=2048, planes=512, radix=2),
            ResNestBottleneck(inplanes=2048, planes=512, radix=2),
        )
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Linear(2048, num_classes)
        self.dropout = nn.Dropout(0.2)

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
        x = self.dropout(x)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Layer:
    return ResNet(config.num_classes, config.channels, layers=(3, 4, 6, 3), base_width=64, stem_width=32)
