# Written by `trainzoo port`, which replaces this file only while it is unedited: f71e00491bb8
"""efficientnet_v2 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.bias": init.constant(0.0),
    "classifier.*.weight": init.scaled_uniform(1 / 3, "fan_out"),
}


class Conv2dNormActivation(nn.Sequential):
    def __init__(
        self, out_channels: int, kernel_size: int, in_channels2: int, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__(
            nn.Conv2D(
                in_channels2,
                out_channels,
                kernel_size,
                stride=stride,
                padding=kernel_size // 2,
                groups=groups,
                bias_attr=False,
            ),
            nn.BatchNorm2D(out_channels, epsilon=0.001),
            nn.Silu(),
        )


class FusedMBConv(nn.Layer):
    def __init__(self, stochastic_depth_prob: float) -> None:
        super().__init__()
        self.block = nn.Sequential(Conv2dNormActivation(out_channels=24, kernel_size=3, in_channels2=24))
        self.stochastic_depth = ported.DropPath(0.005) if stochastic_depth_prob > 0 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        result = self.block(x)
        result = self.stochastic_depth(result)
        return result + x


class Conv2dNormActivation2(nn.Sequential):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(
            nn.Conv2D(in_channels, out_channels, 1, bias_attr=False),
            nn.BatchNorm2D(out_channels, epsilon=0.001),
        )


class FusedMBConv2(nn.Layer):
    def __init__(self, out_channels: int, block_out_channels: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=3, in_channels2=out_channels // 4, stride=2),
            Conv2dNormActivation2(in_channels=out_channels, out_channels=block_out_channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.block(x)


class FusedMBConv3(nn.Layer):
    def __init__(self, stochastic_depth_prob: float, out_channels: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=3, in_channels2=out_channels // 4),
            Conv2dNormActivation2(in_channels=out_channels, out_channels=out_channels // 4),
        )
        self.stochastic_depth = ported.DropPath(stochastic_depth_prob)

    def forward(self, x: Tensor) -> Tensor:
        result = self.block(x)
        result = self.stochastic_depth(result)
        return result + x


class SqueezeExcitation(nn.Layer):
    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2D(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2D(squeeze_channels, input_channels, 1)
        self.activation = nn.Silu()
        self.scale_activation = nn.Sigmoid()

    def forward(self, x: Tensor) -> Tensor:
        scale = x.mean((2, 3), keepdim=True)
        scale = self.fc1(scale)
        scale = self.activation(scale)
        scale = self.fc2(scale)
        return self.scale_activation(scale) * x


class MBConv(nn.Layer):
    def __init__(self, out_channels: int, in_channels2: int, stride: int, block_out_channels: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=1, in_channels2=in_channels2),
            Conv2dNormActivation(
                out_channels, kernel_size=3, in_channels2=out_channels, stride=stride, groups=out_channels
            ),
            SqueezeExcitation(input_channels=out_channels, squeeze_channels=in_channels2 // 4),
            Conv2dNormActivation2(in_channels=out_channels, out_channels=block_out_channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.block(x)


class MBConv2(nn.Layer):
    def __init__(self, stochastic_depth_prob: float, out_channels: int, in_channels2: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=1, in_channels2=in_channels2),
            Conv2dNormActivation(out_channels, kernel_size=3, in_channels2=out_channels, groups=out_channels),
            SqueezeExcitation(input_channels=out_channels, squeeze_channels=in_channels2 // 4),
            Conv2dNormActivation2(in_channels=out_channels, out_channels=in_channels2),
        )
        self.stochastic_depth = ported.DropPath(stochastic_depth_prob)

    def forward(self, x: Tensor) -> Tensor:
        result = self.block(x)
        result = self.stochastic_depth(result)
        return result + x


class EfficientNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int, last_channel: int) -> None:
        stochastic_depth_probs = (0.05500000000000001, 0.06000000000000001, 0.065, 0.07, 0.075)
        stochastic_depth_probs2 = (
            0.085,
            0.09,
            0.095,
            0.1,
            0.10500000000000001,
            0.11000000000000001,
            0.11500000000000002,
            0.12000000000000002,
        )
        stochastic_depth_probs3 = (
            0.13,
            0.135,
            0.14,
            0.14500000000000002,
            0.15,
            0.155,
            0.16,
            0.165,
            0.17,
            0.175,
            0.18,
            0.185,
            0.19,
            0.195,
        )
        super().__init__()
        self.features = nn.Sequential(
            Conv2dNormActivation(out_channels=24, kernel_size=3, in_channels2=channels, stride=2),
            nn.Sequential(FusedMBConv(stochastic_depth_prob=0.0), FusedMBConv(stochastic_depth_prob=0.005)),
            nn.Sequential(
                FusedMBConv2(out_channels=96, block_out_channels=48),
                FusedMBConv3(stochastic_depth_prob=0.015000000000000003, out_channels=192),
                FusedMBConv3(stochastic_depth_prob=0.02, out_channels=192),
                FusedMBConv3(stochastic_depth_prob=0.025, out_channels=192),
            ),
            nn.Sequential(
                FusedMBConv2(out_channels=192, block_out_channels=64),
                FusedMBConv3(stochastic_depth_prob=0.035, out_channels=256),
                FusedMBConv3(stochastic_depth_prob=0.04, out_channels=256),
                FusedMBConv3(stochastic_depth_prob=0.045, out_channels=256),
            ),
            nn.Sequential(
                MBConv(out_channels=256, in_channels2=64, stride=2, block_out_channels=128),
                *[
                    MBConv2(
                        stochastic_depth_prob=stochastic_depth_probs[index],
                        out_channels=512,
                        in_channels2=128,
                    )
                    for index in range(5)
                ],
            ),
            nn.Sequential(
                MBConv(out_channels=768, in_channels2=128, stride=1, block_out_channels=160),
                *[
                    MBConv2(
                        stochastic_depth_prob=stochastic_depth_probs2[index],
                        out_channels=960,
                        in_channels2=160,
                    )
                    for index in range(8)
                ],
            ),
            nn.Sequential(
                MBConv(out_channels=960, in_channels2=160, stride=2, block_out_channels=256),
                *[
                    MBConv2(
                        stochastic_depth_prob=stochastic_depth_probs3[index],
                        out_channels=1536,
                        in_channels2=256,
                    )
                    for index in range(14)
                ],
            ),
            Conv2dNormActivation(out_channels=last_channel, kernel_size=1, in_channels2=256),
        )
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(last_channel, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = x.mean((2, 3), keepdim=True)
        x = x.flatten(1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Layer:
    return EfficientNet(config.num_classes, config.channels, last_channel=1280)
