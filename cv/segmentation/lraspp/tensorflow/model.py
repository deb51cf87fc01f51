# Written by `trainzoo port`, which replaces this file only while it is unedited: 3a66602ce952
"""lraspp in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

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


class Conv2dNormActivation(ported.Sequential):
    def __init__(
        self,
        out_channels: int,
        kernel_size: int = 1,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        padding: int = 0,
    ) -> None:
        super().__init__(
            ported.Conv2D(
                out_channels,
                kernel_size,
                strides=stride,
                padding=padding,
                dilation_rate=dilation,
                groups=groups,
                use_bias=False,
            ),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("hard_silu"),
        )


class Conv2dNormActivation2(ported.Sequential):
    def __init__(self, out_channels: int, kernel_size: int, groups: int, stride: int = 1) -> None:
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
            keras.layers.Activation("relu"),
        )


class Conv2dNormActivation3(ported.Sequential):
    def __init__(self, out_channels: int) -> None:
        super().__init__(ported.Conv2D(out_channels, 1, use_bias=False), ported.BatchNorm(epsilon=0.001))


class InvertedResidual(keras.Layer):
    def __init__(
        self, out_channels: int, kernel_size: int, groups: int, block_out_channels: int, depth: int = 1
    ) -> None:
        super().__init__()
        self.block = ported.Sequential(
            *[
                Conv2dNormActivation2(
                    out_channels,
                    kernel_size=kernel_size if index == 0 else 3,
                    groups=groups if index == 0 else 72,
                )
                for index in range(depth)
            ],
            Conv2dNormActivation3(out_channels=block_out_channels),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        return result + x


class InvertedResidual2(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation2(out_channels=64, kernel_size=1, groups=1),
            Conv2dNormActivation2(out_channels=64, kernel_size=3, groups=64, stride=2),
            Conv2dNormActivation3(out_channels=24),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.block(x)


class SqueezeExcitation(keras.Layer):
    def __init__(self, input_channels: int, squeeze_channels: int) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(squeeze_channels, 1)
        self.fc2 = ported.Conv2D(input_channels, 1)
        self.activation = keras.layers.Activation("relu")
        self.scale_activation = keras.layers.Activation("hard_sigmoid")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        scale = tf.reduce_mean(x, (1, 2), keepdims=True)
        scale = self.fc1(scale)
        scale = self.activation(scale)
        scale = self.fc2(scale)
        return self.scale_activation(scale) * x


class InvertedResidual3(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation2(out_channels=72, kernel_size=1, groups=1),
            Conv2dNormActivation2(out_channels=72, kernel_size=5, groups=72, stride=2),
            SqueezeExcitation(input_channels=72, squeeze_channels=24),
            Conv2dNormActivation3(out_channels=40),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.block(x)


class InvertedResidual4(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation2(out_channels=120, kernel_size=1, groups=1),
            Conv2dNormActivation2(out_channels=120, kernel_size=5, groups=120),
            SqueezeExcitation(input_channels=120, squeeze_channels=32),
            Conv2dNormActivation3(out_channels=40),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        return result + x


class InvertedResidual5(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels=240),
            Conv2dNormActivation(out_channels=240, kernel_size=3, stride=2, groups=240, padding=1),
            Conv2dNormActivation3(out_channels=80),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.block(x)


class InvertedResidual6(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels),
            Conv2dNormActivation(out_channels, kernel_size=3, groups=out_channels, padding=1),
            Conv2dNormActivation3(out_channels=80),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        return result + x


class InvertedResidual7(keras.Layer):
    def __init__(
        self,
        out_channels: int,
        kernel_size: int,
        block_out_channels: int,
        dilation: int = 1,
        padding: int = 1,
    ) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels),
            Conv2dNormActivation(
                out_channels, kernel_size, groups=out_channels, dilation=dilation, padding=padding
            ),
            SqueezeExcitation(input_channels=out_channels, squeeze_channels=out_channels // 4),
            Conv2dNormActivation3(out_channels=block_out_channels),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.block(x)


class InvertedResidual8(keras.Layer):
    def __init__(self, out_channels: int, kernel_size: int, dilation: int, padding: int) -> None:
        super().__init__()
        self.block = ported.Sequential(
            Conv2dNormActivation(out_channels),
            Conv2dNormActivation(
                out_channels, kernel_size, groups=out_channels, dilation=dilation, padding=padding
            ),
            SqueezeExcitation(input_channels=out_channels, squeeze_channels=out_channels // 4),
            Conv2dNormActivation3(out_channels=out_channels // 6),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        result = self.block(x)
        return result + x


class AdaptiveAvgPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(x, (1, 2), keepdims=True)


class LRASPPHead(keras.Layer):
    def __init__(self, num_classes: int, inter_channels: int) -> None:
        super().__init__()
        self.cbr = ported.Sequential(
            ported.Conv2D(inter_channels, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.scale = ported.Sequential(
            AdaptiveAvgPool2d(),
            ported.Conv2D(inter_channels, 1, use_bias=False),
            keras.layers.Activation("sigmoid"),
        )
        self.low_classifier = ported.Conv2D(num_classes, 1)
        self.high_classifier = ported.Conv2D(num_classes, 1)

    def call(self, input_low: tf.Tensor, input_high: tf.Tensor) -> tf.Tensor:
        x = self.cbr(input_high)
        s = self.scale(input_high)
        x = x * s
        _, height, width, _ = keras.ops.shape(input_low)
        x = ported.resize(x, (height, width), "bilinear")
        return self.low_classifier(input_low) + self.high_classifier(x)


class LRASPP(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.backbone = [
            Conv2dNormActivation(out_channels=16, kernel_size=3, stride=2, padding=1),
            InvertedResidual(out_channels=16, kernel_size=3, groups=16, block_out_channels=16),
            InvertedResidual2(),
            InvertedResidual(out_channels=72, kernel_size=1, groups=1, block_out_channels=24, depth=2),
            InvertedResidual3(),
            InvertedResidual4(),
            InvertedResidual4(),
            InvertedResidual5(),
            *[InvertedResidual6(out_channels=200 if index == 0 else 184) for index in range(3)],
            InvertedResidual7(out_channels=480, kernel_size=3, block_out_channels=112),
            InvertedResidual8(out_channels=672, kernel_size=3, dilation=1, padding=1),
            InvertedResidual7(out_channels=672, kernel_size=5, block_out_channels=160, dilation=2, padding=4),
            InvertedResidual8(out_channels=960, kernel_size=5, dilation=2, padding=4),
            InvertedResidual8(out_channels=960, kernel_size=5, dilation=2, padding=4),
            Conv2dNormActivation(out_channels=960),
        ]
        self.classifier = LRASPPHead(num_classes, inter_channels=128)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        x = self.backbone[3](self.backbone[2](self.backbone[1](self.backbone[0](images))))
        x = self.backbone[4](x)
        y = self.backbone[8](self.backbone[7](self.backbone[6](self.backbone[5](x))))
        y = self.backbone[12](self.backbone[11](self.backbone[10](self.backbone[9](y))))
        y = self.backbone[16](self.backbone[15](self.backbone[14](self.backbone[13](y))))
        _, height, width, _ = keras.ops.shape(images)
        return ported.resize(self.classifier(x, y), (height, width), "bilinear")


def build(config: ModelConfig) -> keras.Layer:
    return LRASPP(config.num_classes)
