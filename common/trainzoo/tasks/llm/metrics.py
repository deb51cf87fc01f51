from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from trainzoo.engine import Batch
from trainzoo.tasks.base import BaseMetrics, Setup
from trainzoo.tasks.llm.batches import has_pairs, has_ratings
from trainzoo.tasks.texts import perplexity


class Metrics(BaseMetrics):
    """The perplexity of the trained tokens. For pairs and ratings, how often the algorithm's margin agrees with
    the data, where a tie counts half."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.needs_outputs, self.counts = has_pairs(setup.splits) or has_ratings(setup.splits), np.zeros(2)

    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        self.counts += np.array([(np.sign(outputs) + 1).sum() / 2, len(outputs)])

    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        if not self.needs_outputs:
            return {"perplexity": perplexity(loss)}
        right, pairs = np.sum(parts, axis=0).tolist()
        return {"preference_accuracy": 100 * right / (pairs or 1)}
