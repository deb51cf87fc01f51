"""Which fast paths a run tries. Its ranks then prove each; see training/proofs.py."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trainzoo import devices, frameworks
from trainzoo.errors import Refusal
from trainzoo.settings import AUTO, COMPILE, FAST_PATHS, GPU_DECODE, OFF, Settings
from trainzoo.tasks import TaskSpec

# A shorter run would not win back the time of the proof.
FEWEST_STEPS = 100


def with_compile_flags(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """--compile, --no-compile and --fast-paths speak of one thing, so each overrules an earlier run's other."""
    chosen, compiles = given.get("fast_paths", AUTO).split(","), given.get("compile")
    if (compiles and chosen == [OFF]) or (compiles is False and COMPILE in chosen):
        flag = "--compile" if compiles else "--no-compile"
        raise Refusal(f"{flag} contradicts --fast-paths {given['fast_paths']}. Leave one out.")
    if compiles is None and "fast_paths" not in given:
        return given
    return {**given, "compile": bool(compiles), "auto_compile": compiles is not False}


def _suits_mode(fast_path: str, settings: Settings) -> bool:
    compiles = frameworks.profile(settings.framework).compiles_evaluation and not settings.shard
    return settings.trains or (settings.mode == "evaluate" and fast_path == COMPILE and compiles)


def for_mode(settings: Settings, given: Mapping[str, Any], notices: list[str]) -> Settings:
    """An evaluation takes over no fast path from the run that it resumes, and has none but `compile`."""
    if settings.trains or not settings.named_fast_paths:
        return settings
    asked = [*given.get("fast_paths", "").split(","), *([COMPILE] if given.get("compile") else [])]
    named = [name for name in settings.named_fast_paths if name in asked]
    kept = [name for name in named if _suits_mode(name, settings)]
    if idle := [name for name in named if name not in kept]:
        notices.append(
            f"These fast paths are for training steps, and do not run in this mode: {', '.join(idle)}."
        )
    return replace(settings, compile=False, fast_paths=",".join(kept) or AUTO)


def obstacle(fast_path: str, settings: Settings, task: TaskSpec, vendor: str) -> str | None:
    """What can be known without the framework."""
    if fast_path not in frameworks.profile(settings.framework).fast_paths:
        return f"{settings.framework} does not have it"
    if not _suits_mode(fast_path, settings):
        return "it is not for this mode"
    if fast_path not in devices.vendor(vendor).fast_paths:
        return f"it is not for {devices.vendor(vendor).title} devices"
    return task.modality.decoding_obstacle(settings) if fast_path == GPU_DECODE else None


def check_named(settings: Settings, task: TaskSpec, vendor: str) -> None:
    for name in settings.named_fast_paths:
        if reason := obstacle(name, settings, task, vendor):
            raise Refusal(
                f"The fast path {name} cannot run: {reason}. --fast-paths auto takes those that can."
            )


def choose(settings: Settings, task: TaskSpec, vendor: str, steps: int) -> list[str]:
    """For a run with this many steps to go, or batches to evaluate. On a CPU only a named one runs: none is faster."""

    def suits(name: str) -> bool:
        fewest = frameworks.profile(settings.framework).compile_pays_from if name == COMPILE else FEWEST_STEPS
        wanted = settings.fast_paths == AUTO and (name != COMPILE or settings.auto_compile)
        return wanted and vendor != "cpu" and steps >= fewest and not obstacle(name, settings, task, vendor)

    return [name for name in FAST_PATHS if steps > 0 and (name in settings.named_fast_paths or suits(name))]
