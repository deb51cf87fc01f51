# Written by `trainzoo port`, which replaces this file only while it is unedited: 44ee3915c10f
"""xception in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.skip.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.pointwise.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class SeparableConv2d(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(in_channels, in_channels, 3, padding=1, groups=in_channels, bias_attr=False)
        self.pointwise = nn.Conv2D(in_channels, out_channels, 1, bias_attr=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        return self.pointwise(x)


class Block(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.skip = nn.Conv2D(in_channels, out_channels, 1, stride=2, bias_attr=False)
        self.skipbn = nn.BatchNorm2D(out_channels)
        self.rep = nn.Sequential(
            SeparableConv2d(in_channels, out_channels),
            nn.BatchNorm2D(out_channels),
            nn.ReLU(),
            SeparableConv2d(in_channels=out_channels, out_channels=out_channels),
            nn.BatchNorm2D(out_channels),
            nn.MaxPool2D(3, 2, padding=1),
        )

    def forward(self, inp: Tensor) -> Tensor:
        x = self.rep(inp)
        skip = self.skip(inp)
        skip = self.skipbn(skip)
        return x + skip


class Block2(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int, rep_out_channels: int) -> None:
        super().__init__()
        self.skip = nn.Conv2D(in_channels, out_channels, 1, stride=2, bias_attr=False)
        self.skipbn = nn.BatchNorm2D(out_channels)
        self.rep = nn.Sequential(
            nn.ReLU(),
            SeparableConv2d(in_channels, out_channels=rep_out_channels),
            nn.BatchNorm2D(rep_out_channels),
            nn.ReLU(),
            SeparableConv2d(in_channels=rep_out_channels, out_channels=out_channels),
            nn.BatchNorm2D(out_channels),
            nn.MaxPool2D(3, 2, padding=1),
        )

    def forward(self, inp: Tensor) -> Tensor:
        x = self.rep(inp)
        skip = self.skip(inp)
        skip = self.skipbn(skip)
        return x + skip


class Block3(nn.Layer):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.rep = nn.Sequential(
            nn.ReLU(),
            SeparableConv2d(in_channels, out_channels=in_channels),
            nn.BatchNorm2D(in_channels),
            nn.ReLU(),
            SeparableConv2d(in_channels, out_channels=in_channels),
            nn.BatchNorm2D(in_channels),
            nn.ReLU(),
            SeparableConv2d(in_channels, out_channels=in_channels),
            nn.BatchNorm2D(in_channels),
        )

    def forward(self, inp: Tensor) -> Tensor:
        x = self.rep(inp)
        return x + inp


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class Xception(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(channels, 32, 3, stride=2, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(32)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2D(32, 64, 3, bias_attr=False)
        self.bn2 = nn.BatchNorm2D(64)
        self.act2 = nn.ReLU()
        self.block1 = Block(in_channels=64, out_channels=128)
        self.block2 = Block2(in_channels=128, out_channels=256, rep_out_channels=256)
        self.block3 = Block2(in_channels=256, out_channels=728, rep_out_channels=728)
        self.block4 = Block3(in_channels=728)
        self.block5 = Block3(in_channels=728)
        self.block6 = Block3(in_channels=728)
        self.block7 = Block3(in_channels=728)
        self.block8 = Block3(in_channels=728)
        self.block9 = Block3(in_channels=728)
        self.block10 = Block3(in_channels=728)
        self.block11 = Block3(in_channels=728)
        self.block12 = Block2(in_channels=728, out_channels=1024, rep_out_channels=728)
        self.conv3 = SeparableConv2d(in_channels=1024, out_channels=1536)
        self.bn3 = nn.BatchNorm2D(1536)
        self.act3 = nn.ReLU()
        self.conv4 = SeparableConv2d(in_channels=1536, out_channels=2048)
        self.bn4 = nn.BatchNorm2D(2048)
        self.act4 = nn.ReLU()
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Linear(2048, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.conv2(x)
        x = self.bn2(x)
        x = self.act2(x)
        x = self.block1(x)
        x = self.block2(x)
        x = self.block3(x)
        x = self.block4(x)
        x = self.block5(x)
        x = self.block6(x)
        x = self.block7(x)
        x = self.block8(x)
        x = self.block9(x)
        x = self.block10(x)
        x = self.block11(x)
        x = self.block12(x)
        x = self.conv3(x)
        x = self.bn3(x)
        x = self.act3(x)
        x = self.conv4(x)
        x = self.bn4(x)
        x = self.act4(x)
        x = self.global_pool(x)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Layer:
    return Xception(config.num_classes, config.channels)
