"""ShuffleNetV2 x1.0."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.tensorflow.layers import MaxPool2D
from trainzoo.networks.convolutions.tensorflow import conv_norm, through


class Unit(keras.layers.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        half, relu = outputs // 2, tf.nn.relu
        self.branch1 = (
            [*conv_norm(inputs, 3, stride, inputs), *conv_norm(half, 1), relu] if stride > 1 else []
        )
        self.branch2 = [
            *conv_norm(half, 1),
            relu,
            *conv_norm(half, 3, stride, half),
            *conv_norm(half, 1),
            relu,
        ]

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        left, right = (inputs, inputs) if self.branch1 else tf.split(inputs, 2, -1)
        pairs = tf.stack([through(self.branch1, left), through(self.branch2, right)], -1)
        _, height, width, half, _ = pairs.shape
        return tf.reshape(pairs, (-1, height, width, 2 * half))  # the two halves, interleaved


def stage(inputs: int, outputs: int, count: int) -> list[Unit]:
    return [Unit(inputs, outputs, 2), *(Unit(outputs, outputs, 1) for _ in range(count - 1))]


class ShuffleNetV2(keras.Model):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1 = [*conv_norm(24, 3, 2), tf.nn.relu]
        self.maxpool = MaxPool2D(3, 2, padding=1)
        self.stage2, self.stage3, self.stage4 = stage(24, 116, 4), stage(116, 232, 8), stage(232, 464, 4)
        self.conv5 = [*conv_norm(1024, 1), tf.nn.relu]
        self.fc = keras.layers.Dense(classes)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        features = through(
            [self.conv1, self.maxpool, self.stage2, self.stage3, self.stage4, self.conv5], images
        )
        return self.fc(tf.reduce_mean(features, (1, 2)))


def build(config: ModelConfig) -> keras.Model:
    return ShuffleNetV2(config.num_classes)
