"""Checking a run against its data, before any rank starts."""

from __future__ import annotations

import hashlib
import math
from dataclasses import replace
from pathlib import Path

from trainzoo import algorithms
from trainzoo.checkpoints.format import BEST, LAST
from trainzoo.checkpoints.sources import find_base
from trainzoo.data.dataset import Dataset
from trainzoo.data.order import steps_per_epoch
from trainzoo.data.synthetic import synthetic_dataset
from trainzoo.devices.cpu import usable_cores
from trainzoo.errors import Refusal
from trainzoo.launch import fast_paths
from trainzoo.launch.algorithm import check_frozen_networks
from trainzoo.launch.data_needs import open_for
from trainzoo.launch.resolving import Run
from trainzoo.launch.stored_jobs import stored_classes
from trainzoo.settings import SYNTHETIC
from trainzoo.tasks.class_matching import Matched
from trainzoo.tasks.inspection import Inspector, inspector_for
from trainzoo.training.plan import Plan
from trainzoo.training.schedules import Schedule


def _weights_classes(run: Run) -> list[str] | None:
    """The classes that the weights score: by name if they say, else by number."""
    weights = run.weights
    if not run.card.num_classes or weights is None:
        return None
    if weights.classes:
        return weights.classes
    head = weights.tensors.get(f"{run.network.head}.weight")
    count = weights.num_classes if head is None else len(head)
    return [str(label) for label in range(count)] if count else None


def open_data(run: Run) -> Dataset:
    settings = run.settings
    if settings.data_path == SYNTHETIC:
        known = _weights_classes(run) if settings.mode == "evaluate" else None
        make_split = run.card.task_spec.find("batches", "synthetic_split")
        return synthetic_dataset(settings, len(known) if known else run.card.num_classes, make_split)
    dataset = run.dataset or open_for(run)
    if dataset.val is None and (settings.mode == "evaluate" or settings.acc_thresh is not None):
        raise Refusal(f"{settings.data_path} has no validation data to evaluate.")
    if choose := run.card.task_spec.find("classes", "choose_classes", required=False):
        source = run.weights or (run.earlier.info if run.earlier else None)
        return choose(dataset, source.classes if source else None, settings)
    return dataset


def inspect_data(run: Run, dataset: Dataset) -> Inspector:
    """Refuses data on which a score would mean nothing."""
    inspector = inspector_for(run.card.task_spec, dataset, run.settings)
    # A job that has begun may go on, and one that is not evaluated measures only speed.
    is_judged = run.settings.mode == "train_and_evaluate" and not run.settings.resume
    if is_judged and dataset.kind == "files" and inspector.found_faults:
        raise Refusal(inspector.found_faults[0])
    return inspector


def _classes(run: Run, dataset: Dataset) -> Matched:
    """In an evaluation the head is the weights' own, so the data's labels must be made to mean the same."""
    task, info = run.card.task_spec, run.earlier.info if run.earlier else None
    if run.settings.mode != "evaluate":
        return stored_classes(task, info.classes if info else [], dataset)
    if task.match_classes and (known := _weights_classes(run)) and known != dataset.classes:
        return task.match_classes(known, dataset, str(run.weights_file))
    return dataset.classes, None


def _check_resumed_data(run: Run, dataset: Dataset, classes: list[str]) -> list[str]:
    info = run.earlier.info if run.earlier else None
    if info is None or dataset.train is None or not run.settings.trains:
        return []
    if info.classes != classes:
        raise Refusal(
            f"The checkpoint's {len(info.classes)} classes are not the {len(dataset.classes)} of {dataset.name}. "
            "Pass the run's own --data-path, or start a new run from its weights with --weights."
        )
    if info.dataset_fingerprint == dataset.fingerprint:
        return []
    epoch = info.step // steps_per_epoch(len(dataset.train), info.global_batch)
    return [f"The data has changed since the checkpoint. Its step {info.step} now lies in epoch {epoch}."]


def _main_metric(run: Run, dataset: Dataset) -> str:
    """Nothing for the task's first. A job keeps the one in which it has a best."""
    task, info = run.card.task_spec, run.earlier.info if run.earlier else None
    if info and info.best_metric is not None and run.settings.trains:
        return info.main_metric
    choose = task.find("metrics", "choose_main_metric", required=False)
    if not (choose and dataset.kind == "files" and dataset.val):
        return ""
    chosen = choose(dataset.train or dataset.val, run.settings)
    return "" if chosen == task.main_metric.name else chosen


