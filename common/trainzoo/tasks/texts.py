"""What the text tasks share: batches padded to one of a few lengths, and input for `verify` and `predict`."""

from __future__ import annotations

import abc
import math
from dataclasses import replace
from typing import Any

import numpy as np

from trainzoo.data.dataset import UnreadableSample
from trainzoo.data.language.splits import SpecialTokens, TextSplit
from trainzoo.data.language.tokens import PAIR_TOKENS, Tokenizer
from trainzoo.data.loader import Fields, SkippedSample
from trainzoo.data.order import Request
from trainzoo.data.ragged import Ragged
from trainzoo.engine import Arrays, ModelConfig
from trainzoo.errors import Refusal
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseBatches, Run, Setup, empty_batch, main_output

PAIR_SEPARATOR = "|||"
# TensorFlow and MindSpore build a graph for each length, so theirs are few: 8, 12, 16, 24, 32, 48 and so on.
COARSE_FRAMEWORKS = ("tensorflow", "mindspore")
FIRST_SYNTHETIC_TOKEN = 5  # the ids below it stand for special tokens
LARGEST_EXPONENT = 700


def perplexity(loss: float) -> float:
    return math.exp(min(loss, LARGEST_EXPONENT))


def padded_length(longest: int, settings: Settings, few_shapes: bool = False) -> int:
    is_coarse = few_shapes or settings.framework in COARSE_FRAMEWORKS
    shortest, in_an_octave = (16, 2) if is_coarse else (2, 8)
    step = max(2 ** (max(longest, 1).bit_length() - 1) // in_an_octave, 1)
    return min(max(-(-longest // step) * step, shortest), settings.max_length)


def batch_length(setup: Setup, request: Request, lengths: np.ndarray | None, most: int) -> int:
    """From the lengths of the split's samples, which have `most` tokens at most."""
    if lengths is None or not len(request.samples):
        return most
    few_shapes = setup.few_shapes and request.everyone is not None
    longest = int(lengths[request.everyone if few_shapes else request.samples].max())
    return padded_length(longest, replace(setup.settings, max_length=most), few_shapes)


def with_rows(rows: int, row: Fields) -> Fields:
    return {name: ((rows, *shape), dtype) for name, (shape, dtype) in row.items()}


def token_labels(length: int) -> Fields:
    return {"label": ((length,), np.int64), "label_weight": ((length,), np.float32)}


class TextBatches(BaseBatches):
    """`tokens`, `attention` (0 for padding) and `valid`, `segments` where the task has them, and its `targets`."""

    has_token_types = True
    buckets = True  # False where nearly all samples are full blocks

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.texts: dict[str, Any] = dict(setup.splits)
        self.all_lengths = {name: split.lengths() for name, split in self.texts.items() if self.buckets}

    def targets(self, length: int) -> Fields:
        """The other arrays' shapes, without their rows. Unless a task says otherwise, each token has a label."""
        return token_labels(length)

    @abc.abstractmethod
    def sample(self, request: Request, index: int) -> Arrays:
        """One row's arrays, without padding. Raises UnreadableSample."""

    def stored(self, request: Request, index: int) -> Arrays:
        split = self.texts[request.split]
        return with_token_types(split.read(index), split.first_lengths[split.row(index)])

    def fields_at(self, rows: int, length: int) -> Fields:
        names = ("tokens", "attention", "segments") if self.has_token_types else ("tokens", "attention")
        inputs: Fields = dict.fromkeys(names, ((length,), np.int64))
        return with_rows(rows, {**inputs, "valid": ((), np.float32), **self.targets(length)})

    def fields(self, request: Request) -> Fields:
        lengths, most = self.all_lengths.get(request.split), self.settings.max_length
        return self.fields_at(request.rows, batch_length(self.setup, request, lengths, most))

    def fill(self, request: Request, batch: Arrays) -> list[SkippedSample]:
        split, damage = self.texts[request.split], []
        for array in batch.values():
            array[:] = 0
        batch["tokens"][:] = split.special_tokens.pad
        batch["attention"][:, 0] = 1  # also a row without a sample must attend to something
        for row, index in enumerate(request.samples.tolist()):
            try:
                write_row(batch, row, self.augmented(request, index, self.sample(request, index)))
            except UnreadableSample as error:
                damage.append(SkippedSample(request.split, index, f"{split.describe(index)}: {error}"))
        return damage


def with_token_types(tokens: Any, first_length: int) -> Arrays:
    return {"tokens": np.asarray(tokens), "segments": np.arange(len(tokens)) >= first_length}


def write_row(batch: Arrays, row: int, sample: Arrays) -> None:
    for name, value in sample.items():
        batch[name][(row, slice(len(value))) if value.ndim else row] = value
    batch["attention"][row, : len(sample["tokens"])] = 1
    batch["valid"][row] = 1


def noise_text(labels: np.ndarray, settings: Settings, length: int) -> TextSplit:
    count, vocabulary = len(labels), settings.options["vocab_size"]
    tokens = np.random.RandomState(0).randint(FIRST_SYNTHETIC_TOKEN, vocabulary, count * length, np.int32)
    store = Ragged(tokens, np.arange(count + 1) * length, "synthetic")
    special_tokens = SpecialTokens(0, 1, 2, 3, 4, vocabulary)
    return TextSplit(store, labels, special_tokens=special_tokens, first_lengths=np.full(count, length // 2))


def random_text(config: ModelConfig, rows: int, rng: np.random.RandomState, pairs: bool = True) -> Arrays:
    """The first row is full, and each other is padded from somewhere in its second half."""
    length, places = config.max_length, np.arange(config.max_length)
    lengths = np.append(length, rng.randint(length // 2, length, rows - 1))[:, None]
    attention_mask = (places < lengths).astype(np.int64)
    tokens = rng.randint(FIRST_SYNTHETIC_TOKEN, config.options["vocab_size"], (rows, length)) * attention_mask
    pair = {"segments": (places >= lengths // 2) * attention_mask} if pairs else {}
    return {"tokens": tokens, "attention": attention_mask, **pair, "valid": np.ones(rows, np.float32)}


def tokenizer_of(setup: Setup, trained_on: str) -> str:
    if setup.tokenizer is None:
        raise Refusal(f"This job trained on {trained_on}, and has no tokenizer. Name one with --tokenizer.")
    return setup.tokenizer


class TextPredictor:
    """Several threads call it at once, and their calls make one batch."""

    batches: type[TextBatches]
    batch_size = 32
    column_names: tuple[tuple[str, ...], ...] = ()  # in a table, besides the usual ones
    special_tokens: tuple[str, ...] = PAIR_TOKENS  # that its tokenizer must have

    def __init__(self, setup: Setup, run: Run) -> None:
        self.setup, self.settings, self.run = setup, setup.settings, run
        self.tokenizer = Tokenizer(tokenizer_of(setup, "ready tokens"), self.special_tokens)

    def outputs(self, sample: Arrays) -> np.ndarray:
        length = padded_length(len(sample["tokens"]), self.settings)
        batch = empty_batch(self.batches(self.setup).fields_at(1, length))
        write_row(batch, 0, sample)
        return main_output(self.run(batch))[0]
