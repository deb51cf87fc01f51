# Written by `trainzoo port`, which replaces this file only while it is unedited: 7063440dd844
"""regnet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
}


class SimpleStemIN(nn.SequentialCell):
    def __init__(self, in_channels: int) -> None:
        super().__init__(
            [
                nn.Conv2d(in_channels, 32, 3, stride=2, pad_mode="pad", padding=1),
                nn.BatchNorm2d(32),
                nn.ReLU(),
            ]
        )


class Conv2dNormActivation(nn.SequentialCell):
    def __init__(self, in_channels: int, out_channels: int, stride: int = 1) -> None:
        super().__init__(
            [
                nn.Conv2d(in_channels, out_channels, 1, stride=stride, pad_mode="pad"),
                nn.BatchNorm2d(out_channels),
            ]
        )


class Conv2dNormActivation2(nn.SequentialCell):
    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__(
            [
                nn.Conv2d(
                    in_channels,
                    out_channels,
                    kernel_size,
                    stride=stride,
                    pad_mode="pad",
                    padding=kernel_size // 2,
                    group=groups,
                ),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(),
            ]
        )


class SqueezeExcitation(nn.Cell):
    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(input_channels, squeeze_channels, 1, pad_mode="pad", has_bias=True)
        self.fc2 = nn.Conv2d(squeeze_channels, input_channels, 1, pad_mode="pad", has_bias=True)
        self.activation = nn.ReLU()
        self.scale_activation = nn.Sigmoid()

    def construct(self, x: Tensor) -> Tensor:
        scale = ops.mean(x, (2, 3), keep_dims=True)
        scale = self.fc1(scale)
        scale = self.activation(scale)
        scale = self.fc2(scale)
        return self.scale_activation(scale) * x


class BottleneckTransform(nn.Cell):
    def __init__(self, width_in: int, width_out: int, stride: int = 1) -> None:
        super().__init__()
        self.a = Conv2dNormActivation2(in_channels=width_in, out_channels=width_out)
        self.b = Conv2dNormActivation2(
            in_channels=width_out, out_channels=width_out, kernel_size=3, stride=stride, groups=width_out // 8
        )
        self.se = SqueezeExcitation(input_channels=width_out, squeeze_channels=width_in // 4)
        self.c = Conv2dNormActivation(in_channels=width_out, out_channels=width_out)

    def construct(self, x: Tensor) -> Tensor:
        return self.c(self.se(self.b(self.a(x))))


class ResBottleneckBlock(nn.Cell):
    def __init__(self, width_in: int, width_out: int, stride: int = 1) -> None:
        super().__init__()
        self.proj = (
            Conv2dNormActivation(in_channels=width_in, out_channels=width_out, stride=2)
            if stride > 1
            else nn.Identity()
        )
        self.f = BottleneckTransform(width_in, width_out, stride)
        self.activation = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = self.proj(x) + self.f(x)
        return self.activation(x)


class AnyStage(ported.Numbered):
    def __init__(self) -> None:
        super().__init__("block1-", 0, ResBottleneckBlock(width_in=32, width_out=48, stride=2))


class AnyStage2(ported.Numbered):
    def __init__(self, depth: int) -> None:
        super().__init__(
            "block2-",
            0,
            *[
                ResBottleneckBlock(
                    width_in=48 if index == 0 else 104, width_out=104, stride=2 if index == 0 else 1
                )
                for index in range(depth)
            ],
        )


class AnyStage3(ported.Numbered):
    def __init__(self, depth: int) -> None:
        super().__init__(
            "block3-",
            0,
            *[
                ResBottleneckBlock(
                    width_in=104 if index == 0 else 208, width_out=208, stride=2 if index == 0 else 1
                )
                for index in range(depth)
            ],
        )


class AnyStage4(ported.Numbered):
    def __init__(self, depth: int) -> None:
        super().__init__(
            "block4-",
            0,
            *[
                ResBottleneckBlock(
                    width_in=208 if index == 0 else 440, width_out=440, stride=2 if index == 0 else 1
                )
                for index in range(depth)
            ],
        )


class RegNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.stem = SimpleStemIN(in_channels=channels)
        self.trunk_output = ported.Numbered(
            "block", 1, AnyStage(), AnyStage2(depth=3), AnyStage3(depth=6), AnyStage4(depth=6)
        )
        self.fc = nn.Dense(440, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.trunk_output(x)
        x = ops.mean(x, (2, 3), keep_dims=True)
        x = ported.flatten(x, 1, 3)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Cell:
    return RegNet(config.num_classes, config.channels)
