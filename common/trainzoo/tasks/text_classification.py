"""Text classification: one label for a sentence or a pair."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields
from trainzoo.data.order import Request
from trainzoo.engine import Arrays, Batch, EngineSpec
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseMetrics, Setup, likeliest, softmax
from trainzoo.tasks.texts import (
    PAIR_SEPARATOR,
    TextBatches,
    TextPredictor,
    noise_text,
    random_text,
    with_segments,
)

MAIN_METRIC = "accuracy"


class Batches(TextBatches):
    def targets(self, length: int) -> Fields:
        return {"label": ((), np.int64)}

    def sample(self, request: Request, index: int) -> Arrays:
        label = self.setup.relabelled(self.splits[request.split].labels[index])
        return {**self.stored(request, index), "label": np.asarray(label)}


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    return noise_text(np.arange(count) % num_classes, settings, settings.max_length)


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState) -> Arrays:
    return {**random_text(spec.config, rows, rng), "label": rng.randint(0, spec.config.num_classes, rows)}


class Metrics(BaseMetrics):
    """F1 is the second class's if there are two, as in GLUE; else the mean over the classes that occur.
    Matthews' correlation is CoLA's metric."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.counts = np.zeros((3, len(setup.classes)))  # right, predicted and true

    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        said, true = outputs.argmax(axis=1), batch["label"]
        right = true[(said == true) & np.isfinite(outputs).all(axis=1)]
        self.counts += [np.bincount(labels, minlength=outputs.shape[1]) for labels in (right, said, true)]

    def collected(self) -> np.ndarray:
        return self.counts

    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        right, said, true = np.sum(parts, axis=0).reshape(3, -1)
        f1 = 2 * right / np.maximum(said + true, 1)
        overall = f1[1] if len(f1) == 2 else f1.sum() / max(np.count_nonzero(said + true), 1)
        count = true.sum()
        spread = np.sqrt((count**2 - said @ said) * (count**2 - true @ true))
        matthews = (right.sum() * count - said @ true) / spread if spread else 0.0
        scores = {"accuracy": right.sum() / max(count, 1), "f1": overall, "mcc": matthews}
        return {name: 100 * float(score) for name, score in scores.items()}


class Predictor(TextPredictor):
    batches, task = Batches, "text_classification"

    def __call__(self, text: str, top: int, drawing: str) -> dict[str, Any]:
        first, is_pair, second = text.partition(PAIR_SEPARATOR)
        joined = self.tokenizer.joined(
            self.ids(first), self.ids(second) if is_pair else None, self.settings.max_length
        )
        scores = self.outputs(with_segments(*joined)).astype(np.float64)
        return {"classes": likeliest(softmax(scores), self.setup.classes.__getitem__, top)}
