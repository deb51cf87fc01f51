"""Language modelling: each token from those before it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields
from trainzoo.data.order import Request
from trainzoo.engine import Arrays, Batch, EngineSpec
from trainzoo.errors import Refusal
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseMetrics
from trainzoo.tasks.texts import TextBatches, TextPredictor, noise_text, random_text

MAIN_METRIC = "perplexity"
LARGEST_EXPONENT = 700
NEW_TOKENS = 20


class Batches(TextBatches):
    """`label` is each position's next token, and `label_weight` 0 where a block has none."""

    has_segments = buckets = False

    def targets(self, length: int) -> Fields:
        return {"label": ((length,), np.int64), "label_weight": ((length,), np.float32)}

    def sample(self, request: Request, index: int) -> Arrays:
        tokens = self.texts[request.split].read(index)
        return {"tokens": tokens, "label": tokens[1:], "label_weight": np.ones(len(tokens) - 1)}


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    return noise_text(np.zeros(count, np.uint8), settings, settings.max_length)


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState) -> Arrays:
    batch = random_text(spec.config, rows, rng, segments=False)
    labels, weights = (np.pad(batch[name][:, 1:], ((0, 0), (0, 1))) for name in ("tokens", "attention"))
    return {**batch, "label": labels, "label_weight": weights.astype(np.float32)}


class Metrics(BaseMetrics):
    needs_outputs = False  # a score for each word at each position is gigabytes a batch

    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        """The loss is all that is needed."""

    def collected(self) -> np.ndarray:
        return np.zeros(0)

    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        return {"perplexity": math.exp(min(loss, LARGEST_EXPONENT))}


class Predictor(TextPredictor):
    batches, task = Batches, "language_model"

    def __call__(self, text: str, top: int, drawing: str) -> dict[str, Any]:
        """The likeliest token, again and again."""
        tokens = self.ids(text)
        new: list[int] = []
        if not tokens:
            raise Refusal("There is no text to continue.")
        while len(new) < NEW_TOKENS and self.tokenizer.marks.end_of_text not in new:
            seen = np.array([*tokens, *new][-self.settings.max_length :])
            scores = self.outputs({"tokens": seen})[len(seen) - 1, : self.tokenizer.marks.vocabulary]
            new.append(int(scores.argmax()))
        return {"continuation": self.tokenizer.native.decode(new)}
