"""A run's state, to and from a checkpoint."""

from __future__ import annotations

import contextlib
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from trainzoo import files
from trainzoo.checkpoints import format as checkpoints
from trainzoo.checkpoints.sources import load_weights
from trainzoo.engine import EMA, WEIGHTS, Engine, OptimizerSpec
from trainzoo.errors import TrainzooError
from trainzoo.training.feed import Feed
from trainzoo.training.initial_weights import (
    brief_list,
    draw_weights,
    fit_weights,
    onto_backbone,
    require_fit,
)
from trainzoo.training.plan import Plan


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    best_metric: float | None = None
    evaluation: dict[str, float] | None = None  # of the weights as they are now
    checkpoint: str | None = None


def _slots(plan: Plan) -> tuple[str, ...]:
    return OptimizerSpec(plan.settings.opt, plan.settings.momentum).slots


def start_afresh(engine: Engine, plan: Plan, feed: Feed) -> Progress:
    network, settings = plan.network, plan.settings
    loaded: dict[str, np.ndarray] = {}
    if plan.weights_file:
        source = settings.weights or plan.weights_file
        classes = plan.classes if settings.trains else None
        imported = load_weights(Path(plan.weights_file))
        imported, absent, unused = onto_backbone(engine.tensors, imported, network.backbone, settings.trains)
        wanted = {name: info for name, info in engine.tensors.items() if name not in absent}
        loaded, replaced = fit_weights(wanted, imported, network.head, classes, source)
        lists = {
            "The classes differ, so these start anew": replaced,
            "It lacks these, which start anew": absent,
            "Not used": unused,
        }
        details = "".join(f" {what}: {brief_list(names)}." for what, names in lists.items() if names)
        feed.reporter.announce("notice", text=f"Loaded {len(loaded)} tensors from {source}.{details}")
    if network.library_name is None:
        missing = {name: info for name, info in engine.tensors.items() if name not in loaded}
        loaded.update(draw_weights(missing, network.init, settings.seed))
    engine.write_state(WEIGHTS, loaded)
    if settings.ema:
        engine.write_state(EMA, engine.read_state(WEIGHTS))
    return Progress()


def restore(engine: Engine, plan: Plan, feed: Feed, path: Path) -> Progress:
    info = checkpoints.read_info(path)
    weights = checkpoints.read_groups(path, [WEIGHTS])[WEIGHTS]
    require_fit(engine.tensors, weights, str(path))
    engine.write_state(WEIGHTS, weights)
    if plan.settings.ema:
        averages = checkpoints.read_groups(path, [EMA])[EMA] or weights
        require_fit(engine.tensors, averages, f"The average in {path}")
        engine.write_state(EMA, averages)
    parameters = {name: tensor for name, tensor in engine.tensors.items() if tensor.trainable}
    for slot in _slots(plan):
        if arrays := checkpoints.read_groups(path, [slot])[slot]:
            require_fit(parameters, arrays, f"The optimizer's state in {path}")
            engine.write_state(slot, arrays)
    engine.write_counters(info.counters)
    if info.dataset_fingerprint == feed.dataset.fingerprint:
        feed.skipped.update({split: set(indices) for split, indices in info.skipped.items()})
    return Progress(info.step, info.train_seconds, info.best_metric, info.evaluation, str(path))


def _checkpoint_folder(plan: Plan) -> Path:
    """Checkpoints are always looked for in `<device id>/`, so with a `model_dir` that is a link to it."""
    job, model_dir = Path(plan.job), plan.settings.model_dir
    folder = job / str(plan.device_ids[0])
    if model_dir and not folder.exists():
        (job / model_dir).mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # some network file systems have no links
            folder.symlink_to(model_dir)
    folder.mkdir(exist_ok=True)
    return job / os.readlink(folder) if folder.is_symlink() else folder


def save(engine: Engine, plan: Plan, feed: Feed, progress: Progress, epoch_steps: int, is_best: bool) -> None:
    """Every rank calls this, and the first writes."""
    settings, first = plan.settings, feed.placement.rank == 0
    feed.reporter.doing("saving")
    groups = {slot: engine.read_state(slot) for slot in _slots(plan) if first or settings.use_zero}
    counters = engine.read_counters()
    if not first:
        return
    groups.update(
        {name: engine.read_state(name) for name in ((WEIGHTS, EMA) if settings.ema else (WEIGHTS,))}
    )
    for name, array in groups[WEIGHTS].items():
        if not np.isfinite(array).all():
            raise TrainzooError(f"After step {progress.step}, {name} is not finite. Try a lower --lr.")
    if tokenizer := feed.dataset.tokenizer:
        groups[checkpoints.FILES] = {checkpoints.TOKENIZER: np.frombuffer(tokenizer.encode(), np.uint8)}
    epoch, steps_in_epoch = divmod(progress.step, epoch_steps)
    info = checkpoints.CheckpointInfo(
        model=settings.model,
        settings=asdict(settings),
        classes=plan.classes,
        global_batch=settings.global_batch,
        step=progress.step,
        epoch=epoch,
        samples_in_epoch=steps_in_epoch * settings.global_batch,
        counters=counters,
        best_metric=progress.best_metric,
        evaluation=progress.evaluation,
        dataset_fingerprint=feed.dataset.fingerprint,
        skipped={split: sorted(indices) for split, indices in feed.skipped.items()},
        train_seconds=progress.seconds,
    )
    folder = _checkpoint_folder(plan)
    last, best = folder / checkpoints.LAST, folder / checkpoints.BEST
    # The best goes first: once the last one records a best metric, those weights are on disk.
    checkpoints.write_checkpoint(best if is_best else last, info, groups)
    if is_best:
        with files.replacing(last) as partial:
            with contextlib.suppress(OSError):
                os.link(best, partial)
            if not partial.exists():
                shutil.copyfile(best, partial)
    progress.checkpoint = str(last)
    feed.reporter.tell("saved", path=str(last), step=progress.step)
