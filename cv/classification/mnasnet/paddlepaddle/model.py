# Written by `trainzoo port`, which replaces this file only while it is unedited: 766d2d1099e8
"""mnasnet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init

NATIVE_INIT = {
    "conv_stem.weight": init.scaled_normal(2, "fan_out"),
    "*.conv_dw.weight": init.scaled_normal(2, "fan_in"),
    "*.conv_pw.weight": init.scaled_normal(2, "fan_out"),
    "*.conv_pwl.weight": init.scaled_normal(2, "fan_out"),
    "conv_head.weight": init.scaled_normal(2, "fan_out"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_out"),
    "*.bias": init.constant(0.0),
}


class BatchNormAct2d(nn.BatchNorm2D):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return self.act(x)


class DepthwiseSeparableConv(nn.Layer):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2D(in_chs, in_chs, 3, padding=1, groups=32, bias_attr=False)
        self.bn1 = BatchNormAct2d(num_features=in_chs)
        self.conv_pw = nn.Conv2D(in_chs, out_chs, 1, bias_attr=False)
        self.bn2 = nn.BatchNorm2D(out_chs)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv_dw(x)
        x = self.bn1(x)
        x = self.conv_pw(x)
        return self.bn2(x)


class InvertedResidual(nn.Layer):
    def __init__(self, in_chs: int, out_chs: int, dw_kernel_size: int, stride: int, exp_ratio: float) -> None:
        super().__init__()
        self.conv_pw = nn.Conv2D(in_chs, int(in_chs * exp_ratio), 1, bias_attr=False)
        self.bn1 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_dw = nn.Conv2D(
            int(in_chs * exp_ratio),
            int(in_chs * exp_ratio),
            dw_kernel_size,
            stride=stride,
            padding=dw_kernel_size // 2,
            groups=int(in_chs * exp_ratio),
            bias_attr=False,
        )
        self.bn2 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_pwl = nn.Conv2D(int(in_chs * exp_ratio), out_chs, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(out_chs)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv_pw(x)
        x = self.bn1(x)
        x = self.conv_dw(x)
        x = self.bn2(x)
        x = self.conv_pwl(x)
        return self.bn3(x)


class InvertedResidual2(nn.Layer):
    def __init__(self, in_chs: int, out_chs: int, dw_kernel_size: int, exp_ratio: float) -> None:
        super().__init__()
        self.conv_pw = nn.Conv2D(in_chs, int(out_chs * exp_ratio), 1, bias_attr=False)
        self.bn1 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_dw = nn.Conv2D(
            int(in_chs * exp_ratio),
            int(out_chs * exp_ratio),
            dw_kernel_size,
            padding=dw_kernel_size // 2,
            groups=int(out_chs * exp_ratio),
            bias_attr=False,
        )
        self.bn2 = BatchNormAct2d(num_features=int(in_chs * exp_ratio))
        self.conv_pwl = nn.Conv2D(int(in_chs * exp_ratio), out_chs, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(in_chs)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv_pw(x)
        y = self.bn1(y)
        y = self.conv_dw(y)
        y = self.bn2(y)
        y = self.conv_pwl(y)
        y = self.bn3(y)
        return y + x


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class EfficientNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int, num_features: int) -> None:
        in_chs = (16, 24, 40, 80, 96)
        out_chs = (24, 40, 80, 96, 192)
        dw_kernel_sizes = (3, 5, 5, 3, 5)
        strides = (2, 2, 2, 1, 2)
        exp_ratios = (3.0, 3.0, 6.0, 6.0, 6.0)
        depths = (2, 2, 2, 1, 3)
        super().__init__()
        self.conv_stem = nn.Conv2D(channels, 32, 3, stride=2, padding=1, bias_attr=False)
        self.bn1 = BatchNormAct2d(num_features=32)
        self.blocks = nn.Sequential(
            nn.Sequential(DepthwiseSeparableConv(in_chs=32, out_chs=16)),
            *[
                nn.Sequential(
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
                )
                for index in range(5)
            ],
            nn.Sequential(
                InvertedResidual(in_chs=192, out_chs=320, dw_kernel_size=3, stride=1, exp_ratio=6.0)
            ),
        )
        self.conv_head = nn.Conv2D(320, num_features, 1, bias_attr=False)
        self.bn2 = BatchNormAct2d(num_features)
        self.global_pool = SelectAdaptivePool2d()
        self.classifier = nn.Linear(num_features, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv_stem(x)
        x = self.bn1(x)
        x = self.blocks(x)
        x = self.conv_head(x)
        x = self.bn2(x)
        x = self.global_pool(x)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Layer:
    return EfficientNet(config.num_classes, config.channels, num_features=1280)
