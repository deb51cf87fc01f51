# Written by `trainzoo port`, which replaces this file only while it is unedited: 31c3bc6461da
"""bisenet_v2 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import tensorflow as ported


class Stem(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = ported.Sequential(
            ported.Conv2D(width, 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.narrow = ported.Sequential(
            ported.Conv2D(8, 1, use_bias=False), ported.BatchNorm(), keras.layers.Activation("relu")
        )
        self.halve = ported.Sequential(
            ported.Conv2D(width, 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.pool = ported.MaxPool2D(3, 2, padding=1)
        self.fuse = ported.Sequential(
            ported.Conv2D(width, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, images: tf.Tensor) -> tf.Tensor:
        features = self.first(images)
        features = tf.concat([self.halve(self.narrow(features)), self.pool(features)], 3)
        return self.fuse(features)


class GatherExpand(keras.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gather = ported.Sequential(
            ported.Conv2D(inputs, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.expand = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(inputs * 6, 3, strides=2, padding=1, groups=inputs, use_bias=False),
                ported.BatchNorm(),
            ),
            ported.Sequential(
                ported.Conv2D(inputs * 6, 3, padding=1, groups=outputs * 3, use_bias=False),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
        )
        self.project = ported.Sequential(ported.Conv2D(outputs, 1, use_bias=False), ported.BatchNorm())
        self.shortcut = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(inputs, 3, strides=2, padding=1, groups=inputs, use_bias=False),
                ported.BatchNorm(),
            ),
            ported.Sequential(ported.Conv2D(outputs, 1, use_bias=False), ported.BatchNorm()),
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        project = self.project(self.expand(self.gather(features)))
        return tf.nn.relu(project + self.shortcut(features))


class GatherExpand2(keras.Layer):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.gather = ported.Sequential(
            ported.Conv2D(outputs, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.expand = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(outputs * 6, 3, padding=1, groups=outputs, use_bias=False),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            )
        )
        self.project = ported.Sequential(ported.Conv2D(outputs, 1, use_bias=False), ported.BatchNorm())

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = self.project(self.expand(self.gather(features))) + features
        return tf.nn.relu(features)


class ContextEmbedding(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = ported.BatchNorm()
        self.embed = ported.Sequential(
            ported.Conv2D(width, 1, use_bias=False), ported.BatchNorm(), keras.layers.Activation("relu")
        )
        self.fuse = ported.Sequential(
            ported.Conv2D(width, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = features + self.embed(self.norm(tf.reduce_mean(features, (1, 2), keepdims=True)))
        return self.fuse(features)


class AvgPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.avg_pool2d(x, 3, 2, 1)


class GuidedAggregation(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, groups=128, use_bias=False), ported.BatchNorm()
            ),
            ported.Conv2D(width, 1),
        )
        self.fine_gate = ported.Sequential(
            ported.Conv2D(width, 3, padding=1, use_bias=False), ported.BatchNorm()
        )
        self.coarse = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width, 3, strides=2, padding=1, use_bias=False), ported.BatchNorm()
            ),
            AvgPool2d(),
        )
        self.coarse_gate = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, groups=128, use_bias=False), ported.BatchNorm()
            ),
            ported.Conv2D(width, 1),
        )
        self.fuse = ported.Sequential(
            ported.Conv2D(width, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, detail: tf.Tensor, semantics: tf.Tensor) -> tf.Tensor:
        fine = self.fine_gate(semantics)
        _, height, width, _ = keras.ops.shape(detail)
        fine = self.fine(detail) * tf.sigmoid(ported.resize(fine, (height, width), "bilinear"))
        coarse = self.coarse(detail) * tf.sigmoid(self.coarse_gate(semantics))
        return self.fuse(fine + ported.resize(coarse, (height, width), "bilinear"))


class BiSeNetV2(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.detail = ported.Sequential(
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(64, 3, strides=2, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
                ported.Sequential(
                    ported.Conv2D(64, 3, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                ),
            ),
            ported.Sequential(
                *[
                    ported.Sequential(
                        ported.Conv2D(64, 3, strides=2 if index == 0 else 1, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    )
                    for index in range(3)
                ]
            ),
            ported.Sequential(
                *[
                    ported.Sequential(
                        ported.Conv2D(128, 3, strides=2 if index == 0 else 1, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    )
                    for index in range(3)
                ]
            ),
        )
        self.stem = Stem(width=16)
        self.semantic = ported.Sequential(
            ported.Sequential(GatherExpand(inputs=16, outputs=32), GatherExpand2(outputs=32)),
            ported.Sequential(GatherExpand(inputs=32, outputs=64), GatherExpand2(outputs=64)),
            ported.Sequential(
                GatherExpand(inputs=64, outputs=128), *[GatherExpand2(outputs=128) for _ in range(3)]
            ),
        )
        self.context = ContextEmbedding(width=128)
        self.aggregation = GuidedAggregation(width=128)
        self.widen = ported.Sequential(
            ported.Conv2D(1024, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.dropout = keras.layers.SpatialDropout2D(0.1)
        self.head = ported.Conv2D(num_classes, 1)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        context = self.context(self.semantic(self.stem(images)))
        features = self.aggregation(self.detail(images), context)
        _, height, width, _ = keras.ops.shape(images)
        return ported.resize(self.head(self.dropout(self.widen(features))), (height, width), "bilinear")


def build(config: ModelConfig) -> keras.Layer:
    return BiSeNetV2(config.num_classes)
