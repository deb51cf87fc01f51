# Written by `trainzoo port`, which replaces this file only while it is unedited: edbd79796f41
"""yolox in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import tensorflow as ported


class Focus(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = ported.Sequential(
            ported.Conv2D(width, 3, padding=1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )

    def call(self, images: tf.Tensor) -> tf.Tensor:
        images = tf.reverse(images, (3,))
        index = images[:, 0::2, 0::2]
        index = tf.concat([index, images[:, 1::2, 0::2], images[:, 0::2, 1::2], images[:, 1::2, 1::2]], 3)
        return self.conv(index)


class Bottleneck(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = ported.Sequential(
            ported.Conv2D(width, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.conv2 = ported.Sequential(
            ported.Conv2D(width, 3, padding=1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        found = self.conv2(self.conv1(features))
        return found + features


class CrossStage(keras.Layer):
    def __init__(self, outputs: int, depth: int) -> None:
        super().__init__()
        self.conv1 = ported.Sequential(
            ported.Conv2D(outputs // 2, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.conv2 = ported.Sequential(
            ported.Conv2D(outputs // 2, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.m = ported.Sequential(*[Bottleneck(width=outputs // 2) for _ in range(depth)])
        self.conv3 = ported.Sequential(
            ported.Conv2D(outputs, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = tf.concat([self.m(self.conv1(features)), self.conv2(features)], 3)
        return self.conv3(features)


class PyramidPooling(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = ported.Sequential(
            ported.Conv2D(width // 2, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.conv2 = ported.Sequential(
            ported.Conv2D(width, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = self.conv1(features)
        pooled = ported.max_pool2d(features, 13, 1, 6)
        return self.conv2(
            tf.concat(
                [
                    features,
                    ported.max_pool2d(features, 5, 1, 2),
                    ported.max_pool2d(features, 9, 1, 4),
                    pooled,
                ],
                3,
            )
        )


class Bottleneck2(ported.Numbered):
    def __init__(self, width: int) -> None:
        super().__init__(
            "conv",
            1,
            ported.Sequential(
                ported.Conv2D(width, 1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
        )


class CrossStage2(keras.Layer):
    def __init__(self, outputs: int, depth: int = 1) -> None:
        super().__init__()
        self.conv1 = ported.Sequential(
            ported.Conv2D(outputs // 2, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.conv2 = ported.Sequential(
            ported.Conv2D(outputs // 2, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.m = ported.Sequential(*[Bottleneck2(width=outputs // 2) for _ in range(depth)])
        self.conv3 = ported.Sequential(
            ported.Conv2D(outputs, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = tf.concat([self.m(self.conv1(features)), self.conv2(features)], 3)
        return self.conv3(features)


class Darknet(keras.Layer):
    def __init__(self, width: int, depth: int = 1) -> None:
        super().__init__()
        self.stem = Focus(width)
        self.dark2 = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width * 2, 3, strides=2, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            CrossStage(outputs=width * 2, depth=depth),
        )
        self.dark3 = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width * 4, 3, strides=2, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            CrossStage(outputs=width * 4, depth=depth * 3),
        )
        self.dark4 = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width * 8, 3, strides=2, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            CrossStage(outputs=width * 8, depth=depth * 3),
        )
        self.dark5 = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width * 16, 3, strides=2, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            PyramidPooling(width=width * 16),
            CrossStage2(outputs=width * 16, depth=depth),
        )

    def call(self, images: tf.Tensor) -> Any:
        fine = self.dark3(self.dark2(self.stem(images)))
        middle = self.dark4(fine)
        return fine, middle, self.dark5(middle)


class Neck(keras.Layer):
    def __init__(self, width: int, depth: int = 1) -> None:
        super().__init__()
        self.narrow5 = ported.Sequential(
            ported.Conv2D(width * 2, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.narrow4 = ported.Sequential(
            ported.Conv2D(width, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.down4 = CrossStage2(outputs=width * 2, depth=depth)
        self.down3 = CrossStage2(outputs=width, depth=depth)
        self.halve3 = ported.Sequential(
            ported.Conv2D(width, 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.halve4 = ported.Sequential(
            ported.Conv2D(width * 2, 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.up4 = CrossStage2(outputs=width * 2, depth=depth)
        self.up5 = CrossStage2(outputs=width * 4, depth=depth)

    def call(self, fine: tf.Tensor, middle: tf.Tensor, coarse: tf.Tensor) -> Any:
        coarse = self.narrow5(coarse)
        _, height, width, _ = keras.ops.shape(middle)
        middle = self.narrow4(
            self.down4(tf.concat([ported.resize(coarse, (height, width), "nearest"), middle], 3))
        )
        _, height, width, _ = keras.ops.shape(fine)
        fine = self.down3(tf.concat([ported.resize(middle, (height, width), "nearest"), fine], 3))
        middle = self.up4(tf.concat([self.halve3(fine), middle], 3))
        return fine, middle, self.up5(tf.concat([self.halve4(middle), coarse], 3))


class Head(keras.Layer):
    def __init__(self, width: int, num_classes: int) -> None:
        super().__init__()
        self.stem = ported.Sequential(
            ported.Conv2D(width, 1, use_bias=False),
            ported.BatchNorm(epsilon=0.001),
            keras.layers.Activation("silu"),
        )
        self.what = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
        )
        self.where = ported.Sequential(
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
            ported.Sequential(
                ported.Conv2D(width, 3, padding=1, use_bias=False),
                ported.BatchNorm(epsilon=0.001),
                keras.layers.Activation("silu"),
            ),
        )
        self.box = ported.Conv2D(4, 1)
        self.objectness = ported.Conv2D(1, 1)
        self.score = ported.Conv2D(num_classes, 1)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        features = self.stem(features)
        where = self.where(features)
        features = self.score(self.what(features))
        found = tf.concat([self.box(where), self.objectness(where), features], 3)
        return ported.flatten(found, 1, 2)


class YOLOX(keras.Model):
    def __init__(self, num_classes: int, width: int, depth: int) -> None:
        super().__init__()
        self.backbone = Darknet(width, depth)
        self.neck = Neck(width=width * 4, depth=depth)
        self.heads = [Head(width=width * 4, num_classes=num_classes) for _ in range(3)]

    def call(self, images: tf.Tensor) -> tf.Tensor:
        images, backbone, backbone2 = self.backbone(images)
        images, backbone, backbone2 = self.neck(images, backbone, backbone2)
        return tf.concat([self.heads[0](images), self.heads[1](backbone), self.heads[2](backbone2)], 1)


def build(config: ModelConfig) -> keras.Layer:
    return YOLOX(config.num_classes, width=config.options["width"], depth=config.options["depth"])


def loss(outputs: tf.Tensor, batch: Any) -> Any:
    cell = batch["cell"]
    valid = batch["valid"]
    label = batch["label"]
    box = batch["box"]
    is_known = batch["is_known"]
    valid = valid[:, None]
    exp = tf.exp(ported.clip(outputs[:, :, 2:4], None, 10))
    sizes = exp * cell[:, :, 2:]
    product = outputs[:, :, :2] * cell[:, :, 2:]
    boxes = tf.concat([cell[:, :, :2] + product, sizes], 2)
    classes = tf.cast(
        label[:, :, None] == tf.range(0, keras.ops.shape(outputs)[2] - 5, 1, dtype="int64"), tf.float32
    )
    detach = tf.stop_gradient(outputs)
    owners = tf.stop_gradient(boxes)
    cell = cell[:, None]
    index = box[:, :, None]
    total = cell[..., :2] + cell[..., 2:] / 2
    distance = tf.reduce_max(tf.abs(total - index[..., :2]), 3)
    distance = tf.cast(distance < cell[..., 2] * 1.5, tf.float32)
    near = distance * tf.reduce_sum(classes, 2, keepdims=True)
    ious = owners[:, None]
    difference = index[..., :2] - index[..., 2:] / 2
    difference2 = ious[..., :2] - ious[..., 2:] / 2
    low = tf.maximum(difference, difference2)
    total = index[..., :2] + index[..., 2:] / 2
    total2 = ious[..., :2] + ious[..., 2:] / 2
    high = tf.minimum(total, total2)
    sides = ported.clip(high - low, 0, None)
    shared = sides[..., 0] * sides[..., 1]
    index = index[..., 2] * index[..., 3]
    index = index + ious[..., 2] * ious[..., 3]
    shared = shared / (index - shared + 1e-16)
    ious = shared * tf.reduce_max(near, 1, keepdims=True)
    costs = near > 0
    neg = -tf.nn.softplus(-detach[:, :, 4:5])
    detach = -tf.nn.softplus(-detach[:, :, 5:])
    present = (neg + detach) / 2
    absent = tf.math.log(ported.clip(1 - tf.exp(present), 1e-07, None))
    present = classes @ tf.transpose(absent - present, (0, 2, 1))
    present = present - tf.reduce_sum(absent, 2)[:, None]
    present = present - tf.math.log(ious + 1e-08) * 3
    costs = ported.where(costs, present, 1000000.0)
    count = ported.clip(tf.floor(tf.reduce_sum(tf.math.top_k(ious, 10).values, 2, keepdims=True)), 1, None)
    neg = -tf.math.top_k(-costs, 10).values
    ranks = tf.cumsum(neg * 0 + 1, 2)
    neg = tf.reduce_sum(neg * tf.cast(ranks == count, tf.float32), 2, keepdims=True)
    taken = near * tf.cast(costs <= neg, tf.float32)
    costs = tf.cast(costs == tf.reduce_min(costs, 1, keepdims=True), tf.float32)
    taken = ported.where(tf.reduce_sum(taken, 1, keepdims=True) > 1, costs, taken)
    taken = taken / ported.clip(tf.reduce_sum(taken, 1, keepdims=True), 1, None)
    sum = tf.reduce_sum(taken, 1)
    taken = tf.transpose(taken, (0, 2, 1))
    box = taken @ box
    difference = boxes[:, :, :2] - boxes[:, :, 2:] / 2
    difference2 = box[:, :, :2] - box[:, :, 2:] / 2
    low = tf.maximum(difference, difference2)
    total = boxes[:, :, :2] + boxes[:, :, 2:] / 2
    total2 = box[:, :, :2] + box[:, :, 2:] / 2
    high = tf.minimum(total, total2)
    sides = ported.clip(high - low, 0, None)
    shared = sides[:, :, 0] * sides[:, :, 1]
    boxes = boxes[:, :, 2] * boxes[:, :, 3]
    boxes = boxes + box[:, :, 2] * box[:, :, 3]
    shared = shared / (boxes - shared + 1e-16)
    index = outputs[:, :, 5:]
    scores = taken @ classes * tf.stop_gradient(shared)[:, :, None]
    scores = tf.reduce_sum(tf.nn.softplus(index) - index * scores, 2)
    objectness = outputs[:, :, 4]
    objectness = tf.nn.softplus(objectness) - objectness * sum
    objectness = objectness * tf.maximum(sum, is_known)
    shared = (1 - tf.square(shared)) * 5 + scores
    losses = shared * sum + objectness
    return tf.reduce_sum(losses * valid, (0, 1)), tf.reduce_sum(sum * valid, (0, 1))
