"""One row's contestants, taking turns."""

from __future__ import annotations

import contextlib
import functools
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trainzoo import catalog, files

from . import readers, running
from .contestants import MATRIX_PRODUCT
from .row import MEMORY, RATE, SECONDS, Contestant, Row, Subject
from .workspace import Workspace

SHOWN_CHARACTERS = 400


def _home_without_graphs(home: Path) -> Path:
    home.mkdir()
    for entry in files.home().iterdir():
        if entry.name != "graphs":
            (home / entry.name).symlink_to(entry)
    return home


def turn(row: Row, contestant: Contestant, workspace: Workspace) -> readers.Reading:
    with files.scratch_folder() as output, contextlib.ExitStack() as beside:
        argv, env = workspace.command(row, contestant, output), workspace.environment(row, contestant)
        if "predictions" in contestant.reader and not row.primer:
            env["TRAINZOO_HOME"] = str(_home_without_graphs(output / "home"))
        if row.busy:
            beside.enter_context(running.started([sys.executable, "-c", "while True: pass"]))
        finished = running.run(argv, env, row.cores, MEMORY in row.targets, contestant.reader == "timm_log")
        found = getattr(readers, contestant.reader)(readers.Evidence(row, finished, output, workspace))
    return replace(found, figures={SECONDS: finished.seconds, MEMORY: finished.gigabytes, **found.figures})


@functools.lru_cache(maxsize=None)
def _ceiling_gflops(workspace: Workspace) -> float:
    alone = Row("", Subject("", ""), 1, MATRIX_PRODUCT, (), {})
    return turn(alone, MATRIX_PRODUCT, workspace).figures[RATE]


def agreement(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, Any]:
    pairs = [(mine.strip(), other.strip()) for mine, other in zip(ours, theirs)]
    differing = [[text[:SHOWN_CHARACTERS] for text in pair] for pair in pairs if pair[0] != pair[1]]
    return {
        "same": len(pairs) - len(differing),
        "of": max(len(ours), len(theirs)),
        "differing": differing[:3],
    }


def prepare(row: Row, workspace: Workspace) -> list[Contestant]:
    """Makes what the contestants need, and returns them, trainzoo first."""
    found = [each for each in (row.ours, *row.peers) if not each.needs or getattr(workspace, each.needs)]
    for contestant in found:
        workspace.command(row, contestant, workspace.folder)
    return found


def play(row: Row, workspace: Workspace, rounds: int) -> dict[str, Any]:
    """The row's entry in the JSON file."""
    contestants = prepare(row, workspace)
    readings: dict[Contestant, list[readers.Reading]] = {each: [] for each in contestants}
    began = time.perf_counter()
    for _ in range(2 if row.primer else 0):  # the second makes the graph
        turn(replace(row, size=row.primer), row.ours, workspace)
    for number in range(rounds):
        # Every other round is in reverse order, so that a machine which slows down favours nobody.
        for contestant in contestants[:: -1 if number % 2 else 1]:
            readings[contestant].append(turn(row, contestant, workspace))

    def side(contestant: Contestant) -> dict[str, Any]:
        found, last, ours = readings[contestant], readings[contestant][-1], readings[row.ours][-1].answers
        entry = {"title": contestant.title, **last.facts}
        entry["figures"] = {measure: [each.figures[measure] for each in found] for measure in row.targets}
        if contestant is not row.ours and contestant.share == 1 and ours and last.answers:
            entry["answers"] = agreement(ours, last.answers)
        return entry

    entry: dict[str, Any] = {
        "task": catalog.find_card(row.subject.model).task,
        "size": row.size,
        "unit": row.unit,
    }
    entry.update(
        targets=dict(row.targets), ours=side(row.ours), peers=[side(peer) for peer in contestants[1:]]
    )
    entry.update(rounds=rounds, seconds=round(time.perf_counter() - began, 1))
    if row.ceiling_share and (tflops := readings[row.ours][-1].facts.get("tflops")):
        entry["ceiling"] = {"share": 1e3 * tflops / _ceiling_gflops(workspace), "target": row.ceiling_share}
    return entry
