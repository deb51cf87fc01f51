"""`trainzoo report`: one report on the jobs below some folders, and its gates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trainzoo.errors import Refusal
from trainzoo.results.job import JOB_FILE, RESULT_FILE
from trainzoo.results.report import gates
from trainzoo.results.report.figures import Report
from trainzoo.results.report.formats import REPORT_FILE, SUFFIXES, render, write_text
from trainzoo.results.report.runs import find_runs

SPEED_TOLERANCE_PERCENT = 5.0
ACCURACY_TOLERANCE_POINTS = 0.5


@dataclass(frozen=True)
class ReportRequest:
    folders: Sequence[Path]
    output: Path | None = None
    format: str | None = None  # else by the output's suffix, else html
    language: str = "en"
    target: float | None = None
    expectations: Sequence[str] = ()
    baseline: Path | None = None
    tolerance: float = SPEED_TOLERANCE_PERCENT
    accuracy_tolerance: float = ACCURACY_TOLERANCE_POINTS


@dataclass(frozen=True)
class Written:
    report: Report
    text: str
    path: Path | None  # None when the text is for stdout


def _destination(request: ReportRequest) -> tuple[str, Path | None]:
    output = request.output
    if output is None:
        form = request.format or "html"
        return form, Path(REPORT_FILE) if form == "html" else None
    if output.is_dir():
        raise Refusal(f"--output {output} is a folder. Name a file, such as {output / REPORT_FILE}.")
    is_baseline = request.baseline and output.resolve() == request.baseline.resolve()
    if is_baseline or output.name in (JOB_FILE, RESULT_FILE):
        taken = "is the baseline" if is_baseline else "has the name of a job's own record"
        raise Refusal(f"--output {output} {taken}. Choose another name.")
    if not (request.format or output.suffix.lower() in SUFFIXES):
        raise Refusal(f"--output {output}: end the name with one of {', '.join(SUFFIXES)}, or give --format.")
    return request.format or SUFFIXES[output.suffix.lower()], output


def _save(path: Path, text: str) -> None:
    try:
        if path.exists() and not path.is_file():  # a pipe or /dev/stdout is written to, never replaced
            path.write_bytes(text.encode(errors="backslashreplace"))
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_text(path.resolve(), text)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}. Choose another --output.") from None


def report(request: ReportRequest) -> Written:
    form, path = _destination(request)
    expectations = [gates.parse_expectation(text) for text in request.expectations]
    baseline = gates.read_baseline(request.baseline) if request.baseline else None
    runs, problems = find_runs(request.folders)
    found = Report(runs, request.target, problems)
    if expectations or baseline:
        found.checks += gates.check_statuses(found)
    for expected in expectations:
        found.checks += gates.check_expectation(found, expected)
    if baseline:
        found.checks += gates.check_baseline(found, baseline, request.tolerance, request.accuracy_tolerance)
    text = render(found, form, request.language)
    if path:
        _save(path, text)
    return Written(found, text, path)
