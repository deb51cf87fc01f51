"""`predict`: a job's network, kept loaded in its framework's environment, and asked a window of inputs at a time."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, List, Union

from tqdm import tqdm

from trainzoo import files
from trainzoo.acceleration import MANY_INPUTS, SAMPLE_IMAGES
from trainzoo.devices.cpu import usable_cores
from trainzoo.errors import Refusal
from trainzoo.launch.calls import Worker
from trainzoo.results.console import printable
from trainzoo.tasks.inputs.plain import Input, InputFinder
from trainzoo.workflows.answers import Answer
from trainzoo.workflows.generating import require_temperature
from trainzoo.workflows.graph_libraries import has_onnx
from trainzoo.workflows.spool import Spool
from trainzoo.workflows.trained import INFERENCE, ONNX, Trained, one_device

Inputs = Union[List[Input], Spool[Input]]
# In a window: enough to overlap decoding with the network, and to sort texts by length.
BATCHES, TEXT_BATCHES = 4, 8
LARGEST_WINDOW = 1024  # an input may have a thread
FAST_PATHS = ("auto", "off")


@dataclass(frozen=True)
class Asking:
    drawings: Path  # also for masks
    draws: bool = True
    top: int = 5
    threshold: float | None = None
    batch_size: int | None = None
    progress: bool = False
    quiet: bool = False
    generation: Mapping[str, Any] = field(default_factory=dict)  # what a chat model was asked for


def notice(text: str) -> None:
    print(f"Notice: {printable(text)}", file=sys.stderr)


class Predictions:
    """The framework starts with the first batch, and again after an interruption."""

    def __init__(
        self,
        trained: Trained,
        framework: str | None,
        device: str | None,
        tokenizer: str | None = None,
        fast: bool = True,
    ) -> None:
        self.trained, self.framework = trained, framework or trained.settings.framework
        task = trained.card.task_spec
        self._predictor, self._finder = task.find("predict", "Predictor"), task.for_inputs("InputFinder")
        self.kind: str = self._finder.name
        self.batch_size: int | None = getattr(self._predictor, "batch_size", None)
        self.finds_objects: bool = getattr(self._predictor, "finds_objects", False)
        tokenizer = tokenizer and task.modality.find_tokenizer(tokenizer)
        arguments, purposes = trained.loading(self.framework, tokenizer)
        self._hardware, self._purposes = one_device(device), [*purposes, *task.modality.predict_libraries]
        self._generates = hasattr(self._predictor, "answer_all")
        self._fast = (
            fast and (self.framework, self._hardware.vendor) == ("pytorch", "cpu") and not self._generates
        )
        self._arguments = {**arguments, "vendor": self._hardware.vendor, "fast": self._fast}
        self.worker = self._new_worker()

    def _new_worker(self) -> Worker:
        return Worker(
            self.framework, f"{INFERENCE}:Answerer", self._arguments, self._hardware, self._purposes
        )

    def _add_onnx(self, installs: bool, say: Callable[[str], None]) -> None:
        """Only many inputs are worth an install, and a new process in place of one that runs."""
        may_add = self._fast and ONNX not in self._purposes and (installs or not self.worker.is_running)
        if may_add and has_onnx(self._purposes, installs, say):
            self._purposes = [*self._purposes, ONNX]
            self.worker = self._new_worker()

    def close(self) -> None:
        self.worker.close()

    def finder(
        self, column: str | None = None, skipped: Sequence[Path] = (), quiet: bool = False
    ) -> InputFinder:
        say, resolved = (lambda text: None) if quiet else notice, [path.resolve() for path in skipped]
        return self._finder(say, self._predictor, column, self.trained.info.settings, resolved)

    def check(self, inputs: Inputs, asking: Asking) -> None:
        name = self.trained.card.name
        if asking.threshold is not None and not self.finds_objects:
            raise Refusal(f"--threshold is for a detector, which {name} is not.")
        if asking.generation and not hasattr(self._predictor, "generate_with"):
            flag = next(iter(asking.generation)).replace("_", "-")
            raise Refusal(f"--{flag} is for a chat model, which {name} is not.")
        require_temperature(asking.generation)
        if (asking.batch_size or 1) > 1 and not self.batch_size:
            raise Refusal(f"--batch-size: {name} answers one input at a time.")
        if inputs and all(given.error for given in inputs):
            raise Refusal(str(next(iter(inputs)).error))

    def _window_sizes(self, rows: int) -> Iterator[int]:
        """How many inputs each call takes. The first is short, so that the first answer and a graph come soon."""
        if self._generates or rows == 1:
            return itertools.repeat(max(rows, getattr(self._predictor, "window", rows)))
        is_text = self.trained.card.task_spec.modality.variable_length
        batches, first = (TEXT_BATCHES, rows) if is_text else (BATCHES, SAMPLE_IMAGES if self._fast else rows)
        window = min(batches * max(rows, 2 * usable_cores()), LARGEST_WINDOW)
        return itertools.chain([first], itertools.repeat(max(window // rows, 1) * rows))

    def _for_predictor(self, inputs: Inputs, drawings: Path) -> Iterable[tuple[Any, str]]:
        """The name of a drawing depends on all the inputs. Those that get none need not be in memory together."""
        convert: Any = self._finder.for_predictor
        if any(drawing for _, drawing in convert(list(itertools.islice(inputs, 1)), drawings)):
            return Spool(convert(list(inputs), drawings))
        return (convert([given], drawings)[0] for given in inputs)

    def answers(self, inputs: Inputs, asking: Asking) -> Iterator[Answer]:
        """In the inputs' order. One that cannot be read has an `error`."""
        self.check(inputs, asking)
        total, rows = len(inputs), asking.batch_size or self.batch_size or 1
        say = (lambda text: None) if asking.quiet else notice
        self._add_onnx(total >= MANY_INPUTS, say)
        options = {
            "top": asking.top,
            "threshold": asking.threshold,
            "draws": asking.draws,
            "batch_size": rows,
            "generation": dict(asking.generation),
        }
        asked, later = zip(inputs, self._for_predictor(inputs, asking.drawings)), total
        windows = (list(itertools.islice(asked, size)) for size in self._window_sizes(rows))
        with tqdm(
            total=total, unit=self.kind, disable=not asking.progress or total <= rows, leave=False
        ) as bar:
            for window in itertools.takewhile(len, windows):
                later -= len(window)
                readable = [pair for given, pair in window if not given.error]
                with files.writing_to(asking.drawings):
                    reply = self.worker.call(
                        "answer", dict(inputs=readable, total=total, later=later, **options)
                    )
                bar.clear()  # the caller may print
                for text in reply.get("notices", ()):
                    say(text)
                found = iter(reply["answers"])
                for given, _ in window:
                    answer = {"error": given.error} if given.error else next(found)
                    yield {self.kind: given.given, **given.origin, **answer}
                bar.update(len(window))
                bar.refresh()
