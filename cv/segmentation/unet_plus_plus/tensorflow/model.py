# Written by `trainzoo port`, which replaces this file only while it is unedited: 8bfdce509889
"""unet_plus_plus in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import tensorflow as ported


class Pathway(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = ported.Sequential(
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            )
        )

    def call(self, encoded: tf.Tensor, below: Any) -> Any:
        _, height, width, _ = keras.ops.shape(encoded)
        return encoded, self.nodes(
            tf.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 3)
        )


class Pathway2(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = [
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            ),
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            ),
        ]

    def call(self, encoded: tf.Tensor, below: Any) -> Any:
        _, height, width, _ = keras.ops.shape(encoded)
        x = self.nodes[0](tf.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 3))
        return (
            encoded,
            x,
            self.nodes[1](tf.concat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 3)),
        )


class Pathway3(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = [
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            )
            for _ in range(3)
        ]

    def call(self, encoded: tf.Tensor, below: Any) -> Any:
        _, height, width, _ = keras.ops.shape(encoded)
        x = self.nodes[0](tf.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 3))
        y = self.nodes[1](tf.concat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 3))
        return (
            encoded,
            x,
            y,
            self.nodes[2](
                tf.concat([encoded, x, y, ported.resize(below[2], (height, width), "bilinear")], 3)
            ),
        )


class Pathway4(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.nodes = [
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(width, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            )
            for _ in range(4)
        ]

    def call(self, encoded: tf.Tensor, below: Any) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(encoded)
        x = self.nodes[0](tf.concat([encoded, ported.resize(below[0], (height, width), "bilinear")], 3))
        y = self.nodes[1](tf.concat([encoded, x, ported.resize(below[1], (height, width), "bilinear")], 3))
        y2 = self.nodes[2](
            tf.concat([encoded, x, y, ported.resize(below[2], (height, width), "bilinear")], 3)
        )
        return self.nodes[3](
            tf.concat([encoded, x, y, y2, ported.resize(below[3], (height, width), "bilinear")], 3)
        )


class UNetPlusPlus(keras.Model):
    def __init__(self, num_classes: int, width: int) -> None:
        out_channels = (width, width * 2, width * 4, width * 8, width * 16)
        super().__init__()
        self.down = [
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(out_channels[index], 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(out_channels[index], 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            )
            for index in range(5)
        ]
        self.pool = ported.MaxPool2D(2, 2)
        self.skips = [
            Pathway(width=width * 8),
            Pathway2(width=width * 4),
            Pathway3(width=width * 2),
            Pathway4(width),
        ]
        self.head = ported.Conv2D(num_classes, 1)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        encoded = self.down[0](images)
        x = self.down[1](self.pool(encoded))
        y = self.down[2](self.pool(x))
        y2 = self.down[3](self.pool(y))
        y2, y3 = self.skips[0](y2, [self.down[4](self.pool(y2))])
        y, y2, y3 = self.skips[1](y, [y2, y3])
        x, y, y2, y3 = self.skips[2](x, [y, y2, y3])
        return self.head(self.skips[3](encoded, [x, y, y2, y3]))


def build(config: ModelConfig) -> keras.Layer:
    return UNetPlusPlus(config.num_classes, width=config.options["width"])
