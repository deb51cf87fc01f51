"""PyTorch's operators, where MindSpore's own differ or lack a kernel on some device. All of it compiles."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn, ops

from trainzoo.frameworks.mindspore.pooling import LOWEST
from trainzoo.networks.ported import filled, geometry
from trainzoo.networks.ported import require as require_size

constant = Tensor


def _folded(function: Any) -> Any:
    """A graph runs it once, as it compiles. An array comes back as a tensor."""

    def fold(*given: Any) -> Any:
        found = function(*given)
        return Tensor(found) if isinstance(found, np.ndarray) else found

    fold.__name__ = function.__name__
    return ops.constexpr(fold, reuse_result=False)


_pair, _pool_margins, _pool_gains, _resize_matrix, _as_product = map(
    _folded,
    (geometry.pair, geometry.pool_margins, geometry.pool_gains, geometry.resize_matrix, geometry.as_product),
)


def require(holds: Any) -> None:
    """A size that an export leaves open passes. A graph could not raise the error."""
    if ops.isconstant(holds):
        require_size(holds)


def parameter(shape: tuple[int, ...], start: Any) -> Parameter:
    return Parameter(Tensor(filled(shape, start)))


def buffer(shape: tuple[int, ...], start: Any) -> Parameter:
    return Parameter(Tensor(filled(shape, start)), requires_grad=False)


class Numbered(nn.SequentialCell):
    """Its cells have names such as b1 and b2."""

    def __init__(self, prefix: str, first: int, *steps: nn.Cell) -> None:
        super().__init__(OrderedDict((f"{prefix}{number}", step) for number, step in enumerate(steps, first)))


class DropPath(nn.Cell):
    """Stochastic depth: it drops whole rows."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(p=rate)

    def construct(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * self.dropout(ops.ones(x.shape[:1] + (1,) * (x.ndim - 1), x.dtype))


class Attention(nn.Cell):
    """Over queries, keys and values of (..., length, width). `bias` is added to the scores."""

    def __init__(self, dropout: float = 0.0, causal: bool = False) -> None:
        super().__init__()
        self.dropout, self.causal = nn.Dropout(p=float(dropout)), causal

    def construct(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
        scores = matmul(query * query.shape[-1] ** -0.5, key.swapaxes(-1, -2))
        if self.causal:
            scores = where(
                ops.arange(scores.shape[-1]) > ops.arange(scores.shape[-2])[:, None], LOWEST, scores
            )
        if bias is not None:
            scores = scores + bias
        return matmul(self.dropout(ops.softmax(scores, -1)).astype(value.dtype), value)


def full(shape: tuple[int, ...], value: Any, dtype: Any) -> Tensor:
    return (ops.ones(shape, ms.float32) * value).astype(dtype)


def where(condition: Tensor, x: Any, y: Any) -> Tensor:
    dtype = x.dtype if isinstance(x, Tensor) else y.dtype
    return ops.where(condition, ops.cast(x, dtype), ops.cast(y, dtype))


def flatten(x: Tensor, first: int, last: int) -> Tensor:
    merged = _product(x.shape[first : last + 1])
    return x.reshape(x.shape[:first] + (merged,) + x.shape[last + 1 :])  # noqa: RUF005 (a graph has no `*` here)


def _along(x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def every(x: Tensor, step: int, axis: int) -> Tensor:
    return ops.gather(x, ops.arange(0, x.shape[axis], step), axis)


def roll(x: Tensor, shifts: tuple[int, ...], axes: tuple[int, ...]) -> Tensor:
    for shift, axis in zip(shifts, axes):
        length = x.shape[axis]
        cut = length - shift % length
        if cut != length:
            x = ops.cat([_along(x, axis, cut, length), _along(x, axis, 0, cut)], axis)
    return x


def _slab(x: Tensor, axis: int, length: int, value: float) -> Tensor:
    return full(x.shape[:axis] + (length,) + x.shape[axis + 1 :], value, x.dtype)  # noqa: RUF005


def pad(x: Tensor, margins: Any, value: float) -> Tensor:
    """A negative margin cuts. MindSpore's own pads only the last three axes."""
    for axis, (before, after) in enumerate(margins):
        if before < 0 or after < 0:
            x = _along(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
        first = [_slab(x, axis, before, value)] if before > 0 else []
        last = [_slab(x, axis, after, value)] if after > 0 else []
        if before > 0 or after > 0:
            x = ops.cat(first + [x] + last, axis)  # noqa: RUF005
    return x


def matmul(x: Tensor, y: Tensor) -> Tensor:
    return ops.matmul(x, y.astype(x.dtype))


def _product(sides: tuple[int, ...]) -> int:
    merged = 1
    for side in sides:
        merged *= side
    return merged


def _as_matrices(x: Tensor, first: int, second: int) -> Tensor:
    """The axes from `first` become the rows, and those from `second` the columns."""
    return x.reshape(x.shape[:first] + (_product(x.shape[first:second]), _product(x.shape[second:])))  # noqa: RUF005


def einsum(equation: str, x: Tensor, y: Tensor) -> Tensor:
    x_order, y_order, order, (shared, rows, columns) = _as_product(equation)
    x, y, cut = x.transpose(x_order), y.transpose(y_order), y.ndim - columns
    product = matmul(_as_matrices(x, shared, shared + rows), _as_matrices(y, shared, cut))
    return product.reshape(
        product.shape[:shared] + x.shape[shared : shared + rows] + y.shape[cut:]
    ).transpose(order)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return ops.dense(x, weight.astype(x.dtype), None if bias is None else bias.astype(x.dtype))


def _scaled(x: Tensor, weight: Any, bias: Any) -> Tensor:
    x = x if weight is None else x * weight.reshape(-1, 1, 1).astype(x.dtype)
    return x if bias is None else x + bias.reshape(-1, 1, 1).astype(x.dtype)


def conv2d(
    x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, dilation: Any, groups: int
) -> Tensor:
    down, across = _pair(padding)
    margins = (down, down, across, across)
    convolve = ops.Conv2D(weight.shape[0], weight.shape[2:], 1, "pad", margins, stride, dilation, groups)
    return _scaled(convolve(x, weight.astype(x.dtype)), None, bias)


def conv_transpose2d(x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, extra: Any) -> Tensor:
    (rows, channels, height, width), steps, cut, more = x.shape, _pair(stride), _pair(padding), _pair(extra)
    shape = (
        rows,
        weight.shape[1],
        (height - 1) * steps[0] + weight.shape[2],
        (width - 1) * steps[1] + weight.shape[3],
    )
    whole = ops.Conv2DTranspose(channels, weight.shape[2:], "valid", stride=steps)(
        x, weight.astype(x.dtype), shape
    )
    margins = ((0, 0), (0, 0), (-cut[0], more[0] - cut[0]), (-cut[1], more[1] - cut[1]))
    return _scaled(pad(whole, margins, 0.0), None, bias)


def layer_norm(x: Tensor, weight: Any, bias: Any, epsilon: float) -> Tensor:
    weight = ops.ones(x.shape[-1:], ms.float32) if weight is None else weight
    bias = ops.zeros(x.shape[-1:], ms.float32) if bias is None else bias
    return ops.LayerNorm(-1, -1, epsilon)(x.astype(ms.float32), weight, bias)[0].astype(x.dtype)


def group_norm(x: Tensor, groups: int, weight: Any, bias: Any, epsilon: float) -> Tensor:
    _, channels, height, width = x.shape
    grouped = layer_norm(x.reshape(-1, channels // groups * height * width), None, None, epsilon)
    return _scaled(grouped.reshape(-1, channels, height, width), weight, bias)


def max_pool2d(x: Tensor, window: Any, stride: Any, padding: Any, ceil_mode: bool = False) -> Tensor:
    down, across = _pool_margins((x.shape[2], x.shape[3]), window, stride, padding, ceil_mode)
    return ops.MaxPool(window, stride)(pad(x, ((0, 0), (0, 0), down, across), LOWEST))


def avg_pool2d(
    x: Tensor, window: Any, stride: Any, padding: Any, ceil_mode: bool = False, count_padding: bool = True
) -> Tensor:
    down, across = _pool_margins((x.shape[2], x.shape[3]), window, stride, padding, ceil_mode)
    means = ops.AvgPool(window, stride)(pad(x, ((0, 0), (0, 0), down, across), 0.0))
    if down == (0, 0) and across == (0, 0):
        return means
    return means * _pool_gains(
        (x.shape[2], x.shape[3]), window, stride, padding, ceil_mode, count_padding
    ).astype(x.dtype)


def resize(x: Tensor, size: tuple[int, int], mode: str, align_corners: bool = False) -> Tensor:
    if mode == "bilinear":
        return ops.ResizeBilinearV2(align_corners, not align_corners)(x, size)
    x = matmul(x, _resize_matrix(x.shape[3], size[1], mode, align_corners)).swapaxes(2, 3)
    return matmul(x, _resize_matrix(x.shape[3], size[0], mode, align_corners)).swapaxes(2, 3)
