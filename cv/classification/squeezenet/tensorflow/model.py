# Written by `trainzoo port`, which replaces this file only while it is unedited: f432f98b678f
"""squeezenet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "features.*.weight": init.scaled_uniform(2, "fan_in"),
    "*.bias": init.constant(0.0),
    "*.weight": init.normal(0.01),
}


class MaxPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)


class Fire(keras.Layer):
    def __init__(self, squeeze_planes: int, expand1x1_planes: int) -> None:
        super().__init__()
        self.squeeze = ported.Conv2D(squeeze_planes, 1)
        self.squeeze_activation = keras.layers.Activation("relu")
        self.expand1x1 = ported.Conv2D(expand1x1_planes, 1)
        self.expand1x1_activation = keras.layers.Activation("relu")
        self.expand3x3 = ported.Conv2D(expand1x1_planes, 3, padding=1)
        self.expand3x3_activation = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.squeeze_activation(self.squeeze(x))
        expand1x1_activation = self.expand1x1_activation(self.expand1x1(x))
        return tf.concat([expand1x1_activation, self.expand3x3_activation(self.expand3x3(x))], 3)


class AdaptiveAvgPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(x, (1, 2), keepdims=True)


class SqueezeNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.features = ported.Sequential(
            ported.Conv2D(64, 3, strides=2),
            keras.layers.Activation("relu"),
            MaxPool2d(),
            Fire(squeeze_planes=16, expand1x1_planes=64),
            Fire(squeeze_planes=16, expand1x1_planes=64),
            MaxPool2d(),
            Fire(squeeze_planes=32, expand1x1_planes=128),
            Fire(squeeze_planes=32, expand1x1_planes=128),
            MaxPool2d(),
            Fire(squeeze_planes=48, expand1x1_planes=192),
            Fire(squeeze_planes=48, expand1x1_planes=192),
            Fire(squeeze_planes=64, expand1x1_planes=256),
            Fire(squeeze_planes=64, expand1x1_planes=256),
        )
        self.classifier = ported.Sequential(
            keras.layers.Dropout(0.5),
            ported.Conv2D(num_classes, 1),
            keras.layers.Activation("relu"),
            AdaptiveAvgPool2d(),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.features(x)
        x = self.classifier(x)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


def build(config: ModelConfig) -> keras.Layer:
    return SqueezeNet(config.num_classes)
