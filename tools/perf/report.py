"""The JSON file's entries as a table: worst first for the terminal, and in the rows' order for the docs."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainzoo import files
from trainzoo.errors import Refusal

from .row import RATE, UNITS

Entries = Mapping[str, Mapping[str, Any]]
BEGIN, END = "<!-- make perf: begin -->", "<!-- make perf: end -->"


@dataclass(frozen=True)
class Line:
    """One measure of one row, beside the peer that is best in it."""

    name: str
    measure: str
    entry: Mapping[str, Any]

    def _cost(self, side: Mapping[str, Any]) -> float:
        median = statistics.median(side["figures"][self.measure])
        return 1 / median if self.measure == RATE else median

    def ratio_to(self, peer: Mapping[str, Any]) -> float:
        """Above 1, trainzoo is better."""
        return self._cost(peer) / self._cost(self.entry["ours"])

    @property
    def peer(self) -> Mapping[str, Any]:
        return min(self.entry["peers"], key=self._cost)

    @property
    def ceiling(self) -> Mapping[str, float] | None:
        return self.entry.get("ceiling") if self.measure == RATE else None

    @property
    def score(self) -> float:
        """The ratio over its target; from 1 on, the target is met."""
        of_ceiling = self.ceiling["share"] / self.ceiling["target"] if self.ceiling else 0
        return round(max(self.ratio_to(self.peer) / self.entry["targets"][self.measure], of_ceiling), 2)

    def figure(self, side: Mapping[str, Any]) -> str:
        values = side["figures"][self.measure]
        spread = f" ({_number(min(values))} to {_number(max(values))})" if len(values) > 1 else ""
        return f"{_number(statistics.median(values))} {UNITS.get(self.measure, self.entry['unit'])}{spread}"

    def cells(self) -> list[str]:
        name = self.name if self.measure == RATE else f"{self.name}, {self.measure}"
        ours, ratio = self.figure(self.entry["ours"]), f"{self.ratio_to(self.peer):.2f}"
        return [
            name,
            str(self.entry["size"]),
            ours,
            self.peer["title"],
            self.figure(self.peer),
            ratio,
            _same(self.peer),
            "; ".join(self.remarks()),
        ]

    def remarks(self) -> Iterator[str]:
        if self.ceiling:
            yield f"{self.ceiling['share']:.0%} of a matrix product's rate"
        for other in (each for each in self.entry["peers"] if each is not self.peer):
            same = f", {_same(other)} the same" if _same(other) else ""
            yield f"{self.ratio_to(other):.2f} against {other['title']}{same}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _same(peer: Mapping[str, Any]) -> str:
    return "{same} of {of}".format(**peer["answers"]) if "answers" in peer else ""


def lines_of(entries: Entries) -> list[Line]:
    measured = ((name, entry) for name, entry in entries.items() if "error" not in entry)
    return [Line(name, measure, entry) for name, entry in measured for measure in entry["targets"]]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def worst_first(entries: Entries) -> list[str]:
    rows = [["Of target", "Target", "Row", "Size", "trainzoo", "Best peer", "", "Ratio", "Same answers", ""]]
    for line in sorted(lines_of(entries), key=lambda line: line.score):
        verdict = f"{line.score:.2f}{' MISS' if line.score < 1 else ''}"
        rows.append([verdict, f"{line.entry['targets'][line.measure]:.3g}", *line.cells()])
    failed = [f"FAILED {name}: {entry['error']}" for name, entry in entries.items() if "error" in entry]
    return [*failed, *(aligned(rows) if rows[1:] else [])]


def markdown(entries: Entries) -> str:
    lines = lines_of(entries)
    if not lines:
        raise Refusal("The file has no measured row for the docs.")

    def listed(key: str) -> str:
        return " or ".join(sorted({str(line.entry[key]) for line in lines}))

    rounds = "one round" if listed("rounds") == "1" else f"{listed('rounds')} rounds"
    rows = [
        ["Row", "Size", "trainzoo", "Best peer", "Its figure", "Ratio", "Same answers", "Also"],
        ["---"] * 8,
    ]
    rows += [line.cells() for line in lines]
    about = f"These rows were measured on {listed('machine')}, in {rounds} each, on {listed('data')}."
    return "\n".join([about, "", *(f"| {' | '.join(row)} |" for row in rows)])


def write_docs(entries: Entries, page: Path) -> None:
    before, _, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    if END not in rest:
        raise Refusal(f"{page} lacks the lines {BEGIN} and {END}, between which the table goes.")
    files.write_text(page, f"{before}{BEGIN}\n{markdown(entries)}\n{rest[rest.index(END) :]}")
