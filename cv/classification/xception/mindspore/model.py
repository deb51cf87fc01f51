# Written by `trainzoo port`, which replaces this file only while it is unedited: 9855b3848ddd
"""xception in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.skip.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.pointwise.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class SeparableConv2d(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, in_channels, 3, pad_mode="pad", padding=1, group=in_channels)
        self.pointwise = nn.Conv2d(in_channels, out_channels, 1, pad_mode="pad")

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        return self.pointwise(x)


class Block(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.skip = nn.Conv2d(in_channels, out_channels, 1, stride=2, pad_mode="pad")
        self.skipbn = nn.BatchNorm2d(out_channels)
        self.rep = nn.SequentialCell(
            [
                SeparableConv2d(in_channels, out_channels),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(),
                SeparableConv2d(in_channels=out_channels, out_channels=out_channels),
                nn.BatchNorm2d(out_channels),
                nn.MaxPool2d(3, 2, pad_mode="pad", padding=1),
            ]
        )

    def construct(self, inp: Tensor) -> Tensor:
        x = self.rep(inp)
        skip = self.skip(inp)
        skip = self.skipbn(skip)
        return x + skip


class Block2(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int, rep_out_channels: int) -> None:
        super().__init__()
        self.skip = nn.Conv2d(in_channels, out_channels, 1, stride=2, pad_mode="pad")
        self.skipbn = nn.BatchNorm2d(out_channels)
        self.rep = nn.SequentialCell(
            [
                nn.ReLU(),
                SeparableConv2d(in_channels, out_channels=rep_out_channels),
                nn.BatchNorm2d(rep_out_channels),
                nn.ReLU(),
                SeparableConv2d(in_channels=rep_out_channels, out_channels=out_channels),
                nn.BatchNorm2d(out_channels),
                nn.MaxPool2d(3, 2, pad_mode="pad", padding=1),
            ]
        )

    def construct(self, inp: Tensor) -> Tensor:
        x = self.rep(inp)
        skip = self.skip(inp)
        skip = self.skipbn(skip)
        return x + skip


class Block3(nn.Cell):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.rep = nn.SequentialCell(
            [
                nn.ReLU(),
                SeparableConv2d(in_channels, out_channels=in_channels),
                nn.BatchNorm2d(in_channels),
                nn.ReLU(),
                SeparableConv2d(in_channels, out_channels=in_channels),
                nn.BatchNorm2d(in_channels),
                nn.ReLU(),
                SeparableConv2d(in_channels, out_channels=in_channels),
                nn.BatchNorm2d(in_channels),
            ]
        )

    def construct(self, inp: Tensor) -> Tensor:
        x = self.rep(inp)
        return x + inp


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class Xception(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, 32, 3, stride=2, pad_mode="pad")
        self.bn1 = nn.BatchNorm2d(32)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(32, 64, 3, pad_mode="pad")
        self.bn2 = nn.BatchNorm2d(64)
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
        self.bn3 = nn.BatchNorm2d(1536)
        self.act3 = nn.ReLU()
        self.conv4 = SeparableConv2d(in_channels=1536, out_channels=2048)
        self.bn4 = nn.BatchNorm2d(2048)
        self.act4 = nn.ReLU()
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Dense(2048, num_classes)

    def construct(self, x: Tensor) -> Tensor:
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


def build(config: ModelConfig) -> nn.Cell:
    return Xception(config.num_classes, config.channels)
