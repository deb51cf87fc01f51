"""A TensorFlow training step with nothing of trainzoo in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf


def make_step(
    network: keras.Model, mean: Sequence[float], std: Sequence[float]
) -> Callable[[np.ndarray, np.ndarray, float], float]:
    optimizer = keras.optimizers.SGD(momentum=0.9, weight_decay=1e-4)
    offset, scale = tf.constant(mean, tf.float32) * 255, tf.constant(std, tf.float32) * 255

    @tf.function
    def train(images: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = network((tf.cast(images, tf.float32) - offset) / scale, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply(tape.gradient(loss, network.trainable_variables), network.trainable_variables)
        return loss

    def step(images: np.ndarray, labels: np.ndarray, lr: float) -> float:
        optimizer.learning_rate = lr
        return float(train(images, labels))

    return step
