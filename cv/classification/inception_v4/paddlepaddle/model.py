# Written by `trainzoo port`, which replaces this file only while it is unedited: 94cbc6266c4d
"""inception_v4 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "last_linear.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "last_linear.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(nn.BatchNorm2D):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features, epsilon=0.001)
        self.act = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return self.act(x)


class ConvNormAct(nn.Layer):
    def __init__(
        self, in_channels: int, out_channels: int, padding: Any, conv_kernel_size: Any, stride: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2D(
            in_channels, out_channels, conv_kernel_size, stride=stride, padding=padding, bias_attr=False
        )
        self.bn = BatchNormAct2d(num_features=out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class Mixed3a(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.maxpool = nn.MaxPool2D(3, 2)
        self.conv = ConvNormAct(in_channels=64, out_channels=96, padding=0, conv_kernel_size=3, stride=2)

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.maxpool(x)
        x1 = self.conv(x)
        return paddle.concat([x0, x1], 1)


class Mixed4a(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = nn.Sequential(
            ConvNormAct(in_channels=160, out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=64, out_channels=96, padding=0, conv_kernel_size=3),
        )
        self.branch1 = nn.Sequential(
            ConvNormAct(in_channels=160, out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=64, out_channels=64, padding=(0, 3), conv_kernel_size=(1, 7)),
            ConvNormAct(in_channels=64, out_channels=64, padding=(3, 0), conv_kernel_size=(7, 1)),
            ConvNormAct(in_channels=64, out_channels=96, padding=0, conv_kernel_size=3),
        )

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        return paddle.concat([x0, x1], 1)


class Mixed5a(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.conv = ConvNormAct(in_channels=192, out_channels=192, padding=0, conv_kernel_size=3, stride=2)
        self.maxpool = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.conv(x)
        x1 = self.maxpool(x)
        return paddle.concat([x0, x1], 1)


class AvgPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return ported.avg_pool2d(x, 3, 1, 1, count_padding=False)


class InceptionA(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=384, out_channels=96, padding=0, conv_kernel_size=1)
        self.branch1 = nn.Sequential(
            ConvNormAct(in_channels=384, out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=64, out_channels=96, padding=1, conv_kernel_size=3),
        )
        self.branch2 = nn.Sequential(
            ConvNormAct(in_channels=384, out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=64, out_channels=96, padding=1, conv_kernel_size=3),
            ConvNormAct(in_channels=96, out_channels=96, padding=1, conv_kernel_size=3),
        )
        self.branch3 = nn.Sequential(
            AvgPool2d(), ConvNormAct(in_channels=384, out_channels=96, padding=0, conv_kernel_size=1)
        )

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        x3 = self.branch3(x)
        return paddle.concat([x0, x1, x2, x3], 1)


class ReductionA(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=384, out_channels=384, padding=0, conv_kernel_size=3, stride=2)
        self.branch1 = nn.Sequential(
            ConvNormAct(in_channels=384, out_channels=192, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=192, out_channels=224, padding=1, conv_kernel_size=3),
            ConvNormAct(in_channels=224, out_channels=256, padding=0, conv_kernel_size=3, stride=2),
        )
        self.branch2 = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        return paddle.concat([x0, x1, x2], 1)


class InceptionB(nn.Layer):
    def __init__(self) -> None:
        in_channels = (1024, 192, 192, 224, 224)
        out_channels = (192, 192, 224, 224, 256)
        paddings = (0, (3, 0), (0, 3), (3, 0), (0, 3))
        conv_kernel_sizes = (1, (7, 1), (1, 7), (7, 1), (1, 7))
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=1024, out_channels=384, padding=0, conv_kernel_size=1)
        self.branch1 = nn.Sequential(
            ConvNormAct(in_channels=1024, out_channels=192, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=192, out_channels=224, padding=(0, 3), conv_kernel_size=(1, 7)),
            ConvNormAct(in_channels=224, out_channels=256, padding=(3, 0), conv_kernel_size=(7, 1)),
        )
        self.branch2 = nn.Sequential(
            *[
                ConvNormAct(
                    in_channels=in_channels[index],
                    out_channels=out_channels[index],
                    padding=paddings[index],
                    conv_kernel_size=conv_kernel_sizes[index],
                )
                for index in range(5)
            ]
        )
        self.branch3 = nn.Sequential(
            AvgPool2d(), ConvNormAct(in_channels=1024, out_channels=128, padding=0, conv_kernel_size=1)
        )

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        x3 = self.branch3(x)
        return paddle.concat([x0, x1, x2, x3], 1)


class ReductionB(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = nn.Sequential(
            ConvNormAct(in_channels=1024, out_channels=192, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=192, out_channels=192, padding=0, conv_kernel_size=3, stride=2),
        )
        self.branch1 = nn.Sequential(
            ConvNormAct(in_channels=1024, out_channels=256, padding=0, conv_kernel_size=1),
            ConvNormAct(in_channels=256, out_channels=256, padding=(0, 3), conv_kernel_size=(1, 7)),
            ConvNormAct(in_channels=256, out_channels=320, padding=(3, 0), conv_kernel_size=(7, 1)),
            ConvNormAct(in_channels=320, out_channels=320, padding=0, conv_kernel_size=3, stride=2),
        )
        self.branch2 = nn.MaxPool2D(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        return paddle.concat([x0, x1, x2], 1)


class InceptionC(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(in_channels=1536, out_channels=256, padding=0, conv_kernel_size=1)
        self.branch1_0 = ConvNormAct(in_channels=1536, out_channels=384, padding=0, conv_kernel_size=1)
        self.branch1_1a = ConvNormAct(
            in_channels=384, out_channels=256, padding=(0, 1), conv_kernel_size=(1, 3)
        )
        self.branch1_1b = ConvNormAct(
            in_channels=384, out_channels=256, padding=(1, 0), conv_kernel_size=(3, 1)
        )
        self.branch2_0 = ConvNormAct(in_channels=1536, out_channels=384, padding=0, conv_kernel_size=1)
        self.branch2_1 = ConvNormAct(
            in_channels=384, out_channels=448, padding=(1, 0), conv_kernel_size=(3, 1)
        )
        self.branch2_2 = ConvNormAct(
            in_channels=448, out_channels=512, padding=(0, 1), conv_kernel_size=(1, 3)
        )
        self.branch2_3a = ConvNormAct(
            in_channels=512, out_channels=256, padding=(0, 1), conv_kernel_size=(1, 3)
        )
        self.branch2_3b = ConvNormAct(
            in_channels=512, out_channels=256, padding=(1, 0), conv_kernel_size=(3, 1)
        )
        self.branch3 = nn.Sequential(
            AvgPool2d(), ConvNormAct(in_channels=1536, out_channels=256, padding=0, conv_kernel_size=1)
        )

    def forward(self, x: Tensor) -> Tensor:
        x0 = self.branch0(x)
        x1_0 = self.branch1_0(x)
        x1_1a = self.branch1_1a(x1_0)
        x1_1b = self.branch1_1b(x1_0)
        x1 = paddle.concat([x1_1a, x1_1b], 1)
        x2_0 = self.branch2_0(x)
        x2_1 = self.branch2_1(x2_0)
        x2_2 = self.branch2_2(x2_1)
        x2_3a = self.branch2_3a(x2_2)
        x2_3b = self.branch2_3b(x2_2)
        x2 = paddle.concat([x2_3a, x2_3b], 1)
        x3 = self.branch3(x)
        return paddle.concat([x0, x1, x2, x3], 1)


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class InceptionV4(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            ConvNormAct(in_channels=channels, out_channels=32, padding=0, conv_kernel_size=3, stride=2),
            ConvNormAct(in_channels=32, out_channels=32, padding=0, conv_kernel_size=3),
            ConvNormAct(in_channels=32, out_channels=64, padding=1, conv_kernel_size=3),
            Mixed3a(),
            Mixed4a(),
            Mixed5a(),
            *[InceptionA() for _ in range(4)],
            ReductionA(),
            *[InceptionB() for _ in range(7)],
            ReductionB(),
            *[InceptionC() for _ in range(3)],
        )
        self.global_pool = SelectAdaptivePool2d()
        self.last_linear = nn.Linear(1536, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.global_pool(self.features(x))
        return self.last_linear(x)


def build(config: ModelConfig) -> nn.Layer:
    return InceptionV4(config.num_classes, config.channels)
