"""Each fast path proves itself against the plain path, on the run's first batch, before it may be used.

One that fails raises. The supervisor knows from the `trial` event which it was; see launch/fallback.py.
"""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from trainzoo import frameworks
from trainzoo.algorithms.learner import Learner
from trainzoo.devices.cpu import usable_cores
from trainzoo.engine import Decoder, steps_before_capture
from trainzoo.errors import Disagreement, Refusal
from trainzoo.settings import COMPILE, CUDA_GRAPH, GPU_DECODE
from trainzoo.training.feed import Feed
from trainzoo.training.plan import Plan
from trainzoo.training.rehearsal import ROUNDING, Effects, Rehearsal, distance

# A fast path may lie this many times as far from the plain one as rounding errors move that.
NOISE_FACTOR = 4
LEAST_TOLERANCE = {"loss": 1e-3, "other": 1e-2}
OUTPUT_ROUNDINGS = 16  # by which a compiled evaluation's outputs may differ
GROSS_ERROR = 0.75  # a lost gradient is 1 away, and must fail wherever noise leaves room to see it
# Decoders differ in how they fill in colour. A wrong box or flip differs by tens.
MEAN_LEVELS = 4.0
# Workers that can only just keep up with the step would still make it wait at times.
LOADER_MARGIN = 1.3


@dataclass
class Proven:
    fast_paths: list[str] = field(default_factory=list)
    compile_seconds: float = 0.0


@contextlib.contextmanager
def _trial(feed: Feed, name: str) -> Iterator[None]:
    feed.reporter.tell("trial", fast_path=name)
    feed.reporter.doing(f"proving {name}")
    yield
    feed.reporter.tell("trial", fast_path=None)


def _require_near(fast_path: str, key: str, gap: float, most: float) -> None:
    print(f"{fast_path}: the {key} is {gap:.1e} from the plain path's, and may be {most:.1e}")
    if gap > most:
        raise Disagreement(f"its {key} is {gap:.2%} from the plain path's, and rounding explains {most:.2%}")


