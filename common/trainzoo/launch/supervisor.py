"""Running this host's ranks to their end: following their events, and leaving no process behind."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Optional

import psutil

from trainzoo.frameworks.profile import Command
from trainzoo.launch.calls import tail
from trainzoo.processes import describe_exit, die_with_parent
from trainzoo.results.events import STOP_FILE, Event, EventReader
from trainzoo.training.reporter import BEAT_SECONDS, beat_file

POLL_SECONDS = 0.05
# After a failure, for the rank that caused it to be told apart from those that it took down.
LAUNCHER_DEATH_SECONDS = 0.5
FAILURE_GRACE_SECONDS = 0.5
EXIT_GRACE_SECONDS = 20
# A terminal and a wrapping script may both deliver one Ctrl-C.
SAME_SIGNAL_SECONDS = 1.0
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Outcome:
    status: str  # finished, failed or interrupted
    exit_status: int
    message: str = ""
    crashed: bool = False  # a rank ended without a word
    cause: str = ""  # in a few words, for a fault that may lie in a fast path


# Called at each poll in which all is well here. An outcome from it ends the run.
Watch = Callable[["Supervisor"], Optional[Outcome]]


def _failure(message: str, exit_status: int = 1, cause: str = "") -> Outcome:
    return Outcome("failed", exit_status, message, cause=cause)


def _has_ended(process: psutil.Process) -> bool:
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True


class Supervisor:
    def __init__(
        self,
        scratch: Path,
        log: Path,
        stall_timeout: float,
        listener: Callable[[Event], None],
        watch: Watch | None = None,
    ) -> None:
        self.scratch, self.log, self.stall_timeout, self.listener = scratch, log, stall_timeout, listener
        self.watch: Watch = watch or (lambda supervisor: None)
        self.reader = EventReader(scratch)
        self.launchers: list[subprocess.Popen[bytes]] = []
        self.ranks: dict[int, psutil.Process | None] = {}
        self.logs: dict[int, Path] = {}
        self.failures: list[Event] = []
        self.left: set[int] = set()
        self.end: Event | None = None
        self.working = False  # a rank has got as far as having something to save
        self.signals: list[tuple[int, float]] = []
        self.beats: dict[int, dict[str, Any]] = {}
        self.last_progress = self.last_beats = time.monotonic()
        self.ended_at: float | None = None

    def run(self, commands: Sequence[Command]) -> Outcome:
        with self._catching_signals():
            try:
                self._start(commands)
                while (outcome := self._poll() or self.watch(self)) is None:
                    time.sleep(POLL_SECONDS)
                # A job that was asked to stop is not started again.
                return replace(outcome, cause="") if self.signals else outcome
            finally:
                self._kill_all()

    def _start(self, commands: Sequence[Command]) -> None:
        with self.log.open("ab") as log:
            for command in commands:
                launcher = subprocess.Popen(
                    command.argv,
                    env={**os.environ, **command.env},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,  # Ctrl-C comes to us alone, and the ranks stop at a step's end
                    preexec_fn=die_with_parent,
                )
                self.launchers.append(launcher)

    @contextlib.contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def record(number: int, frame: Any) -> None:
            self.signals.append((number, time.monotonic()))

        # nohup ignores SIGHUP, and must go on doing so.
        caught = [n for n in STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
        before = {number: signal.signal(number, record) for number in caught}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _read_events(self) -> None:
        for event in self.reader.read():
            kind, rank = event["event"], event["rank"]
            self.last_progress = time.monotonic()
            if kind == "hello":
                self.ranks[rank] = None
                with contextlib.suppress(psutil.Error):
                    self.ranks[rank] = psutil.Process(event["pid"])
            elif kind == "log":
                self.logs[rank] = Path(event["path"])
            elif kind == "start":
                self.working = True
            elif kind == "failure":
                self.failures.append(event)
            elif kind == "end":
                self.end = event
            elif kind == "bye":
                self.left.add(rank)
                self.ended_at = self.ended_at or time.monotonic()
            self.listener(event)

    def _poll(self) -> Outcome | None:
        # Look at the processes first: whatever one wrote before it ended is then among the events.
        statuses = [launcher.poll() for launcher in self.launchers]
        ended = [rank for rank, process in self.ranks.items() if process is None or _has_ended(process)]
        self._read_events()
        if self.ended_at and (self.end or len(self.left) == len(self.ranks)) and not self.failures:
            # Once every rank has left nothing can be lost, and msrun would linger for ten seconds more.
            grace = 0 if len(self.left) == len(self.ranks) else EXIT_GRACE_SECONDS
            if None in statuses and time.monotonic() - self.ended_at < grace:
                return None
            return self._ending(
                self.end["status"] if self.end else "interrupted" if self.signals else "finished"
            )
        if self.signals and (stopped := self._on_signal()):
            return stopped
        if self.failures or set(ended) - self.left or any(statuses) or None not in statuses:
            return self._diagnose(ended, statuses)
        return self._check_for_hang()

    def _ending(self, status: str, message: str = "") -> Outcome:
        number = self.signals[0][0] if self.signals else signal.SIGTERM
        return Outcome(status, 0 if status == "finished" else 128 + number, message)

    def _on_signal(self) -> Outcome | None:
        if not self.working or self.signals[-1][1] - self.signals[0][1] > SAME_SIGNAL_SECONDS:
            return self._ending("interrupted", "Stopped without saving.")
        if not (self.scratch / STOP_FILE).exists():
            (self.scratch / STOP_FILE).touch()
            self.listener(
                {"event": "notice", "text": "Stopping after this step. A second Ctrl-C stops at once."}
            )
        return None

    def _diagnose(self, ended: list[int], statuses: list[int | None]) -> Outcome:
        """A rank that vanished without a word is the cause; else the first that reported a failure."""
        reported = {event["rank"] for event in self.failures}
        silent = [rank for rank in ended if rank not in self.left | reported]
        if not silent:
            time.sleep(FAILURE_GRACE_SECONDS if len(self.ranks) > 1 else 0)
            self._read_events()
            if self.failures and not any(event["expected"] for event in self.failures):
                reported = {event["rank"] for event in self.failures}
                gone = [
                    rank for rank, process in self.ranks.items() if process is None or _has_ended(process)
                ]
                silent = [
                    rank for rank in gone if rank not in self.left | reported and _lost_peer(self.failures[0])
                ]
        if silent and len(self.launchers) < len(self.ranks):
            # A killed launcher takes its ranks with it, and they may be gone before it is.
            with contextlib.suppress(subprocess.TimeoutExpired):
                statuses = [launcher.wait(LAUNCHER_DEATH_SECONDS) for launcher in self.launchers]
        killed_launcher = next((status for status in statuses if status and status < 0), None)
        own = {launcher.pid: launcher.poll() for launcher in self.launchers}
        if silent:
            rank, process = silent[0], self.ranks[silent[0]]
            if killed_launcher is None or (process and process.pid in own):
                status = own.get(process.pid) if process else None
                cause = f"Rank {rank} {describe_exit(status)}. Its log is {self.logs.get(rank, self.log)}."
                message = f"{tail(self.logs.get(rank, self.log))}\n{cause}".lstrip()
                fatal = re.search(r"Fatal Python error: (.*)", self._logged_since_start(rank))
                return Outcome(
                    "failed", 1, message, True, f"rank {rank} crashed ({fatal[1]})" if fatal else ""
                )
        elif self.failures and killed_launcher is None:
            first = min(self.failures, key=lambda event: not event["expected"])
            if first["expected"] and (len(self.ranks) == 1 or first["exit_status"] == 2):
                return _failure(first["message"], first["exit_status"], first["cause"])
            where = self.logs.get(first["rank"], self.log)
            return _failure(
                f"Rank {first['rank']} failed (its log is {where}):\n{first['message']}", 1, first["cause"]
            )
        status = killed_launcher or next((status for status in statuses if status), 0)
        return _failure(
            f"{tail(self.log)}\nThe launcher {describe_exit(status)}. Its log is {self.log}.".lstrip()
        )

    def _logged_since_start(self, rank: int) -> str:
        """A log grows with each start of its job, and each start begins with the same words."""
        return tail(self.logs.get(rank, self.log)).rpartition(f"Rank {rank} of ")[2]

    def _check_for_hang(self) -> Outcome | None:
        now = time.monotonic()
        if now - self.last_beats < BEAT_SECONDS:
            return None
        if now - self.last_beats > self.stall_timeout / 2 + BEAT_SECONDS:  # we were suspended ourselves
            self.last_progress = now
        self.last_beats = now
        for rank in self.ranks:
            with contextlib.suppress(OSError, ValueError):
                path = beat_file(self.scratch, rank)
                beat = {**json.loads(path.read_text()), "age": time.time() - path.stat().st_mtime}
                if beat["ticks"] != self.beats.get(rank, {}).get("ticks"):
                    self.last_progress = now
                self.beats[rank] = beat
        # Importing a framework on a busy machine can take longer than a short timeout allows a step.
        if now - self.last_progress < (self.stall_timeout if self.working else max(self.stall_timeout, 600)):
            return None
        message = f"Nothing moved for {self.stall_timeout:g} s (--stall-timeout)."
        if self.beats:
            # The others wait for the one that stopped answering, or else for the one that is furthest behind.
            rank = min(
                self.beats, key=lambda r: (self.beats[r]["age"] < 4 * BEAT_SECONDS, self.beats[r]["ticks"])
            )
            message += f" Rank {rank} hangs; it was last {self.beats[rank]['activity']}."
        return _failure(message, cause=f"nothing moved for {self.stall_timeout:g} s")

    def _kill_all(self) -> None:
        tops = [process for process in self.ranks.values() if process]
        for launcher in self.launchers:
            if launcher.poll() is None:
                tops.append(psutil.Process(launcher.pid))
        everyone = list(tops)
        for process in tops:
            with contextlib.suppress(psutil.Error):
                everyone += process.children(recursive=True)
        for process in everyone:
            with contextlib.suppress(psutil.Error):
                process.kill()
        for launcher in self.launchers:
            launcher.wait()
        deadline = time.monotonic() + EXIT_GRACE_SECONDS
        while not all(map(_has_ended, everyone)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def _lost_peer(failure: Event) -> bool:
    """Whether a failure is only a collective noticing that another rank has gone."""
    return any(sign in failure["message"].lower() for sign in ("connection", "socket", "peer", "unavailable"))
