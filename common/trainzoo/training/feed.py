"""One rank's batches, and the count of samples that had to be skipped."""

from __future__ import annotations

import dataclasses
import itertools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from trainzoo import tasks
from trainzoo.algorithms.learner import Learner
from trainzoo.data import device_crops, order
from trainzoo.data.dataset import Split
from trainzoo.data.limits import DAMAGED_FRACTION
from trainzoo.data.loader import Loader, SkippedSample
from trainzoo.data.sources import reopen_dataset
from trainzoo.data.synthetic import synthetic_dataset
from trainzoo.engine import Arrays, Decoder, Placement, Undecodable
from trainzoo.errors import TrainzooError
from trainzoo.settings import GPU_DECODE
from trainzoo.tasks.base import Setup, empty_batch
from trainzoo.training.plan import Plan
from trainzoo.training.reporter import Reporter

SPLITS = ("train", "val", "test")


class Feed:
    def __init__(self, plan: Plan, placement: Placement, reporter: Reporter) -> None:
        settings = self.settings = plan.settings
        self.placement, self.reporter = placement, reporter
        self.synthetic = plan.dataset_index is None
        self.task = tasks.task(plan.network.task)
        if plan.dataset_index is None:
            make_split = self.task.find("batches", "synthetic_split")
            self.dataset = synthetic_dataset(settings, len(plan.classes), make_split)
        else:
            self.dataset = reopen_dataset(plan.dataset_index)
        self.splits: dict[str, Split] = self.dataset.splits
        self.is_cached = "train" in plan.pixel_caches
        if plan.pixel_caches:
            from trainzoo.data.pixel_cache import CachedSplit

            for name, folder in plan.pixel_caches.items():
                self.splits[name] = CachedSplit(self.splits[name], Path(folder))
        balances = settings.balance_classes and "train" in self.splits
        self.balanced = order.BalancedOrder(self.splits["train"].labels) if balances else None
        on_cpu = min(self.task.modality.cached_rows(settings, placement.threads), settings.micro_batch)
        self.eval_batch = settings.eval_batch_size or (
            on_cpu if plan.vendor == "cpu" else settings.micro_batch
        )
        self.setup = Setup(
            settings,
            plan.network.module,
            plan.classes,
            self.splits,
            plan.relabel,
            self.dataset.tokenizer,
            main_metric=plan.main_metric,
            few_shapes=plan.few_shapes,
            may_pack=GPU_DECODE in plan.fast_paths,
        )
        self.maker = self.task.find("batches", "Batches")(self.setup)
        self.loader = Loader(self.maker, max(settings.batch_size, self.eval_batch), settings.workers or 0)
        # Damaged samples that all ranks know of, and those that only this one has met so far.
        self.skipped: dict[str, set[int]] = {name: set() for name in SPLITS}
        self.unshared: set[tuple[int, int]] = set()
        self.unshared_tokens = 0
        self.decoder: Decoder | None = None
        self.held = False
        self.overlapped_seconds = 0.0  # of the last batch's decoding, if the device had work all the while

    def _note(self, damaged: list[SkippedSample]) -> None:
        for damage in damaged:
            key = (SPLITS.index(damage.split), damage.index)
            if damage.index not in self.skipped[damage.split] and key not in self.unshared:
                self.unshared.add(key)
                self.reporter.tell("notice", text=f"Skipped {damage.message}", skipped=True)

    def stream(self, requests: Iterable[order.Request]) -> Iterator[Arrays]:
        for batch, damaged in self.loader.stream(requests):
            self._note(damaged)
            yield batch

    def request(self, done: int) -> order.Request:
        settings, count = self.settings, len(self.splits["train"])
        place = (self.placement.rank, self.placement.world_size)
        return order.training_request(
            settings.seed, count, done, settings.batch_size, *place, self.maker.lengths, self.balanced
        )

    def read_here(self, request: order.Request) -> Arrays:
        """A batch of the caller's own, made without the workers."""
        batch = empty_batch(self.maker.fields(request))
        self._note(self.maker.fill(request, batch))
        return batch

    def first_micro_batch(self) -> Arrays:
        """The first rank's, on every rank."""
        settings, count = self.settings, len(self.splits["train"])
        request = order.training_request(
            settings.seed, count, 0, settings.micro_batch, 0, 1, self.maker.lengths, None
        )
        return self.read_here(request)

    def training_batches(self, done: int, last_step: int) -> Iterator[Arrays]:
        if self.decoder:
            return self._decoded(self.decoder, range(done, last_step))
        if self.synthetic:
            batch = next(self.stream([self.request(0)]))
            batches: Iterator[Arrays] = itertools.repeat(batch, last_step - done)
        else:
            batches = self.stream(map(self.request, range(done, last_step)))
        return map(self._shuffled, batches) if self.settings.shuffle_labels else batches

    def _shuffled(self, batch: Arrays) -> Arrays:
        """Rows are in a random order, so each input's neighbour is a sample at random."""
        first = next(iter(self.task.inputs))
        return {**batch, first: np.roll(batch[first], 1, axis=0)}

    def count_tokens(self, batch: Arrays) -> None:
        self.unshared_tokens += self.task.modality.count(batch)

    def _decoded(self, decoder: Decoder, steps: range) -> Iterator[Arrays]:
        requests = (dataclasses.replace(self.request(done), packed=True, held=self.held) for done in steps)
        for done, packed in zip(steps, self.stream(requests)):
            began = time.perf_counter()
            batch = {name: array for name, array in packed.items() if name not in device_crops.FIELDS}
            try:
                batch["image"] = decoder.decode(packed)
            except Undecodable as error:
                print(f"Step {done + 1} is decoded on the CPU: {error}", flush=True)
                batch = self.read_here(self.request(done))
            self.overlapped_seconds = 0.0 if decoder.device_is_idle() else time.perf_counter() - began
            yield batch

    def evaluation_requests(self, split: str, rank: int) -> list[order.Request]:
        place, lengths = (rank, self.placement.world_size), self.maker.all_lengths.get(split)
        requests = order.evaluation_requests(len(self.splits[split]), self.eval_batch, *place, lengths)
        return [dataclasses.replace(request, split=split) for request in requests]

    @property
    def skipped_count(self) -> int:
        return sum(map(len, self.skipped.values()))

    def share_damage(self, learner: Learner, longest: int) -> None:
        """Pool the ranks' finds, of which no rank has more than `longest`, and stop if they are too many."""
        mine = np.full((longest, 2), -1, np.int64)
        mine[: len(self.unshared)] = np.array(sorted(self.unshared), np.int64).reshape(-1, 2)
        self.unshared.clear()
        for split, index in learner.gather(mine).reshape(-1, 2).tolist():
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


def agree(learner: Learner, feed: Feed, wants_save: bool = False) -> Agreement:
    """One collective by which the ranks decide together."""
    mine = [feed.reporter.stop_requested, wants_save, len(feed.unshared), feed.unshared_tokens]
    votes, feed.unshared_tokens = learner.gather(np.array(mine, np.float64)), 0
    stop, save, damaged, _ = votes.max(axis=0)
    if damaged:
        feed.share_damage(learner, int(damaged))
    return Agreement(bool(stop), bool(save), int(votes[:, -1].sum()))
