"""One rank's batches, and the count of samples that had to be skipped."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from trainzoo import tasks
from trainzoo.data import order
from trainzoo.data.dataset import Split
from trainzoo.data.limits import DAMAGED_FRACTION
from trainzoo.data.loader import Loader
from trainzoo.data.sources import reopen_dataset
from trainzoo.data.synthetic import synthetic_dataset
from trainzoo.engine import Arrays, Engine, Placement
from trainzoo.errors import TrainzooError
from trainzoo.tasks.base import Setup
from trainzoo.training.plan import Plan
from trainzoo.training.reporter import Reporter

SPLITS = ("train", "val")
SHUFFLED_INPUTS = {"image", "tokens"}


class Feed:
    def __init__(self, plan: Plan, placement: Placement, reporter: Reporter) -> None:
        settings = self.settings = plan.settings
        self.placement, self.reporter = placement, reporter
        self.synthetic = plan.dataset_index is None
        self.task = tasks.task(plan.network.task)
        if plan.dataset_index is None:
            self.dataset = synthetic_dataset(settings, len(plan.classes), self.task.synthetic_split)
        else:
            self.dataset = reopen_dataset(plan.dataset_index)
        found = {name: getattr(self.dataset, name) for name in SPLITS}
        self.splits: dict[str, Split] = {name: split for name, split in found.items() if split is not None}
        if plan.pixel_caches:
            from trainzoo.data.pixel_cache import CachedSplit

            for name, folder in plan.pixel_caches.items():
                self.splits[name] = CachedSplit(self.splits[name], Path(folder))
        self.eval_batch = settings.eval_batch_size or settings.micro_batch
        self.setup = Setup(settings, plan.network.module, plan.classes, self.splits, plan.relabel)
        self.maker = self.task.Batches(self.setup)
        self.loader = Loader(self.maker, max(settings.batch_size, self.eval_batch), settings.workers or 0)
        # Damaged samples that all ranks know of, and those that only this one has met so far.
        self.skipped: dict[str, set[int]] = {name: set() for name in SPLITS}
        self.unshared: set[tuple[int, int]] = set()
        self.unshared_tokens = 0

    def _stream(self, requests: Iterable[order.Request]) -> Iterator[Arrays]:
        for batch, damaged in self.loader.stream(requests):
            for damage in damaged:
                key = (SPLITS.index(damage.split), damage.index)
                if damage.index not in self.skipped[damage.split] and key not in self.unshared:
                    self.unshared.add(key)
                    self.reporter.tell("notice", text=f"Skipped {damage.message}", skipped=True)
            yield batch

    def training_batches(self, done: int, last_step: int) -> Iterator[Arrays]:
        for batch in self._training_stream(done, last_step):
            if "attention" in batch:
                self.unshared_tokens += int(batch["attention"].sum())
            # Rows are in a random order, so each input's neighbour is a sample at random.
            inputs = SHUFFLED_INPUTS & batch.keys() if self.settings.shuffle_labels else ()
            yield {**batch, **{name: np.roll(batch[name], 1, axis=0) for name in inputs}}

    def _training_stream(self, done: int, last_step: int) -> Iterator[Arrays]:
        settings, placement, count = self.settings, self.placement, len(self.splits["train"])

        def request(step: int) -> order.Request:
            place = (placement.rank, placement.world_size)
            return order.training_request(
                settings.seed, count, step, settings.batch_size, *place, self.maker.lengths
            )

        if self.synthetic:
            return itertools.repeat(next(self._stream([request(0)])), last_step - done)
        return self._stream(map(request, range(done, last_step)))

    def evaluation_batches(self) -> tuple[int, Iterator[Arrays]]:
        rank, world_size = self.placement.rank, self.placement.world_size
        requests = order.evaluation_requests(len(self.splits["val"]), self.eval_batch, rank, world_size)
        return len(requests), self._stream(requests)

    @property
    def skipped_count(self) -> int:
        return sum(map(len, self.skipped.values()))

    def share_damage(self, engine: Engine, longest: int) -> None:
        """Pool the ranks' finds, of which no rank has more than `longest`, and stop if they are too many."""
        mine = np.full((longest, 2), -1, np.int64)
        mine[: len(self.unshared)] = np.array(sorted(self.unshared), np.int64).reshape(-1, 2)
        self.unshared.clear()
        for split, index in engine.gather(mine).reshape(-1, 2).tolist():
            if split >= 0:
                self.skipped[SPLITS[split]].add(index)
        total = sum(map(len, self.splits.values()))
        if self.skipped_count > DAMAGED_FRACTION * total:
            raise TrainzooError(
                f"{self.skipped_count} of the {total} samples are unreadable, which is more than "
                f"{DAMAGED_FRACTION:.0%}. `trainzoo data check` lists them all."
            )


@dataclasses.dataclass(frozen=True)
class Agreement:
    stop: bool
    save: bool
    tokens: int  # that all ranks have trained on since they last agreed


def agree(engine: Engine, feed: Feed, wants_save: bool = False) -> Agreement:
    """One collective by which the ranks decide together."""
    mine = [feed.reporter.stop_requested, wants_save, len(feed.unshared), feed.unshared_tokens]
    votes, feed.unshared_tokens = engine.gather(np.array(mine, np.float64)), 0
    stop, save, damaged, _ = votes.max(axis=0)
    if damaged:
        feed.share_damage(engine, int(damaged))
    return Agreement(bool(stop), bool(save), int(votes[:, -1].sum()))
