"""Scoring the validation data, each sample once, with the first rank's statistics."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from trainzoo.engine import EMA, WEIGHTS, Engine
from trainzoo.training.feed import Feed, agree


@contextlib.contextmanager
def _evaluated_weights(engine: Engine, use_ema: bool, world_size: int) -> Iterator[None]:
    """Swap in what a checkpoint would give a user: the average if there is one, and rank 0's statistics."""
    statistics = [name for name, info in engine.tensors.items() if not info.trainable and world_size > 1]
    names = list(engine.tensors) if use_ema else statistics
    original = engine.read_state(WEIGHTS, names)
    arrays = engine.read_state(EMA) if use_ema else dict(original)
    if statistics:
        packed = np.frombuffer(b"".join(arrays[name].tobytes() for name in statistics), np.uint8)
        first, offset = engine.gather(packed)[0].tobytes(), 0
        for name in statistics:
            own = arrays[name]
            arrays[name] = np.frombuffer(first, own.dtype, own.size, offset).reshape(own.shape).copy()
            offset += own.nbytes
    engine.write_state(WEIGHTS, arrays)
    try:
        yield
    finally:
        engine.write_state(WEIGHTS, original)


def _gather_ragged(engine: Engine, state: np.ndarray) -> list[np.ndarray]:
    sizes = engine.gather(np.array([len(state)]))[:, 0]
    padded = engine.gather(np.pad(state, (0, sizes.max() - len(state))))
    return [row[:size] for row, size in zip(padded, sizes)]


def evaluate(engine: Engine, feed: Feed) -> dict[str, float] | None:
    """The task's metrics; None if the run was asked to stop."""
    reporter, metrics = feed.reporter, feed.task.Metrics(feed.setup)
    with _evaluated_weights(engine, bool(feed.settings.ema), feed.placement.world_size):
        total, batches = feed.evaluation_batches()
        for done, batch in enumerate(batches, start=1):
            reporter.doing("evaluating")
            metrics.update(engine.predict(batch, metrics.needs_outputs), batch)
            reporter.progress("Evaluating", done, total)
            reporter.doing("waiting for data")
            if reporter.stop_requested:
                break
    reporter.doing("waiting for the other ranks")
    if agree(engine, feed).stop:
        return None
    states = _gather_ragged(engine, metrics.state)
    reporter.doing("scoring")
    return metrics.summarize(states)
