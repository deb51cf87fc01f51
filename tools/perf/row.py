"""What a row of the benchmark is made of. Standard library only."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from trainzoo.errors import Refusal

# The measures. Only the rate is better when it is higher.
RATE, SECONDS, FIRST_WORD, MEMORY = "rate", "whole run", "first word", "peak memory"
UNITS = {SECONDS: "s", FIRST_WORD: "s", MEMORY: "GB"}


@dataclass(frozen=True)
class Contestant:
    """A command line. `Workspace.command` fills in its {placeholders}."""

    title: str
    words: str
    reader: str = "line"  # the function of readers.py that finds its figures
    framework: str = ""  # in whose environment it runs; else in trainzoo's core
    libraries: tuple[str, ...] = ()
    share: float = 1  # of the row's input
    needs: str = ""  # an option without which it is left out


@dataclass(frozen=True)
class Subject:
    """A model, its weights and its kind of data, with the peers that do its work."""

    name: str
    model: str
    flags: str = ""
    data: str = ""  # the function of inputs.py that makes it
    predictor: Contestant | None = None
    trainer: Contestant | None = None
    job_flags: str = (
        "--lr 0"  # of the one step that makes a job; by default it leaves the weights as they are
    )


@dataclass(frozen=True)
class Row:
    name: str
    subject: Subject
    size: int  # the inputs; the batch if there are steps; the new tokens of a chat
    ours: Contestant
    peers: tuple[Contestant, ...]
    targets: Mapping[str, float]  # for each measure, how many times better than the best peer
    unit: str = "inputs/s"
    steps: int = 0  # that are timed
    ceiling_share: float = 0  # of the machine's matrix-product rate, which also meets the target
    cores: int | None = None
    primer: int = 0  # inputs of two untimed runs, whose graph `predict` then finds; else it finds none
    busy: bool = False  # beside a process that never sleeps
    device: str = "cpu"


def select(rows: Sequence[Row], patterns: Iterable[str]) -> list[Row]:
    """A pattern is one row's name, or a glob for any run of a name's parts. With ^ in front, it leaves rows out."""

    def matching(pattern: str) -> list[str]:
        if pattern in by_name:
            return [pattern]
        if not (found := [name for name in by_name if fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*")]):
            raise Refusal(f"No row matches {pattern}. `make perf ARGS=--list` lists them.")
        return found

    patterns, by_name = list(patterns), {row.name: row for row in rows}
    wanted = [name for each in patterns if each[0] != "^" for name in matching(each)] or list(by_name)
    unwanted = {name for each in patterns if each[0] == "^" for name in matching(each[1:])}
    return [by_name[name] for name in dict.fromkeys(wanted) if name not in unwanted]
