"""What an entry must do to earn its mark in the table. Every record's digest covers this file."""

from __future__ import annotations

import math
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trainzoo import files
from trainzoo.card import ModelCard
from trainzoo.launch.interpreters import ENTRY
from trainzoo.processes import die_with_parent
from trainzoo.results.job import RESULT_FILE, VERIFY_FILE
from trainzoo.workflows.verify.records import REFERENCE, Entry
from trainzoo.workflows.verify.sides import SOURCE
from trainzoo.zoo import script_name

FEW_STEPS = 2
COMPARED_STEPS = 3  # each after the first repeats one check, from other weights
LOSS_TOLERANCE = 1e-3  # between two evaluations of one checkpoint, in batches of other shapes
LINES_KEPT = 12
IMPORT_LOG = "imports"  # in the folder where a command runs
MOST_PARAMETERS_AT_FULL_SIZE = 10**9  # with their gradients, 8 GB


class Missed(Exception):
    """A stage did not pass. The message says what was found."""


def _require(holds: bool, found: str) -> str:
    if not holds:
        raise Missed(found)
    return found


class Stages:
    """Each returns what it found. A model's entries take turns in the folder `shared`, which keeps their reference."""

    def __init__(self, entry: Entry, folder: Path, shared: Path, env: Mapping[str, str]) -> None:
        self.entry, self.card, self.folder, self.shared, self.env = entry, entry.card, folder, shared, env
        self.metric = entry.card.task_spec.main_metric
        self.results: dict[str, dict[str, Any]] = {}
        self.compared: dict[str, Any] = {}

    def command(self, folder: Path, *argv: object) -> None:
        env = {**self.env, "TRAINZOO_IMPORT_LOG": str(folder / IMPORT_LOG)}
        output: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        done = subprocess.run(list(map(str, argv)), env=env, cwd=folder, preexec_fn=die_with_parent, **output)
        _require(done.returncode == 0, "\n".join(done.stdout.strip().splitlines()[-LINES_KEPT:]))

    def _script(self, job: str, cards: int, *flags: object) -> dict[str, Any]:
        script = self.entry.folder / "scripts" / script_name("fp32", cards)
        self.command(self.folder, "bash", script, "--device", "cpu", "-j", 0, "--output-dir", job, *flags)
        self.results[job] = files.read_json(self.folder / job / RESULT_FILE)
        return self.results[job]

    def _against_threshold(self, result: Mapping[str, Any]) -> tuple[bool, str]:
        assert self.card.threshold is not None
        best, threshold = result["best_metric"], self.metric.text(self.card.threshold)
        score = self.metric.text(best, ".1f" if self.metric.unit == "%" else ".4g")
        found = f"{self.metric} {score} after {result['steps']} steps; the threshold is {threshold}"
        return not self.metric.is_better(self.card.threshold, best), found

    def learns(self) -> str:
        _require(self.card.threshold is not None, "the card's `sample` has no `threshold`")
        return _require(*self._against_threshold(self._script("run", 1, "--acc-thresh", self.card.threshold)))

    def takes_two_steps(self) -> str:
        return f"loss {self._script('run', 1, '--max-steps', FEW_STEPS)['eval']['loss']:.4f}"

    def fails_on_shuffled_labels(self) -> str:
        control = self._script("control", 1, "--shuffle-labels", "--max-steps", self.results["run"]["steps"])
        reached, found = self._against_threshold(control)
        return _require(not reached, found)

    def resumes_on_two_cards(self) -> str:
        end, highest = self.results["run"]["steps"] + FEW_STEPS, 100 if self.metric.unit == "%" else 10**9
        never = 0 if self.metric.lower_is_better else highest  # or it would stop at the first run's threshold
        result = self._script("run", 2, "--resume", "run", "--total-steps", end, "--acc-thresh", never)
        return _require((result["steps"], result["cards"]) == (end, 2), f"went on to step {result['steps']}")

    def evaluates_its_checkpoint(self) -> str:
        on_two = self.results["run"]
        on_one = self._script("evaluation", 1, "--test-only", "--weights", on_two["checkpoint"])
        losses = [result["eval"]["loss"] for result in (on_one, on_two)]
        found = "loss {:.4f} on one card and {:.4f} on two".format(*losses)
        return _require(math.isclose(*losses, rel_tol=LOSS_TOLERANCE), found)

    def takes_a_step_at_full_size(self) -> str:
        rows = self.card.least_batch
        lightest = ("--batch-size", rows, "--max-steps", 1, "--opt", "sgd", "--momentum", 0, "--ema", 0)
        short = ("--max-length", self.card.sample["max_length"]) if "max_length" in self.card.sample else ()
        count = self._script("full", 1, "--data-path", "synthetic", *lightest, *short)["parameters"]
        return _require(count == (self.card.parameters or count), f"{count:,} parameters")

    def equals_the_reference(self) -> str:
        verify, saved = (sys.executable, ENTRY, "verify", self.card.folder), self.shared / "reference"
        case, framework = ("--opt", self.card.recipe.get("opt", "sgd"), "--reference"), self.entry.framework
        if framework != REFERENCE and not saved.exists():
            saving = (self.entry.reference, "--steps", COMPARED_STEPS, "--save-reference", saved)
            self.command(self.shared, *verify, *case, *saving)
        against = (*case, SOURCE) if framework == REFERENCE else ("--reference", saved)
        self.command(self.folder, *verify, "-f", framework, "--device", "cpu", *against, "--output-dir", ".")
        (self.compared,) = files.read_json(self.folder / VERIFY_FILE)["comparisons"]
        worst = self.compared["worst"]
        shown = (name for name in ("layer outputs", "inference", "gradients") if name in worst)
        found = ", ".join(f"{name} within {worst[name]:.1e}" for name in shown)
        return found or "only its names, shapes and optimizer"


def planned(entry: Entry, zoo: Sequence[ModelCard], brief: bool = False) -> dict[str, Entry]:
    """The stages in order, each with the entry that runs it.

    Shuffled labels test a card's threshold, so one framework is enough. Two cards test each model in its
    reference's framework, and each other framework on the smallest model of each task.
    """
    card, framework, is_first = entry.card, entry.framework, entry.framework == entry.reference
    # A model's first form has nothing to be compared with, unless it is in PyTorch.
    comparison = {} if is_first and framework != REFERENCE else {"equals the reference": entry}
    if brief:
        return {**comparison, "takes two steps": entry}
    peers = [other for other in (card, *zoo) if other.task == card.task and framework in other.frameworks]
    smallest = min(peers, key=lambda other: (other.parameters or math.inf, other.name))
    on_two_cards = entry if is_first else Entry(smallest, framework)
    fits = (card.parameters or 0) <= MOST_PARAMETERS_AT_FULL_SIZE
    return {
        "learns": entry,
        "fails on shuffled labels": Entry(card, entry.reference),
        **dict.fromkeys(("resumes on two cards", "evaluates its checkpoint"), on_two_cards),
        **comparison,
        **({"takes a step at full size": entry} if fits and "options" in card.sample else {}),
    }
