"""Keras's layers and TensorFlow's operators for t5.py and whisper.py."""

from __future__ import annotations

import functools
import sys
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainzoo.networks.attention import tensorflow as attention
from trainzoo.networks.bert import tensorflow as bert
from trainzoo.networks.ported import tensorflow as ported

ACTIVATIONS = {
    "relu": tf.nn.relu,
    "gelu": tf.nn.gelu,
    "gelu_new": functools.partial(tf.nn.gelu, approximate=True),
    "silu": tf.nn.silu,
}
Attention, layers = ported.Attention, list
clip, concat, take, tensor, to_numpy, transpose = (
    ported.clip,
    tf.concat,
    tf.gather,
    tf.constant,
    np.array,
    tf.transpose,
)
graph = functools.partial(tf.function, autograph=False, reduce_retracing=True)


class _InFp32(keras.layers.Layer):
    """Keras would cast its inputs to half precision."""

    def __init__(self) -> None:
        super().__init__(dtype="float32")


@functools.lru_cache(maxsize=None)
def _as_layer(kind: Any) -> type:
    return type(kind.__name__, (kind, _InFp32), {"call": kind.forward} if hasattr(kind, "forward") else {})


def module(kind: type, *arguments: Any, **members: Any) -> keras.Layer:
    return _as_layer(kind)(sys.modules[__name__], *arguments, **members)


def _normal(spread: float) -> Any:
    return keras.initializers.RandomNormal(stddev=spread)


def dense(inputs: int, outputs: int, spread: float, bias: bool = False) -> keras.Layer:
    return keras.layers.Dense(outputs, use_bias=bias, kernel_initializer=_normal(spread))


def dropout(rate: float) -> keras.Layer:
    return keras.layers.Dropout(rate, dtype="float32")


def layer_norm(width: int, epsilon: float) -> keras.Layer:
    return attention.layer_norm(epsilon)


class _ChannelsFirst(keras.layers.Conv1D):
    """Keras's own `channels_first` has no kernel on a CPU."""

    def build(self, shape: tuple[int, ...]) -> None:
        super().build((shape[0], shape[2], shape[1]))
        self.input_spec = None

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return transpose(super().call(tf.pad(transpose(x, (0, 2, 1)), ((0, 0), (1, 1), (0, 0)))), (0, 2, 1))


def conv1d(inputs: int, outputs: int, stride: int, spread: float) -> keras.Layer:
    return _ChannelsFirst(outputs, 3, stride, kernel_initializer=_normal(spread))


class RMSNorm(_InFp32):
    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.weight, self.epsilon = self.add_weight(shape=(width,), initializer="ones"), epsilon

    def call(self, states: tf.Tensor) -> tf.Tensor:
        return states * tf.math.rsqrt(tf.reduce_mean(states * states, -1, True) + self.epsilon) * self.weight


class Embedding(bert.Embedding):
    def __init__(self, count: int, width: int, spread: float) -> None:
        super().__init__(count, width)
        self.weight.assign(_normal(spread)((count, width)))

    def scores(self, states: tf.Tensor) -> tf.Tensor:
        return super().scores(tf.cast(states, self.compute_dtype))


class Table(_InFp32):
    """An embedding that is not trained."""

    def __init__(self, rows: np.ndarray) -> None:
        super().__init__()
        self.weight = ported.buffer(rows.shape, rows)

    def call(self, places: tf.Tensor) -> tf.Tensor:
        return take(self.weight, places)


def fp32(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32)


def size(x: tf.Tensor, axis: int) -> Any:
    return keras.ops.shape(x)[axis]


def arange(start: Any, stop: Any) -> tf.Tensor:
    return tf.cast(tf.range(start, stop), tf.int64)


def split_heads(x: tf.Tensor, heads: int) -> tf.Tensor:
    rows, length, width = keras.ops.shape(x)
    return transpose(tf.reshape(x, (rows, length, heads, width // heads)), (0, 2, 1, 3))


def merge_heads(x: tf.Tensor) -> tf.Tensor:
    rows, heads, length, width = keras.ops.shape(x)
    return tf.reshape(transpose(x, (0, 2, 1, 3)), (rows, length, heads * width))
