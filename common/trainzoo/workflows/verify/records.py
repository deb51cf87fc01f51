"""verified.json: what `make verify-all` found for one entry, and whether it still describes the entry."""

from __future__ import annotations

import ast
import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import trainzoo
from trainzoo import files
from trainzoo.card import Card

FORMAT = 1
RECORD_FILE = "verified.json"
REFERENCE = "pytorch"
# The rest of a card is prose, which changes no run.
_CARD_FIELDS = (
    "task",
    "num_classes",
    "recipe",
    "sample",
    "threshold",
    "verify",
    "parameters",
    "options",
    "init",
)
_BLOCKS = "trainzoo.frameworks."


@dataclass(frozen=True, eq=False)
class Entry:
    """A model in one framework."""

    card: Card
    framework: str

    def __str__(self) -> str:
        return f"{self.card.name}/{self.framework}"

    @property
    def folder(self) -> Path:
        return self.card.folder / self.framework

    @property
    def reference(self) -> str:
        return REFERENCE if REFERENCE in self.card.frameworks else self.card.frameworks[0]


@dataclass(frozen=True)
class Stage:
    name: str
    passed: bool
    found: str


@dataclass(frozen=True)
class Record:
    hash: str
    date: str
    hardware: str
    versions: dict[str, str]
    seconds: int
    stages: list[Stage]
    ran_as: str | None = None  # the hash of the code that ran, where it was since respelt to the same effect

    @property
    def passed(self) -> bool:
        return all(stage.passed for stage in self.stages)


def entries(cards: list[Card]) -> list[Entry]:
    return [Entry(card, framework) for card in cards for framework in card.frameworks]


def _with_blocks(path: Path, found: dict[Path, bytes]) -> None:
    """A file, and the shared blocks, layers and losses that it imports."""
    if path in found or not path.is_file():
        return
    found[path] = path.read_bytes().replace(b"\r\n", b"\n")
    for node in ast.walk(ast.parse(found[path])):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(_BLOCKS):
            module = Path(trainzoo.__file__).parent.joinpath(*node.module.split(".")[1:])
            for imported in (module, *(module / alias.name for alias in node.names)):
                _with_blocks(imported.with_suffix(".py"), found)


def entry_hash(entry: Entry) -> str:
    """Of the card, the entry's code, and the code of the reference that it is compared with."""
    card = entry.card
    sources: dict[Path, bytes] = {}
    for path in (
        *sorted(card.folder.glob("*.py")),
        entry.folder / "model.py",
        card.folder / entry.reference / "model.py",
    ):
        _with_blocks(path, sources)
    digest = hashlib.sha256(json.dumps([getattr(card, name) for name in _CARD_FIELDS]).encode())
    for source in sources.values():
        digest.update(source)
    return digest.hexdigest()[:16]


def read_record(entry: Entry) -> Record | None:
    try:
        stored: dict[str, Any] = files.read_json(entry.folder / RECORD_FILE)
        if stored.pop("format") != FORMAT:
            return None
        stored["stages"] = [Stage(**stage) for stage in stored["stages"]]
        return Record(**stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def write_record(entry: Entry, record: Record) -> None:
    files.write_json(entry.folder / RECORD_FILE, {"format": FORMAT, **asdict(record)})


def status(entry: Entry) -> str:
    """passed, failed, stale or missing."""
    record = read_record(entry)
    if record is None:
        return "missing"
    if record.hash != entry_hash(entry):
        return "stale"
    return "passed" if record.passed else "failed"
