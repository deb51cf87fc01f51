# Written by `trainzoo port`, which replaces this file only while it is unedited: 3eaf95130d93
"""regnet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
}


class SimpleStemIN(ported.Sequential):
    def __init__(self) -> None:
        super().__init__(
            ported.Conv2D(32, 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )


class Conv2dNormActivation(ported.Sequential):
    def __init__(self, out_channels: int, stride: int = 1) -> None:
        super().__init__(ported.Conv2D(out_channels, 1, strides=stride, use_bias=False), ported.BatchNorm())


class Conv2dNormActivation2(ported.Sequential):
    def __init__(self, out_channels: int, kernel_size: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__(
            ported.Conv2D(
                out_channels,
                kernel_size,
                strides=stride,
                padding=kernel_size // 2,
                groups=groups,
                use_bias=False,
            ),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )


class SqueezeExcitation(keras.Layer):
    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(squeeze_channels, 1)
        self.fc2 = ported.Conv2D(input_channels, 1)
        self.activation = keras.layers.Activation("relu")
        self.scale_activation = keras.layers.Activation("sigmoid")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        scale = tf.reduce_mean(x, (1, 2), keepdims=True)
        scale = self.fc1(scale)
        scale = self.activation(scale)
        scale = self.fc2(scale)
        return self.scale_activation(scale) * x


class BottleneckTransform(keras.Layer):
    def __init__(self, width_in: int, width_out: int, stride: int = 1) -> None:
        super().__init__()
        self.a = Conv2dNormActivation2(out_channels=width_out)
        self.b = Conv2dNormActivation2(
            out_channels=width_out, kernel_size=3, stride=stride, groups=width_out // 8
        )
        self.se = SqueezeExcitation(input_channels=width_out, squeeze_channels=width_in // 4)
        self.c = Conv2dNormActivation(out_channels=width_out)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.c(self.se(self.b(self.a(x))))


class ResBottleneckBlock(keras.Layer):
    def __init__(self, width_in: int, width_out: int, stride: int = 1) -> None:
        super().__init__()
        self.proj = (
            Conv2dNormActivation(out_channels=width_out, stride=2) if stride > 1 else keras.layers.Identity()
        )
        self.f = BottleneckTransform(width_in, width_out, stride)
        self.activation = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor) -> tf.Tensor:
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


class RegNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.stem = SimpleStemIN()
        self.trunk_output = ported.Numbered(
            "block", 1, AnyStage(), AnyStage2(depth=3), AnyStage3(depth=6), AnyStage4(depth=6)
        )
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.trunk_output(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return RegNet(config.num_classes)
