"""The attention of every transformer in the zoo, and the layers around it."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.networks.attention import HIDDEN


def dense(outputs: int) -> keras.Layer:
    return keras.layers.Dense(outputs, kernel_initializer="zeros")  # the loop draws the weights


def layer_norm(epsilon: float) -> keras.Layer:
    return keras.layers.LayerNormalization(epsilon=epsilon)


class Attention(keras.layers.Layer):
    """Over queries, keys and values of (rows, length, width). `seen` is 1 where a query may look at a key."""

    def __init__(self, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = keras.layers.Dropout(dropout)

    def _split(self, states: tf.Tensor) -> tf.Tensor:
        _, length, width = keras.ops.shape(states)
        return tf.transpose(tf.reshape(states, (-1, length, self.heads, width // self.heads)), (0, 2, 1, 3))

    def call(
        self, query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, seen: tf.Tensor | None = None
    ) -> tf.Tensor:
        _, length, width = keras.ops.shape(query)
        query = self._split(query * (width // self.heads) ** -0.5)
        scores = tf.matmul(query, self._split(key), transpose_b=True)
        if seen is not None:
            scores += (1 - tf.cast(seen, scores.dtype)) * HIDDEN
        mixed = tf.matmul(self.dropout(tf.nn.softmax(scores)), self._split(value))
        return tf.reshape(tf.transpose(mixed, (0, 2, 1, 3)), (-1, length, width))
