"""The five levels of RetinaNet's and FCOS's feature pyramid, at strides of 8 to 128."""

from __future__ import annotations

import math

import numpy as np

LEVELS = 5
FOCAL_ALPHA = 0.25  # the weight of an object's own class


def cell_corners(image_size: int, level: int) -> np.ndarray:
    """Each cell's x and y in pixels, row by row. The stride is torchvision's: side over cells, rounded down."""
    side = math.ceil(image_size / 2 ** (level + 3))
    places = np.arange(side) * (image_size // side)
    return np.stack(np.meshgrid(places, places), -1).reshape(-1, 2)
