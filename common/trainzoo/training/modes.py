"""What a rank does in each mode: train, only evaluate, or only time the loader."""

from __future__ import annotations

import math
import platform
import resource
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from trainzoo import devices
from trainzoo.algorithms.learner import Learner
from trainzoo.engine import MODEL, unfrozen
from trainzoo.errors import TrainzooError
from trainzoo.results.job import MetricsLog
from trainzoo.training import state
from trainzoo.training.before_after import BeforeAndAfter
from trainzoo.training.evaluation import announce, evaluate
from trainzoo.training.feed import Feed, agree
from trainzoo.training.flops import FirstStep
from trainzoo.training.loop import Trainer
from trainzoo.training.plan import Plan
from trainzoo.training.probes import run_probes
from trainzoo.training.proofs import prove, prove_evaluation
from trainzoo.training.schedules import Schedule
from trainzoo.training.specs import create_learner, engine_spec
from trainzoo.training.throughput import Meter


def run_mode(plan: Plan, feed: Feed) -> dict[str, Any]:
    """Returns the summary for result.json."""
    feed.reporter.doing("starting the framework")
    spec, maker = engine_spec(plan.settings, plan.network, len(plan.classes), feed.placement), feed.maker
    spec = replace(
        spec,
        fast_paths=plan.fast_paths,
        only_evaluates=not plan.settings.trains,
        varied_lengths=maker.varied_lengths or maker.lengths is not None or bool(maker.all_lengths),
        varied_sizes=maker.varied_sizes,
    )
    learner = create_learner(plan, spec)
    for text in learner.facts.notices:
        feed.reporter.announce("notice", text=text)
    feed.reporter.doing("loading weights")
    if plan.settings.mode == "test_loading":
        summary = _time_loading(learner, plan, feed)
    elif plan.settings.mode == "evaluate":
        summary = _evaluate(learner, plan, feed)
    else:
        summary = _train(learner, plan, feed)
    summary.update({"skipped_samples": feed.skipped_count, **_peak_memory(learner)})
    trained = plan.settings.trains and summary["status"] == "finished" and summary["timed_steps"]
    if trained and feed.placement.world_size > 1:
        summary["probes"] = run_probes(learner, feed)
    learner.close()
    return summary


def _announce_start(
    learner: Learner, plan: Plan, feed: Feed, fast_paths: Sequence[str] = (), **more: Any
) -> None:
    settings, facts, tensors = plan.settings, learner.facts, learner.tensors_of(MODEL).values()
    feed.reporter.announce(
        "start",
        model=settings.model,
        framework=settings.framework,
        device=devices.vendor(plan.vendor).device_names[0],
        device_name=facts.device_name,
        cards=settings.cards,
        precision=facts.precision,
        fast_paths=list(fast_paths),
        dataset=feed.dataset.name,
        num_classes=len(plan.classes),
        batch_size=settings.batch_size,
        parameters=sum(math.prod(info.shape) for info in tensors if info.trainable),
        versions={"python": platform.python_version(), "numpy": np.__version__, **facts.versions},
        **more,
    )


