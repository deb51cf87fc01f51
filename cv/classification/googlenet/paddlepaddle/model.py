# Written by `trainzoo port`, which replaces this file only while it is unedited: 6e805e68fd6d
"""googlenet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "*.conv.weight": init.normal(0.01),
    "fc.weight": init.normal(0.01),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BasicConv2d(nn.Layer):
    def __init__(
        self, out_channels: int, conv_in_channels: int, kernel_size: int = 1, stride: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2D(
            conv_in_channels,
            out_channels,
            kernel_size,
            stride=stride,
            padding=kernel_size // 2,
            bias_attr=False,
        )
        self.bn = nn.BatchNorm2D(out_channels, epsilon=0.001)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        x = self.bn(x)
        return F.relu(x)


class MaxPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return ported.max_pool2d(x, 3, 1, 1, ceil_mode=True)


class Inception(nn.Layer):
    def __init__(
        self,
        in_channels: int,
        ch1x1: int,
        ch3x3red: int,
        ch3x3: int,
        ch5x5red: int,
        ch5x5: int,
        pool_proj: int,
    ) -> None:
        super().__init__()
        self.branch1 = BasicConv2d(out_channels=ch1x1, conv_in_channels=in_channels)
        self.branch2 = nn.Sequential(
            BasicConv2d(out_channels=ch3x3red, conv_in_channels=in_channels),
            BasicConv2d(out_channels=ch3x3, conv_in_channels=ch3x3red, kernel_size=3),
        )
        self.branch3 = nn.Sequential(
            BasicConv2d(out_channels=ch5x5red, conv_in_channels=in_channels),
            BasicConv2d(out_channels=ch5x5, conv_in_channels=ch5x5red, kernel_size=3),
        )
        self.branch4 = nn.Sequential(
            MaxPool2d(), BasicConv2d(out_channels=pool_proj, conv_in_channels=in_channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        branch1 = self.branch1(x)
        branch2 = self.branch2(x)
        branch3 = self.branch3(x)
        branch4 = self.branch4(x)
        return paddle.concat([branch1, branch2, branch3, branch4], 1)


class GoogLeNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.conv1 = BasicConv2d(out_channels=64, conv_in_channels=channels, kernel_size=7, stride=2)
        self.conv2 = BasicConv2d(out_channels=64, conv_in_channels=64)
        self.conv3 = BasicConv2d(out_channels=192, conv_in_channels=64, kernel_size=3)
        self.inception3a = Inception(
            in_channels=192, ch1x1=64, ch3x3red=96, ch3x3=128, ch5x5red=16, ch5x5=32, pool_proj=32
        )
        self.inception3b = Inception(
            in_channels=256, ch1x1=128, ch3x3red=128, ch3x3=192, ch5x5red=32, ch5x5=96, pool_proj=64
        )
        self.inception4a = Inception(
            in_channels=480, ch1x1=192, ch3x3red=96, ch3x3=208, ch5x5red=16, ch5x5=48, pool_proj=64
        )
        self.inception4b = Inception(
            in_channels=512, ch1x1=160, ch3x3red=112, ch3x3=224, ch5x5red=24, ch5x5=64, pool_proj=64
        )
        self.inception4c = Inception(
            in_channels=512, ch1x1=128, ch3x3red=128, ch3x3=256, ch5x5red=24, ch5x5=64, pool_proj=64
        )
        self.inception4d = Inception(
            in_channels=512, ch1x1=112, ch3x3red=144, ch3x3=288, ch5x5red=32, ch5x5=64, pool_proj=64
        )
        self.inception4e = Inception(
            in_channels=528, ch1x1=256, ch3x3red=160, ch3x3=320, ch5x5red=32, ch5x5=128, pool_proj=128
        )
        self.inception5a = Inception(
            in_channels=832, ch1x1=256, ch3x3red=160, ch3x3=320, ch5x5red=32, ch5x5=128, pool_proj=128
        )
        self.inception5b = Inception(
            in_channels=832, ch1x1=384, ch3x3red=192, ch3x3=384, ch5x5red=48, ch5x5=128, pool_proj=128
        )
        self.dropout = nn.Dropout(0.2)
        self.fc = nn.Linear(1024, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)
        x = self.conv2(x)
        x = self.conv3(x)
        x = ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)
        x = self.inception3a(x)
        x = self.inception3b(x)
        x = ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)
        x = self.inception4a(x)
        x = self.inception4b(x)
        x = self.inception4c(x)
        x = self.inception4d(x)
        x = self.inception4e(x)
        x = ported.max_pool2d(x, 2, 2, 0, ceil_mode=True)
        x = self.inception5a(x)
        x = self.inception5b(x)
        x = x.mean((2, 3), keepdim=True)
        x = x.flatten(1, 3)
        x = self.dropout(x)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Layer:
    return GoogLeNet(config.num_classes, config.channels)
