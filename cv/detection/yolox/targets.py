"""YOLOX's cells, and the way from its outputs to boxes. Its loss matches the objects to the cells itself."""

from __future__ import annotations

import functools
import math

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.tasks.boxes import mostly_inside, sigmoid, to_centres, to_corners

STRIDES = (8, 16, 32)
MOST_GROWTH = 10  # of a box's side, as a logarithm
NMS_OVERLAP = 0.65


@functools.lru_cache(maxsize=None)
def cells(image_size: int) -> np.ndarray:
    """Each one's left, top and side, in fractions of the image, by level, row and column."""
    found = [
        (x * stride, y * stride, stride)
        for stride in STRIDES
        for y, x in np.ndindex(*[math.ceil(image_size / stride)] * 2)
    ]
    return np.array(found, np.float32) / image_size


def encode(
    boxes: np.ndarray, labels: np.ndarray, crowds: np.ndarray, config: ModelConfig
) -> dict[str, np.ndarray]:
    """Objects past `most_objects` are treated as crowds are: their cells do not learn that they are empty."""
    own, most = cells(config.image_size), config.options["most_objects"]
    spare = max(most - len(boxes), 0)
    corners = np.hstack([own[:, :2], own[:, :2] + own[:, 2:]])
    return {
        "box": np.pad(to_centres(boxes[:most]), ((0, spare), (0, 0))).astype(np.float32),
        "label": np.pad(labels[:most], (0, spare), constant_values=-1).astype(np.int64),
        "cell": own,
        "is_known": ~mostly_inside(corners, np.vstack([crowds, boxes[most:]])) * np.float32(1),
    }


def decode(outputs: np.ndarray, config: ModelConfig) -> tuple[np.ndarray, np.ndarray]:
    own = cells(config.image_size)
    sizes = np.exp(outputs[:, 2:4].clip(max=MOST_GROWTH)) * own[:, 2:]
    centres = np.hstack([own[:, :2] + outputs[:, :2] * own[:, 2:], sizes])
    return to_corners(centres), sigmoid(outputs[:, 4:5]) * sigmoid(outputs[:, 5:])
