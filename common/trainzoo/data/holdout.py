"""A fixed, stratified validation part for data that comes without one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from trainzoo.data.stores import StoredSplit

FRACTION = 0.2
MOST_SAMPLES = 50_000


def _stratified(strata: np.ndarray) -> np.ndarray:
    """Every class keeps a training sample, and gives at least one if it has two."""
    counts = np.bincount(strata)
    fraction = min(FRACTION, MOST_SAMPLES / len(strata))
    quotas = np.minimum(np.maximum(np.rint(counts * fraction), 1), counts - 1).astype(np.int64)
    by_class = np.argsort(strata, kind="stable")
    held = np.zeros(len(strata), bool)
    for end, count, quota in zip(np.cumsum(counts), counts, quotas):
        if quota > 0:
            # Evenly spaced, not drawn: the choice depends on no seed and no NumPy version.
            held[by_class[end - count + (2 * np.arange(quota) + 1) * count // (2 * quota)]] = True
    return held


def hold_out(split: StoredSplit) -> tuple[StoredSplit, StoredSplit | None]:
    if (groups := split.groups()) is not None:
        held = _stratified(np.zeros(groups.max() + 1, np.int64))[groups]
    else:
        held = _stratified(split.labels if split.labels.ndim == 1 else np.zeros(len(split), np.int64))
    if not held.any():
        return split, None
    train, val = (
        replace(split, labels=split.labels[rows], rows=rows) for rows in map(np.flatnonzero, (~held, held))
    )
    return train, val


def held_out_notice(val: StoredSplit | None, total: int) -> str:
    if val is None:
        return "The data has no validation set and no class has a second sample, so nothing is evaluated."
    return (
        f"The data has no separate training and validation sets, so {len(val):,} of its {total:,} samples "
        "are held out for validation: the same share of each class, and the same in every run."
    )
