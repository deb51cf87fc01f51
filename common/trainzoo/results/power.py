"""What this host's cards draw during the timed work, asked of the vendor's tool in a thread."""

from __future__ import annotations

import statistics
import threading
from collections.abc import Callable
from typing import Any

from trainzoo.results.events import Event

SAMPLE_SECONDS = 2.0
MAX_MISSES_IN_A_ROW = 3


class PowerSampler:
    def __init__(self, read: Callable[[], list[float] | None], trains: bool) -> None:
        self.read = read
        self.timed_work = "Training" if trains else "Evaluating"
        self.samples: list[list[float]] = []
        self.working = False
        self.stopped = threading.Event()
        # A daemon that nobody joins: the tool may hang.
        self.thread = threading.Thread(target=self._sample, daemon=True)

    def handle(self, event: Event) -> None:
        kind = event["event"]
        if kind == "progress":
            self.working = event["what"] == self.timed_work
        elif kind in ("step", "epoch", "eval", "end", "failure"):
            self.working = kind == "step"
        if self.working and self.thread.ident is None:
            self.thread.start()

    def _sample(self) -> None:
        misses = 0
        while misses < MAX_MISSES_IN_A_ROW:
            if self.working:
                watts = self.read()
                misses = 0 if watts else misses + 1
                if watts:
                    self.samples.append(watts)
            if self.stopped.wait(SAMPLE_SECONDS):
                return

    def finish(self) -> dict[str, Any] | None:
        self.stopped.set()
        if not (samples := list(self.samples)):
            return None
        by_card = [statistics.fmean(column) for column in zip(*samples)]
        return {
            "mean_watts": sum(by_card),
            "peak_watts": max(map(sum, samples)),
            "mean_watts_by_card": by_card,
            "samples": len(samples),
        }
