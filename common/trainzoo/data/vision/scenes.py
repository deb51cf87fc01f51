"""The built-in sample for attributes, boxes and masks: scenes composed of the handwritten digits."""

from __future__ import annotations

import numpy as np

from trainzoo.data.annotations import MaskSplit
from trainzoo.data.layouts import digits
from trainzoo.data.layouts.found import Samples, pixel_samples
from trainzoo.data.layouts.parts import Part, Parts
from trainzoo.data.stores import StoredSplit
from trainzoo.data.transforms import resize
from trainzoo.data.vision.collect import ObjectTable

SIDE = 64
COUNTS = {"train": 1024, "val": 128}
DIGIT_SIDES = (16, 29)
# Each digit has a tint of its own, so that a small network learns them within a minute.
TINTS = np.array([(1.0, 0.3, 0.3), (0.3, 1.0, 0.3), (0.3, 0.4, 1.0), (1.0, 1.0, 0.3)])
INK = 80
NOTICE = (
    "No --data-path was given, so this run uses the built-in sample: 1,152 scenes of 64 x 64 pixels, each with up "
    "to four tinted handwritten digits from 0 to 3."
)


def _compose(task: str, name: str, glyphs: list[tuple[np.ndarray, int]], rng: np.random.RandomState) -> Part:
    count, half, table = COUNTS[name], SIDE // 2, ObjectTable()
    images = rng.randint(0, 48, (count, SIDE, SIDE, 3)).astype(np.uint8)
    masks, present = np.zeros((count, SIDE, SIDE, 1), np.uint8), np.zeros((count, len(TINTS)), np.uint8)
    for row in range(count):
        for quarter in np.flatnonzero(rng.rand(4) < 0.6).tolist():
            (glyph, label), side = glyphs[rng.randint(len(glyphs))], rng.randint(*DIGIT_SIDES)
            top, left = (part * half + rng.randint(half - side + 1) for part in divmod(quarter, 2))
            ink, area = (
                resize(glyph, side, side, "bilinear"),
                (row, slice(top, top + side), slice(left, left + side)),
            )
            tint = (TINTS[label] + rng.uniform(-0.15, 0.15, 3)).clip(0, 1)
            images[area] = np.maximum(images[area], ink * tint)
            masks[area], present[row, label] = (ink > INK) * (label + 1), 1
            down, across, _ = np.nonzero(ink > INK)
            box = (left + across.min(), top + down.min(), left + across.max() + 1, top + down.max() + 1)
            table.add(name, label, box, False)
        table.end_image(name, SIDE, SIDE)
    scenes, drawn = (pixel_samples([("scenes", pixels, np.zeros(count))]) for pixels in (images, masks))
    return _as_part(task, scenes, drawn, present, table)


def _as_part(task: str, scenes: Samples, masks: Samples, present: np.ndarray, table: ObjectTable) -> Part:
    if task == "detection":
        return table.finish(scenes, lambda label: int(str(label)))
    if task == "segmentation":
        return Part(MaskSplit(scenes.store, scenes.labels, None, masks.store), scenes.digest)
    return Part(StoredSplit(scenes.store, present), scenes.digest)


def read(task: str) -> Parts:
    source, rng = digits.read().train, np.random.RandomState(0)
    assert source
    rows = np.flatnonzero(source.labels < len(TINTS)).tolist()
    glyphs = [(np.asarray(source.store.read(row)), int(source.labels[row])) for row in rows]
    held = len(glyphs) // 5  # no handwriting is in both splits
    train, val = _compose(task, "train", glyphs[held:], rng), _compose(task, "val", glyphs[:held], rng)
    names = [f"digit {label}" for label in range(len(TINTS))]
    return Parts("built-in", train, val, ["background", *names] if task == "segmentation" else names)
