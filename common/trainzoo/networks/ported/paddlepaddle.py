"""PyTorch's operators, where Paddle's own differ."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from trainzoo.networks.ported import filled, geometry

constant = paddle.to_tensor


def parameter(shape: tuple[int, ...], start: Any) -> Tensor:
    return paddle.create_parameter(
        shape, "float32", default_initializer=nn.initializer.Assign(filled(shape, start))
    )


def buffer(shape: tuple[int, ...], start: Any) -> Tensor:
    return paddle.to_tensor(filled(shape, start))


class Numbered(nn.Sequential):
    """Its layers have names such as b1 and b2."""

    def __init__(self, prefix: str, first: int, *steps: nn.Layer) -> None:
        super().__init__(*((f"{prefix}{number}", step) for number, step in enumerate(steps, first)))


class DropPath(nn.Layer):
    """Stochastic depth: it drops whole rows."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(rate, axis=0)

    def forward(self, x: Tensor) -> Tensor:
        return self.dropout(x)


class Attention(nn.Layer):
    """Over queries, keys and values of (..., length, width). `bias` is added to the scores."""

    def __init__(self, dropout: float = 0.0, causal: bool = False) -> None:
        super().__init__()
        self.dropout, self.causal = nn.Dropout(dropout), causal

    def forward(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
        scores = paddle.matmul(query * query.shape[-1] ** -0.5, key, transpose_y=True)
        if self.causal:
            scores = scores + paddle.full(scores.shape[-2:], -math.inf, scores.dtype).triu(1)
        if bias is not None:
            scores = scores + bias.astype(scores.dtype)
        return self.dropout(F.softmax(scores)) @ value


def where(condition: Tensor, x: Any, y: Any) -> Tensor:
    dtype = (y if isinstance(x, (int, float)) else x).dtype
    x = paddle.full([], x, dtype) if isinstance(x, (int, float)) else x
    y = paddle.full([], y, dtype) if isinstance(y, (int, float)) else y.astype(dtype)
    return paddle.where(condition, x, y)


def hardsigmoid(x: Tensor) -> Tensor:
    return F.hardsigmoid(x, 1 / 6)


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """Paddle's own never goes below -64."""
    shifted = x - x.max(axis, keepdim=True).detach()
    return shifted - shifted.exp().sum(axis, keepdim=True).log()


def take(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    found = paddle.index_select(x, indices.flatten(), axis)
    return found.reshape([*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])


def every(x: Tensor, step: int, axis: int) -> Tensor:
    return x[(*[slice(None)] * axis, slice(None, None, step))]


def pad(x: Tensor, margins: Sequence[Sequence[int]], value: float) -> Tensor:
    """A negative margin cuts."""
    flat = [side for both in margins for side in both]
    x = x[geometry.cuts(margins)] if min(flat) < 0 else x
    return F.pad(x, [max(side, 0) for side in flat], value=float(value)) if max(flat) > 0 else x


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product = paddle.matmul(x, weight, transpose_y=True)
    return product if bias is None else product + bias.astype(product.dtype)


def conv_transpose2d(x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, extra: Any) -> Tensor:
    return F.conv2d_transpose(x, weight, bias, stride, padding, extra)


def layer_norm(x: Tensor, weight: Any, bias: Any, epsilon: float) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], weight, bias, epsilon)


def group_norm(x: Tensor, groups: int, weight: Any, bias: Any, epsilon: float) -> Tensor:
    weight = paddle.ones(x.shape[1:2]) if weight is None else weight
    bias = paddle.zeros(x.shape[1:2]) if bias is None else bias
    return F.group_norm(x, groups, epsilon=epsilon, weight=weight, bias=bias)


def max_pool2d(x: Tensor, window: Any, stride: Any, padding: Any, ceil_mode: bool = False) -> Tensor:
    margins = geometry.pool_margins(x.shape[2:], window, stride, padding, ceil_mode)
    return F.max_pool2d(pad(x, ((0, 0), (0, 0), *margins), -math.inf), window, stride)


def avg_pool2d(
    x: Tensor, window: Any, stride: Any, padding: Any, ceil_mode: bool = False, count_padding: bool = True
) -> Tensor:
    if not ceil_mode:
        return F.avg_pool2d(x, window, stride, padding, exclusive=not count_padding)
    margins = geometry.pool_margins(x.shape[2:], window, stride, padding, ceil_mode)
    gains = geometry.pool_gains(x.shape[2:], window, stride, padding, ceil_mode, count_padding)
    means = F.avg_pool2d(pad(x, ((0, 0), (0, 0), *margins), 0), window, stride)
    return means * paddle.to_tensor(gains).astype(means.dtype) if (gains != 1).any() else means


def resize(x: Tensor, size: Sequence[int], mode: str, align_corners: bool = False) -> Tensor:
    if mode == "area":
        return F.adaptive_avg_pool2d(x, size)
    if min(size) > 1:  # for one place, Paddle takes the first and not the middle
        return F.interpolate(x, size, mode=mode, align_corners=align_corners)
    down = geometry.resize_matrix(x.shape[2], size[0], mode, align_corners)
    across = geometry.resize_matrix(x.shape[3], size[1], mode, align_corners)
    return paddle.to_tensor(down.T.copy()) @ x @ paddle.to_tensor(across)
