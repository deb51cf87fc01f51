"""PyTorch's operators, where TensorFlow's own differ. Images have their channels last; weights are as PyTorch's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainzoo.frameworks.tensorflow import layers
from trainzoo.networks.ported import filled, geometry
from trainzoo.networks.ported.geometry import pair

Conv2D, MaxPool2D = layers.Conv2D, layers.MaxPool2D


def parameter(shape: tuple[int, ...], start: Any) -> keras.Variable:
    return keras.Variable(filled(shape, start), dtype="float32")


def buffer(shape: tuple[int, ...], start: Any) -> keras.Variable:
    array = filled(shape, start)
    return keras.Variable(array, dtype=array.dtype.name, trainable=False)


def constant(array: np.ndarray) -> tf.Tensor:
    dtype = keras.mixed_precision.global_policy().compute_dtype
    return tf.cast(array, dtype) if array.dtype == np.float32 else tf.constant(array)


def built(layer: keras.Layer, rank: int, channels: int) -> keras.Layer:
    """For a layer that only training calls, since the pass that makes the weights is one of inference."""
    layer.build((*[None] * (rank - 1), channels))
    return layer


class Numbered(keras.layers.Layer):
    """It runs layers in turn, which have names such as b1 and b2."""

    def __init__(self, prefix: str, first: int, *steps: keras.Layer) -> None:
        super().__init__()
        self.prefix, self.first, self.length = prefix, first, len(steps)
        for number, step in enumerate(steps, first):
            setattr(self, f"{prefix}{number}", step)

    def __getitem__(self, index: int) -> keras.Layer:
        return getattr(self, f"{self.prefix}{self.first + index}")

    def __iter__(self) -> Iterator[keras.Layer]:
        return map(self.__getitem__, range(self.length))

    def call(self, x: Any) -> Any:
        for step in self:
            x = step(x)
        return x


class Sequential(Numbered):
    """Keras's own would trace each of its layers to find their shapes."""

    def __init__(self, *steps: keras.Layer) -> None:
        super().__init__("", 0, *steps)


class BatchNorm(layers.BatchNorm):
    def __init__(self, momentum: float = 0.9, epsilon: float = 1e-5, affine: bool = True) -> None:
        super().__init__(momentum, epsilon)
        self.center = self.scale = affine

    def build(self, input_shape: layers.Shape) -> None:
        super().build(input_shape)
        if not self.scale:  # the fused operator still takes both
            with tf.init_scope():
                self.gamma, self.beta = tf.ones(input_shape[-1]), tf.zeros(input_shape[-1])
                self.gamma.value, self.beta.value = tf.identity(self.gamma), tf.identity(self.beta)


