"""A TSV, CSV or JSON Lines file as rows of cells, however it was saved."""

from __future__ import annotations

import csv
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trainzoo import text
from trainzoo.data import limits
from trainzoo.errors import Refusal

SEPARATORS = "\t,;|"
_LINES_SAMPLED = 50
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def simplified(title: str) -> str:
    return re.sub(r"[\W_]", "", title.lower())


def number_in(cell: str) -> float | None:
    """Also with a decimal comma, an exponent or full-width digits."""
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None


def read_json(path: Path) -> Any:
    try:
        return json.loads(text.read_text(path, limits.ANNOTATION_BYTES))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not valid JSON: {error}.") from None


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in text.read_lines(path, limit=limits.DOCUMENT_CHARACTERS):
        if not line.strip(" \t\x1a"):
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise Refusal(
                f"{path}, line {number}: not valid JSON ({getattr(error, 'msg', 'too deep')})."
            ) from None
        if not isinstance(value, dict):
            raise Refusal(f"{path}, line {number}: expected one JSON object a line.")
        yield number, value


def _split(lines: Iterator[tuple[int, str]], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    if separator == "\t":  # GLUE's files have stray quotes, so only a well-formed pair counts
        for number, line in lines:
            cells = ((cell, _QUOTED.fullmatch(cell)) for cell in map(str.strip, line.split("\t")))
            yield number, [match[1].replace('""', '"').strip() if match else cell for cell, match in cells]
        return
    csv.field_size_limit(limits.DOCUMENT_CHARACTERS)
    reader, number = (
        csv.reader((line + "\n" for _, line in lines), delimiter=separator, skipinitialspace=True),
        1,
    )
    try:
        for row in reader:
            yield number, [cell.strip() for cell in row]
            number = reader.line_num + 1
    except csv.Error as error:
        raise Refusal(f"{path}, line {number}: {error}. Is a quote left open?") from None


def _cells(path: Path, encoding: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    rows = _split(text.read_lines(path, encoding, limits.DOCUMENT_CHARACTERS), separator, path)
    return ((number, cells) for number, cells in rows if "".join(cells).strip("\x1a"))


def _usual_width(path: Path, encoding: str, separator: str) -> tuple[int, int]:
    """How many of the first rows have the commonest number of cells, and that number."""
    try:
        widths = [
            len(cells) for _, cells in itertools.islice(_cells(path, encoding, separator), _LINES_SAMPLED)
        ]
    except Refusal:
        return 0, 0
    return max(((widths.count(width), width) for width in widths if width > 1), default=(0, 0))


def read_cells(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells, the header among them. Lines of one cell above it are left out."""
    encoding = text.encoding_of(path)
    separator = max(SEPARATORS, key=lambda separator: _usual_width(path, encoding, separator)[0])
    rows = _cells(path, encoding, separator)
    return itertools.dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows)


def require_width(path: Path, number: int, cells: list[str], width: int) -> None:
    if len(cells) < width or any(cells[width:]):
        raise Refusal(f"{path}, line {number}: {len(cells)} cells, where the first row has {width}.")
