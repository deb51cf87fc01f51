"""Greedy and beam search over a decoder's logits, by the rules of transformers' `generate` at its defaults."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Callable, NamedTuple

import numpy as np

# Takes each sequence's new tokens, and the row of the last call that it continues. Gives the next token's logits.
Step = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Beam(NamedTuple):
    score: float  # the sum of its tokens' log-probabilities
    tokens: tuple[int, ...]
    origin: int


@dataclass
class Text:
    running: list[Beam]
    finished: list[tuple[float, tuple[int, ...]]] = field(
        default_factory=list
    )  # by mean score, the best first

    def advance(self, candidates: Sequence[Beam], width: int, end: int, most: int) -> None:
        """The candidates come best first."""
        length = len(candidates[0].tokens)
        ended = [beam.tokens[-1] == end or length == most for beam in candidates]
        new = [
            (beam.score / length, beam.tokens) for beam, is_over in zip(candidates[:width], ended) if is_over
        ]
        self.finished = sorted([*self.finished, *new], key=lambda each: -each[0])[:width]
        self.running = [beam for beam, is_over in zip(candidates, ended) if not is_over][:width]
        is_full = len(self.finished) == width
        if is_full and self.running and self.running[0].score / length <= self.finished[-1][0]:
            self.running = []


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def _candidates(beams: Sequence[Beam], scores: np.ndarray, first_row: int, width: int) -> list[Beam]:
    """Twice the width, so that enough go on even if every beam may end."""
    if width == 1:
        return [Beam(0.0, (*beams[0].tokens, int(scores.argmax())), first_row)]
    totals = (scores + np.array([[beam.score] for beam in beams], np.float32)).ravel()
    count = min(2 * width, totals.size)
    best = sorted(np.argpartition(totals, -count)[-count:].tolist(), key=lambda place: -totals[place])
    places = (divmod(place, scores.shape[1]) for place in best)
    return [
        Beam(float(totals[place]), (*beams[row].tokens, token), first_row + row)
        for place, (row, token) in zip(best, places)
    ]


def search(
    step: Step,
    prompts: np.ndarray,
    end: int,
    most: int,
    width: int,
    banned: Sequence[int] = (),
    banned_first: Sequence[int] = (),
) -> list[tuple[int, ...]]:
    """At most `most` tokens after each prompt. A text that has ended takes no more steps."""
    texts = [Text([Beam(0.0, (), row)]) for row in range(len(prompts))]
    tokens, origins, unwanted = prompts, np.arange(len(prompts)), [*banned, *banned_first]
    while len(origins):
        scores = step(tokens, origins) if width == 1 else _log_softmax(step(tokens, origins))
        scores[:, unwanted], unwanted, row = -np.inf, list(banned), 0
        for text in (text for text in texts if text.running):
            count = len(text.running)
            text.advance(_candidates(text.running, scores[row : row + count], row, width), width, end, most)
            row += count
        beams = [beam for text in texts for beam in text.running]
        tokens = np.array([beam.tokens[-1:] for beam in beams], np.int64)
        origins = np.array([beam.origin for beam in beams], np.int64)
    return [text.finished[0][1] for text in texts]
