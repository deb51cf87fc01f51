"""Boxes as (..., 4) arrays. Public, for a detector's targets.py."""

from __future__ import annotations

import numpy as np

TINY = 1e-12


def to_centres(corners: np.ndarray) -> np.ndarray:
    """From left, top, right and bottom to the centre's x and y, the width and the height."""
    low, high = corners[..., :2], corners[..., 2:]
    return np.concatenate([(low + high) / 2, high - low], -1)


def to_corners(centres: np.ndarray) -> np.ndarray:
    middle, half = centres[..., :2], centres[..., 2:] / 2
    return np.concatenate([middle - half, middle + half], -1)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60)))


def _areas(corners: np.ndarray) -> np.ndarray:
    return (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])


def _shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    across, down = (
        np.minimum.outer(first[:, axis + 2], second[:, axis + 2])
        - np.maximum.outer(first[:, axis], second[:, axis])
        for axis in (0, 1)
    )
    return across.clip(0) * down.clip(0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each of the first corners with each of the second."""
    shared = _shared(first, second)
    return shared / (np.add.outer(_areas(first), _areas(second)) - shared + TINY)


def mostly_inside(corners: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Whether more than half of each box lies in one of the regions."""
    return (2 * _shared(corners, regions) > _areas(corners)[:, None]).any(axis=1)


def nms(
    corners: np.ndarray, scores: np.ndarray, labels: np.ndarray, threshold: float, most: int
) -> np.ndarray:
    """The boxes, best first, that no better box of their class overlaps by more than the threshold."""
    waiting = np.argsort(-scores, kind="stable")
    kept: list[int] = []
    while len(waiting) and len(kept) < most:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        overlaps = iou(corners[best : best + 1], corners[waiting])[0] > threshold
        waiting = waiting[~(overlaps & (labels[waiting] == labels[best]))]
    return np.array(kept, np.int64)