class DropPath(keras.layers.Layer):
    """Stochastic depth: it drops whole rows."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropout = keras.layers.Dropout(rate)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x * self.dropout(tf.ones((keras.ops.shape(x)[0], *[1] * (x.shape.rank - 1)), x.dtype))


class Attention(keras.layers.Layer):
    """Over queries, keys and values of (..., length, width). `bias` is added to the scores."""

    def __init__(self, dropout: float = 0.0, causal: bool = False) -> None:
        super().__init__()
        self.dropout, self.causal = keras.layers.Dropout(dropout), causal

    def call(self, query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, bias: Any = None) -> tf.Tensor:
        scores = tf.matmul(query * query.shape[-1] ** -0.5, key, transpose_b=True)
        if self.causal:
            scores = where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
        return self.dropout(tf.nn.softmax(scores if bias is None else scores + bias)) @ value


def where(condition: Any, x: Any, y: Any) -> tf.Tensor:
    dtype = tf.convert_to_tensor(y if isinstance(x, (int, float)) else x).dtype
    return tf.where(condition, tf.cast(x, dtype), tf.cast(y, dtype))


def clip(x: tf.Tensor, low: Any, high: Any) -> tf.Tensor:
    x = x if low is None else tf.maximum(x, low)
    return x if high is None else tf.minimum(x, high)


def flatten(x: tf.Tensor, first: int, last: int) -> tf.Tensor:
    sides, merged = keras.ops.shape(x), x.shape[first : last + 1].num_elements()
    return tf.reshape(x, (*sides[:first], -1 if merged is None else merged, *sides[last + 1 :]))


def every(x: tf.Tensor, step: int, axis: int) -> tf.Tensor:
    return x[(*[slice(None)] * axis, slice(None, None, step))]


def pad(x: tf.Tensor, margins: Sequence[Sequence[int]], value: float) -> tf.Tensor:
    """A negative margin cuts."""
    x = x[geometry.cuts(margins)] if np.min(margins) < 0 else x
    return (
        tf.pad(x, np.maximum(margins, 0), constant_values=tf.cast(value, x.dtype))
        if np.max(margins) > 0
        else x
    )


def _plus(x: tf.Tensor, bias: Any) -> tf.Tensor:
    return x if bias is None else x + tf.cast(bias, x.dtype)


def linear(x: tf.Tensor, weight: Any, bias: Any) -> tf.Tensor:
    return _plus(tf.tensordot(x, weight, (-1, 1)), bias)


def conv2d(
    x: tf.Tensor, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any, groups: int
) -> tf.Tensor:
    return _plus(
        layers.convolve(x, tf.transpose(weight, (2, 3, 1, 0)), stride, padding, dilation, groups), bias
    )


def conv_transpose2d(
    x: tf.Tensor, weight: Any, bias: Any, stride: Any, padding: Any, extra: Any
) -> tf.Tensor:
    _, channels, *window = weight.shape
    sides = [(side - 1) * step + size for side, step, size in zip(x.shape[1:3], pair(stride), window)]
    shape = (keras.ops.shape(x)[0], *sides, channels)
    whole = tf.nn.conv2d_transpose(x, tf.transpose(weight, (2, 3, 1, 0)), shape, pair(stride), "VALID")
    margins = [(-margin, more - margin) for margin, more in zip(pair(padding), pair(extra))]
    return _plus(pad(whole, [(0, 0), *margins, (0, 0)], 0), bias)


def _standardised(x: tf.Tensor, axes: Sequence[int], epsilon: float) -> tf.Tensor:
    values = tf.cast(x, tf.float32)
    mean, variance = tf.nn.moments(values, axes, keepdims=True)
    return tf.cast((values - mean) * tf.math.rsqrt(variance + epsilon), x.dtype)


def layer_norm(x: tf.Tensor, weight: Any, bias: Any, epsilon: float) -> tf.Tensor:
    x = _standardised(x, [-1], epsilon)
    return _plus(x if weight is None else x * weight, bias)


def group_norm(x: tf.Tensor, groups: int, weight: Any, bias: Any, epsilon: float) -> tf.Tensor:
    _, height, width, channels = x.shape
    grouped = _standardised(tf.reshape(x, (-1, height * width, groups, channels // groups)), [1, 3], epsilon)
    x = tf.reshape(grouped, (-1, height, width, channels))
    return _plus(x if weight is None else x * weight, bias)


def max_pool2d(x: tf.Tensor, window: Any, stride: Any, padding: Any, ceil_mode: bool = False) -> tf.Tensor:
    margins = geometry.pool_margins(x.shape[1:3], window, stride, padding, ceil_mode)
    return tf.nn.max_pool2d(pad(x, [(0, 0), *margins, (0, 0)], x.dtype.min), window, stride, "VALID")


def avg_pool2d(
    x: tf.Tensor, window: Any, stride: Any, padding: Any, ceil_mode: bool = False, count_padding: bool = True
) -> tf.Tensor:
    margins = geometry.pool_margins(x.shape[1:3], window, stride, padding, ceil_mode)
    gains = geometry.pool_gains(x.shape[1:3], window, stride, padding, ceil_mode, count_padding)
    means = tf.nn.avg_pool2d(pad(x, [(0, 0), *margins, (0, 0)], 0), window, stride, "VALID")
    return means * tf.cast(gains[..., None], x.dtype) if (gains != 1).any() else means


def resize(x: tf.Tensor, size: Sequence[int], mode: str, align_corners: bool = False) -> tf.Tensor:
    if mode == "bilinear" and not align_corners:
        return tf.cast(tf.image.resize(x, size), x.dtype)
    for axis, equation in ((1, "nhwc,hy->nywc"), (2, "nhwc,wx->nhxc")):
        matrix = geometry.resize_matrix(x.shape[axis], size[axis - 1], mode, align_corners)
        is_choice = mode == "nearest"
        x = (
            tf.gather(x, matrix.argmax(0), axis=axis)
            if is_choice
            else tf.einsum(equation, x, tf.cast(matrix, x.dtype))
        )
    return x
