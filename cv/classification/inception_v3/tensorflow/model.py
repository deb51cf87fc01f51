"""Inception-v3, under torchvision's names. The one in keras.applications has no auxiliary classifier."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.tensorflow.layers import BatchNorm, Conv2D, MaxPool2D
from trainzoo.frameworks.tensorflow.losses import Loss, Tensors, cross_entropy
from trainzoo.networks.convolutions.tensorflow import through

from .. import layout


def padded(features: tf.Tensor, down: int, across: int) -> tf.Tensor:
    return tf.pad(features, [[0, 0], [down, down], [across, across], [0, 0]])


def unit(sizes: layout.Conv) -> dict[str, Any]:
    conv = Conv2D(
        sizes.outputs, sizes.window, sizes.stride, sizes.padding, use_bias=False, kernel_initializer="zeros"
    )
    return {"conv": conv, "bn": BatchNorm(epsilon=layout.EPSILON), "relu": tf.nn.relu}


def padded_average(features: tf.Tensor) -> tf.Tensor:
    """The padding's zeros count, as in PyTorch."""
    return tf.nn.avg_pool2d(padded(features, 1, 1), 3, 1, "VALID")


class Mixed(keras.layers.Layer):
    def __init__(self, sizes: layout.Block) -> None:
        super().__init__()
        self.wiring, self.ends = sizes.wiring, sizes.ends
        self.pool = MaxPool2D(3, 2) if sizes.reduces else padded_average
        for name, conv in sizes.convs.items():
            setattr(self, name, unit(conv))

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        found = {layout.INPUT: inputs, layout.POOLED: self.pool(inputs)}
        for name, source in self.wiring:
            found[name] = through(getattr(self, name), found[source])
        return tf.concat([found[name] for name in self.ends], 3)


def part(sizes: layout.Conv | layout.Block | None) -> Any:
    if sizes is None:
        return MaxPool2D(3, 2)
    return Mixed(sizes) if isinstance(sizes, layout.Block) else unit(sizes)


class InceptionV3(keras.Model):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        sizes = layout.sizes(config)
        self.early, self.late = tuple(sizes.early), tuple(sizes.late)
        for name, each in {**sizes.early, **sizes.late}.items():
            setattr(self, name, part(each))
        self.AuxLogits = {
            "pool": keras.layers.AveragePooling2D(sizes.auxiliary.pool, layout.AUXILIARY_STRIDE),
            "conv0": unit(sizes.auxiliary.conv0),
            "conv1": unit(sizes.auxiliary.conv1),
            "mean": keras.layers.GlobalAveragePooling2D(),
            "fc": keras.layers.Dense(config.num_classes),
        }
        self.dropout, self.fc = keras.layers.Dropout(layout.DROPOUT), keras.layers.Dense(config.num_classes)

    def call(self, images: tf.Tensor, training: bool = False) -> Any:
        middle = through([getattr(self, name) for name in self.early], images)
        features = through([getattr(self, name) for name in self.late], middle)
        logits = self.fc(self.dropout(tf.reduce_mean(features, (1, 2))))
        # The pass that makes the variables is not a training one.
        if (training and images.shape[0] > 1) or not self.AuxLogits["fc"].built:
            return {"logits": logits, "aux_logits": through(self.AuxLogits, middle)}
        return logits


def loss(outputs: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    return layout.joint_loss(cross_entropy, outputs, batch, label_smoothing)


def build(config: ModelConfig) -> keras.Model:
    return InceptionV3(config)
