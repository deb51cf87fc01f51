# Written by `trainzoo port`, which replaces this file only while it is unedited: 0d86725a773b
"""alexnet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class AlexNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.features = ported.Sequential(
            ported.Conv2D(64, 11, strides=4, padding=2),
            keras.layers.Activation("relu"),
            ported.MaxPool2D(3, 2),
            ported.Conv2D(192, 5, padding=2),
            keras.layers.Activation("relu"),
            ported.MaxPool2D(3, 2),
            ported.Conv2D(384, 3, padding=1),
            keras.layers.Activation("relu"),
            ported.Conv2D(256, 3, padding=1),
            keras.layers.Activation("relu"),
            ported.Conv2D(256, 3, padding=1),
            keras.layers.Activation("relu"),
            ported.MaxPool2D(3, 2),
        )
        self.classifier = ported.Sequential(
            keras.layers.Dropout(0.5),
            keras.layers.Dense(4096),
            keras.layers.Activation("relu"),
            keras.layers.Dropout(0.5),
            keras.layers.Dense(4096),
            keras.layers.Activation("relu"),
            keras.layers.Dense(num_classes),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.features(x)
        x = ported.resize(x, (6, 6), "area")
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> keras.Layer:
    return AlexNet(config.num_classes)
