"""Convolutions that keep the size, alone and with BatchNorm, and the pooling that halves it."""

from __future__ import annotations

from mindspore import nn


def conv(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, bias: bool = False
) -> nn.Cell:
    # The default padding, "same", would shift a strided window. The loop draws the weights.
    zeros = {"weight_init": "zeros", "bias_init": "zeros" if bias else None}
    return nn.Conv2d(inputs, outputs, size, stride, "pad", size // 2, group=groups, has_bias=bias, **zeros)


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> list[nn.Cell]:
    return [conv(inputs, outputs, size, stride, groups), nn.BatchNorm2d(outputs)]


def stem_pool() -> nn.Cell:
    return nn.MaxPool2d(3, stride=2, pad_mode="pad", padding=1)
