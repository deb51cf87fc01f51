"""MindSpore's layers and operators for t5.py and whisper.py."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops
from mindspore.common.initializer import Normal

from trainzoo.frameworks.mindspore import weights
from trainzoo.networks.attention import mindspore as attention
from trainzoo.networks.bert.mindspore import scores_of_words
from trainzoo.networks.ported import mindspore as ported
from trainzoo.networks.rms_norm import mindspore as rms_norm


def _tanh_gelu(x: Tensor) -> Tensor:
    return ops.gelu(x, "tanh")


ACTIVATIONS = {"relu": ops.relu, "gelu": ops.gelu, "gelu_new": _tanh_gelu, "silu": ops.silu}
Attention, RMSNorm, layer_norm = ported.Attention, rms_norm.RMSNorm, attention.layer_norm
clip, concat, tensor, to_numpy, transpose = ops.clamp, ops.concat, Tensor, weights.to_numpy, ops.transpose


@functools.lru_cache(maxsize=None)
def _as_cell(kind: Any) -> type:
    return type(
        kind.__name__, (kind, nn.Cell), {"construct": kind.forward} if hasattr(kind, "forward") else {}
    )


def module(kind: type, *arguments: Any, **members: Any) -> nn.Cell:
    return _as_cell(kind)(sys.modules[__name__], *arguments, **members)


def layers(items: Iterable[nn.Cell]) -> nn.CellList:
    return nn.CellList(list(items))


def dense(inputs: int, outputs: int, spread: float, bias: bool = False) -> nn.Cell:
    return nn.Dense(inputs, outputs, Normal(spread), "zeros", bias)


def conv1d(inputs: int, outputs: int, stride: int, spread: float) -> nn.Cell:
    return nn.Conv1d(inputs, outputs, 3, stride, "pad", 1, 1, 1, True, Normal(spread), "zeros")


def dropout(rate: float) -> nn.Cell:
    return nn.Dropout(p=float(rate))


class Embedding(nn.Embedding):
    def __init__(self, count: int, width: int, spread: float) -> None:
        super().__init__(count, width, embedding_table=Normal(spread))
        self.compute_type = ms.float32

    def scores(self, states: Tensor) -> Tensor:
        return scores_of_words(states.astype(self.compute_type), self.embedding_table)


class Table(nn.Cell):
    """An embedding that is not trained."""

    def __init__(self, rows: np.ndarray) -> None:
        super().__init__()
        self.weight = ported.buffer(rows.shape, rows)

    def construct(self, places: Tensor) -> Tensor:
        return take(self.weight, places)


def graph(function: Any) -> Any:
    """It would be compiled again for each length."""
    return function


def fp32(x: Tensor) -> Tensor:
    return x.astype(ms.float32)


def size(x: Tensor, axis: int) -> int:
    return x.shape[axis]


def arange(start: int, stop: int) -> Tensor:
    return ops.arange(start, stop, dtype=ms.int64)


def take(x: Tensor, rows: Tensor) -> Tensor:
    return ops.gather(x, rows, 0)


def split_heads(x: Tensor, heads: int) -> Tensor:
    rows, length, width = x.shape
    return x.reshape(rows, length, heads, width // heads).transpose(0, 2, 1, 3)


def merge_heads(x: Tensor) -> Tensor:
    rows, heads, length, width = x.shape
    return x.transpose(0, 2, 1, 3).reshape(rows, length, heads * width)