def _pixel_caches(run: Run, dataset: Dataset) -> dict[str, str]:
    if not run.settings.cache_dataset or dataset.index is None:
        return {}
    from trainzoo.data.pixel_cache import build_cache

    key = hashlib.sha256(dataset.index.encode(errors="replace")).hexdigest()[:12]
    whole = not run.card.task_spec.modality.cached_side(run.settings)
    splits = {**dataset.splits, "train": dataset.train if run.settings.mode != "evaluate" else None}
    return {
        name: str(build_cache(split, f"{key}-{name}", run.settings, usable_cores(), whole))
        for name, split in splits.items()
        if split is not None and getattr(split, "stored_shape", None) is None
    }


def choose_output(run: Run) -> str | None:
    """The job folder, or None for a new one. Checkpoints are overwritten only by their own run."""
    settings, earlier = run.settings, run.earlier
    if settings.output_dir is None:
        return str(earlier.job) if earlier and earlier.job and settings.trains else None
    folder = Path(settings.output_dir)
    if folder.exists() and not folder.is_dir():
        raise Refusal(f"--output-dir {folder} is a file.")
    held = [path for name in (LAST, BEST) for path in (*folder.glob(name), *folder.glob(f"[0-9]*/{name}"))]
    own = {path.resolve() for path in (earlier.job, earlier.checkpoint) if path} if earlier else set()
    if held and not (settings.trains and own & {path.resolve() for path in (folder, *held)}):
        raise Refusal(
            f"{folder} holds an earlier run's checkpoints. Pass --resume {folder}, or another --output-dir."
        )
    return str(folder)


def _steps_to_run(run: Run, dataset: Dataset) -> int:
    if run.settings.mode == "evaluate" and dataset.val:
        batch = run.settings.eval_batch_size or run.settings.micro_batch
        return math.ceil(len(dataset.val) / (batch * run.settings.cards))
    if dataset.train is None or not run.settings.trains:
        return 0
    schedule, info = Schedule(run.settings, len(dataset.train)), run.earlier and run.earlier.info
    return schedule.end[0] - schedule.first_step(info.step if info else 0)


def make_plan(run: Run, dataset: Dataset) -> Plan:
    """A plan that lacks only its job folder; see `in_job`."""
    settings, task, main_metric = run.settings, run.card.task_spec, _main_metric(run, dataset)
    classes, relabel = _classes(run, dataset)
    notices = [*run.notices, *dataset.notices, *_check_resumed_data(run, dataset, classes)]
    if caches := _pixel_caches(run, dataset):
        scaled = ", scaled down to the evaluation size; crops are cut from those"
        notices.append(f"Images come from a cache{scaled if task.modality.cached_side(settings) else ''}.")
    elif settings.cache_dataset:
        notices.append("--cache-dataset has no effect: this data needs no decoding.")
    if run.earlier and run.earlier.checkpoint is None:
        notices.append(f"{run.earlier.job} has no checkpoint yet: starting from the first step.")
    if main_metric:
        notices.append(
            f"{task.metric(main_metric)} is the main metric, since {task.main_metric} does not suit this data."
        )
    check_frozen_networks(run.network, classes, dataset.tokenizer)
    if run.network.ported:
        from trainzoo.launch.ports import port_on_first_use

        port_on_first_use(run.network, settings)
    checkpoint = run.earlier.checkpoint if run.earlier else None
    if run.weights:
        base_file = run.weights.base.path if run.weights.base else None
    else:
        base_file = find_base(checkpoint) if checkpoint else None
    return Plan(
        settings=settings,
        network=run.network,
        classes=classes,
        vendor=run.hardware.vendor,
        device_ids=run.hardware.device_ids,
        threads=run.hardware.threads,
        job="",
        log_folder="",
        dataset_index=dataset.index,
        pixel_caches=caches,
        relabel=relabel,
        main_metric=main_metric,
        weights_file=str(run.weights_file) if run.weights_file else None,
        checkpoint=str(checkpoint) if checkpoint else None,
        base_file=base_file,
        notices=notices,
        algorithm=algorithms.choose(run.card.task, settings.algorithm, dataset).name,
        fast_paths=fast_paths.choose(settings, task, run.hardware.vendor, _steps_to_run(run, dataset)),
    )


def in_job(plan: Plan, job: Path) -> Plan:
    logs = job / (plan.settings.log_dir or "")
    if plan.settings.log_dir:
        logs.mkdir(parents=True, exist_ok=True)
    return replace(plan, job=str(job), log_folder=str(logs))
