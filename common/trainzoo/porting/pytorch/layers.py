"""The functions behind PyTorch's layers. See functions.py."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from trainzoo.porting.graph import leaves
from trainzoo.porting.pytorch.functions import FUNCTIONS, Op, op, ports, refuse
from trainzoo.porting.pytorch.shaping import windows
from trainzoo.porting.sizes import Followed, plain

DIGITS = 6  # of a dropout rate, which often comes from a float32 linspace


def pair(value: Any) -> tuple[Any, Any]:
    values = list(value) if isinstance(value, Sequence) else [value]
    return values[0], values[-1]


def brief(value: Any) -> Any:
    """One number if it serves both axes."""
    first, second = pair(value)
    is_literal = not isinstance(first, Followed) and not isinstance(second, Followed)
    return first if first is second or (is_literal and first == second) else (first, second)


def _layer(**arguments: Any) -> dict[str, Any] | None:
    """None if one of them follows from an input's size."""
    return None if any(isinstance(each, Followed) for each in leaves(arguments)) else arguments


def dropping(
    name: str, x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False, train: bool = True
) -> Op:
    return op(name, {"p": round(float(p), DIGITS)}, x=x, training=training and train)


ports("dropout")(functools.partial(dropping, "dropout"))
ports("dropout2d")(functools.partial(dropping, "dropout2d"))


@ports("linear")
def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Op:
    refuse(weight.ndim != 2, "with a weight of one axis")
    layer = _layer(in_features=weight.shape[1], out_features=weight.shape[0], bias=bias is not None)
    return op("linear", layer, x=x, weight=weight, bias=bias)


@ports("embedding")
def _embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Any:
    refuse(max_norm or scale_grad_by_freq, "with max_norm or scale_grad_by_freq")
    if padding_idx is None:
        return op("embedding", _layer(count=weight.shape[0], width=weight.shape[1]), x=x, weight=weight)
    rows = F.embedding(x, weight)  # Paddle's own padding_idx would also make the row zero
    return torch.where((x == padding_idx % weight.shape[0])[..., None], rows.detach(), rows)


