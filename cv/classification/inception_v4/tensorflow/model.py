# Written by `trainzoo port`, which replaces this file only while it is unedited: cc9d27ec14a4
"""inception_v4 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "last_linear.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "last_linear.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__(epsilon=0.001)
        self.act = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvNormAct(keras.Layer):
    def __init__(self, out_channels: int, padding: Any, conv_kernel_size: Any, stride: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, conv_kernel_size, strides=stride, padding=padding, use_bias=False
        )
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class Mixed3a(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.maxpool = ported.MaxPool2D(3, 2)
        self.conv = ConvNormAct(out_channels=96, padding=0, conv_kernel_size=3, stride=2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.maxpool(x)
        x1 = self.conv(x)
        return tf.concat([x0, x1], 3)


class Mixed4a(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ported.Sequential(
            ConvNormAct(out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=96, padding=0, conv_kernel_size=3),
        )
        self.branch1 = ported.Sequential(
            ConvNormAct(out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=64, padding=(0, 3), conv_kernel_size=(1, 7)),
            ConvNormAct(out_channels=64, padding=(3, 0), conv_kernel_size=(7, 1)),
            ConvNormAct(out_channels=96, padding=0, conv_kernel_size=3),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        return tf.concat([x0, x1], 3)


class Mixed5a(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.conv = ConvNormAct(out_channels=192, padding=0, conv_kernel_size=3, stride=2)
        self.maxpool = ported.MaxPool2D(3, 2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.conv(x)
        x1 = self.maxpool(x)
        return tf.concat([x0, x1], 3)


class AvgPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.avg_pool2d(x, 3, 1, 1, count_padding=False)


class InceptionA(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(out_channels=96, padding=0, conv_kernel_size=1)
        self.branch1 = ported.Sequential(
            ConvNormAct(out_channels=64, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=96, padding=1, conv_kernel_size=3),
        )
        self.branch2 = ported.Sequential(
            *[
                ConvNormAct(
                    out_channels=64 if index == 0 else 96,
                    padding=0 if index == 0 else 1,
                    conv_kernel_size=1 if index == 0 else 3,
                )
                for index in range(3)
            ]
        )
        self.branch3 = ported.Sequential(
            AvgPool2d(), ConvNormAct(out_channels=96, padding=0, conv_kernel_size=1)
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        x3 = self.branch3(x)
        return tf.concat([x0, x1, x2, x3], 3)


class ReductionA(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(out_channels=384, padding=0, conv_kernel_size=3, stride=2)
        self.branch1 = ported.Sequential(
            ConvNormAct(out_channels=192, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=224, padding=1, conv_kernel_size=3),
            ConvNormAct(out_channels=256, padding=0, conv_kernel_size=3, stride=2),
        )
        self.branch2 = ported.MaxPool2D(3, 2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        return tf.concat([x0, x1, x2], 3)


class InceptionB(keras.Layer):
    def __init__(self) -> None:
        out_channels = (192, 192, 224, 224, 256)
        paddings = (0, (3, 0), (0, 3), (3, 0), (0, 3))
        conv_kernel_sizes = (1, (7, 1), (1, 7), (7, 1), (1, 7))
        super().__init__()
        self.branch0 = ConvNormAct(out_channels=384, padding=0, conv_kernel_size=1)
        self.branch1 = ported.Sequential(
            ConvNormAct(out_channels=192, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=224, padding=(0, 3), conv_kernel_size=(1, 7)),
            ConvNormAct(out_channels=256, padding=(3, 0), conv_kernel_size=(7, 1)),
        )
        self.branch2 = ported.Sequential(
            *[
                ConvNormAct(
                    out_channels=out_channels[index],
                    padding=paddings[index],
                    conv_kernel_size=conv_kernel_sizes[index],
                )
                for index in range(5)
            ]
        )
        self.branch3 = ported.Sequential(
            AvgPool2d(), ConvNormAct(out_channels=128, padding=0, conv_kernel_size=1)
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        x3 = self.branch3(x)
        return tf.concat([x0, x1, x2, x3], 3)


class ReductionB(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ported.Sequential(
            ConvNormAct(out_channels=192, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=192, padding=0, conv_kernel_size=3, stride=2),
        )
        self.branch1 = ported.Sequential(
            ConvNormAct(out_channels=256, padding=0, conv_kernel_size=1),
            ConvNormAct(out_channels=256, padding=(0, 3), conv_kernel_size=(1, 7)),
            ConvNormAct(out_channels=320, padding=(3, 0), conv_kernel_size=(7, 1)),
            ConvNormAct(out_channels=320, padding=0, conv_kernel_size=3, stride=2),
        )
        self.branch2 = ported.MaxPool2D(3, 2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.branch0(x)
        x1 = self.branch1(x)
        x2 = self.branch2(x)
        return tf.concat([x0, x1, x2], 3)


class InceptionC(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.branch0 = ConvNormAct(out_channels=256, padding=0, conv_kernel_size=1)
        self.branch1_0 = ConvNormAct(out_channels=384, padding=0, conv_kernel_size=1)
        self.branch1_1a = ConvNormAct(out_channels=256, padding=(0, 1), conv_kernel_size=(1, 3))
        self.branch1_1b = ConvNormAct(out_channels=256, padding=(1, 0), conv_kernel_size=(3, 1))
        self.branch2_0 = ConvNormAct(out_channels=384, padding=0, conv_kernel_size=1)
        self.branch2_1 = ConvNormAct(out_channels=448, padding=(1, 0), conv_kernel_size=(3, 1))
        self.branch2_2 = ConvNormAct(out_channels=512, padding=(0, 1), conv_kernel_size=(1, 3))
        self.branch2_3a = ConvNormAct(out_channels=256, padding=(0, 1), conv_kernel_size=(1, 3))
        self.branch2_3b = ConvNormAct(out_channels=256, padding=(1, 0), conv_kernel_size=(3, 1))
        self.branch3 = ported.Sequential(
            AvgPool2d(), ConvNormAct(out_channels=256, padding=0, conv_kernel_size=1)
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x0 = self.branch0(x)
        x1_0 = self.branch1_0(x)
        x1_1a = self.branch1_1a(x1_0)
        x1_1b = self.branch1_1b(x1_0)
        x1 = tf.concat([x1_1a, x1_1b], 3)
        x2_0 = self.branch2_0(x)
        x2_1 = self.branch2_1(x2_0)
        x2_2 = self.branch2_2(x2_1)
        x2_3a = self.branch2_3a(x2_2)
        x2_3b = self.branch2_3b(x2_2)
        x2 = tf.concat([x2_3a, x2_3b], 3)
        x3 = self.branch3(x)
        return tf.concat([x0, x1, x2, x3], 3)


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class InceptionV4(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.features = ported.Sequential(
            ConvNormAct(out_channels=32, padding=0, conv_kernel_size=3, stride=2),
            ConvNormAct(out_channels=32, padding=0, conv_kernel_size=3),
            ConvNormAct(out_channels=64, padding=1, conv_kernel_size=3),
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
        self.last_linear = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.global_pool(self.features(x))
        return self.last_linear(x)


def build(config: ModelConfig) -> keras.Layer:
    return InceptionV4(config.num_classes)
