"""A job's weights with its adapters merged in, and the narrowest type that keeps what it learnt."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from trainzoo.checkpoints.tensors import LazyTensor, Tensors
from trainzoo.engine import BFLOAT16, widened

DOWN, UP = ".lora_A.weight", ".lora_B.weight"
FULL = "float32"
LEAST_KEPT = 0.98


def merged(tensors: Tensors, scale: float, transposed: bool) -> Tensors:
    def read(layer: str, rows: Any) -> np.ndarray:
        change = np.asarray(tensors[layer + UP]) @ np.asarray(tensors[layer + DOWN]) * np.float32(scale)
        return (np.asarray(tensors[f"{layer}.weight"]) + (change.T if transposed else change))[rows]

    found = {name: tensor for name, tensor in tensors.items() if not name.endswith((DOWN, UP))}
    for layer in (name[: -len(DOWN)] for name in tensors if name.endswith(DOWN)):
        name = f"{layer}.weight"
        found[name] = LazyTensor(found[name].shape, functools.partial(read, layer))
    return found


def rounded(tensor: Any, dtype: str, rows: Any = ...) -> np.ndarray:
    array = np.ascontiguousarray(tensor[rows])
    if array.dtype != np.float32:
        return array
    if dtype != "bfloat16":
        with np.errstate(over="ignore"):
            return array.astype(dtype, copy=False)
    bits = array.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("<u2").view(BFLOAT16)  # ties go to the even one


def kept_share(tuned: Tensors, start: Tensors, dtype: str) -> float:
    """Of the tuning's change to the weights, along its own direction. A change of less than half a step of the type
    is rounded back to where it started."""
    kept = whole = 0.0
    for name, tensor in tuned.items():
        after, before = np.asarray(tensor), np.asarray(start[name])
        if not np.array_equal(after, before):
            change = (after - before).astype(np.float64)
            kept += float(np.vdot(widened(rounded(after, dtype)) - before, change))
            whole += float(np.vdot(change, change))
    return kept / whole if whole else 1.0


def narrowest(tuned: Tensors, start: Tensors | None, dtype: str) -> tuple[str, str]:
    """`dtype` if the tuning survives it, and else fp32; with a sentence that says why."""
    if dtype == FULL:
        return FULL, f"The weights are in {FULL}, as those were that the job started from."
    if not start or any(name not in start or start[name].shape != own.shape for name, own in tuned.items()):
        return (
            FULL,
            f"The weights are in {FULL}, because the base model's are not here to compare with.",
        )
    share = kept_share(tuned, start, dtype)
    if LEAST_KEPT <= share <= 1 / LEAST_KEPT:
        return (
            dtype,
            f"The weights are in {dtype}, which keeps {min(share, 1):.1%} of the tuning's change to them.",
        )
    cause = (
        f"would keep {share:.1%} of the tuning's change to them" if np.isfinite(share) else "cannot hold them"
    )
    return FULL, f"The weights are in {FULL}, because {dtype} {cause}."
