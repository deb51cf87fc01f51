"""Splits whose images have boxes or masks."""

from __future__ import annotations

import io
import json
from dataclasses import dataclass

import numpy as np

from trainzoo.data.dataset import UnreadableSample
from trainzoo.data.stores import Store, StoredSplit

IGNORED = 255  # in a mask, a pixel that is neither trained on nor scored


@dataclass
class Objects:
    """Image i has the objects bounds[i]:bounds[i + 1]."""

    sizes: np.ndarray  # each image's width and height
    bounds: np.ndarray
    boxes: np.ndarray  # left, top, right and bottom, in pixels
    areas: np.ndarray
    labels: np.ndarray
    crowds: np.ndarray  # whether it is a crowd, or `difficult`: a region that counts neither way


@dataclass
class BoxSplit(StoredSplit):
    objects: Objects | None = None

    def objects_of(self, index: int) -> Objects:
        every, row = self.objects, self.row(index)
        assert every
        own = slice(*every.bounds[row : row + 2])
        parts = (every.boxes[own], every.areas[own], every.labels[own], every.crowds[own])
        return Objects(every.sizes[row], every.bounds[row : row + 2], *parts)


@dataclass
class MaskSplit(StoredSplit):
    # Ready pixels, an image file, or JSON with a height, a width and COCO's shapes.
    masks: Store | None = None
    white_is_one: bool = False  # in black and white masks, 255 is the object

    def mask_of(self, index: int) -> np.ndarray:
        """Each pixel's class, as uint8."""
        assert self.masks
        try:
            stored = self.masks.read(self.row(index))
            if isinstance(stored, np.ndarray):
                return stored[:, :, 0]
            mask = _drawn(*json.loads(stored)) if stored.startswith(b"[") else decode_mask(stored)
        except UnreadableSample as error:
            raise UnreadableSample(f"its mask {self.masks.describe(self.row(index))}: {error}") from None
        return (mask > 0).astype(np.uint8) if self.white_is_one else mask


def decode_mask(data: bytes) -> np.ndarray:
    """The numbers in a gray or palette image; never its colours."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data), formats=("PNG", "BMP", "GIF", "TIFF", "PPM"))
        values = np.asarray(image)
    except Exception as error:  # Pillow's decoders raise many types
        raise UnreadableSample(f"not a whole PNG, BMP, GIF or TIFF image ({type(error).__name__})") from None
    if values.ndim == 3:
        if values.shape[2] > 2 and (values[:, :, :3] != values[:, :, :1]).any():
            raise UnreadableSample(
                "it is in colour; save each pixel's class number, in gray or with a palette"
            )
        values = values[:, :, 0]
    if values.max() > IGNORED or values.min() < 0:
        raise UnreadableSample(f"it has values outside 0 to {IGNORED}")
    return values.astype(np.uint8)


def _drawn(height: int, width: int, shapes: list[tuple[int, object]]) -> np.ndarray:
    from pycocotools import mask as codec

    mask = np.zeros((height, width), np.uint8)
    try:
        for label, shape in shapes:
            is_packed = isinstance(shape, dict) and isinstance(shape["counts"], str)
            runs = shape if is_packed else codec.frPyObjects(shape, height, width)
            mask[codec.decode(codec.merge(runs) if isinstance(runs, list) else runs) > 0] = label
    except Exception as error:  # it raises plain Exceptions
        raise UnreadableSample(f"a segmentation is malformed ({error})") from None
    return mask
