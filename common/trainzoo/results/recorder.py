"""Everything that the first host writes into the job folder while a run goes on."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Union

from trainzoo import devices
from trainzoo.errors import Refusal
from trainzoo.results.events import Event
from trainzoo.results.hw_log import HwLog
from trainzoo.results.job import RESULT_FILE, read_record, write_record
from trainzoo.results.power import PowerSampler
from trainzoo.results.report.formats import JobReport
from trainzoo.results.summary import Summary
from trainzoo.results.tensorboard import TensorBoard
from trainzoo.settings import Settings

Extra = Union[HwLog, TensorBoard, JobReport]


class Recorder:
    """Only result.json is essential: a fault in any other file costs a notice, and that file."""

    def __init__(self, job: Path, settings: Settings, facts: Mapping[str, Any]) -> None:
        self.summary, self.result_file = Summary(job, settings, facts), job / RESULT_FILE
        # A resumed job keeps the result that it has until it takes another step.
        self.earned: dict[str, Any] | None = None
        with contextlib.suppress(Refusal):
            self.earned = read_record(self.result_file) if facts.get("checkpoint") else None
        if self.earned is None:
            self._drop_result()
        vendor = devices.vendor(facts["vendor"])
        self.power = PowerSampler(lambda: vendor.power_watts(facts["device_ids"]), settings.trains)
        self.extras: list[Extra] = [kind(job, self.values) for kind in (HwLog, TensorBoard, JobReport)]

    @property
    def values(self) -> dict[str, Any]:
        """The result so far, for when it cannot be written."""
        return self.summary.values

    @contextlib.contextmanager
    def _dropped_on_fault(self, extra: Extra) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.extras = [other for other in self.extras if other is not extra]
            cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            with contextlib.suppress(OSError):
                print(f"Notice: Cannot write {extra.path}: {cause}.", file=sys.stderr, flush=True)

    def _drop_result(self) -> None:
        self.earned = None
        with contextlib.suppress(OSError):  # what is wrong with the folder is told by the write that matters
            self.result_file.unlink()

    def handle(self, event: Event) -> None:
        if self.earned and (event["event"] == "step" or event.get("what") == "Training"):
            self._drop_result()
        self.summary.handle(event)
        self.power.handle(event)
        for extra in self.extras:
            with self._dropped_on_fault(extra):
                extra.handle(event)

    def _keep(self, earned: dict[str, Any], status: str) -> dict[str, Any]:
        """A start without a step can only have made up an evaluation that was owed."""
        renewed = {name: self.values.get(name) for name in ("eval", "best_metric", "checkpoint")}
        self.values.update(earned)
        self.extras = [extra for extra in self.extras if status == "finished" or not isinstance(extra, HwLog)]
        if status == "finished":
            self.values.update(renewed, status=status, error=None)
            write_record(self.result_file, self.values)
        return self.values

    def finish(self, status: str, message: str) -> dict[str, Any]:
        self.values["power"] = self.power.finish()
        try:
            if self.earned and self.earned.get("steps") == self.values["steps"]:
                return self._keep(self.earned, status)
            return self.summary.write(status, message)
        except OSError as error:
            self.values.update(status="failed", error=f"{error}\n{message}".rstrip())
            raise
        finally:
            for extra in self.extras:
                with self._dropped_on_fault(extra):
                    extra.finish()
