"""Semantic segmentation: one label a pixel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from trainzoo.data.annotations import IGNORED, MaskSplit
from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields
from trainzoo.data.order import Request
from trainzoo.data.synthetic import NoiseStore, noise_images
from trainzoo.data.transforms import resize
from trainzoo.data.windows import Window, window_for
from trainzoo.engine import Arrays, Batch, EngineSpec
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseMetrics, Setup
from trainzoo.tasks.drawing import draw_mask
from trainzoo.tasks.images import ImageBatches, ImagePredictor, random_images

MAIN_METRIC = "miou"


def _mask(setup: Setup, split_name: str, index: int) -> np.ndarray:
    split: Any = setup.splits[split_name]
    mask = split.mask_of(index)
    if setup.relabel is None:
        return mask
    return np.array([*setup.relabel, *[IGNORED] * (IGNORED + 1 - len(setup.relabel))], np.uint8)[mask]


class Batches(ImageBatches):
    """`label` is uint8, and 255 where a pixel does not count. `index` is the sample's number."""

    def targets(self, request: Request) -> Fields:
        return {"label": ((self.settings.image_size,) * 2, np.uint8), "index": ((), np.int64)}

    def sample(self, request: Request, index: int) -> Arrays:
        window, side = window_for(self.settings, request, index), self.settings.image_size
        return {
            "image": window.view(self.pixels(request, index), side, self.settings.interpolation),
            "label": window.view(_mask(self.setup, request.split, index)[:, :, None], side, "nearest")[
                :, :, 0
            ],
            "index": np.array(index),
        }


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    masks = NoiseStore((settings.image_size, settings.image_size, 1), num_classes)
    return MaskSplit(noise_images(settings), np.zeros(count, np.int64), None, masks)


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState) -> Arrays:
    config = spec.config
    labels = rng.randint(0, config.num_classes, (rows, config.image_size, config.image_size)).astype(np.uint8)
    labels[rng.rand(*labels.shape) < 0.1] = IGNORED
    return {**random_images(config, rows, rng), "label": labels}


def _classes(outputs: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Each pixel's likeliest class, at the image's own size."""
    return resize(outputs.argmax(axis=0).astype(np.uint8)[:, :, None], shape[0], shape[1], "nearest")[:, :, 0]


class Metrics(BaseMetrics):
    """Over all pixels of the masks at their own size. A class counts if it is in a mask or is predicted."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.classes = len(setup.classes)
        self.confusion = np.zeros(self.classes**2)

    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        for row, index in zip(outputs, batch["index"].tolist()):
            true = _mask(self.setup, "val", index)
            pairs = true.astype(np.int64) * self.classes + _classes(row, true.shape)
            self.confusion += np.bincount(pairs[true != IGNORED], minlength=len(self.confusion))

    def collected(self) -> np.ndarray:
        return self.confusion

    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        confusion = np.sum(parts, axis=0).reshape(self.classes, -1)
        right = confusion.diagonal()
        unions = confusion.sum(axis=0) + confusion.sum(axis=1) - right
        ious = right[unions > 0] / unions[unions > 0]
        return {
            "miou": 100 * float(ious.sum() / max(len(ious), 1)),
            "pixel_accuracy": 100 * float(right.sum() / max(confusion.sum(), 1)),
        }


class Predictor(ImagePredictor):
    batches = Batches

    def __call__(self, path: str, top: int, drawing: str) -> dict[str, Any]:
        pixels = self.read(path)
        view = Window().view(pixels, self.settings.image_size, self.settings.interpolation)
        mask = _classes(self.outputs(view), pixels.shape)
        shares = np.bincount(mask.ravel()) / mask.size
        largest = [label for label in np.argsort(-shares, kind="stable")[:top].tolist() if shares[label]]
        tinted, classes = draw_mask(self.read(path, 3), mask, drawing)
        areas = [{"class": self.setup.classes[label], "share": float(shares[label])} for label in largest]
        return {"areas": areas, "drawing": tinted, "mask": classes}
