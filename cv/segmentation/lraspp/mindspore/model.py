# Written by `trainzoo port`, which replaces this file only while it is unedited: 1865caa6a0bf
"""lraspp in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "*.0.0.weight": init.scaled_normal(2, "fan_out"),
    "*.1.0.weight": init.scaled_normal(2, "fan_out"),
    "*.2.0.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.constant(0.0),
    "*.3.0.weight": init.scaled_normal(2, "fan_out"),
    "*.16.0.weight": init.scaled_normal(2, "fan_out"),
    "*.0.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.scale.*.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.low_classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.low_classifier.bias": init.scaled_normal(1, "fan_avg"),
    "*.high_classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.high_classifier.bias": init.scaled_normal(1, "fan_avg"),
}


class Conv2dNormActivation(nn.SequentialCell):
    def __init__(
        self,
        out_channels: int,
        in_channels2: int,
        kernel_size: int = 1,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        margin: int = 0,
    ) -> None:
        super().__init__(
            [
                nn.Conv2d(
                    in_channels2,
                    out_channels,
                    kernel_size,
                    stride=stride,
                    pad_mode="pad",
                    padding=margin,
                    dilation=dilation,
                    group=groups,
                ),
                nn.BatchNorm2d(out_channels, eps=0.001),
                nn.HSwish(),
            ]
        )


class Conv2dNormActivation2(nn.SequentialCell):
    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, groups: int, stride: int = 1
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
                nn.BatchNorm2d(out_channels, eps=0.001),
                nn.ReLU(),
            ]
        )


class Conv2dNormActivation3(nn.SequentialCell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(
            [nn.Conv2d(in_channels, out_channels, 1, pad_mode="pad"), nn.BatchNorm2d(out_channels, eps=0.001)]
        )


class InvertedResidual(nn.Cell):
    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, groups: int, depth: int = 1
    ) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                *[
                    Conv2dNormActivation2(
                        in_channels=in_channels if index == 0 else in_channels * 3,
                        out_channels=out_channels,
                        kernel_size=kernel_size if index == 0 else 3,
                        groups=groups if index == 0 else 72,
                    )
                    for index in range(depth)
                ],
                Conv2dNormActivation3(in_channels=out_channels, out_channels=in_channels),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        result = self.block(x)
        return result + x


class InvertedResidual2(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation2(in_channels=16, out_channels=64, kernel_size=1, groups=1),
                Conv2dNormActivation2(in_channels=64, out_channels=64, kernel_size=3, groups=64, stride=2),
                Conv2dNormActivation3(in_channels=64, out_channels=24),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.block(x)


class SqueezeExcitation(nn.Cell):
    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(input_channels, squeeze_channels, 1, pad_mode="pad", has_bias=True)
        self.fc2 = nn.Conv2d(squeeze_channels, input_channels, 1, pad_mode="pad", has_bias=True)
        self.activation = nn.ReLU()
        self.scale_activation = nn.HSigmoid()

    def construct(self, x: Tensor) -> Tensor:
        scale = ops.mean(x, (2, 3), keep_dims=True)
        scale = self.fc1(scale)
        scale = self.activation(scale)
        scale = self.fc2(scale)
        return self.scale_activation(scale) * x


class InvertedResidual3(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation2(in_channels=24, out_channels=72, kernel_size=1, groups=1),
                Conv2dNormActivation2(in_channels=72, out_channels=72, kernel_size=5, groups=72, stride=2),
                SqueezeExcitation(input_channels=72, squeeze_channels=24),
                Conv2dNormActivation3(in_channels=72, out_channels=40),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.block(x)


class InvertedResidual4(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation2(in_channels=40, out_channels=120, kernel_size=1, groups=1),
                Conv2dNormActivation2(in_channels=120, out_channels=120, kernel_size=5, groups=120),
                SqueezeExcitation(input_channels=120, squeeze_channels=32),
                Conv2dNormActivation3(in_channels=120, out_channels=40),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        result = self.block(x)
        return result + x


class InvertedResidual5(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation(out_channels=240, in_channels2=40),
                Conv2dNormActivation(
                    out_channels=240, in_channels2=240, kernel_size=3, stride=2, groups=240, margin=1
                ),
                Conv2dNormActivation3(in_channels=240, out_channels=80),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.block(x)


class InvertedResidual6(nn.Cell):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation(out_channels, in_channels2=80),
                Conv2dNormActivation(
                    out_channels, in_channels2=out_channels, kernel_size=3, groups=out_channels, margin=1
                ),
                Conv2dNormActivation3(in_channels=out_channels, out_channels=80),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        result = self.block(x)
        return result + x


class InvertedResidual7(nn.Cell):
    def __init__(
        self, out_channels: int, kernel_size: int, block_out_channels: int, dilation: int = 1, margin: int = 1
    ) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation(out_channels, in_channels2=out_channels // 6),
                Conv2dNormActivation(
                    out_channels,
                    in_channels2=out_channels,
                    kernel_size=kernel_size,
                    groups=out_channels,
                    dilation=dilation,
                    margin=margin,
                ),
                SqueezeExcitation(input_channels=out_channels, squeeze_channels=out_channels // 4),
                Conv2dNormActivation3(in_channels=out_channels, out_channels=block_out_channels),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.block(x)


class InvertedResidual8(nn.Cell):
    def __init__(self, out_channels: int, kernel_size: int, dilation: int, margin: int) -> None:
        super().__init__()
        self.block = nn.SequentialCell(
            [
                Conv2dNormActivation(out_channels, in_channels2=out_channels // 6),
                Conv2dNormActivation(
                    out_channels,
                    in_channels2=out_channels,
                    kernel_size=kernel_size,
                    groups=out_channels,
                    dilation=dilation,
                    margin=margin,
                ),
                SqueezeExcitation(input_channels=out_channels, squeeze_channels=out_channels // 4),
                Conv2dNormActivation3(in_channels=out_channels, out_channels=out_channels // 6),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        result = self.block(x)
        return result + x


class AdaptiveAvgPool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ops.mean(x, (2, 3), keep_dims=True)


class LRASPPHead(nn.Cell):
    def __init__(self, low_channels: int, high_channels: int, num_classes: int, inter_channels: int) -> None:
        super().__init__()
        self.cbr = nn.SequentialCell(
            [
                nn.Conv2d(high_channels, inter_channels, 1, pad_mode="pad"),
                nn.BatchNorm2d(inter_channels),
                nn.ReLU(),
            ]
        )
        self.scale = nn.SequentialCell(
            [AdaptiveAvgPool2d(), nn.Conv2d(high_channels, inter_channels, 1, pad_mode="pad"), nn.Sigmoid()]
        )
        self.low_classifier = nn.Conv2d(low_channels, num_classes, 1, pad_mode="pad", has_bias=True)
        self.high_classifier = nn.Conv2d(inter_channels, num_classes, 1, pad_mode="pad", has_bias=True)

    def construct(self, input_low: Tensor, input_high: Tensor) -> Tensor:
        x = self.cbr(input_high)
        s = self.scale(input_high)
        x = x * s
        _, _, height, width = input_low.shape
        x = ported.resize(x, (height, width), "bilinear")
        return self.low_classifier(input_low) + self.high_classifier(x)


class LRASPP(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.backbone = nn.CellList(
            [
                Conv2dNormActivation(
                    out_channels=16, in_channels2=channels, kernel_size=3, stride=2, margin=1
                ),
                InvertedResidual(in_channels=16, out_channels=16, kernel_size=3, groups=16),
                InvertedResidual2(),
                InvertedResidual(in_channels=24, out_channels=72, kernel_size=1, groups=1, depth=2),
                InvertedResidual3(),
                InvertedResidual4(),
                InvertedResidual4(),
                InvertedResidual5(),
                *[InvertedResidual6(out_channels=200 if index == 0 else 184) for index in range(3)],
                InvertedResidual7(out_channels=480, kernel_size=3, block_out_channels=112),
                InvertedResidual8(out_channels=672, kernel_size=3, dilation=1, margin=1),
                InvertedResidual7(
                    out_channels=672, kernel_size=5, block_out_channels=160, dilation=2, margin=4
                ),
                InvertedResidual8(out_channels=960, kernel_size=5, dilation=2, margin=4),
                InvertedResidual8(out_channels=960, kernel_size=5, dilation=2, margin=4),
                Conv2dNormActivation(out_channels=960, in_channels2=160),
            ]
        )
        self.classifier = LRASPPHead(
            low_channels=40, high_channels=960, num_classes=num_classes, inter_channels=128
        )

    def construct(self, images: Tensor) -> Tensor:
        x = self.backbone[3](self.backbone[2](self.backbone[1](self.backbone[0](images))))
        x = self.backbone[4](x)
        y = self.backbone[8](self.backbone[7](self.backbone[6](self.backbone[5](x))))
        y = self.backbone[12](self.backbone[11](self.backbone[10](self.backbone[9](y))))
        y = self.backbone[16](self.backbone[15](self.backbone[14](self.backbone[13](y))))
        _, _, height, width = images.shape
        return ported.resize(self.classifier(x, y), (height, width), "bilinear")


def build(config: ModelConfig) -> nn.Cell:
    return LRASPP(config.num_classes, config.channels)
