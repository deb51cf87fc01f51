"""Paddle's layers and operators for t5.py and whisper.py."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from trainzoo.networks.ported import paddlepaddle as ported
from trainzoo.networks.rms_norm import paddlepaddle as rms_norm

ACTIVATIONS = {"relu": F.relu, "gelu": F.gelu, "gelu_new": lambda x: F.gelu(x, True), "silu": F.silu}
Attention, RMSNorm, dropout, layer_norm = ported.Attention, rms_norm.RMSNorm, nn.Dropout, nn.LayerNorm
clip, concat, tensor, transpose = paddle.clip, paddle.concat, paddle.to_tensor, paddle.transpose


@functools.lru_cache(maxsize=None)
def _as_layer(kind: type) -> type:
    return type(kind.__name__, (kind, nn.Layer), {})


def module(kind: type, *arguments: Any, **members: Any) -> nn.Layer:
    return _as_layer(kind)(sys.modules[__name__], *arguments, **members)


def layers(items: Iterable[nn.Layer]) -> nn.LayerList:
    return nn.LayerList(list(items))


def dense(inputs: int, outputs: int, spread: float, bias: bool = False) -> nn.Layer:
    return nn.Linear(inputs, outputs, nn.initializer.Normal(0, spread), None if bias else False)


def conv1d(inputs: int, outputs: int, stride: int, spread: float) -> nn.Layer:
    return nn.Conv1D(inputs, outputs, 3, stride, 1, weight_attr=nn.initializer.Normal(0, spread))


class Embedding(nn.Embedding):
    def __init__(self, count: int, width: int, spread: float) -> None:
        super().__init__(count, width, weight_attr=nn.initializer.Normal(0, spread))

    def scores(self, states: Tensor) -> Tensor:
        return paddle.matmul(states, self.weight, transpose_y=True)


class Table(nn.Layer):
    """An embedding that is not trained."""

    def __init__(self, rows: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("weight", tensor(rows))

    def forward(self, places: Tensor) -> Tensor:
        return take(self.weight, places)


def graph(function: Any) -> Any:
    return function


def to_numpy(x: Tensor) -> np.ndarray:
    return x.numpy()


def fp32(x: Tensor) -> Tensor:
    return x.astype("float32")


def size(x: Tensor, axis: int) -> int:
    return x.shape[axis]


def arange(start: int, stop: int) -> Tensor:
    return paddle.arange(start, stop, dtype="int64")


def take(x: Tensor, rows: Tensor) -> Tensor:
    return ported.take(x, rows, 0)


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.reshape([0, 0, heads, x.shape[2] // heads]).transpose([0, 2, 1, 3])


def merge_heads(x: Tensor) -> Tensor:
    return x.transpose([0, 2, 1, 3]).flatten(2)
