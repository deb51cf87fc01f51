"""Attribute recognition: for each image, whether each of several attributes holds."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields
from trainzoo.data.order import Request
from trainzoo.data.synthetic import noise_split
from trainzoo.data.windows import Window, window_for
from trainzoo.engine import Arrays, Batch, EngineSpec
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseMetrics, Setup, likeliest, sigmoid
from trainzoo.tasks.images import ImageBatches, ImagePredictor, random_images

MAIN_METRIC = "ma"


class Batches(ImageBatches):
    """`label` is 0 or 1 for each attribute, and `rate` how often each holds in the training data."""

    @functools.cached_property
    def rates(self) -> np.ndarray:
        return (self.splits.get("train") or self.splits["val"]).labels.mean(axis=0)

    def targets(self, request: Request) -> Fields:
        return dict.fromkeys(("label", "rate"), ((len(self.setup.classes),), np.float32))

    def sample(self, request: Request, index: int) -> Arrays:
        settings, window = self.settings, window_for(self.settings, request, index)
        image = window.view(self.pixels(request, index), settings.image_size, settings.interpolation)
        return {"image": image, "label": self.splits[request.split].labels[index], "rate": self.rates}


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    return noise_split(np.random.RandomState(0).randint(0, 2, (count, num_classes), np.uint8), settings)


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState) -> Arrays:
    rates = np.tile(rng.uniform(0.05, 0.95, spec.config.num_classes), (rows, 1)).astype(np.float32)
    labels = (rng.rand(*rates.shape) < rates).astype(np.float32)
    return {**random_images(spec.config, rows, rng), "label": labels, "rate": rates}


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


class Metrics(BaseMetrics):
    """mA is the attributes' mean balanced accuracy. The others are means over the images, and F1 is of two such."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.by_image = np.zeros(4)
        self.by_attribute = np.zeros(
            (2, 2, len(setup.classes))
        )  # right and all, of positives and of negatives

    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        said, true = outputs > 0, batch["label"] > 0
        self.by_attribute += np.array([[said & true, ~said & ~true], [true, ~true]]).sum(axis=2)
        shares = [
            _share((said & true).sum(axis=1), whole.sum(axis=1)).sum() for whole in (said | true, said, true)
        ]
        self.by_image += np.array([len(said), *shares])

    def collected(self) -> np.ndarray:
        return np.concatenate([self.by_image, self.by_attribute.ravel()])

    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        total = np.sum(parts, axis=0)
        accuracy, precision, recall = (100 * _share(total[1:4], total[0])).tolist()
        right, counts = total[4:].reshape(2, 2, -1)
        # An attribute that always or never holds has only one recall.
        balanced = _share(_share(right, counts).sum(axis=0), np.count_nonzero(counts, axis=0))
        f1 = 2 * precision * recall / (precision + recall or 1)
        return {
            "ma": 100 * float(balanced.mean()),
            "accuracy": accuracy,
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }


class Predictor(ImagePredictor):
    batches = Batches

    def __call__(self, path: str, top: int, drawing: str) -> dict[str, Any]:
        view = Window().view(self.read(path), self.settings.image_size, self.settings.interpolation)
        chances = sigmoid(self.outputs(view))
        return {
            "classes": likeliest(
                chances, self.setup.classes.__getitem__, max(top, int((chances > 0.5).sum()))
            )
        }
