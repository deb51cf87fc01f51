"""Each cell of a grid takes the object that overlaps it most."""

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.tasks.boxes import iou, mostly_inside, to_centres, to_corners


def cells(config: ModelConfig):
    side = config.image_size // config.options["steps"][0]
    return np.array([(x + 0.5, y + 0.5, 1, 1) for y in range(side) for x in range(side)]) / side


def training_sides(config):
    return [config.image_size + step for step in config.options["steps"]]


def encode(boxes, labels, crowds, config):
    grid = cells(config)
    classes = -mostly_inside(to_corners(grid), crowds).astype(np.int64)
    offsets = np.zeros(grid.shape, np.float32)
    for box, label, overlaps in zip(to_centres(boxes), labels, iou(boxes, to_corners(grid))):  # noqa: B905
        cell = overlaps.round(6).argmax()
        classes[cell], offsets[cell] = label + 1, box - grid[cell]
    found = np.eye(config.num_classes + 1, dtype=np.float32)[classes.clip(0), 1:]
    return {"truth": np.hstack([offsets, found]), "counted": (classes >= 0).astype(np.float32)}


def decode(outputs, config):
    return to_corners(cells(config) + outputs[:, :4] / 100), 0.5 + 0.5 * np.tanh(outputs[:, 4:] / 2 + 2.5)
