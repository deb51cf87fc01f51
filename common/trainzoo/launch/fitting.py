"""Fitting settings to the machine: precision, batch, threads and workers."""

from __future__ import annotations

import math
from dataclasses import replace

from trainzoo import frameworks
from trainzoo.card import ModelCard
from trainzoo.devices import cpu
from trainzoo.devices.selection import Hardware
from trainzoo.errors import Refusal
from trainzoo.launch import interpreters
from trainzoo.launch.footprint import GB, Estimator, Footprint
from trainzoo.settings import Settings

HOST_MEMORY_SHARE = 0.7
CARD_MEMORY_SHARE = 0.9
# A larger batch is no faster on a CPU, and makes each step and each Ctrl-C take minutes.
CPU_RANK_MEMORY = 6 << 30
MAX_WORKERS = 16


def fit_precision(settings: Settings, hardware: Hardware, notices: list[str]) -> Settings:
    """On an accelerator the engine decides, since only the framework knows what the card has."""
    if hardware.vendor != "cpu":
        return settings
    if settings.sync_bn and settings.cards > 1:
        raise Refusal("--sync-bn needs an accelerator: no framework synchronises BatchNorm on the CPU.")
    precision, installed = settings.precision, interpreters.named_or_active().installed
    possible = frameworks.profile(settings.framework).precisions_on_cpu(installed)
    if precision == "amp":
        precision = "bf16" if cpu.has_bf16_units() and "bf16" in possible else "fp32"
        if precision == "fp32":
            notices.append(f"{settings.framework} has no fast mixed precision on this CPU: training in fp32.")
    elif precision not in possible:
        raise Refusal(
            f"--precision {precision}: on the CPU, {settings.framework} has only {', '.join(sorted(possible))}."
        )
    elif precision == "fp16" or (precision == "bf16" and not cpu.has_bf16_units()):
        notices.append(f"{precision} is emulated on most CPUs, and is then much slower than fp32.")
    return replace(settings, precision=precision)


def _memory(hardware: Hardware) -> tuple[float, float]:
    """A rank's bytes, and those that it may plan on."""
    if hardware.vendor == "cpu":
        share = cpu.usable_memory() / len(hardware.device_ids)
        return share, share * HOST_MEMORY_SHARE
    return hardware.card_memory or math.inf, (hardware.card_memory or math.inf) * CARD_MEMORY_SHARE


def fits(footprint: Footprint | None, hardware: Hardware) -> bool:
    return footprint is None or footprint.total <= _memory(hardware)[0]


def _is_measured(card: ModelCard, settings: Settings) -> bool:
    """The sample's network is far smaller than the one that the card measures."""
    reduced = card.sample.get("options", {}).items()
    is_reduced = reduced and all(settings.options[name] == value for name, value in reduced)
    return bool(card.sample_mb) and not is_reduced


def check_memory(
    estimator: Estimator, settings: Settings, hardware: Hardware, dry: bool, notices: list[str]
) -> Footprint | None:
    """Refuses a run that is sure not to fit, and warns of one that may not."""
    if not _is_measured(estimator.card, settings) or settings.mode == "test_loading":
        return None
    footprint, (memory, budget), on_cpu = estimator(settings), _memory(hardware), hardware.vendor == "cpu"
    if footprint.total > memory:
        place = "CPU rank" if on_cpu else "card"
        text = (
            f"This run needs about {footprint.total / GB:.1f} GB a {place}, {footprint.state / GB:.1f} of them for "
            f"weights and their state, and a {place} has {memory / GB:.1f}. "
            + estimator.advice(settings, budget, on_cpu)
        )
        if footprint.least > memory and not dry:
            raise Refusal(text)
        notices.append(text)
    return footprint


def fit_batch(
    estimator: Estimator, settings: Settings, hardware: Hardware, chosen: bool, notices: list[str]
) -> Settings:
    """Lower the recipe's batch to fit memory; keep one that the user `chosen`, by accumulating."""
    batch, fits = settings.batch_size, math.inf
    if _is_measured(estimator.card, settings):
        footprint, budget = estimator(settings), _memory(hardware)[1]
        budget = min(budget, CPU_RANK_MEMORY) if hardware.vendor == "cpu" and not chosen else budget
        fits = max((budget - footprint.runtime - footprint.state) / footprint.a_sample, 1)
    least = 2 if hardware.vendor == "cpu" else estimator.card.task_spec.modality.smallest_micro_batch
    least = max(least, estimator.card.least_batch)
    if settings.accumulate and settings.accumulate > batch:
        raise Refusal(
            f"--accumulate {settings.accumulate} is more than the {batch} samples of a card's batch."
        )
    if settings.micro_batch > fits and not chosen:
        lowered = max(2 ** int(math.log2(fits)), least) * (settings.accumulate or 1)
        settings = replace(settings, batch_size=min(lowered, batch))
        notices.append(
            f"The recipe's batch of {batch} a card is lowered to {settings.batch_size} to fit memory."
        )
    elif settings.micro_batch > fits and settings.accumulate is None:
        fewest = math.ceil(batch / max(int(fits), least))
        even = (count for count in range(fewest, min(2 * fewest, batch // 2 + 1)) if batch % count == 0)
        settings = replace(settings, accumulate=next(even, fewest))
    may_cope = settings.sync_bn or settings.freeze
    if settings.trains and settings.micro_batch < estimator.card.least_batch and not may_cope:
        raise Refusal(
            f"{estimator.card.name} normalises one value of each sample over the batch, so it trains on at least "
            f"{estimator.card.least_batch} samples at a time. Raise --batch-size, or lower --accumulate."
        )
    if settings.trains and settings.micro_batch < settings.batch_size:
        notices.append(
            f"Each card's batch of {settings.batch_size} runs in micro-batches of {settings.micro_batch}, to save "
            "memory. Their gradients add up to the whole batch's."
        )
    return settings


def default_workers(hardware: Hardware, cores_per_cpu_worker: float) -> int:
    share = cpu.usable_cores() // len(hardware.device_ids)
    if hardware.vendor == "cpu":
        return math.ceil(share / cores_per_cpu_worker)
    return min(max(share - 1, 1), MAX_WORKERS)