def _train(learner: Learner, plan: Plan, feed: Feed) -> dict[str, Any]:
    if plan.checkpoint:
        progress = state.restore_weights(learner, plan, feed, Path(plan.checkpoint))
    else:
        progress = state.start_afresh(learner, plan, feed)
    accumulates = plan.settings.micro_batch < plan.settings.batch_size
    if accumulates and any(name.endswith("running_mean") for name in unfrozen(learner.tensors)):
        feed.reporter.announce("notice", text="BatchNorm sees one micro-batch at a time.")
    first_step = Schedule(plan.settings, len(feed.splits["train"])).first_step(progress.step)
    counted = FirstStep(learner, plan.settings.framework, feed.task.modality)
    proven = prove(learner, plan, feed, first_step)
    if plan.checkpoint:
        state.restore_the_rest(learner, plan, feed, Path(plan.checkpoint))
    progress.step = first_step
    trainer = Trainer(learner, plan, feed, progress, proven.fast_paths)
    last_step, limit = trainer.schedule.end
    course = {"first_step": progress.step + 1, "last_step": last_step, "limit": limit, "lr": plan.settings.lr}
    if progress.step >= last_step:
        text = f"The run is at step {progress.step}: nothing is left to train."
        feed.reporter.announce("notice", text=text)
        course = {}
    _announce_start(learner, plan, feed, proven.fast_paths, **course)
    comparison = BeforeAndAfter(learner, plan, feed)
    comparison.before()
    status = trainer.run()
    run = trainer.meter.run
    waits = learner.gather(np.array([run.data_seconds / (run.seconds or 1)]))[:, 0]
    return {
        "status": status,
        "steps": progress.step,
        "skipped_updates": progress.skipped_updates,
        "checkpoint": progress.checkpoint,
        "eval": progress.evaluation,
        "analysis": trainer.evaluation and trainer.evaluation.analysis(feed),
        "best_metric": progress.best_metric,
        "test": progress.test,
        "train_seconds": progress.train_seconds,
        **trainer.meter.summary(),
        **counted.flops(trainer.meter.summary()),
        "compile_seconds": round(proven.compile_seconds + trainer.meter.compile_seconds, 3),
        "data_wait_by_rank": waits.tolist(),
        **(comparison.after() if status == "finished" else {}),
    }


def _evaluate(learner: Learner, plan: Plan, feed: Feed) -> dict[str, Any]:
    state.start_afresh(learner, plan, feed)
    proven = prove_evaluation(learner, plan, feed)
    _announce_start(learner, plan, feed, proven.fast_paths)
    meter = Meter(1, 0, feed.task.modality)
    meter.resume()
    evaluation = evaluate(learner, feed)
    if evaluation is None:
        return {"status": "interrupted"}
    seconds, metrics = meter.lap(), evaluation.scores
    if learner.facts.precision == "fp16" and not math.isfinite(metrics["loss"]):
        raise TrainzooError(
            "The network's values overflow fp16, so it has no score. Use --precision bf16 or fp32."
        )
    line = {"step": 0, "epoch": 0, "seconds": 0.0}
    if feed.placement.rank == 0:
        MetricsLog(Path(plan.job), 0).append({**line, "eval": metrics})
    announce(feed, line, metrics)
    speed = {
        "samples_per_second": metrics["samples"] / seconds,
        "compile_seconds": round(proven.compile_seconds, 3),
    }
    return {"status": "finished", "eval": metrics, "analysis": evaluation.analysis(feed), **speed}


def _time_loading(learner: Learner, plan: Plan, feed: Feed) -> dict[str, Any]:
    """One epoch of batches, or --max-steps of them, with no step in between."""
    settings, reporter = plan.settings, feed.reporter
    _announce_start(learner, plan, feed)
    steps = settings.max_steps or Schedule(settings, len(feed.splits["train"])).epoch_steps
    meter = Meter(settings.global_batch, steps, feed.task.modality)
    learner.gather(np.zeros(1))  # the ranks compete for cores, so they start together
    meter.resume()
    for done, batch in enumerate(feed.training_batches(0, steps), start=1):
        feed.count_tokens(batch)
        reporter.doing("waiting for data")
        reporter.progress("Loading", done, steps)
        if reporter.stop_requested:
            break
        if done == meter.warmup_steps:
            feed.unshared_tokens = 0
            meter.resume()
    seconds, timed = float(learner.gather(np.array([meter.lap()])).max()), steps - meter.warmup_steps
    if (agreement := agree(learner, feed)).stop:
        return {"status": "interrupted"}
    speed = {"samples_per_second": timed * settings.global_batch / seconds}
    speed.update(meter.modality.speed(agreement.tokens, seconds))
    reporter.announce("epoch", epoch=0, **speed)
    timing = {"timed_steps": timed, "timed_seconds": seconds, "untimed_warmup_steps": meter.warmup_steps}
    return {"status": "finished", **speed, **timing}


def _peak_memory(learner: Learner) -> dict[str, int | None]:
    """The largest over the ranks, in bytes."""
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    mine = np.array([resident, learner.model.peak_device_memory() or 0], np.int64)
    host, device = learner.gather(mine).max(axis=0)
    return {"peak_memory_bytes": int(host), "peak_device_memory_bytes": int(device) or None}