@ports("conv2d")
def _conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    refuse(x.ndim != 4, "on an image without a batch axis")
    if padding == "same":
        spans = [(size - 1) * apart for size, apart in zip(weight.shape[2:], pair(dilation))]
        if any(span % 2 for span in spans):
            x = F.pad(x, (0, spans[1] % 2, 0, spans[0] % 2))
        padding = [span // 2 for span in spans]
    padding = brief(0 if padding == "valid" else padding)
    shared = {"stride": brief(stride), "padding": padding, "dilation": brief(dilation), "groups": groups}
    layer = _layer(
        in_channels=weight.shape[1] * groups,
        out_channels=weight.shape[0],
        kernel_size=brief(weight.shape[2:]),
        margin=padding if isinstance(padding, int) else (*[padding[0]] * 2, *[padding[1]] * 2),
        bias=bias is not None,
        **shared,
    )
    return op("conv2d", layer, x=x, weight=weight, bias=bias, **shared)


def _in_a_row(value: Any, across: int) -> Any:
    """A setting of a function of one axis, for that of two."""
    return value if isinstance(value, str) else (across, pair(value)[0])


@ports("conv1d")
def _conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    settings = _in_a_row(stride, 1), _in_a_row(padding, 0), _in_a_row(dilation, 1)
    return F.conv2d(x.unsqueeze(2), weight.unsqueeze(2), bias, *settings, groups).squeeze(2)


@ports("conv_transpose2d")
def _conv_transpose2d(
    x: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Op:
    refuse(groups != 1 or brief(dilation) != 1, "with groups or dilation")
    settings = {"stride": brief(stride), "padding": brief(padding), "extra": brief(output_padding)}
    return op("conv_transpose2d", None, x=x, weight=weight, bias=bias, **settings)


def _standardised(x: Tensor, dims: Sequence[int], eps: float) -> Tensor:
    centred = x - x.mean(dims, True)
    return centred * (centred.square().mean(dims, True) + eps).rsqrt()


def _scaled(x: Tensor, weight: Any, bias: Any, shape: Sequence[int] = ()) -> Tensor:
    x = x if weight is None else x * (weight.reshape(shape) if shape else weight)
    return x if bias is None else x + (bias.reshape(shape) if shape else bias)


@ports("batch_norm")
def _batch_norm(
    x: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    if running_mean is None:
        return _scaled(_standardised(x, [0, *range(2, x.ndim)], eps), weight, bias, [-1, *[1] * (x.ndim - 2)])
    refuse(x.ndim > 4 or (weight is None) != (bias is None), "on volumes, or with a weight and no bias")
    layer = _layer(
        channels=running_mean.shape[0], eps=eps, decay=round(1 - momentum, 12), affine=weight is not None
    )
    state = {"running_mean": running_mean, "running_var": running_var, "weight": weight, "bias": bias}
    return op("batch_norm2d" if x.ndim == 4 else "batch_norm1d", layer, x=x, training=training, **state)


@ports("layer_norm")
def _layer_norm(
    x: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Any:
    if isinstance(normalized_shape, Sequence) and len(normalized_shape) > 1:
        return _scaled(_standardised(x, range(-len(normalized_shape), 0), eps), weight, bias)
    layer = None if weight is None or bias is None else _layer(width=weight.shape[0], eps=eps)
    return op("layer_norm", layer, x=x, weight=weight, bias=bias, eps=eps)


@ports("rms_norm")
def _rms_norm(
    x: Tensor, normalized_shape: Sequence[int], weight: Any = None, eps: float | None = None
) -> Tensor:
    squares = x.square().mean(tuple(range(-len(normalized_shape), 0)), True)
    return _scaled(x * (squares + (torch.finfo().eps if eps is None else eps)).rsqrt(), weight, None)


@ports("group_norm")
def _group_norm(x: Tensor, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5) -> Any:
    if x.ndim != 4:
        return F.group_norm(x.reshape(*x.shape[:2], 1, -1), num_groups, weight, bias, eps).reshape(x.shape)
    layer = (
        None
        if weight is None or bias is None
        else _layer(groups=num_groups, channels=weight.shape[0], eps=eps)
    )
    return op("group_norm", layer, x=x, groups=num_groups, weight=weight, bias=bias, eps=eps)


@ports("instance_norm")
def _instance_norm(
    x: Tensor,
    running_mean: Any = None,
    running_var: Any = None,
    weight: Any = None,
    bias: Any = None,
    **named: Any,
) -> Tensor:
    refuse(running_mean is not None, "with running statistics")
    return F.group_norm(x, x.shape[1], weight, bias, named.get("eps", 1e-5))


def _window(kernel_size: Any, stride: Any, padding: Any) -> dict[str, Any]:
    stride = kernel_size if stride is None or stride == [] else stride
    return {"kernel_size": brief(kernel_size), "stride": brief(stride), "padding": brief(padding)}


@ports("max_pool2d")
def _max_pool2d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Op:
    refuse(brief(dilation) != 1 or return_indices or x.ndim != 4, "with dilation, indices or no batch axis")
    window = _window(kernel_size, stride, padding)
    layer = None if ceil_mode else _layer(pad_mode="pad" if window["padding"] else "valid", **window)
    return op("max_pool2d", layer, x=x, ceil_mode=ceil_mode, **window)


@ports("avg_pool2d")
def _avg_pool2d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Any = None,
) -> Op:
    refuse(divisor_override or x.ndim != 4, "with a divisor, or no batch axis")
    window = _window(kernel_size, stride, padding)
    layer = None if ceil_mode or window["padding"] else _layer(**window)
    return op("avg_pool2d", layer, x=x, ceil_mode=ceil_mode, count_padding=count_include_pad, **window)


def _pool1d(
    name: str, x: Tensor, kernel_size: Any, stride: Any = None, padding: Any = 0, *more: Any, **named: Any
) -> Tensor:
    window = _in_a_row(kernel_size, 1), _in_a_row(stride or kernel_size, 1), _in_a_row(padding, 0)
    return getattr(F, name)(x.unsqueeze(2), *window, *more, **named).squeeze(2)


def _is_one(size: Any) -> bool:
    return all(not isinstance(side, Followed) and side == 1 for side in pair(size))


@ports("adaptive_avg_pool2d")
def _adaptive_avg_pool2d(x: Tensor, output_size: Any) -> Any:
    if _is_one(output_size):
        return x.mean((-2, -1), True)
    size = tuple(own if new is None else new for own, new in zip(x.shape[2:], pair(output_size)))
    return op("resize", x=x, size=size, mode="area", align_corners=False)


def _adaptive_max_pool(
    dims: tuple[int, ...], x: Tensor, output_size: Any, return_indices: bool = False
) -> Tensor:
    refuse(return_indices or not _is_one(output_size), "with indices, or to another size than 1")
    return x.amax(dims, True)


@ports("interpolate")
def _interpolate(
    x: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Any:
    if x.ndim == 3:
        given = [each and _in_a_row(each, 1) for each in (size, scale_factor)]
        return _lifted(
            x, *given, "bilinear" if mode == "linear" else mode, align_corners, recompute_scale_factor
        )
    refuse(
        x.ndim != 4 or antialias or mode == "nearest-exact", "on volumes, with antialias or as nearest-exact"
    )
    if size is None:
        factors = [int(each) if plain(each) % 1 == 0 else each for each in pair(scale_factor)]
        size = [side * factor for side, factor in zip(x.shape[2:], factors)]
        is_exact = (
            recompute_scale_factor
            or align_corners
            or all(isinstance(side, int) or side % 1 == 0 for side in size)
        )
        refuse(not is_exact, "with a factor that gives no whole size")
        size = [side if isinstance(side, int) else math.floor(side) for side in size]
    return op("resize", x=x, size=pair(size), mode=mode, align_corners=bool(align_corners))


def _lifted(x: Tensor, *settings: Any) -> Tensor:
    return F.interpolate(x.unsqueeze(2), *settings).squeeze(2)


@ports("unfold")
def _unfold(x: Tensor, *given: Any, **named: Any) -> Tensor:
    """`Tensor.unfold` has three more arguments, and `functional.unfold` always names some."""
    if "dilation" not in named:
        return windows(x, *given, **named)
    (down, across), size = pair(named["padding"]), pair(given[0])
    x = F.pad(x, (across, across, down, down))
    for axis, side, step, dilation in zip((2, 3), size, pair(named["stride"]), pair(named["dilation"])):
        x = windows(x, axis, side, step, dilation)
    return x.permute(0, 1, 4, 5, 2, 3).flatten(4).flatten(1, 3)


@ports("fold")
def _fold(
    x: Tensor, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    size, count = pair(kernel_size), math.prod(pair(kernel_size))
    spans = [
        side + 2 * margin - window for side, margin, window in zip(pair(output_size), pair(padding), size)
    ]
    cells = x.reshape(-1, count, *(span // step + 1 for span, step in zip(spans, pair(stride))))
    extra = [span % step for span, step in zip(spans, pair(stride))]
    sums = F.conv_transpose2d(
        cells, torch.eye(count).reshape(count, 1, *size), None, stride, padding, extra, 1, dilation
    )
    return sums.reshape(x.shape[0], -1, *pair(output_size))


FUNCTIONS.update(
    max_pool1d=functools.partial(_pool1d, "max_pool2d"),
    avg_pool1d=functools.partial(_pool1d, "avg_pool2d"),
    adaptive_max_pool1d=functools.partial(_adaptive_max_pool, (-1,)),
    adaptive_max_pool2d=functools.partial(_adaptive_max_pool, (-2, -1)),
    adaptive_avg_pool1d=lambda x, output_size: (
        x.mean(-1, True) if _is_one(output_size) else _lifted(x, _in_a_row(output_size, 1), None, "area")
    ),
)
