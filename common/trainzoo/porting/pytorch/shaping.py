"""PyTorch's functions that make tensors or move their elements. See functions.py."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from trainzoo.porting.pytorch.functions import (
    FUNCTIONS,
    Op,
    as_tensor,
    axes,
    dtype_name,
    listed,
    op,
    ports,
    refuse,
)
from trainzoo.porting.sizes import Followed, plain

ALL = slice(None)


def _is_all(entry: Any) -> bool:
    return isinstance(entry, slice) and (entry.start, entry.stop, entry.step) == (None, None, None)


def along(x: Tensor, dim: int, entry: Any) -> Tensor:
    return x[(*[ALL] * (dim % x.ndim), entry)]


@ports("reshape view")
def _reshape(x: Tensor, *sizes: Any, shape: Any = None, size: Any = None) -> Op:
    wanted = listed(sizes or (shape or size,))
    refuse(not all(isinstance(each, int) for each in wanted), "with a type or a tensor")
    return op("reshape", x=x, shape=wanted)


@ports("flatten")
def _flatten(x: Tensor, start_dim: int = 0, end_dim: int = -1) -> Any:
    start, end = axes(x, (start_dim, end_dim))
    return x if start == end else op("flatten", x=x, start=start, end=end)


@ports("unflatten")
def _unflatten(x: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    dim %= x.ndim
    return x.reshape(*x.shape[:dim], *sizes, *x.shape[dim + 1 :])


@ports("permute")
def _permute(x: Tensor, *order: Any, dims: Any = None) -> Op:
    return op("permute", x=x, axes=axes(x, listed(order or (dims,))))


@ports("transpose swapaxes swapdims")
def _transpose(x: Tensor, dim0: int, dim1: int) -> Tensor:
    order = list(range(x.ndim))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return x.permute(order)


@ports("movedim moveaxis")
def _movedim(x: Tensor, source: Any, destination: Any) -> Tensor:
    order = [axis for axis in range(x.ndim) if axis not in axes(x, source)]
    for place, axis in sorted(zip(axes(x, destination), axes(x, source))):
        order.insert(place, axis)
    return x.permute(order)


@ports("squeeze")
def _squeeze(x: Tensor, dim: Any = None) -> Any:
    """With no `dim`, a batch of one keeps its axis."""
    dims = tuple(axis for axis in axes(x, dim) if plain(x.shape[axis]) == 1)
    return op("squeeze", x=x, dims=dims) if dims else x


@ports("expand broadcast_to")
def _expand(x: Tensor, *sizes: Any, size: Any = None) -> Op:
    wanted = listed(sizes or (size,))
    x = x[(None,) * (len(wanted) - x.ndim)] if len(wanted) > x.ndim else x
    return op(
        "expand", x=x, shape=tuple(own if plain(new) == -1 else new for own, new in zip(x.shape, wanted))
    )


@ports("repeat tile")
def _tile(x: Tensor, *counts: Any) -> Op:
    repeats = listed(counts)
    x = x[(None,) * (len(repeats) - x.ndim)] if len(repeats) > x.ndim else x
    return op("tile", x=x, repeats=(*[1] * (x.ndim - len(repeats)), *repeats))


@ports("repeat_interleave")
def _repeat_interleave(x: Tensor, repeats: Any, dim: int | None = None, output_size: Any = None) -> Tensor:
    refuse(not isinstance(repeats, int), "with a tensor of counts")
    x, dim = (x.flatten(), 0) if dim is None else (x, dim % x.ndim)
    counts = [repeats if axis == dim + 1 else 1 for axis in range(x.ndim + 1)]
    return x.unsqueeze(dim + 1).repeat(counts).flatten(dim, dim + 1)


def _of_one_type(tensors: Sequence[Tensor]) -> list[Tensor]:
    return [each.float() for each in tensors] if any(map(torch.is_floating_point, tensors)) else list(tensors)


@ports("cat concat concatenate")
def _cat(tensors: Sequence[Tensor], dim: int = 0) -> Op:
    filled = [each for each in tensors if all(map(plain, each.shape))]
    return op("cat", tensors=_of_one_type(filled), dim=dim % filled[0].ndim)


@ports("split split_with_sizes")
def _split(x: Tensor, split_size_or_sections: Any = None, dim: int = 0, split_size: Any = None) -> Any:
    sizes, dim = split_size if split_size_or_sections is None else split_size_or_sections, dim % x.ndim
    if isinstance(sizes, int):
        count, rest = divmod(plain(x.shape[dim]), plain(sizes))
        sizes = [sizes] * count + ([x.shape[dim] % sizes] if rest else [])
    return (x,) if len(sizes) == 1 else op("split", x=x, sizes=list(sizes), dim=dim)


@ports("chunk")
def _chunk(x: Tensor, chunks: int, dim: int = 0) -> Any:
    if plain(x.shape[dim]) % chunks or chunks == 1:
        return x.split((x.shape[dim] + chunks - 1) // chunks, dim)
    return op("chunk", x=x, count=chunks, dim=dim % x.ndim)


def _entries(x: Tensor, index: Any) -> list[Any]:
    """One for each axis, and None for each new one."""
    given = list(index) if isinstance(index, tuple) else [index]
    given = [torch.tensor(each) if isinstance(each, list) else each for each in given]
    refuse(
        any(getattr(each, "dtype", None) == torch.bool for each in given),
        "with a mask, whose values decide a shape",
    )
    rest = [ALL] * (x.ndim - sum(each is not None and each is not ... for each in given))
    place = next((place for place, each in enumerate(given) if each is ...), len(given))
    return [*given[:place], *rest, *given[place + 1 :]]


def _from_the_start(indices: Tensor, length: int) -> Tensor:
    return indices.long() % length


def _has_step(entry: Any) -> bool:
    return isinstance(entry, slice) and plain(entry.step) not in (None, 1)


def _sliced(x: Tensor, entries: list[Any]) -> Any:
    """MindSpore has no gradient for a step unless the last axis has one too, so such a step is an operator."""
    stepped = [place for place, entry in enumerate(entries) if _has_step(entry)]
    if not stepped or _has_step(entries[-1]):
        return op("index", x=x, index=entries)
    place, entry = stepped[0], entries[stepped[0]]
    rest = [*entries[:place], slice(entry.start, entry.stop), *entries[place + 1 :]]
    dim = sum(not isinstance(each, int) for each in entries[:place])
    return op("every", x=x[tuple(rest)], step=entry.step, dim=dim)


@ports("getitem")
def _getitem(x: Tensor, index: Any) -> Any:
    entries = _entries(x, index)
    places = [place for place, each in enumerate(entries) if isinstance(each, Tensor)]
    if not places:
        return x if all(map(_is_all, entries)) else _sliced(x, entries)
    first, last = places[0], places[-1]
    refuse(
        last - first >= len(places) or any(isinstance(each, int) for each in entries),
        "with scattered tensors",
    )
    x = x[tuple(ALL if isinstance(each, Tensor) else each for each in entries)]
    indices = _from_the_start(entries[first], x.shape[first])
    for place in places[1:]:
        indices = indices * x.shape[place] + _from_the_start(entries[place], x.shape[place])
    return op("take", x=x.flatten(first, last), indices=indices, dim=first)


@ports("setitem")
def _setitem(x: Tensor, index: Any, value: Any) -> Tensor:
    if getattr(index, "dtype", None) == torch.bool and not isinstance(value, Tensor):
        return torch.where(index[(..., *[None] * (x.ndim - index.ndim))], value, x)
    entries = _entries(x, index)
    is_block = all(
        isinstance(each, int) or (isinstance(each, slice) and each.step in (None, 1)) for each in entries
    )
    refuse(not is_block, "with a step or a tensor")
    value, selected = as_tensor(value, x).to(x.dtype), x[index]
    if tuple(map(plain, value.shape)) != tuple(map(plain, selected.shape)):
        value = value.expand(selected.shape)
    value = value[tuple(None if isinstance(each, int) else ALL for each in entries)]
    spans = [slice(each, each + 1 or None) if isinstance(each, int) else each for each in entries]
    for axis in reversed(range(x.ndim)):
        if not _is_all(span := spans[axis]):
            around = x[tuple(spans[:axis])]
            before = [] if span.start is None else [along(around, axis, slice(span.start))]
            after = [] if span.stop is None else [along(around, axis, slice(span.stop, None))]
            value = torch.cat([*before, value, *after], axis)
    return value


@ports("roll")
def _roll(x: Tensor, shifts: Any, dims: Any = None) -> Op:
    refuse(dims is None, "without `dims`")
    return op("roll", x=x, shifts=listed((shifts,)), dims=axes(x, dims))


@ports("pad")
def _pad(x: Tensor, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Any:
    margins = [(0, 0)] * (x.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))[::-1]
    if not any(isinstance(each, Followed) or each for each in pad):
        return x
    if mode == "constant":
        return op("pad", x=x, margins=margins, value=value or 0)
    for axis, (before, after) in enumerate(margins):
        if mode == "reflect":
            ends = [along(x, axis, each).flip(axis) for each in (slice(1, before + 1), slice(-after - 1, -1))]
        elif mode == "circular":
            ends = [along(x, axis, slice(x.shape[axis] - before, None)), along(x, axis, slice(after))]
        else:
            edges = ((slice(1), before), (slice(-1, None), after))
            ends = [
                along(x, axis, edge).repeat([n if a == axis else 1 for a in range(x.ndim)])
                for edge, n in edges
            ]
        x = torch.cat([ends[0], x, ends[1]], axis) if before or after else x
    return x


def windows(x: Tensor, dimension: int, size: int, step: int, dilation: int = 1) -> Tensor:
    dim = dimension % x.ndim
    starts = torch.arange(0, x.shape[dim] - (size - 1) * dilation, step)
    return along(x, dim, starts[:, None] + torch.arange(size) * dilation).movedim(dim + 1, -1)


@ports("pixel_shuffle")
def _pixel_shuffle(x: Tensor, upscale_factor: int) -> Tensor:
    (rows, channels, height, width), factor = x.shape, upscale_factor
    cells = x.reshape(rows, channels // factor**2, factor, factor, height, width).permute(0, 1, 4, 2, 5, 3)
    return cells.flatten(4).flatten(2, 3)


@ports("pixel_unshuffle")
def _pixel_unshuffle(x: Tensor, downscale_factor: int) -> Tensor:
    (rows, channels, height, width), factor = x.shape, downscale_factor
    cells = x.reshape(rows, channels, height // factor, factor, width // factor, factor)
    return cells.permute(0, 1, 3, 5, 2, 4).flatten(1, 3)


def _triangle(x: Tensor, diagonal: int, is_lower: bool) -> Tensor:
    offsets = torch.arange(x.shape[-1])[None] - torch.arange(x.shape[-2])[:, None]
    kept = offsets <= diagonal if is_lower else offsets >= diagonal
    return x & kept if x.dtype == torch.bool else torch.where(kept, x, 0)


@ports("full")
def _full(size: Sequence[int], fill_value: Any, dtype: Any = None) -> Op:
    refuse(isinstance(fill_value, Tensor), "with a tensor")
    dtype = dtype or torch.tensor(plain(fill_value)).dtype
    return op("full", shape=tuple(size), value=fill_value, dtype=dtype_name(dtype))


@ports("arange")
def _arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    start, end = (0, start) if end is None else (start, end)
    refuse(any(isinstance(each, Tensor) for each in (start, end, step)), "with a tensor")
    is_whole = all(isinstance(each, int) for each in (start, end, step))
    if is_whole and dtype not in (None, torch.int64):
        return torch.arange(start, end, step).to(dtype)
    return op("arange", start=start, end=end, step=step, dtype="int64" if is_whole else "float32")


@ports("meshgrid")
def _meshgrid(*tensors: Tensor, indexing: str | None = None) -> tuple[Tensor, ...]:
    refuse(len(listed(tensors)) != 2, "other than of two tensors")
    first, second = listed(tensors)
    if indexing == "xy":
        return _meshgrid(second, first)[::-1]
    return first[:, None].expand(-1, second.shape[0]), second[None].expand(first.shape[0], -1)


def _filled(value: float) -> dict[str, Any]:
    name = "ones" if value else "zeros"
    return {
        name: lambda *sizes, size=None, dtype=None: _full(listed(sizes or (size,)), value, dtype),
        f"new_{name}": lambda x, *sizes, size=None, dtype=None: _full(
            listed(sizes or (size,)), value, dtype or x.dtype
        ),
        f"{name}_like": lambda x, dtype=None: _full(x.shape, value, dtype or x.dtype),
    }


FUNCTIONS.update(
    **_filled(0.0),
    **_filled(1.0),
    new_full=lambda x, size, fill_value, dtype=None: _full(size, fill_value, dtype or x.dtype),
    full_like=lambda x, fill_value, dtype=None: _full(x.shape, fill_value, dtype or x.dtype),
    view_as=lambda x, other: x.reshape(other.shape),
    reshape_as=lambda x, other: x.reshape(other.shape),
    expand_as=lambda x, other: x.expand(other.shape),
    T=lambda x: x.permute(list(range(x.ndim))[::-1]),
    t=lambda x: x.T,
    mT=lambda x: x.transpose(-1, -2),
    unsqueeze=lambda x, dim: op("unsqueeze", x=x, dim=dim % (x.ndim + 1)),
    stack=lambda tensors, dim=0: op("stack", tensors=_of_one_type(tensors), dim=dim % (tensors[0].ndim + 1)),
    unbind=lambda x, dim=0: op("unbind", x=x, dim=dim % x.ndim),
    flip=lambda x, *order, dims=None: op("flip", x=x, dims=axes(x, listed(order or (dims,)))),
    narrow=lambda x, dim, start, length: along(x, dim, slice(start, (start + length) or None)),
    select=along,
    index_select=lambda x, dim, index: op("take", x=x, indices=index, dim=dim % x.ndim),
    gather=lambda x, dim, index: op("take_along", x=x, indices=index, dim=dim % x.ndim),
    tril=lambda x, diagonal=0: _triangle(x, diagonal, True),
    triu=lambda x, diagonal=0: _triangle(x, diagonal, False),
    copy=lambda x, source: source.to(x.dtype).expand(x.shape),
)
