# Written by `trainzoo port`, which replaces this file only while it is unedited: 1368d5a65c58
"""cspdarknet53 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.conv2.bn.weight": init.constant(0.0),
    "*.fc.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
}


class BatchNormAct2d(nn.BatchNorm2D):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.LeakyReLU(0.01)

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return self.act(x)


class ConvNormAct(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int, kernel_size: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2D(
            in_channels, out_channels, kernel_size, stride=stride, padding=kernel_size // 2, bias_attr=False
        )
        self.bn = BatchNormAct2d(num_features=out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class DarkBlock(nn.Layer):
    def __init__(self, in_chs: int, out_chs: int, bottle_ratio: float = 1.0) -> None:
        super().__init__()
        self.conv1 = ConvNormAct(in_channels=in_chs, out_channels=int(out_chs * bottle_ratio))
        self.conv2 = ConvNormAct(in_channels=int(in_chs * bottle_ratio), out_channels=out_chs, kernel_size=3)

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv1(x)
        y = self.conv2(y)
        return y + x


class CrossStage(nn.Layer):
    def __init__(
        self, in_chs: int, out_chs: int, depth: int, bottle_ratio: float = 1.0, expand_ratio: float = 1.0
    ) -> None:
        super().__init__()
        self.size = int(in_chs * expand_ratio)
        self.conv_down = ConvNormAct(in_channels=in_chs, out_channels=out_chs, kernel_size=3, stride=2)
        self.conv_exp = ConvNormAct(in_channels=out_chs, out_channels=int(out_chs * expand_ratio))
        self.blocks = nn.Sequential(
            *[
                DarkBlock(
                    in_chs=int(in_chs * expand_ratio),
                    out_chs=int(in_chs * expand_ratio),
                    bottle_ratio=bottle_ratio,
                )
                for _ in range(depth)
            ]
        )
        self.conv_transition_b = ConvNormAct(
            in_channels=int(in_chs * expand_ratio), out_channels=int(in_chs * expand_ratio)
        )
        self.conv_transition = ConvNormAct(in_channels=int(out_chs * expand_ratio), out_channels=out_chs)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv_down(x)
        x = self.conv_exp(x)
        xs, xb = paddle.split(x, [self.size, self.size], 1)
        xb = self.blocks(xb)
        xb = self.conv_transition_b(xb)
        return self.conv_transition(paddle.concat([xs, xb], 1))


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class ClassifierHead(nn.Layer):
    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Linear(in_features, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.global_pool(x)
        return self.fc(x)


class CspNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        in_chs = (32, 64, 128, 256, 512)
        out_chs = (64, 128, 256, 512, 1024)
        depths = (1, 2, 8, 8, 4)
        super().__init__()
        self.stem = ported.Numbered(
            "conv", 1, ConvNormAct(in_channels=channels, out_channels=32, kernel_size=3)
        )
        self.stages = nn.Sequential(
            *[
                CrossStage(
                    in_chs=in_chs[index],
                    out_chs=out_chs[index],
                    depth=depths[index],
                    bottle_ratio=0.5 if index == 0 else 1.0,
                    expand_ratio=2.0 if index == 0 else 1.0,
                )
                for index in range(5)
            ]
        )
        self.head = ClassifierHead(in_features=1024, num_classes=num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        return self.head(x)


def build(config: ModelConfig) -> nn.Layer:
    return CspNet(config.num_classes, config.channels)
