"""The two sides of the procedure: a Recorder keeps what it is shown, and a Checker compares with that."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from trainzoo import files
from trainzoo.engine import Arrays
from trainzoo.errors import Refusal

FORMAT = 1
METADATA_KEY = "trainzoo_reference"


@dataclass(frozen=True)
class Difference:
    check: str
    place: str
    error: float  # relative L2


def relative_error(found: Arrays, expected: Arrays, floor: float = 0.0) -> float:
    """Over the arrays together: alone, the gradient of a bias before a BatchNorm is only rounding noise.
    Arrays whose root mean square is below `floor` are measured against that."""
    if {k: a.shape for k, a in found.items()} != {k: a.shape for k, a in expected.items()}:
        return math.inf
    distance = sum(np.square(found[name] - array, dtype=np.float64).sum() for name, array in expected.items())
    size = sum(np.square(array, dtype=np.float64).sum() for array in expected.values())
    size = max(size, floor**2 * sum(array.size for array in expected.values()))
    if not math.isfinite(distance):
        return math.inf
    return math.sqrt(distance / size) if size else math.inf if distance else 0.0


class Recorder:
    def __init__(self, facts: dict[str, Any]) -> None:
        self.facts = {"format": FORMAT, **facts}
        self.arrays: Arrays = {}

    def fact(self, key: str, own: Any) -> Any:
        """The reference's JSON value."""
        self.facts[key] = own
        return own

    def given(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        """Input for both sides, which the reference makes."""
        arrays = make()
        self.arrays.update({f"{key}|{name}": np.array(array, order="C") for name, array in arrays.items()})
        return arrays

    def expect(self, check: str, place: str, arrays: Arrays, floor: float = 0.0) -> None:
        """A result on which both sides should agree."""
        self.given(f"{check}/{place}", lambda: arrays)

    def save(self, path: Path) -> None:
        with files.replacing(path) as partial:
            save_file(self.arrays, str(partial), metadata={METADATA_KEY: json.dumps(self.facts)})
            partial.chmod(0o644)


class Checker:
    def __init__(self, path: Path) -> None:
        try:
            self.file = safe_open(str(path), framework="numpy")
            self.facts = json.loads((self.file.metadata() or {})[METADATA_KEY])
        except (OSError, SafetensorError, KeyError, ValueError):
            raise Refusal(f"{path} is not a whole file from `trainzoo verify --save-reference`.") from None
        if self.facts["format"] > FORMAT:
            raise Refusal(f"{path} is from a newer trainzoo. Upgrade, or save the reference again.")
        self.names: dict[str, list[str]] = {}
        for stored in self.file.keys():  # noqa: SIM118 (not a dict)
            key, _, name = stored.partition("|")
            self.names.setdefault(key, []).append(name)
        self.differences: list[Difference] = []

    def fact(self, key: str, own: Any) -> Any:
        return self.facts[key]

    def _stored(self, key: str) -> Arrays:
        return {name: self.file.get_tensor(f"{key}|{name}") for name in self.names.get(key, [])}

    def given(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        return self._stored(key)

    def expect(self, check: str, place: str, arrays: Arrays, floor: float = 0.0) -> None:
        error = relative_error(arrays, self._stored(f"{check}/{place}"), floor)
        self.differences.append(Difference(check, place, error))


Ledger = Union[Recorder, Checker]
