"""Timing a peer's steps after its first few."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable


class Stopwatch:
    def __init__(self, batch: int, skipped: int, steps: int) -> None:
        self.batch, self.skipped, self.total = batch, skipped, skipped + steps
        self.times: list[float] = []

    def step_done(self, wait_for_device: Callable[[], object] = object) -> bool:
        """True after the last, when it has printed the samples a second."""
        if len(self.times) + 1 in (self.skipped, self.total):
            wait_for_device()
        self.times.append(time.perf_counter())
        if len(self.times) == self.total:
            print(
                f"\n{self.batch * (self.total - self.skipped) / (self.times[-1] - self.times[self.skipped - 1])}"
            )
        return len(self.times) >= self.total


def time_loader(batches: Iterable[object], batch: int, steps: int) -> None:
    watch = Stopwatch(batch, 3, steps - 3)  # as trainzoo leaves out
    for _ in batches:
        if watch.step_done():
            return
