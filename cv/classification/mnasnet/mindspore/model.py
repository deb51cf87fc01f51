# Written by `trainzoo port`, which replaces this file only while it is unedited: a39570ab5ebb
"""mnasnet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "conv_stem.weight": init.scaled_normal(2, "fan_out"),
    "*.conv_dw.weight": init.scaled_normal(2, "fan_in"),
    "*.conv_pw.weight": init.scaled_normal(2, "fan_out"),
    "*.conv_pwl.weight": init.scaled_normal(2, "fan_out"),
    "conv_head.weight": init.scaled_normal(2, "fan_out"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_out"),
    "*.bias": init.constant(0.0),
}


class BatchNormAct2d(nn.BatchNorm2d):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = super().construct(x)
        return self.act(x)


class DepthwiseSeparableConv(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(in_chs, in_chs, 3, pad_mode="pad", padding=1, group=32)
        self.bn1 = BatchNormAct2d(num_features=in_chs)
        self.conv_pw = nn.Conv2d(in_chs, out_chs, 1, pad_mode="pad")
        self.bn2 = nn.BatchNorm2d(out_chs)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv_dw(x)
        x = self.bn1(x)
        x = self.conv_pw(x)
        return self.bn2(x)


class InvertedResidual(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, dw_kernel_size: int, stride: int, exp_ratio: float) -> None:
        super().__init__()
        self.conv_pw = nn.Conv2d(in_chs, int(in_chs * exp_ratio), 1, pad_mode="pad")
        self.bn1 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_dw = nn.Conv2d(
            int(in_chs * exp_ratio),
            int(in_chs * exp_ratio),
            dw_kernel_size,
            stride=stride,
            pad_mode="pad",
            padding=dw_kernel_size // 2,
            group=int(in_chs * exp_ratio),
        )
        self.bn2 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_pwl = nn.Conv2d(int(in_chs * exp_ratio), out_chs, 1, pad_mode="pad")
        self.bn3 = nn.BatchNorm2d(out_chs)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv_pw(x)
        x = self.bn1(x)
        x = self.conv_dw(x)
        x = self.bn2(x)
        x = self.conv_pwl(x)
        return self.bn3(x)


class InvertedResidual2(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, dw_kernel_size: int, exp_ratio: float) -> None:
        super().__init__()
        self.conv_pw = nn.Conv2d(in_chs, int(out_chs * exp_ratio), 1, pad_mode="pad")
        self.bn1 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_dw = nn.Conv2d(
            int(in_chs * exp_ratio),
            int(out_chs * exp_ratio),
            dw_kernel_size,
            pad_mode="pad",
            padding=dw_kernel_size // 2,
            group=int(out_chs * exp_ratio),
        )
        self.bn2 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_pwl = nn.Conv2d(int(in_chs * exp_ratio), out_chs, 1, pad_mode="pad")
        self.bn3 = nn.BatchNorm2d(in_chs)

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv_pw(x)
        y = self.bn1(y)
        y = self.conv_dw(y)
        y = self.bn2(y)
        y = self.conv_pwl(y)
        y = self.bn3(y)
        return y + x


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class EfficientNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int, num_features: int) -> None:
        in_chs = (16, 24, 40, 80, 96)
        out_chs = (24, 40, 80, 96, 192)
        dw_kernel_sizes = (3, 5, 5, 3, 5)
        strides = (2, 2, 2, 1, 2)
        exp_ratios = (3.0, 3.0, 6.0, 6.0, 6.0)
        depths = (2, 2, 2, 1, 3)
        super().__init__()
        self.conv_stem = nn.Conv2d(channels, 32, 3, stride=2, pad_mode="pad", padding=1)
        self.bn1 = BatchNormAct2d(num_features=32)
        self.blocks = nn.SequentialCell(
            [
                nn.SequentialCell([DepthwiseSeparableConv(in_chs=32, out_chs=16)]),
                *[
                    nn.SequentialCell(
                        [
                            InvertedResidual(
                                in_chs=in_chs[index],
                                out_chs=out_chs[index],
                                dw_kernel_size=dw_kernel_sizes[index],
                                stride=strides[index],
                                exp_ratio=exp_ratios[index],
                            ),
                            *[
                                InvertedResidual2(
                                    in_chs=out_chs[index],
                                    out_chs=out_chs[index],
                                    dw_kernel_size=dw_kernel_sizes[index],
                                    exp_ratio=exp_ratios[index],
                                )
                                for _ in range(depths[index])
                            ],
                        ]
                    )
                    for index in range(5)
                ],
                nn.SequentialCell(
                    [InvertedResidual(in_chs=192, out_chs=320, dw_kernel_size=3, stride=1, exp_ratio=6.0)]
                ),
            ]
        )
        self.conv_head = nn.Conv2d(320, num_features, 1, pad_mode="pad")
        self.bn2 = BatchNormAct2d(num_features)
        self.global_pool = SelectAdaptivePool2d()
        self.classifier = nn.Dense(num_features, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv_stem(x)
        x = self.bn1(x)
        x = self.blocks(x)
        x = self.conv_head(x)
        x = self.bn2(x)
        x = self.global_pool(x)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Cell:
    return EfficientNet(config.num_classes, config.channels, num_features=1280)
