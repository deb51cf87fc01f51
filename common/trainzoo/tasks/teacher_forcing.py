"""Batches for sequence-to-sequence tasks. Besides its task's input, a batch holds:

- `decoder_tokens`, `label`: the target without its last token, and without its first. `label_weight` is 0 for the
  prompt and for padding.
- `prompt`, `end`, `limit`: the `predict` hook generates from the prompt, up to that token or that many tokens in all.
  It gives the new tokens alone.
"""

from __future__ import annotations

import abc
from typing import Any

import numpy as np

from trainzoo.data.dataset import UnreadableSample
from trainzoo.data.language.splits import SpecialTokens
from trainzoo.data.language.targets import Seq2SeqSplit
from trainzoo.data.loader import Fields, SkippedSample
from trainzoo.data.order import Request
from trainzoo.data.ragged import Ragged, Strings
from trainzoo.data.stores import Store
from trainzoo.engine import Arrays
from trainzoo.tasks.base import BaseBatches, Setup
from trainzoo.tasks.texts import FIRST_SYNTHETIC_TOKEN, batch_length, token_labels, with_rows

SYNTHETIC_TARGET = 32  # tokens


def noise_split(inputs: Store, count: int, most: int, vocabulary: int) -> Seq2SeqSplit:
    length = min(most, SYNTHETIC_TARGET)
    tokens = np.random.RandomState(1).randint(FIRST_SYNTHETIC_TOKEN, vocabulary, (count, length), np.int32)
    tokens[:, [0, -1]] = 0, 1
    return Seq2SeqSplit(
        inputs,
        np.zeros(count, np.uint8),
        special_tokens=SpecialTokens(vocabulary=vocabulary),
        targets=Ragged(tokens.ravel(), np.arange(count + 1) * length),
        references=Strings.of([""] * count),
    )


def random_targets(rows: int, most: int, vocabulary: int, rng: np.random.RandomState) -> Arrays:
    length = min(most, SYNTHETIC_TARGET)
    tokens = rng.randint(FIRST_SYNTHETIC_TOKEN, vocabulary, (rows, length))
    counted = np.arange(length - 1) < rng.randint(length // 2, length, (rows, 1))
    return {
        "decoder_tokens": tokens[:, :-1].copy(),
        "label": tokens[:, 1:].copy(),
        "label_weight": counted.astype(np.float32),
        "prompt": tokens[:, :1].copy(),
        "end": np.ones(rows, np.int64),
        "limit": np.full(rows, most),
        "valid": np.ones(rows, np.float32),
    }


class Seq2SeqBatches(BaseBatches):
    varied_lengths = True

    def __init__(self, setup: Setup, most: int) -> None:
        """A target has `most` tokens at most."""
        super().__init__(setup)
        self.pairs: dict[str, Any] = dict(setup.splits)
        self.most = most
        self.target_lengths = {name: own.targets.lengths(own.rows) - 1 for name, own in self.pairs.items()}

    @abc.abstractmethod
    def input_fields(self, request: Request) -> Fields:
        """Without their rows."""

    @abc.abstractmethod
    def inputs(self, split: Seq2SeqSplit, index: int) -> Arrays:
        """One row's, without padding. Raises UnreadableSample."""

    def fields(self, request: Request) -> Fields:
        length = batch_length(self.setup, request, self.target_lengths.get(request.split), self.most)
        row: Fields = {
            **self.input_fields(request),
            "decoder_tokens": ((length,), np.int64),
            **token_labels(length),
            "prompt": ((next(iter(self.pairs.values())).prompt_length,), np.int64),
            **dict.fromkeys(("end", "limit"), ((), np.int64)),
            "valid": ((), np.float32),
        }
        return with_rows(request.rows, row)

    def fill(self, request: Request, batch: Arrays) -> list[SkippedSample]:
        split, damage = self.pairs[request.split], []
        for values in batch.values():
            values[:] = 0
        batch["prompt"][:], batch["end"][:] = split.target(0)[: split.prompt_length], split.target(0)[-1]
        batch["limit"][:] = self.most
        for row, index in enumerate(request.samples.tolist()):
            target = split.target(index)
            try:
                sample = {**self.inputs(split, index), "decoder_tokens": target[:-1], "label": target[1:]}
            except UnreadableSample as error:
                damage.append(SkippedSample(request.split, index, f"{split.describe(index)}: {error}"))
                continue
            for name, values in self.augmented(request, index, sample).items():
                batch[name][row, : len(values)] = values
            batch["label_weight"][row, split.prompt_length - 1 : len(target) - 1] = batch["valid"][row] = 1
        return damage
