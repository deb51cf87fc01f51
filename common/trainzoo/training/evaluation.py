"""Scoring the validation or the test data, each sample once, with the first rank's statistics."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trainzoo.algorithms.learner import Learner
from trainzoo.engine import EMA, WEIGHTS, Batch, Prediction, unfrozen
from trainzoo.errors import Refusal
from trainzoo.results.splits import TEST
from trainzoo.tasks.base import BaseMetrics
from trainzoo.training.feed import Feed, agree


def _swap_with_ema(learner: Learner, names: list[str]) -> None:
    for name in names:
        weights, average = (learner.read_state(group, [name]) for group in (WEIGHTS, EMA))
        learner.write_state(WEIGHTS, average)
        learner.write_state(EMA, weights)


@contextlib.contextmanager
def _evaluated_weights(learner: Learner, use_ema: bool, world_size: int) -> Iterator[None]:
    """Swap in what a checkpoint would give a user: the EMA if there is one, and rank 0's statistics."""
    changing = unfrozen(learner.tensors)
    averaged = changing if use_ema else []
    _swap_with_ema(learner, averaged)
    statistics = [name for name in changing if not learner.tensors[name].trainable]
    own = learner.read_state(WEIGHTS, statistics if world_size > 1 else [])
    if own:
        packed = np.frombuffer(b"".join(array.tobytes() for array in own.values()), np.uint8)
        first = io.BytesIO(learner.gather(packed)[0].tobytes())
        shared = {n: np.frombuffer(first.read(a.nbytes), a.dtype).reshape(a.shape) for n, a in own.items()}
        learner.write_state(WEIGHTS, shared)
    try:
        yield
    finally:
        learner.write_state(WEIGHTS, own)
        _swap_with_ema(learner, averaged)


def gather_ragged(learner: Learner, state: np.ndarray) -> list[np.ndarray]:
    sizes = learner.gather(np.array([len(state)]))[:, 0]
    padded = learner.gather(np.pad(state, (0, sizes.max() - len(state))))
    return [row[:size] for row, size in zip(padded, sizes)]


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, float]
    metrics: BaseMetrics
    states: list[np.ndarray]

    def analysis(self, feed: Feed) -> dict[str, Any] | None:
        """For the result. A fault here costs only a notice."""
        try:
            return None if feed.placement.rank or feed.synthetic else self.metrics.analysis(self.states)
        except Exception as error:
            feed.reporter.tell("notice", text=f"The result has no analysis: {type(error).__name__}: {error}")
            return None


def evaluate(learner: Learner, feed: Feed, split: str = "val") -> Evaluation | None:
    """None if the run was asked to stop."""

    def run(batch: Batch) -> Prediction:
        feed.reporter.doing("evaluating")
        return learner.predict(batch, with_loss=False)

    # Metrics know the split that they score as "val".
    setup = replace(feed.setup, run=run, splits={**feed.splits, "val": feed.splits[split]})
    reporter, metrics = feed.reporter, feed.task.find("metrics", "Metrics")(setup)
    with _evaluated_weights(learner, bool(feed.settings.ema), feed.placement.world_size):
        requests = feed.evaluation_requests(split, feed.placement.rank)
        for done, (batch, request) in enumerate(zip(feed.stream(requests), requests), start=1):
            reporter.doing("evaluating")
            metrics.update(learner.predict(batch, metrics.needs_outputs), batch, request.samples)
            reporter.progress("Evaluating", done, len(requests))
            reporter.doing("waiting for data")
            if reporter.stop_requested:
                break
        # With the weights still swapped: ranks that have more batches may need this one's shards.
        reporter.doing("waiting for the other ranks")
        if agree(learner, feed).stop:
            return None
    states = gather_ragged(learner, metrics.state)
    reporter.doing("scoring")
    scores = metrics.summarize(states)
    if (main := feed.task.picking(setup.main_metric).name) not in scores:
        raise Refusal(
            f"The task declares the metric `{main}`, and its Metrics give only {', '.join(scores)}."
        )
    return Evaluation(scores, metrics, states)


def announce(
    feed: Feed, position: Mapping[str, object], scores: Mapping[str, float], field: str = "eval"
) -> None:
    """`field` is the result's that will hold the scores: `eval` or `test`."""
    titles = {name: str(feed.task.metric(name)) for name in scores}
    split = TEST if field == "test" else feed.dataset.scored_on
    about = {"classes": len(feed.setup.classes), "split": split, "overlap": feed.dataset.overlap.get(field)}
    feed.reporter.announce(field, **position, metrics=scores, titles=titles, **about)
