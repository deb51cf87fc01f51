"""SSD's default boxes, and the way from objects to their targets and back."""

from __future__ import annotations

import functools
import math

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.tasks.boxes import iou, mostly_inside, to_centres, to_corners

# Each level's smallest box, and then the last level's largest, in fractions of the image.
SCALES = (0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05)
ASPECTS = ((2,), (2, 3), (2, 3), (2, 3), (2,), (2,))
BOXES_A_CELL = tuple(2 + 2 * len(aspects) for aspects in ASPECTS)
# The inner and the output channels of the layers after the backbone, in multiples of its first width.
EXTRAS = ((4, 8), (4, 8), (2, 4), (2, 4), (2, 4))
FIRST_UNPADDED = 3
SPREADS = np.array([0.1, 0.1, 0.2, 0.2])  # offsets are counted in these
MATCH_OVERLAP = 0.5
NEGATIVES_A_POSITIVE = 3


def levels(image_size: int) -> list[tuple[int, bool]]:
    """Each level's cells a side, and whether it comes from halving the one before. If not, it is two smaller."""
    found = [(math.ceil(image_size / 8), True)]
    for extra in range(len(EXTRAS)):
        side = found[-1][0]
        found.append(
            (side - 2, False) if extra >= FIRST_UNPADDED and side > 2 else (math.ceil(side / 2), True)
        )
    return found


@functools.lru_cache(maxsize=None)
def default_boxes(image_size: int) -> np.ndarray:
    """Centres and sizes, by level, row, column and shape. There are 8,732 at 300 pixels."""
    found = []
    for level, (side, _) in enumerate(levels(image_size)):
        scale = SCALES[level]
        shapes = [(scale, scale), (math.sqrt(scale * SCALES[level + 1]),) * 2]
        for root in map(math.sqrt, ASPECTS[level]):
            shapes += [(scale * root, scale / root), (scale / root, scale * root)]
        middles = (np.arange(side) + 0.5) / side
        found += [(x, y, *shape) for y in middles for x in middles for shape in shapes]
    return np.array(found).clip(0, 1)


def encode(
    boxes: np.ndarray, labels: np.ndarray, crowds: np.ndarray, config: ModelConfig
) -> dict[str, np.ndarray]:
    defaults = default_boxes(config.image_size)
    corners, offsets = to_corners(defaults), np.zeros(defaults.shape, np.float32)
    classes = -mostly_inside(corners, crowds).astype(np.int64)
    if len(boxes):
        overlaps = iou(corners, boxes)
        owners, matched = overlaps.argmax(axis=1), overlaps.max(axis=1) > MATCH_OVERLAP
        for number in range(len(boxes)):  # each object also gets its best box that no other has got so
            best = overlaps[:, number].argmax()
            owners[best], matched[best], overlaps[best] = number, True, -1
        own, given = to_centres(boxes)[owners[matched]], defaults[matched]
        moves = (own[:, :2] - given[:, :2]) / given[:, 2:]
        offsets[matched] = np.hstack([moves, np.log(own[:, 2:] / given[:, 2:])]) / SPREADS
        classes[matched] = labels[owners[matched]] + 1
    return {"label": classes, "box": offsets}


def decode(outputs: np.ndarray, config: ModelConfig) -> tuple[np.ndarray, np.ndarray]:
    defaults, offsets = default_boxes(config.image_size), (outputs[:, :4] * SPREADS).clip(-10, 10)
    centres = np.hstack(
        [defaults[:, :2] + offsets[:, :2] * defaults[:, 2:], defaults[:, 2:] * np.exp(offsets[:, 2:])]
    )
    odds = np.exp(outputs[:, 4:] - outputs[:, 4:].max(axis=1, keepdims=True))
    return to_corners(centres), odds[:, 1:] / odds.sum(axis=1, keepdims=True)
