"""Keras layers that behave as the other frameworks' do, for use in a model.py. Public.

Keras's own `same` padding shifts a strided window, and its BatchNormalization has other defaults, keeps
a biased running variance and is not fused.
"""

from __future__ import annotations

import math
import os
from typing import Any, Optional, Tuple

import keras
import numpy as np
import tensorflow as tf

Shape = Tuple[Optional[int], ...]
DENSE_PARTS = 8
FEW_CHANNELS = 16


def pair(value: Any) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else tuple(value)


def _margins(margin: Any) -> list[list[int]]:
    return [[0, 0], *([side, side] for side in pair(margin)), [0, 0]]


def _padded(shape: Shape, margin: Any) -> Shape:
    rows, *sides, channels = shape
    return (rows, *(side and side + 2 * more for side, more in zip(sides, pair(margin))), channels)


def _unpadded(inputs: tf.Tensor, kernel: Any, strides: tuple[int, int]) -> tf.Tensor:
    if tuple(kernel.shape[:2]) == (1, 1) and inputs.shape[-1] < FEW_CHANNELS:
        # With AVX-512, oneDNN's gradient for such a layer with a stride writes out of bounds.
        return tf.nn.conv2d(inputs[:, :: strides[0], :: strides[1]], kernel, 1, "VALID")
    return tf.nn.conv2d(inputs, kernel, strides, "VALID")


