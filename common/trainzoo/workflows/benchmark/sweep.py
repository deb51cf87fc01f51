"""Running every combination, several times over, and the table that sums them up."""

from __future__ import annotations

import signal
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trainzoo.errors import Refusal, TrainzooError
from trainzoo.launch.supervisor import Outcome
from trainzoo.results.console import Console
from trainzoo.results.job import PREFIXES
from trainzoo.results.report.formats import REPORT_FILE
from trainzoo.workflows.benchmark.runs import Benchmark, Combination
from trainzoo.workflows.report import ReportRequest, report
from trainzoo.workflows.train import Finished, train

HEADINGS = ("FRAMEWORK", "HARDWARE", "FINISHED", "MEDIAN/S", "MIN", "MAX", "SPREAD", "")


def run_once(benchmark: Benchmark, combination: Combination, output: Path | str | None) -> Finished:
    finished = train(benchmark.prepare(combination, output))
    if finished.outcome.message:
        print(finished.outcome.message, file=sys.stderr, flush=True)
    return finished


@dataclass
class Row:
    framework: str
    hardware: str
    runs: list[Finished] = field(default_factory=list)

    @property
    def is_refused(self) -> bool:
        return any(run.outcome.exit_status == Refusal.exit_status for run in self.runs)

    def cells(self, repeat: int) -> list[str]:
        done = [run.result or {} for run in self.runs if run.outcome.status == "finished"]
        speeds = [result["samples_per_second"] for result in done if result.get("samples_per_second")]
        figures = ["-"] * 4
        if speeds:
            median, low, high = statistics.median(speeds), min(speeds), max(speeds)
            spread = f"{(high - low) / median:.1%}" if len(speeds) > 1 else "-"
            figures = [f"{median:.1f}", f"{low:.1f}", f"{high:.1f}", spread]
        faults = [_fault(run.outcome) for run in self.runs if run.outcome.status != "finished"]
        remark = faults[-1] if faults else "" if self.runs else "not run"
        return [self.framework, self.hardware, f"{len(done)}/{repeat}", *figures, remark]


def _fault(outcome: Outcome) -> str:
    """A failure's cause is its message's last line."""
    if outcome.status == "interrupted":
        return outcome.status
    return ": ".join([outcome.status, *outcome.message.strip().splitlines()[-1:]])


def table(rows: Sequence[Row], repeat: int) -> str:
    lines = [list(HEADINGS), *(row.cells(repeat) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


class Sweep:
    def __init__(self, benchmark: Benchmark, combinations: Sequence[Combination], repeat: int) -> None:
        if benchmark.flags.get("resume"):
            raise Refusal("--resume goes on with one run: give one -f and one -hw, and no --repeat.")
        self.benchmark, self.repeat = benchmark, repeat
        self.rows = {each: Row(each.framework, benchmark.hardware_title(each)) for each in combinations}

    def output(self, combination: Combination, number: int) -> Path | None:
        parent, row = self.benchmark.flags.get("output_dir"), self.rows[combination]
        return Path(parent) / f"{PREFIXES[row.framework]}_{row.hardware}_{number}" if parent else None

    @property
    def jobs(self) -> list[Path]:
        return [run.job for row in self.rows.values() for run in row.runs if run.job]

    def run(self) -> int:
        """Returns the exit status."""
        status = self._take_turns()
        Console().say(f"\n{table(list(self.rows.values()), self.repeat)}")
        if self.jobs:
            self._write_report()
        return status

    def _write_report(self) -> None:
        usual = Path.cwd() / "result" / time.strftime("sweep_%Y%m%d%H%M%S")
        path = Path(self.benchmark.flags.get("output_dir") or usual) / REPORT_FILE
        try:
            report(ReportRequest(self.jobs, path))
            Console().say(f"The report is in {path}")
        except TrainzooError as error:  # the runs' own status stands
            print(f"The sweep has no report. {error}", file=sys.stderr)

    def _take_turns(self) -> int:
        """Repeats take turns, so that a machine that warms up slows all alike."""
        turns = ((number, each) for number in range(1, self.repeat + 1) for each in self.rows)
        for place, (number, combination) in enumerate(turns, start=1):
            row = self.rows[combination]
            if row.is_refused:
                continue
            Console().say(f"\n[{place}/{self.repeat * len(self.rows)}] {self.benchmark.heading(combination)}")
            row.runs.append(self._attempt(combination, number))
            if row.runs[-1].outcome.status == "interrupted":
                return row.runs[-1].outcome.exit_status
        statuses = {run.outcome.exit_status for row in self.rows.values() for run in row.runs}
        return statuses.pop() if len(statuses) == 1 else TrainzooError.exit_status

    def _attempt(self, combination: Combination, number: int) -> Finished:
        try:
            return run_once(self.benchmark, combination, self.output(combination, number))
        except KeyboardInterrupt:
            return Finished(Outcome("interrupted", 128 + signal.SIGINT))
        except (TrainzooError, OSError) as error:
            print(error, file=sys.stderr, flush=True)
            status = "refused" if isinstance(error, Refusal) else "failed"
            return Finished(Outcome(status, getattr(error, "exit_status", 1), str(error)))
