# Written by `trainzoo port`, which replaces this file only while it is unedited: 2d2fcd109326
"""efficientnet_v2 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.bias": init.constant(0.0),
    "classifier.*.weight": init.scaled_uniform(1 / 3, "fan_out"),
}


class Conv2dNormActivation(ported.Sequential):
    def __init__(self, out_channels: int, kernel_size: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__(
            ported.Conv2D(
                out_channels,
                kernel_size,
                strides=stride,
                padding=kernel_size // 2,
                groups=groups,
                use_bias=False,
            ),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )


class FusedMBConv(keras.Layer):
    def __init__(self, stochastic_depth_prob: float) -> None:
        super().__init__()
        self.block = ported.Sequential(Conv2dNormActivation(out_channels=24, kernel_size=3))
        self.stochastic_depth = (
            ported.DropPath(0.005) if stochastic_depth_prob > 0 else keras.layers.Identity()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        result = self.stochastic_depth(result)
        return result + x


class Conv2dNormActivation2(ported.Sequential):
    def __init__(self, out_channels: int) -> None:
        super().__init__(ported.Conv2D(out_channels, 1, use_bias=False), ported.BatchNorm(epsilon=0.001))


class FusedMBConv2(keras.Layer):
    def __init__(self, out_channels: int, block_out_channels: int) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=3, stride=2),
            Conv2dNormActivation2(out_channels=block_out_channels),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.block(x)


class FusedMBConv3(keras.Layer):
    def __init__(self, stochastic_depth_prob: float, out_channels: int) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=3),
            Conv2dNormActivation2(out_channels=out_channels // 4),
        )
        self.stochastic_depth = ported.DropPath(stochastic_depth_prob)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        result = self.stochastic_depth(result)
        return result + x


class SqueezeExcitation(keras.Layer):
    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(squeeze_channels, 1)
        self.fc2 = ported.Conv2D(input_channels, 1)
        self.activation = keras.layers.Activation("silu")
        self.scale_activation = keras.layers.Activation("sigmoid")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        scale = tf.reduce_mean(x, (1, 2), keepdims=True)
        scale = self.fc1(scale)
        scale = self.activation(scale)
        scale = self.fc2(scale)
        return self.scale_activation(scale) * x


class MBConv(keras.Layer):
    def __init__(
        self, out_channels: int, stride: int, squeeze_channels: int, block_out_channels: int
    ) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=1),
            Conv2dNormActivation(out_channels, kernel_size=3, stride=stride, groups=out_channels),
            SqueezeExcitation(input_channels=out_channels, squeeze_channels=squeeze_channels),
            Conv2dNormActivation2(out_channels=block_out_channels),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.block(x)


class MBConv2(keras.Layer):
    def __init__(self, stochastic_depth_prob: float, out_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels, kernel_size=1),
            Conv2dNormActivation(out_channels, kernel_size=3, groups=out_channels),
            SqueezeExcitation(input_channels=out_channels, squeeze_channels=squeeze_channels),
            Conv2dNormActivation2(out_channels=squeeze_channels * 4),
        )
        self.stochastic_depth = ported.DropPath(stochastic_depth_prob)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        result = self.stochastic_depth(result)
        return result + x


class EfficientNet(keras.Model):
    def __init__(self, num_classes: int, last_channel: int) -> None:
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
        self.features = ported.Sequential(
            Conv2dNormActivation(out_channels=24, kernel_size=3, stride=2),
            ported.Sequential(
                FusedMBConv(stochastic_depth_prob=0.0), FusedMBConv(stochastic_depth_prob=0.005)
            ),
            ported.Sequential(
                FusedMBConv2(out_channels=96, block_out_channels=48),
                FusedMBConv3(stochastic_depth_prob=0.015000000000000003, out_channels=192),
                FusedMBConv3(stochastic_depth_prob=0.02, out_channels=192),
                FusedMBConv3(stochastic_depth_prob=0.025, out_channels=192),
            ),
            ported.Sequential(
                FusedMBConv2(out_channels=192, block_out_channels=64),
                FusedMBConv3(stochastic_depth_prob=0.035, out_channels=256),
                FusedMBConv3(stochastic_depth_prob=0.04, out_channels=256),
                FusedMBConv3(stochastic_depth_prob=0.045, out_channels=256),
            ),
            ported.Sequential(
                MBConv(out_channels=256, stride=2, squeeze_channels=16, block_out_channels=128),
                *[
                    MBConv2(
                        stochastic_depth_prob=stochastic_depth_probs[index],
                        out_channels=512,
                        squeeze_channels=32,
                    )
                    for index in range(5)
                ],
            ),
            ported.Sequential(
                MBConv(out_channels=768, stride=1, squeeze_channels=32, block_out_channels=160),
                *[
                    MBConv2(
                        stochastic_depth_prob=stochastic_depth_probs2[index],
                        out_channels=960,
                        squeeze_channels=40,
                    )
                    for index in range(8)
                ],
            ),
            ported.Sequential(
                MBConv(out_channels=960, stride=2, squeeze_channels=40, block_out_channels=256),
                *[
                    MBConv2(
                        stochastic_depth_prob=stochastic_depth_probs3[index],
                        out_channels=1536,
                        squeeze_channels=64,
                    )
                    for index in range(14)
                ],
            ),
            Conv2dNormActivation(out_channels=last_channel, kernel_size=1),
        )
        self.classifier = ported.Sequential(keras.layers.Dropout(0.2), keras.layers.Dense(num_classes))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.features(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> keras.Layer:
    return EfficientNet(config.num_classes, last_channel=1280)
