"""What --resume takes over from an earlier run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainzoo.errors import Refusal
from trainzoo.results.job import JOB_FILE, read_record
from trainzoo.settings import SPECS, Settings

if TYPE_CHECKING:
    from trainzoo.checkpoints.format import CheckpointInfo

# These describe one start of a job, not the job.
_NOT_KEPT = (
    *("output_dir", "resume", "start_epoch", "max_steps", "workers", "dali"),
    *("device", "device_ids", "hosts", "docker"),
)
_STARTING_WEIGHTS = ("weights", "pretrained", "finetune")
_OF_ONE_FRAMEWORK = ("precision", "channels_last", "fast_paths", "compile", "sync_bn", "use_zero")


@dataclass(frozen=True)
class EarlierRun:
    settings: Settings
    job: Path | None  # the folder to go on in; None when a file was named
    checkpoint: Path | None  # None for a job that was killed before it first saved
    info: CheckpointInfo | None


def open_earlier_run(source: str) -> EarlierRun:
    from trainzoo.checkpoints import format as checkpoints

    path = Path(source)
    if not path.exists():
        raise Refusal(f"--resume {path}: no such file or folder.")
    job = path if path.is_dir() else None
    if job and (job.parent / JOB_FILE).is_file() and not (job / JOB_FILE).is_file():
        job = job.parent  # the checkpoints' own folder
    checkpoint = checkpoints.find_checkpoint(job) if job else path
    if checkpoint:
        info = checkpoints.read_info(checkpoint)
        return EarlierRun(Settings.from_json(info.settings), job, checkpoint, info)
    if not (path / JOB_FILE).is_file():
        raise Refusal(f"--resume {path}: it holds no checkpoint, and is not a job folder.")
    return EarlierRun(Settings.from_json(read_record(path / JOB_FILE)["settings"]), path, None, None)


def inherited(earlier: EarlierRun, model: str, framework: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The earlier run's settings, as a layer under the flags. The global batch is kept."""
    before = earlier.settings
    if before.model != model:
        raise Refusal(f"{earlier.checkpoint or earlier.job} is a run of {before.model}, not of {model}.")
    dropped = {*_NOT_KEPT, *(_STARTING_WEIGHTS if earlier.checkpoint else ())}
    dropped |= set(_OF_ONE_FRAMEWORK if framework != before.framework else ())
    layer = {name: getattr(before, name) for name in (*SPECS, "options") if name not in dropped}
    if given.get("mode") in ("evaluate", "test_loading"):
        return {**layer, "cards": 1, "accumulate": before.accumulate}
    if earlier.checkpoint:
        for name, flag in (("opt", "--opt"), ("architecture", "--model")):
            if given.get(name, layer[name]) != layer[name]:
                raise Refusal(
                    f"{earlier.checkpoint} was not trained with {flag} {given[name]}. Drop the flag to "
                    "resume, or use --weights to start a new run from its weights."
                )
    cards, total = given.get("cards", before.cards), before.global_batch
    if total % cards:
        raise Refusal(
            f"A resumed run keeps its global batch of {total}, which {cards} cards cannot share evenly."
        )
    if given.get("batch_size", total // cards) != total // cards:
        raise Refusal(
            f"A resumed run keeps its global batch of {total}, which on {cards} cards is -b {total // cards}. "
            "To save memory, use --accumulate; for another batch, start a new run with --weights."
        )
    return {
        **layer,
        "batch_size": total // cards,
        "accumulate": before.accumulate if cards == before.cards else None,
    }
