"""Where PyTorch puts the windows of a pooling and the samples of a resize, and how an einsum is one product."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

CUBIC_SHARPNESS = -0.75


def pair(value: Any) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else tuple(value)


def pool_margins(
    sides: Sequence[int], window: Any, stride: Any, padding: Any, ceil_mode: bool
) -> tuple[Any, ...]:
    """What to add before and after each axis, for a pooling that pads nothing itself."""
    margins = []
    for side, size, step, margin in zip(sides, pair(window), pair(stride), pair(padding)):
        last = (side + 2 * margin - size + (step - 1) * ceil_mode) // step * step
        last -= step if last >= side + margin else 0  # no window starts in the padding
        margins.append((margin, max(last + size - side - margin, 0)))
    return tuple(margins)


def pool_gains(
    sides: Sequence[int], window: Any, stride: Any, padding: Any, ceil_mode: bool, count_padding: bool
) -> np.ndarray:
    """For each window, from the mean over all its places to the mean over those that count."""
    gains, margins = [], pool_margins(sides, window, stride, padding, ceil_mode)
    for side, size, step, (before, after) in zip(sides, pair(window), pair(stride), margins):
        starts, reach = np.arange(-before, side + after - size + 1, step), before * count_padding
        gains.append(size / (np.minimum(starts + size, side + reach) - np.maximum(starts, -reach)))
    return np.outer(*gains).astype(np.float32)


def _cubic(distance: np.ndarray) -> np.ndarray:
    near = ((CUBIC_SHARPNESS + 2) * distance - (CUBIC_SHARPNESS + 3)) * distance**2 + 1
    return np.where(distance <= 1, near, CUBIC_SHARPNESS * (distance - 1) * (distance - 2) ** 2)


def resize_matrix(old: int, new: int, mode: str, align_corners: bool) -> np.ndarray:
    """Of (old, new): how much of each old place a new one takes."""
    places, olds = np.arange(new), np.arange(old)[:, None]
    if mode == "area":
        inside = (olds >= places * old // new) & (olds < -(-(places + 1) * old // new))
        return (inside / inside.sum(0)).astype(np.float32)
    if mode == "nearest":
        return (olds == np.floor(places.astype(np.float32) * np.float32(old / new))).astype(np.float32)
    centres = places * (old - 1) / max(new - 1, 1) if align_corners else (places + 0.5) * old / new - 0.5
    matrix = np.zeros((old, new), np.float32)
    for offset in (0, 1) if mode == "bilinear" else (-1, 0, 1, 2):
        taps = np.floor(centres).astype(int) + offset
        distance = np.abs(centres - taps)
        matrix[taps.clip(0, old - 1), places] += 1 - distance if mode == "bilinear" else _cubic(distance)
    return matrix


def as_product(equation: str) -> tuple[tuple[int, ...], ...]:
    """An order of axes for each operand and for their matrix product; then how many axes both operands keep, and
    how many each keeps alone."""
    first, second, result = equation.replace("->", ",").split(",")
    shared = [axis for axis in first if axis in second and axis in result]
    summed = [axis for axis in first if axis not in result]
    rows, columns = ([axis for axis in own if axis not in shared + summed] for own in (first, second))
    return (
        tuple(map(first.index, shared + rows + summed)),
        tuple(map(second.index, shared + summed + columns)),
        tuple(map((shared + rows + columns).index, result)),
        (len(shared), len(rows), len(columns)),
    )


def cuts(margins: Sequence[Sequence[int]]) -> tuple[slice, ...]:
    """What negative margins leave."""
    return tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in margins)
