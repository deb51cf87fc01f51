"""How ranks report: lines of JSON in a scratch folder, which the supervising process follows.

Each has `event` and `rank`. The kinds:

hello     pid                                    every rank, as it starts
log       path                                   every rank
notice    text                                   any rank
trial     fast_path                              every rank, as it begins a proof; None when that has passed
start     what really runs; see training/modes.py
step      step, last_step, epoch, loss, lr, samples_per_second, seconds
progress  what, done, total                      between logged steps, for the bar
epoch     epoch, samples_per_second
eval      step, epoch, seconds, metrics
saved     path, step
end       status, and the summary that goes into result.json
failure   message, exit_status, expected, cause  any rank; `expected` is False for a traceback
bye                                              every rank, as it leaves in good order
"""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Any, Dict

Event = Dict[str, Any]

EVENTS_FILE = "events.jsonl"
STOP_FILE = "stop"


def finite(value: Any) -> Any:
    """The value with NaN and infinity as None, since JSON has neither."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


class EventWriter:
    def __init__(self, scratch: Path, rank: int) -> None:
        self.rank = rank
        self.descriptor = os.open(scratch / EVENTS_FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def emit(self, kind: str, **values: Any) -> Event:
        event = {"event": kind, "rank": self.rank, **values}
        os.write(self.descriptor, (json.dumps(event) + "\n").encode())
        return event


class EventReader:
    def __init__(self, scratch: Path) -> None:
        self.path = scratch / EVENTS_FILE
        self.path.touch()
        self.offset = 0

    def read(self) -> list[Event]:
        """The whole lines written since the last call."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            lines, newline, _ = file.read().rpartition(b"\n")
        self.offset += len(lines) + len(newline)
        return [json.loads(line) for line in lines.splitlines()]
