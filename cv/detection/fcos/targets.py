"""FCOS's points, and the way from objects to their targets and back."""

from __future__ import annotations

import functools

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.networks.pyramid import LEVELS, cell_corners
from trainzoo.tasks.boxes import mostly_inside, sigmoid, to_centres

# In a level's unit, which is its nominal stride.
CENTRE_RADIUS = 1.5
REACH = (4, 8)  # of an object's furthest side; the first level has no least, and the last no most


@functools.lru_cache(maxsize=None)
def points(image_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In pixels: each point's x and y, its unit, and its least and most reach."""
    levels = [cell_corners(image_size, level) for level in range(LEVELS)]
    units = np.repeat(8 * 2 ** np.arange(LEVELS), list(map(len, levels)))[:, None]
    reach = units * np.array(REACH, float)
    reach[: len(levels[0]), 0], reach[-len(levels[-1]) :, 1] = 0, np.inf
    return np.concatenate(levels), units, reach


def encode(
    boxes: np.ndarray, labels: np.ndarray, crowds: np.ndarray, config: ModelConfig
) -> dict[str, np.ndarray]:
    (places, units, reach), size = points(config.image_size), config.image_size
    cells = np.hstack([places - units / 2, places + units / 2]) / size
    classes, distances = -mostly_inside(cells, crowds).astype(np.int64), np.ones(cells.shape, np.float32)
    for number in np.argsort(-to_centres(boxes)[:, 2:].prod(axis=1), kind="stable"):  # the smallest wins
        box = boxes[number] * size
        sides = np.hstack([places - box[:2], box[2:] - places])
        is_central = (np.abs(places - to_centres(box)[:2]) < CENTRE_RADIUS * units).all(axis=1)
        furthest = sides.max(axis=1)
        own = is_central & (sides.min(axis=1) > 0) & (furthest > reach[:, 0]) & (furthest < reach[:, 1])
        classes[own], distances[own] = labels[number] + 1, sides[own] / units[own]
    ratios = np.minimum(distances[:, :2], distances[:, 2:]) / np.maximum(distances[:, :2], distances[:, 2:])
    return {"label": classes, "box": distances, "centreness": np.sqrt(ratios.prod(axis=1))}


def decode(outputs: np.ndarray, config: ModelConfig) -> tuple[np.ndarray, np.ndarray]:
    places, units, _ = points(config.image_size)
    corners = np.hstack([places - outputs[:, :2] * units, places + outputs[:, 2:4] * units])
    return corners / config.image_size, np.sqrt(sigmoid(outputs[:, 4:5]) * sigmoid(outputs[:, 5:]))
