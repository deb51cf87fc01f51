# Written by `trainzoo port`, which replaces this file only while it is unedited: 5b52f9b41f4e
"""inception_v4 in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "last_linear.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "last_linear.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(nn.BatchNorm2d):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features, eps=0.001)
        self.act = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = super().construct(x)
        return self.act(x)


class ConvNormAct(nn.Cell):
    def __init__(
        self, in_channels: int, out_channels: int, conv_kernel_size: Any, margin: Any, stride: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels, out_channels, conv_kernel_size, stride=stride, pad_mode="pad", padding=margin
        )
        self.bn = BatchNormAct2d(num_features=out_channels)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class Mixed3a(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.maxpool = nn.MaxPool2d(3, 2)
        self.conv = ConvNormAct(in_channels=64, out_channels=96, conv_kernel_size=3, margin=0, stride=2)

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.maxpool(x)
        x1 = self.conv(x)
        return ops.cat([x0, x1], 1)


class Mixed4a(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=160, out_channels=64, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=64, out_channels=96, conv_kernel_size=3, margin=0),
            ]
        )
        self.branch1 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=160, out_channels=64, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=64, out_channels=64, conv_kernel_size=(1, 7), margin=(0, 0, 3, 3)),
                ConvNormAct(in_channels=64, out_channels=64, conv_kernel_size=(7, 1), margin=(3, 3, 0, 0)),
                ConvNormAct(in_channels=64, out_channels=96, conv_kernel_size=3, margin=0),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        return ops.cat([x0, x1], 1)


class Mixed5a(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.conv = ConvNormAct(in_channels=192, out_channels=192, conv_kernel_size=3, margin=0, stride=2)
        self.maxpool = nn.MaxPool2d(3, 2)

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.conv(x)
        x1 = self.maxpool(x)
        return ops.cat([x0, x1], 1)


class AvgPool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ported.avg_pool2d(x, 3, 1, 1, count_padding=False)


class InceptionA(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=384, out_channels=96, conv_kernel_size=1, margin=0)
        self.branch1 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=384, out_channels=64, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=64, out_channels=96, conv_kernel_size=3, margin=1),
            ]
        )
        self.branch2 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=384, out_channels=64, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=64, out_channels=96, conv_kernel_size=3, margin=1),
                ConvNormAct(in_channels=96, out_channels=96, conv_kernel_size=3, margin=1),
            ]
        )
        self.branch3 = nn.SequentialCell(
            [AvgPool2d(), ConvNormAct(in_channels=384, out_channels=96, conv_kernel_size=1, margin=0)]
        )

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        x3 = self.branch3(x)
        return ops.cat([x0, x1, x2, x3], 1)


class ReductionA(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=384, out_channels=384, conv_kernel_size=3, margin=0, stride=2)
        self.branch1 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=384, out_channels=192, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=192, out_channels=224, conv_kernel_size=3, margin=1),
                ConvNormAct(in_channels=224, out_channels=256, conv_kernel_size=3, margin=0, stride=2),
            ]
        )
        self.branch2 = nn.MaxPool2d(3, 2)

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        return ops.cat([x0, x1, x2], 1)


class InceptionB(nn.Cell):
    def __init__(self) -> None:
        in_channels = (1024, 192, 192, 224, 224)
        out_channels = (192, 192, 224, 224, 256)
        conv_kernel_sizes = (1, (7, 1), (1, 7), (7, 1), (1, 7))
        margins = (0, (3, 3, 0, 0), (0, 0, 3, 3), (3, 3, 0, 0), (0, 0, 3, 3))
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=1024, out_channels=384, conv_kernel_size=1, margin=0)
        self.branch1 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=1024, out_channels=192, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=192, out_channels=224, conv_kernel_size=(1, 7), margin=(0, 0, 3, 3)),
                ConvNormAct(in_channels=224, out_channels=256, conv_kernel_size=(7, 1), margin=(3, 3, 0, 0)),
            ]
        )
        self.branch2 = nn.SequentialCell(
            [
                ConvNormAct(
                    in_channels=in_channels[index],
                    out_channels=out_channels[index],
                    conv_kernel_size=conv_kernel_sizes[index],
                    margin=margins[index],
                )
                for index in range(5)
            ]
        )
        self.branch3 = nn.SequentialCell(
            [AvgPool2d(), ConvNormAct(in_channels=1024, out_channels=128, conv_kernel_size=1, margin=0)]
        )

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        x3 = self.branch3(x)
        return ops.cat([x0, x1, x2, x3], 1)


class ReductionB(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=1024, out_channels=192, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=192, out_channels=192, conv_kernel_size=3, margin=0, stride=2),
            ]
        )
        self.branch1 = nn.SequentialCell(
            [
                ConvNormAct(in_channels=1024, out_channels=256, conv_kernel_size=1, margin=0),
                ConvNormAct(in_channels=256, out_channels=256, conv_kernel_size=(1, 7), margin=(0, 0, 3, 3)),
                ConvNormAct(in_channels=256, out_channels=320, conv_kernel_size=(7, 1), margin=(3, 3, 0, 0)),
                ConvNormAct(in_channels=320, out_channels=320, conv_kernel_size=3, margin=0, stride=2),
            ]
        )
        self.branch2 = nn.MaxPool2d(3, 2)

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        return ops.cat([x0, x1, x2], 1)


class InceptionC(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=1536, out_channels=256, conv_kernel_size=1, margin=0)
        self.branch1_0 = ConvNormAct(in_channels=1536, out_channels=384, conv_kernel_size=1, margin=0)
        self.branch1_1a = ConvNormAct(
            in_channels=384, out_channels=256, conv_kernel_size=(1, 3), margin=(0, 0, 1, 1)
        )
        self.branch1_1b = ConvNormAct(
            in_channels=384, out_channels=256, conv_kernel_size=(3, 1), margin=(1, 1, 0, 0)
        )
        self.branch2_0 = ConvNormAct(in_channels=1536, out_channels=384, conv_kernel_size=1, margin=0)
        self.branch2_1 = ConvNormAct(
            in_channels=384, out_channels=448, conv_kernel_size=(3, 1), margin=(1, 1, 0, 0)
        )
        self.branch2_2 = ConvNormAct(
            in_channels=448, out_channels=512, conv_kernel_size=(1, 3), margin=(0, 0, 1, 1)
        )
        self.branch2_3a = ConvNormAct(
            in_channels=512, out_channels=256, conv_kernel_size=(1, 3), margin=(0, 0, 1, 1)
        )
        self.branch2_3b = ConvNormAct(
            in_channels=512, out_channels=256, conv_kernel_size=(3, 1), margin=(1, 1, 0, 0)
        )
        self.branch3 = nn.SequentialCell(
            [AvgPool2d(), ConvNormAct(in_channels=1536, out_channels=256, conv_kernel_size=1, margin=0)]
        )

    def construct(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1_0 = self.branch1_0(x)
        x1_1a = self.branch1_1a(x1_0)
        x1_1b = self.branch1_1b(x1_0)
        x1 = ops.cat([x1_1a, x1_1b], 1)
        x2_0 = self.branch2_0(x)
        x2_1 = self.branch2_1(x2_0)
        x2_2 = self.branch2_2(x2_1)
        x2_3a = self.branch2_3a(x2_2)
        x2_3b = self.branch2_3b(x2_2)
        x2 = ops.cat([x2_3a, x2_3b], 1)
        x3 = self.branch3(x)
        return ops.cat([x0, x1, x2, x3], 1)


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class InceptionV4(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = nn.SequentialCell(
            [
                ConvNormAct(in_channels=channels, out_channels=32, conv_kernel_size=3, margin=0, stride=2),
                ConvNormAct(in_channels=32, out_channels=32, conv_kernel_size=3, margin=0),
                ConvNormAct(in_channels=32, out_channels=64, conv_kernel_size=3, margin=1),
                Mixed3a(),
                Mixed4a(),
                Mixed5a(),
                *[InceptionA() for _ in range(4)],
                ReductionA(),
                *[InceptionB() for _ in range(7)],
                ReductionB(),
                *[InceptionC() for _ in range(3)],
            ]
        )
        self.global_pool = SelectAdaptivePool2d()
        self.last_linear = nn.Dense(1536, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.global_pool(self.features(x))
        return self.last_linear(x)


def build(config: ModelConfig) -> nn.Cell:
    return InceptionV4(config.num_classes, config.channels)
