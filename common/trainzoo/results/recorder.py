"""Everything that the first host writes into the job folder while a run goes on."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Union

from trainzoo import devices
from trainzoo.results.events import Event
from trainzoo.results.hw_log import HwLog
from trainzoo.results.power import PowerSampler
from trainzoo.results.report.formats import JobReport
from trainzoo.results.summary import Summary
from trainzoo.results.tensorboard import TensorBoard
from trainzoo.settings import Settings

Extra = Union[HwLog, TensorBoard, JobReport]


class Recorder:
    """Only result.json is essential: a fault in any other file costs a notice, and that file."""

    def __init__(self, job: Path, settings: Settings, facts: Mapping[str, Any]) -> None:
        self.summary = Summary(job, settings, facts)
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

    def handle(self, event: Event) -> None:
        self.summary.handle(event)
        self.power.handle(event)
        for extra in self.extras:
            with self._dropped_on_fault(extra):
                extra.handle(event)

    def finish(self, status: str, message: str) -> dict[str, Any]:
        self.values["power"] = self.power.finish()
        try:
            return self.summary.write(status, message)
        except OSError as error:
            self.values.update(status="failed", error=f"{error}\n{message}".rstrip())
            raise
        finally:
            for extra in self.extras:
                with self._dropped_on_fault(extra):
                    extra.finish()