class _Prover:
    def __init__(self, learner: Learner, plan: Plan, feed: Feed, step: int) -> None:
        self.learner, self.plan, self.feed = learner, plan, feed
        self.request = feed.request(step)
        began = time.perf_counter()
        self.batch = feed.read_here(self.request)
        self.loading_seconds = time.perf_counter() - began
        self.rehearsal = Rehearsal(learner, plan.settings, feed.placement.rank)
        self.proven = Proven()
        self.rehearsal.warm_up(self.batch)
        self.plain = self.rehearsal.effects(self.batch)

    def _worst(self, *values: float) -> list[float]:
        """Over the ranks, which must all decide alike."""
        return self.learner.gather(np.array(values, np.float64)).max(axis=0).tolist()

    def _distances(self, effects: Effects) -> dict[str, float]:
        return dict(zip(effects, self._worst(*(distance(effects[key], self.plain[key]) for key in effects))))

    @functools.cached_property
    def tolerances(self) -> dict[str, float]:
        """A deep network magnifies rounding errors, each by its own factor, so that is measured."""
        other_masks = not frameworks.profile(self.plan.settings.framework).compile_keeps_dropout
        noise = self._distances(self.rehearsal.effects(self.batch, nudged=True, reseeded=other_masks))
        if other_masks:  # a single number may by chance hardly move
            noise["loss"] = max(noise.values())
        rounding = NOISE_FACTOR * ROUNDING[self.learner.facts.precision]
        tolerances = {}
        for key, moved in noise.items():
            least = max(LEAST_TOLERANCE.get(key, LEAST_TOLERANCE["other"]), rounding)
            tolerances[key] = min(NOISE_FACTOR * moved + least, max(GROSS_ERROR, 2 * moved))
        return tolerances

    def prove_step(self, name: str) -> None:
        tolerances = self.tolerances
        with _trial(self.feed, name):
            began = time.perf_counter()
            self.learner.enable(name)
            uncaptured = steps_before_capture(self.feed.placement.world_size) if name == CUDA_GRAPH else 0
            for _ in range(uncaptured + 1):
                self.rehearsal.warm_up(self.batch)
            self.proven.compile_seconds += time.perf_counter() - began
            for key, gap in self._distances(self.rehearsal.effects(self.batch)).items():
                _require_near(name, key, gap, tolerances[key])
        self.proven.fast_paths.append(name)

    def prove_decoder(self) -> None:
        settings, feed = self.plan.settings, self.feed
        with _trial(self.feed, GPU_DECODE):
            create = frameworks.part(settings.framework, "decoder").create
            decoder: Decoder = create(self.learner.model, settings.interpolation)
            held = feed.is_cached and decoder.hold(feed.splits["train"].pixels)  # type: ignore[attr-defined]
            packed = feed.read_here(replace(self.request, packed=True, held=held))
            found = decoder.to_numpy(decoder.decode(packed)).astype(np.int16)
            began = time.perf_counter()
            decoder.decode(packed)
            seconds = time.perf_counter() - began
            levels = np.abs(found - self.batch["image"]).mean(axis=(1, 2, 3)).max()
            workers = max(min(settings.workers or 0, usable_cores() // len(self.plan.device_ids)), 1)
            times = (seconds, self.loading_seconds / workers, self.rehearsal.seconds)
            levels, decoding, loading, stepping = self._worst(levels, *times)
            print(f"{GPU_DECODE}: {levels:.2f} levels from the CPU's images")
            print(
                f"Seconds a batch: {decoding:.4f} to decode, {loading:.4f} by workers, {stepping:.4f} a step"
            )
            if levels > MEAN_LEVELS:
                raise Disagreement(f"an image is {levels:.1f} of 255 levels from the CPU's, on average")
        # Many cores can beat a card without a JPEG engine, and decoding on it takes time from the step.
        pays = decoding < loading and loading * LOADER_MARGIN > stepping
        if pays or GPU_DECODE in settings.named_fast_paths:
            feed.decoder, feed.held = decoder, held
            self.proven.fast_paths.append(GPU_DECODE)


def _is_possible(name: str, learner: Learner, plan: Plan) -> bool:
    reason = learner.obstacle(name)
    if reason and name in plan.settings.named_fast_paths:
        raise Refusal(f"The fast path {name} cannot run: {reason}.")
    if reason:
        print(f"No {name}: {reason}.")
    return not learner.gather(np.array([bool(reason)], np.uint8)).any()


def prove(learner: Learner, plan: Plan, feed: Feed, step: int) -> Proven:
    """Switches on the plan's fast paths. If any was tried, the optimizer's state is that of a new run."""
    if not (names := [name for name in plan.fast_paths if _is_possible(name, learner, plan)]):
        return Proven()
    feed.reporter.doing("rehearsing a step")
    prover = _Prover(learner, plan, feed, step)
    for name in names:
        if name == GPU_DECODE:
            prover.prove_decoder()
        else:
            prover.prove_step(name)
    prover.rehearsal.undo()
    return prover.proven


def prove_evaluation(learner: Learner, plan: Plan, feed: Feed) -> Proven:
    """For a run that only evaluates. Every rank compares on the first rank's first batch."""
    if COMPILE not in plan.fast_paths or not _is_possible(COMPILE, learner, plan):
        return Proven()
    batch = feed.read_here(feed.evaluation_requests("val", 0)[0])
    with_outputs = bool(feed.task.find("metrics", "Metrics").needs_outputs)

    def effects() -> Effects:
        found = learner.predict(batch, with_outputs)
        numbers = {name: array for name, array in found.outputs.items() if array.dtype.kind == "f"}
        return {**numbers, "loss": np.array([found.loss_sum])}

    plain, began = effects(), time.perf_counter()
    most = max(LEAST_TOLERANCE["loss"], OUTPUT_ROUNDINGS * ROUNDING[learner.facts.precision])
    with _trial(feed, COMPILE):
        learner.enable(COMPILE)
        gaps = np.array([distance(array, plain[key]) for key, array in effects().items()])
        for key, gap in zip(plain, learner.gather(gaps).max(axis=0).tolist()):
            _require_near(COMPILE, key, gap, most)
    return Proven([COMPILE], time.perf_counter() - began)
