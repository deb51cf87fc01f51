# Written by `trainzoo port`, which replaces this file only while it is unedited: e52d0ba56985
"""shufflenet_v2 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import tensorflow as ported


class InvertedResidual(keras.Layer):
    def __init__(self, inp: int) -> None:
        super().__init__()
        self.branch1 = ported.Sequential(
            ported.Conv2D(inp, 3, strides=2, padding=1, groups=24, use_bias=False),
            ported.BatchNorm(),
            ported.Conv2D(58, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.branch2 = ported.Sequential(
            ported.Conv2D(58, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            ported.Conv2D(58, 3, strides=2, padding=1, groups=58, use_bias=False),
            ported.BatchNorm(),
            ported.Conv2D(58, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        out = tf.concat([self.branch1(x), self.branch2(x)], 3)
        batchsize, height, width, num_channels = keras.ops.shape(out)
        channels_per_group = num_channels // 2
        x = tf.reshape(tf.transpose(out, (0, 3, 1, 2)), (batchsize, 2, channels_per_group, height, width))
        return tf.reshape(tf.transpose(x, (0, 2, 1, 3, 4)), (batchsize, num_channels, height, width))


class InvertedResidual2(keras.Layer):
    def __init__(self, oup: int) -> None:
        super().__init__()
        self.branch2 = ported.Sequential(
            ported.Conv2D(oup // 2, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            ported.Conv2D(oup // 2, 3, padding=1, groups=oup // 2, use_bias=False),
            ported.BatchNorm(),
            ported.Conv2D(oup // 2, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x1, x2 = tf.split(x, 2, 1)
        out = tf.concat([x1, tf.transpose(self.branch2(tf.transpose(x2, (0, 2, 3, 1))), (0, 3, 1, 2))], 1)
        batchsize, num_channels, height, width = keras.ops.shape(out)
        channels_per_group = num_channels // 2
        x = tf.reshape(out, (batchsize, 2, channels_per_group, height, width))
        return tf.reshape(tf.transpose(x, (0, 2, 1, 3, 4)), (batchsize, num_channels, height, width))


class InvertedResidual3(keras.Layer):
    def __init__(self, inp: int) -> None:
        super().__init__()
        self.branch1 = ported.Sequential(
            ported.Conv2D(inp, 3, strides=2, padding=1, groups=inp, use_bias=False),
            ported.BatchNorm(),
            ported.Conv2D(inp, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.branch2 = ported.Sequential(
            ported.Conv2D(inp, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            ported.Conv2D(inp, 3, strides=2, padding=1, groups=inp, use_bias=False),
            ported.BatchNorm(),
            ported.Conv2D(inp, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.transpose(x, (0, 2, 3, 1))
        out = tf.concat([self.branch1(x), self.branch2(x)], 3)
        batchsize, height, width, num_channels = keras.ops.shape(out)
        channels_per_group = num_channels // 2
        x = tf.reshape(tf.transpose(out, (0, 3, 1, 2)), (batchsize, 2, channels_per_group, height, width))
        return tf.reshape(tf.transpose(x, (0, 2, 1, 3, 4)), (batchsize, num_channels, height, width))


class ShuffleNetV2(keras.Model):
    def __init__(self, num_classes: int, stages_out_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.conv1 = ported.Sequential(
            ported.Conv2D(stages_out_channels[0], 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.stage2 = ported.Sequential(
            InvertedResidual(inp=stages_out_channels[0]),
            *[InvertedResidual2(oup=stages_out_channels[1]) for _ in range(3)],
        )
        self.stage3 = ported.Sequential(
            InvertedResidual3(inp=stages_out_channels[1]),
            *[InvertedResidual2(oup=stages_out_channels[2]) for _ in range(7)],
        )
        self.stage4 = ported.Sequential(
            InvertedResidual3(inp=stages_out_channels[2]),
            *[InvertedResidual2(oup=stages_out_channels[3]) for _ in range(3)],
        )
        self.conv5 = ported.Sequential(
            ported.Conv2D(stages_out_channels[4], 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1(x)
        x = self.maxpool(x)
        x = self.stage2(x)
        x = self.stage3(x)
        x = self.stage4(x)
        x = self.conv5(tf.transpose(x, (0, 2, 3, 1)))
        x = tf.reduce_mean(x, (1, 2))
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return ShuffleNetV2(config.num_classes, stages_out_channels=(24, 116, 232, 464, 1024))
