"""--expect and --baseline. An unfinished run, or a figure that is missing, counts as a miss."""

from __future__ import annotations

import math
import operator
import re
import statistics
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainzoo.errors import Refusal, suggest
from trainzoo.results.job import JOB_FILE, RESULT_FILE, read_record
from trainzoo.results.report.comparison import grouped, median_speed, recipe, timed, workload
from trainzoo.results.report.figures import Check, Report
from trainzoo.results.report.runs import Run, checked_result, find_runs

_OPERATORS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_EXPECTATION = re.compile(rf"\s*(\w+)\s*({'|'.join(_OPERATORS)})\s*(\S.*?)\s*")
# Known even when no run got as far as evaluating, which is then a miss and not a mistyped name.
_USUAL_METRICS = ("top1", "top5", "eval_loss", "eval_samples")


@dataclass(frozen=True)
class Expectation:
    name: str
    relation: str
    value: float | str


def parse_expectation(text: str) -> Expectation:
    if not (match := _EXPECTATION.fullmatch(text)):
        raise Refusal(
            f"--expect takes a figure, one of {' '.join(_OPERATORS)} and a value, not {text!r}. "
            "Put it in quotes, or the shell takes the sign: --expect 'top1>=75'."
        )
    name, relation, word = match.groups()
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value) and relation != "==":
        raise Refusal(f"--expect {text}: {word!r} is not a number.")
    return Expectation(name, relation, value if math.isfinite(value) else word)


def check_statuses(report: Report) -> Iterator[Check]:
    for run in report.runs:
        if not run.finished:
            yield Check([run.number], "status", "== finished", run["status"], False)
    for problem in report.problems:
        yield Check([], "status", "== finished", problem, False)


def check_expectation(report: Report, expected: Expectation) -> Iterator[Check]:
    name, value = expected.name, expected.value
    known = dict.fromkeys([*(key for row in report.rows.values() for key in row), *_USUAL_METRICS])
    if name not in known:
        hint = suggest(name, known) or f" There are: {', '.join(known)}."
        raise Refusal(f"--expect {name}: there is no such figure.{hint}")
    wanted = f"{expected.relation} {value if isinstance(value, str) else format(value, '.12g')}"
    rows = {run: row for run, row in report.rows.items() if run.finished}
    # The runs that others are scaled against have no efficiency, and one card has no peer to be slower than.
    bases = [run for found in report.configurations if found.efficiency for run in found.base]
    exempt = {"scaling_efficiency": bases, "slow_cards": [run for run in rows if run["cards"] == 1]}
    rows = {run: row for run, row in rows.items() if run not in exempt.get(name, ())} or rows
    for run, row in rows.items():
        found: Any = row.get(name)
        alike = found is not None and isinstance(found, str) == isinstance(value, str)
        yield Check([run.number], name, wanted, found, alike and _OPERATORS[expected.relation](found, value))


def read_baseline(path: Path) -> list[Run]:
    """From a folder with jobs below it, or a report in JSON."""
    if not path.exists():
        raise Refusal(f"--baseline {path}: no such file or folder.")
    if path.is_dir() or path.name in (JOB_FILE, RESULT_FILE):
        runs, problems = find_runs([path])
        if problems:
            raise Refusal(f"--baseline {path}: {problems[0]}")
    else:
        try:
            runs = [Run(path, checked_result(row["result"], path)) for row in read_record(path)["runs"]]
        except (Refusal, KeyError, TypeError) as error:
            cause = f" {error}" if isinstance(error, Refusal) else ""
            raise Refusal(
                f"--baseline {path} is neither a folder of jobs nor a report made with --format json.{cause}"
            ) from None
    if not timed(runs):
        raise Refusal(f"--baseline {path} holds no finished run.")
    return timed(runs)


def _setup(run: Run) -> Hashable:
    return (*workload(run).values(), run["framework"], run["cards"], run["batch_size"])


def check_baseline(report: Report, baseline: Sequence[Run], percent: float, points: float) -> Iterator[Check]:
    """Medians against medians: speed may fall by `percent`, and accuracy by `points`."""
    for run in report.runs:
        if run.finished and not run.speed:
            yield Check([run.number], "samples_per_second", "> 0", None, False)
    for found in report.configurations:
        first, numbers = found.runs[0], [run.number for run in found.runs]
        earlier = [run for run in baseline if _setup(run) == _setup(first)]
        earlier = [run for run in earlier if run["device_name"] == first["device_name"]] or earlier
        if not earlier:
            yield Check(numbers, "like_runs_in_baseline", ">= 1", 0, False)
            continue
        least = median_speed(earlier) * (1 - percent / 100)
        yield Check(numbers, "samples_per_second", f">= {least:.1f}", found.speed, found.speed >= least)
        yield from _check_accuracy(found.runs, earlier, points)


def _check_accuracy(runs: Sequence[Run], earlier: Sequence[Run], points: float) -> Iterator[Check]:
    for repeats in grouped(runs, lambda run: tuple(recipe(run).values())):
        peers = [run for run in earlier if run.accuracy is not None and recipe(run) == recipe(repeats[0])]
        if peers:
            least = statistics.median(run.accuracy or 0 for run in peers) - points
            scores = [run.accuracy for run in repeats if run.accuracy is not None]
            score = statistics.median(scores) if scores else None
            numbers, passed = [run.number for run in repeats], score is not None and score >= least
            yield Check(numbers, str(peers[0].metric), f">= {least:.2f}", score, passed)
