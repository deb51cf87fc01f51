"""Which host made a job fail. When one fails, the ranks of all the others soon do too."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trainzoo.launch.supervisor import Outcome

# A host's ranks were stopped for the sake of another host.
HALTED = Outcome("halted", 1)
# How the frameworks say that another rank has gone.
_ECHO = re.compile(
    r"connection (reset|closed|refused)|by peer|broken pipe|has been silent|heartbeats|unavailable", re.I
)


@dataclass(frozen=True)
class Report:
    host: str
    outcome: Outcome
    seconds: float  # from the start to when all was last well; the hosts' clocks need not agree


class Stopwatch:
    def __init__(self) -> None:
        self.began, self.seconds = time.monotonic(), 0.0

    def all_is_well(self) -> None:
        self.seconds = time.monotonic() - self.began


def is_fault(outcome: Outcome) -> bool:
    """An interruption with no message was agreed by all ranks, and saved."""
    return outcome.status == "failed" or (outcome.status == "interrupted" and bool(outcome.message))


def culprit(reports: Sequence[Report], owners: Sequence[str], frozen: Sequence[int] = ()) -> Outcome | None:
    """The first fault that is not the echo of another. `owners` names each rank's host, and
    `frozen` are the ranks that had stopped beating."""
    faults = [report for report in reports if is_fault(report.outcome)]
    if not faults:
        return None
    first = min(faults, key=lambda report: (bool(_ECHO.search(report.outcome.message)), report.seconds))
    outcome = first.outcome
    if frozen and _ECHO.search(outcome.message):
        outcome = replace(outcome, message=f"{outcome.message}\nRank {frozen[0]} hangs.")
    hung = re.search(r"Rank (\d+) hangs", outcome.message)
    host = owners[int(hung[1])] if hung else first.host
    verb = "failed" if outcome.status == "failed" else "was interrupted"
    return replace(outcome, message=f"{outcome.message}\nThe job {verb} on host {host}.")
