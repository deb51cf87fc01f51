"""RetinaNet's anchors, and the way from objects to their targets and back."""

from __future__ import annotations

import functools
import math

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.networks.pyramid import LEVELS, cell_corners
from trainzoo.tasks.boxes import iou, mostly_inside, sigmoid, to_centres, to_corners

ASPECTS = (0.5, 1, 2)  # height over width
SCALES = (1, 2 ** (1 / 3), 2 ** (2 / 3))
ANCHORS_A_CELL = len(ASPECTS) * len(SCALES)
BACKGROUND_BELOW, OBJECT_FROM = 0.4, 0.5  # overlaps; an anchor between them is ignored
MOST_GROWTH = math.log(1000 / 16)


@functools.lru_cache(maxsize=None)
def anchors(image_size: int, smallest: int) -> np.ndarray:
    """Corners, by level, row, column and shape. As in torchvision, they are whole pixels."""
    found = []
    for level in range(LEVELS):
        sides = [int(smallest * 2**level * scale) for scale in SCALES]
        halves = np.round([(side / root / 2, side * root / 2) for root in np.sqrt(ASPECTS) for side in sides])
        centres = cell_corners(image_size, level)[:, None]
        found.append(np.concatenate([centres - halves, centres + halves], 2).reshape(-1, 4))
    return np.concatenate(found) / image_size


def encode(
    boxes: np.ndarray, labels: np.ndarray, crowds: np.ndarray, config: ModelConfig
) -> dict[str, np.ndarray]:
    corners = anchors(config.image_size, config.options["anchor_size"])
    classes, offsets = -mostly_inside(corners, crowds).astype(np.int64), np.zeros(corners.shape, np.float32)
    if len(boxes):
        overlaps = iou(corners, boxes)
        owners, best = overlaps.argmax(axis=1), overlaps.max(axis=1)
        # Each object also gets its best anchors, with all that tie but for rounding.
        is_best = (overlaps > overlaps.max(axis=0) * (1 - 1e-9)).any(axis=1)
        matched = (best >= OBJECT_FROM) | is_best
        own, given = to_centres(boxes[owners[matched]]), to_centres(corners[matched])
        moves = (own[:, :2] - given[:, :2]) / given[:, 2:]
        offsets[matched] = np.hstack([moves, np.log(own[:, 2:] / given[:, 2:])])
        classes[best >= BACKGROUND_BELOW] = -1
        classes[matched] = labels[owners[matched]] + 1
    return {"label": classes, "box": offsets}


def decode(outputs: np.ndarray, config: ModelConfig) -> tuple[np.ndarray, np.ndarray]:
    given = to_centres(anchors(config.image_size, config.options["anchor_size"]))
    sizes = given[:, 2:] * np.exp(outputs[:, 2:4].clip(max=MOST_GROWTH))
    return to_corners(np.hstack([given[:, :2] + outputs[:, :2] * given[:, 2:], sizes])), sigmoid(
        outputs[:, 4:]
    )
