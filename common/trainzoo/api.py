"""The Python API, which `import trainzoo` gives. See docs/guides/python.md."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from trainzoo import catalog, files, values, zoo
from trainzoo.card import ModelCard
from trainzoo.cli.parser import Parser
from trainzoo.cli.training_flags import add_training_flags, given_settings
from trainzoo.errors import Refusal, TrainzooError
from trainzoo.launch import interpreters
from trainzoo.launch.environments import framework_version, with_libraries
from trainzoo.results.job import RESULT_FILE
from trainzoo.settings import checked, parse_framework, parse_setting
from trainzoo.workflows import inference
from trainzoo.workflows import train as training
from trainzoo.workflows import trained as jobs
from trainzoo.workflows.generating import SAMPLING, asked_for
from trainzoo.workflows.output import as_typed
from trainzoo.workflows.predicting import FAST_PATHS, Asking, Predictions
from trainzoo.workflows.request import Request


@dataclass(frozen=True)
class Job:
    """A finished run. It stands for its folder wherever a path is taken."""

    path: Path
    result: dict[str, Any] = field(repr=False)  # its result.json

    def __fspath__(self) -> str:
        return str(self.path)


@contextlib.contextmanager
def _silenced(quiet: bool) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if quiet:
            nowhere = stack.enter_context(open(os.devnull, "w", errors="replace"))
            stack.enter_context(contextlib.redirect_stdout(nowhere))
            stack.enter_context(contextlib.redirect_stderr(nowhere))
        yield


def _flags(card: ModelCard, given: Mapping[str, Any]) -> Iterator[str]:
    for name, value in given.items():
        spec = card.task_spec.known_settings.get(name)
        flag = spec.flags[-1] if spec else "--" + name.replace("_", "-")
        if name == "options":
            yield from (f"--set={key}={as_typed(option)}" for key, option in (value or {}).items())
        elif value is True:
            yield flag
        elif value is False and spec:
            yield f"--no-{spec.flags[0][2:]}" if spec.parse is values.switch else f"{flag}=False"
        elif value is not None and not (value is False and name in ("amp", "test_only", "test_loading")):
            yield f"{flag}={as_typed(value)}"


def train(
    model: str | os.PathLike[str], /, framework: str | None = None, *, quiet: bool = False, **flags: Any
) -> Job:
    """Train as `trainzoo train` does, and return the finished job.

    Each flag is a keyword: `data_path="photos", epochs=5, finetune=True`. `options={...}` is `--set`.
    Raises Refusal for wrong input, and TrainzooError if the run fails. An interrupt saves a checkpoint first.
    """
    card = catalog.find_card(os.fspath(model))
    parser = Parser("trainzoo train")
    parser.add_framework()
    words = list(_flags(card, {"framework": framework, **flags}))
    named = flags.get("algorithm")
    algorithm = named and parse_setting("algorithm", as_typed(named), "--algorithm")
    add_training_flags(parser, card.task_spec, algorithm)
    arguments = parser.parse(words)
    command = [*zoo.own_command(), "train", os.fspath(model), *words]
    if arguments.dry_run:
        raise Refusal(f"A dry run makes no job. Run: {shlex.join(command)}")
    with _silenced(quiet):
        finished = training.train(Request(card, arguments.framework, given_settings(arguments), command))
    outcome = finished.outcome
    if outcome.status == "interrupted":
        raise KeyboardInterrupt(f'To go on: resume="{finished.job}"')
    if outcome.exit_status:
        raise (Refusal if outcome.exit_status == Refusal.exit_status else TrainzooError)(outcome.message)
    if finished.job is None:  # of several hosts, only the first has it
        return Job(Path(), {})
    return Job(finished.job.absolute(), files.read_json(finished.job / RESULT_FILE))


def _is_one_input(inputs: Any) -> bool:
    is_array = getattr(inputs, "ndim", None) in (2, 3)
    is_value = isinstance(inputs, (str, bytes, os.PathLike, Image.Image, dict))
    is_chat = (
        isinstance(inputs, list) and bool(inputs) and all(isinstance(t, dict) and "role" in t for t in inputs)
    )
    return is_array or is_value or is_chat or not hasattr(inputs, "__iter__")


class Model:
    """A trained network, from `load`. It runs in its framework's own environment, which stays loaded until `close`."""

    def __init__(self, predictions: Predictions, quiet: bool) -> None:
        self._predictions, self._trained, self._quiet = predictions, predictions.trained, quiet

    @property
    def classes(self) -> list[str]:
        return list(self._trained.info.classes)

    def predict(
        self,
        inputs: Any,
        *,
        top: int = 5,
        threshold: float | None = None,
        batch_size: int | None = None,
        output_dir: str | os.PathLike[str] | None = None,
        system: str | None = None,
        think: bool = False,
        max_new_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> list[dict[str, Any]]:
        """A list of answers, as `trainzoo predict --json` gives them, for one input or several.

        An image is a path, a PIL image or a uint8 RGB array; a path may also be a folder, pattern or table.
        A speech model takes paths alone.
        For a text model a `str` is a text, a tuple of two in a list is a pair, and a `Path` is a file of texts.
        A chat model also takes a list of turns, or a dict such as a table's row; the last six keywords are for it.
        An input that cannot be read has an `error`; if none can, that is raised. `output_dir` gets drawings.
        """
        sampling = dict(zip(SAMPLING, (max_new_tokens, temperature, top_p, seed)))
        generation = {
            name: checked(SAMPLING[name][0], own, name) for name, own in asked_for(sampling).items()
        }
        generation.update(
            asked_for({"system": system and checked(values.text, system, "system"), "think": bool(think)})
        )
        several = [inputs] if _is_one_input(inputs) else inputs
        finder, found = self._predictions.finder(quiet=self._quiet), []
        starts_quietly = self._quiet and not self._predictions.worker.is_running
        with files.scratch_folder() as scratch, _silenced(starts_quietly):
            asking = Asking(
                Path(output_dir or scratch / "drawn"),
                output_dir is not None,
                checked(values.whole(1), top, "top"),
                None if threshold is None else checked(values.number(0, 1), threshold, "threshold"),
                None if batch_size is None else checked(values.whole(1, 1024), batch_size, "batch_size"),
                not self._quiet,
                self._quiet,
                generation,
            )
            for number, given in enumerate(several):
                found += with_libraries(functools.partial(finder.of_value, given, scratch / str(number)))
            answers = [self._kept(answer, scratch) for answer in self._predictions.answers(found, asking)]
        if answers and all("error" in answer for answer in answers):
            raise Refusal(answers[0]["error"])
        return answers

    @staticmethod
    def _kept(answer: dict[str, Any], scratch: Path) -> dict[str, Any]:
        """With a mask as an array, and without the names of files that are about to go."""
        if isinstance(answer.get("mask"), str):
            with Image.open(answer["mask"]) as mask:
                answer["mask"] = np.array(mask)
        return {k: v for k, v in answer.items() if not (isinstance(v, str) and v.startswith(str(scratch)))}

    def export(self, to: str = "onnx", output_dir: str | os.PathLike[str] | None = None) -> Path:
        """As `trainzoo export` does. Returns the folder, by default export/<to> in the job's."""
        target = checked(values.choice(*jobs.TARGETS), to, "to")
        folder = Path(output_dir or self._trained.folder / "export" / target).absolute()
        with _silenced(self._quiet):
            if report := jobs.export(self._trained, target, folder):
                print(report)
        return folder

    @functools.cached_property
    def network(self) -> Any:
        """The framework's own object, such as a torch.nn.Module: a copy in this process, on the CPU."""
        framework = self._predictions.framework
        if not framework_version(framework, interpreters.installed_on(sys.path)):
            raise TrainzooError(
                f"`network` needs {framework} in this Python: pip install 'trainzoo[{framework}]'. `predict` does not."
            )
        return inference.load(**self._trained.loading(framework)[0], vendor="cpu").inference_network()

    def close(self) -> None:
        """Free the memory and the device. Another `predict` loads it again."""
        self._predictions.close()

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<trainzoo.Model {self._trained.card.name} from {self._trained.checkpoint}>"


def load(
    job: str | os.PathLike[str],
    framework: str | None = None,
    *,
    device: str | None = None,
    fast_paths: str = "auto",
    quiet: bool = False,
) -> Model:
    """A job's best checkpoint, or a checkpoint file; by default in the framework that trained it.

    `fast_paths="off"` keeps the network in its framework, where ONNX Runtime might run it.
    """
    named = framework and checked(parse_framework, framework, "framework")
    fast = checked(values.choice(*FAST_PATHS), fast_paths, "fast_paths") == "auto"
    return Model(Predictions(jobs.open_trained(os.fspath(job)), named, device, fast=fast), quiet)