def _in_dense_parts(inputs: tf.Tensor, kernel: Any, strides: tuple[int, int], groups: int) -> tf.Tensor:
    """A few convolutions with block-diagonal kernels. Keras would compile a far slower one with XLA."""
    parts = math.gcd(groups, DENSE_PARTS)
    blocks = np.kron(np.eye(groups // parts), np.ones((kernel.shape[2], kernel.shape[3] // groups)))
    diagonal = tf.tile(kernel, (1, 1, groups // parts, 1)) * tf.constant(np.tile(blocks, parts), inputs.dtype)
    pieces = zip(tf.split(inputs, parts, -1), tf.split(diagonal, parts, -1))
    return tf.concat([_unpadded(piece, own, strides) for piece, own in pieces], -1)


def convolve(
    inputs: tf.Tensor, kernel: Any, strides: Any, margin: Any, dilation: Any, groups: int
) -> tf.Tensor:
    """With a kernel of (height, width, inputs, outputs), and `margin` zeros on every side."""
    on_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    if inputs.shape[0] == 1 and on_onednn:
        # For a single row, TensorFlow picks oneDNN's reference kernel, which is hundreds of times slower.
        return convolve(tf.concat([inputs, inputs], 0), kernel, strides, margin, dilation, groups)[:1]
    window, strides, margin, dilation = tuple(kernel.shape[:2]), pair(strides), pair(margin), pair(dilation)
    dilated = max(dilation) > 1
    plain = groups == 1 and not dilated
    keeps_size = strides == (1, 1) and window == tuple(2 * side + 1 for side in margin)
    # On a map that is smaller than the kernel, oneDNN's own padding is 15 to 30 times slower.
    is_tiny = on_onednn and any(side and side < size for side, size in zip(inputs.shape[1:3], window))
    if plain and keeps_size and not is_tiny:
        return tf.nn.conv2d(inputs, kernel, 1, "SAME")
    if plain and not on_onednn:  # whose gradients for explicit margins are seven times slower
        return tf.nn.conv2d(inputs, kernel, strides, _margins(margin))
    inputs = tf.pad(inputs, _margins(margin)) if any(margin) else inputs
    if plain:
        return _unpadded(inputs, kernel, strides)
    # On the CPU that operation has no gradient for groups or dilation.
    if groups == inputs.shape[-1]:
        kernel = tf.reshape(kernel, (*window, groups, -1))
        if strides[0] == strides[1] and not (dilated and strides[0] > 1):
            return keras.ops.depthwise_conv(inputs, kernel, strides, "valid", "channels_last", dilation)
        every = keras.ops.depthwise_conv(inputs, kernel, 1, "valid", "channels_last", dilation)
        return every[:, :: strides[0], :: strides[1]]
    if on_onednn and not dilated:
        return _in_dense_parts(inputs, kernel, strides, groups)
    if dilated and max(strides) > 1:
        return convolve(inputs, kernel, 1, 0, dilation, groups)[:, :: strides[0], :: strides[1]]
    return keras.ops.conv(inputs, kernel, strides, "valid", "channels_last", dilation)


class Conv2D(keras.layers.Conv2D):
    """`padding` is the number of zeros on every side, or one number for each axis."""

    def __init__(
        self, filters: int, kernel_size: Any, strides: Any = 1, padding: Any = 0, **options: Any
    ) -> None:
        dilation = options.pop("dilation_rate", 1)  # which Keras would refuse beside a stride
        super().__init__(filters, kernel_size, strides, data_format="channels_last", **options)
        self.margin, self.dilation_rate = padding, pair(dilation)

    def convolution_op(self, inputs: tf.Tensor, kernel: Any) -> tf.Tensor:
        return convolve(inputs, kernel, self.strides, self.margin, self.dilation_rate, self.groups)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return super().compute_output_shape(_padded(input_shape, self.margin))


class MaxPool2D(keras.layers.MaxPool2D):
    """`padding` is how far the window may reach past every side."""

    def __init__(self, pool_size: Any, strides: Any = None, padding: int = 0, **options: Any) -> None:
        super().__init__(pool_size, strides, data_format="channels_last", **options)
        self.margin = padding

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        if self.margin:
            inputs = tf.pad(inputs, _margins(self.margin), constant_values=inputs.dtype.min)
        return super().call(inputs)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return super().compute_output_shape(_padded(input_shape, self.margin))


class BatchNorm(keras.layers.BatchNormalization):
    """Over the last axis. `momentum` is the share of the old statistics: PyTorch's 0.1 is 0.9 here."""

    def __init__(self, momentum: float = 0.9, epsilon: float = 1e-5, **options: Any) -> None:
        super().__init__(-1, momentum, epsilon, center=True, scale=True, **options)

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        training = bool(training and self.trainable)
        if training and self.synchronized:
            return self._across_ranks(inputs)
        is_image = inputs.shape.rank == 4
        outputs, mean, variance, *_ = tf.raw_ops.FusedBatchNormV3(
            x=inputs if is_image else tf.reshape(inputs, (-1, 1, 1, inputs.shape[-1])),
            scale=self.gamma.value,
            offset=self.beta.value,
            mean=self.moving_mean.value,
            variance=self.moving_variance.value,
            epsilon=self.epsilon,
            exponential_avg_factor=1 - self.momentum,
            is_training=training,
        )
        if training:
            self.moving_mean.value.assign(mean, read_value=False)
            self.moving_variance.value.assign(variance, read_value=False)
        return outputs if is_image else tf.reshape(outputs, tf.shape(inputs))

    def _across_ranks(self, inputs: tf.Tensor) -> tf.Tensor:
        ranks = tf.distribute.get_replica_context()
        values = tf.reshape(tf.cast(inputs, tf.float32), (-1, inputs.shape[-1]))
        mine = tf.stack([tf.reduce_sum(tf.ones_like(values), 0), tf.reduce_sum(values, 0)])
        count, total = tf.unstack(ranks.all_reduce("SUM", mine))
        mean = total / count
        squares = ranks.all_reduce("SUM", tf.reduce_sum(tf.square(values - mean), 0))
        unbiased = squares / tf.maximum(count - 1, 1)
        for running, latest in ((self.moving_mean, mean), (self.moving_variance, unbiased)):
            running.assign(running * self.momentum + latest * (1 - self.momentum))
        outputs = (values - mean) * (tf.math.rsqrt(squares / count + self.epsilon) * self.gamma) + self.beta
        return tf.reshape(tf.cast(outputs, inputs.dtype), tf.shape(inputs))
