"""Convolutions that keep the size, alone and with BatchNorm."""

from __future__ import annotations

from paddle import nn


def conv(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, bias: bool = False
) -> nn.Layer:
    return nn.Conv2D(
        inputs, outputs, size, stride, size // 2, groups=groups, bias_attr=None if bias else False
    )


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> list[nn.Layer]:
    return [conv(inputs, outputs, size, stride, groups), nn.BatchNorm2D(outputs)]
