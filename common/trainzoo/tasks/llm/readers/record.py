"""The values in a record, and a record that knows which of its fields have been used."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from trainzoo.data.cells import TRUTH, cell_of, list_in, number_in, object_in, text_of
from trainzoo.data.keys import key_of
from trainzoo.tasks.llm.messages import Chat
from trainzoo.tasks.llm.readers.names import BESIDE_A_QUESTION

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMPY_GAP = re.compile(rf"{_STRING}|(?P<gap>(?<=[}})\]])\s+(?=[{{\[]|array\())|(?P<nan>\bnan\b)")
SHORTEST_PASSAGE = 30  # characters. A shorter context is a topic, or a word for none.


def key_of_column(name: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def is_missing(value: Any) -> bool:
    return not (value if isinstance(value, (list, dict)) else text_of(value))


def truth_of(value: Any) -> float | None:
    """1 or 0 for yes or no, however it is spelled; any other number as it is."""
    cell = cell_of(value).lower()
    return TRUTH.get(cell, number_in(cell))


def unpacked(value: Any) -> Any:
    """Tables hold lists and objects as text: JSON, or what Python and NumPy print."""
    if not (isinstance(value, str) and value.lstrip()[:1] in ("[", "{")):
        return value
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(value)
    if not re.search(r"\{|^\s*\[\s*\(", value) and (found := list_in(value)) is not None:
        return found
    with contextlib.suppress(ValueError):
        return object_in(_NUMPY_GAP.sub(lambda m: "," if m["gap"] else "None" if m["nan"] else m[0], value))
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Example(NamedTuple):
    """What a record is read into."""

    where: str
    found: str | list[Chat]  # a text, a chat, or the chosen and the rejected chat
    group: int = 0
    context: int = 0  # the key of the passage that it asks about
    place: float | None = None  # in its chat
    is_listed: bool = False  # it has `messages`, which are a whole chat
    is_good: bool | None = None  # if its last answer is rated
    begins: bool = True  # a text may go on from the one before


class Record:
    """Its values by key, whatever the columns' letter case."""

    def __init__(self, given: Mapping[Any, Any]) -> None:
        self.column_names = {key_of_column(name): name for name in given}
        self.values = {key: given[name] for key, name in self.column_names.items()}
        if isinstance(nested := self.values.get("input"), dict) and "messages" in nested:  # OpenAI's pairs
            del self.values["input"]
            self.values.update(nested)
            self.column_names.update(dict.fromkeys(nested, self.column_names["input"]))
        self.missing = {key for key, value in self.values.items() if is_missing(value)}
        self.used: set[str] = set()

    def has(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key in self.values]

    def filled(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key in self.values and key not in self.missing]

    def take(self, keys: Iterable[str]) -> Any:
        """The first that has a value. Others that repeat it are used with it."""
        filled = self.filled(keys)
        self.used.update(key for key in filled if self.values[key] == self.values[filled[0]])
        return self.values[filled[0]] if filled else None

    def texts(self, keys: Iterable[str]) -> list[str]:
        return [own.strip() for own in map(self.values.get, self.filled(keys)) if isinstance(own, str)]

    def use_if_in(self, keys: Iterable[str], said: str) -> None:
        """A field that only repeats what is trained is harmless."""
        self.used.update(key for key in keys for text in self.texts([key]) if text in said)

    def known(self) -> set[Any]:
        """The column names of the values that are used or missing."""
        return {self.column_names[key] for key in self.used | self.missing}

    def context_key(self) -> int:
        used = [key for key in ("context", "passage", *BESIDE_A_QUESTION) if key in self.used]
        passage = " ".join(str(self.values[key]) for key in used)
        return key_of(passage) if len(passage) >= SHORTEST_PASSAGE else 0
