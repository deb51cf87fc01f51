"""A sample is one sequence of tokens, or a pair. A sequence has each token's `id`, and whether it is `trained`.

A pair is one row of the store, the chosen sequence first, and the split's `first_lengths` divides it.
A split's `labels` are 1 for an answer that is rated bad, and otherwise 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from trainzoo.data.keys import key_of
from trainzoo.data.language.splits import REQUIRED
from trainzoo.data.ragged import Ragged

TOKEN = np.dtype([("id", np.int32), ("trained", bool)])


def sequence_of(ids: Any, trained: Any = True) -> np.ndarray:
    sequence = np.empty(np.shape(ids), TOKEN)
    sequence["id"], sequence["trained"] = ids, trained
    return sequence


def digested(sequence: Any) -> np.ndarray:
    """As digests and content keys take it. Stored jobs know their data and their split by those."""
    return np.where(sequence["trained"], sequence["id"], -1 - sequence["id"])


@dataclass
class SequenceStore(Ragged):
    trained: np.ndarray = REQUIRED  # for each token

    def sequence(self, row: int) -> np.ndarray:
        return sequence_of(self[row], self.trained[self.span(row)])

    def key(self, row: int, whole: bool) -> int:
        return key_of(digested({"id": self[row], "trained": self.trained[self.span(row)]}))


def sequences_of(split: Any, index: int) -> list[np.ndarray]:
    whole = split.store.sequence(row := split.row(index))
    return [whole] if split.first_lengths is None else np.split(whole, [split.first_lengths[row]])


def cut(sequence: np.ndarray, most: int) -> np.ndarray:
    """Up to its last trained token that fits."""
    return sequence[: np.flatnonzero(sequence["trained"][:most]).max(initial=-1) + 1]


def prompt_and_answer(sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The answer is its last run of trained tokens, and nothing before that is trained."""
    start = np.flatnonzero(~sequence["trained"]).max(initial=0) + 1
    return sequence_of(sequence["id"][:start], False), sequence[start:]


def stretches(sequence: np.ndarray, tokenizer: Any) -> list[tuple[str, bool]]:
    """The text of each run of trained or untrained tokens, and whether it is trained."""
    runs = np.split(sequence, np.flatnonzero(np.diff(sequence["trained"])) + 1)
    return [(tokenizer.decode(run["id"].tolist(), False), run["trained"][0]) for run in runs]
