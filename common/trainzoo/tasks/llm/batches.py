"""A batch holds its sequences padded, and the places by which a network packs them into one stream.

- `tokens`, `attention`: (rows, length), or (rows, 2, length) for pairs. Padding comes last.
- `packed`: flattened, the stream: for each of its tokens, the place in the flattened `tokens`.
- `unpacked`: like `tokens`; each one's place in the stream. Every sequence has at least one.
- `scored`: flattened, the places in the stream whose next token is trained. That token is `label`, and
  `label_weight` is 0 for padding.
- `counted`: a place for each position that the network computes, and as many ones as there are tokens.
- With rated answers, `is_bad`; and a second such stream, under names that begin with MISMATCHED, in which each
  prompt has another sample's answer.

Padding holds any place. Places count from the start of their own micro-batch, so its rows are a batch by
themselves. Where shapes are free, each micro-batch is cut to its own stream's width.
"""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np

from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields
from trainzoo.data.order import ROOM, Request
from trainzoo.engine import Arrays, EngineSpec
from trainzoo.networks.llama.architecture import full_config, obstacle
from trainzoo.settings import Settings
from trainzoo.tasks.base import BaseBatches, Setup, empty_batch
from trainzoo.tasks.llm.samples import SequenceStore, cut, prompt_and_answer, sequence_of, sequences_of
from trainzoo.tasks.texts import FIRST_SYNTHETIC_TOKEN, noise_text, padded_length

Sample = Sequence[np.ndarray]  # one sequence, or a pair; see samples.py
SCORES = ("scored", "label", "label_weight")
STREAM = ("tokens", "attention", "unpacked", "packed", *SCORES)
MISMATCHED = "mismatched_"


def has_pairs(splits: Mapping[str, Any]) -> bool:
    return any(split.first_lengths is not None for split in splits.values())


def has_ratings(splits: Mapping[str, Any]) -> bool:
    return any(split.labels.any() for split in splits.values())


def _width(counts: Sequence[int], micro_batch: int) -> int:
    """That lets each micro-batch's rows hold all of its own."""
    parts = [counts[at : at + micro_batch] for at in range(0, len(counts), micro_batch)]
    return max(-(-sum(part) // len(part)) for part in parts) or 1


def sizes_of(samples: Sequence[Sample], micro_batch: int) -> tuple[int, int, int]:
    """The longest sequence, and the tokens and scored places that a row must have room for."""
    tokens = [sum(map(len, sample)) for sample in samples]
    scored = [sum(int(np.count_nonzero(side["trained"][1:])) for side in sample) for sample in samples]
    longest = max(len(side) for sample in samples for side in sample)
    return longest, _width(tokens, micro_batch), _width(scored, micro_batch)


def fields_at(rows: int, sides: int, length: int, width: int, scored: int) -> Fields:
    padded = (rows, length) if sides == 1 else (rows, sides, length)
    return {
        **dict.fromkeys(("tokens", "attention", "unpacked"), (padded, np.int64)),
        "packed": ((rows, width), np.int64),
        **dict.fromkeys(("scored", "label"), ((rows, scored), np.int64)),
        "label_weight": ((rows, scored), np.float32),
        "valid": ((rows,), np.float32),
    }


def write_micro_batch(batch: Arrays, samples: Sequence[Sample]) -> None:
    """Into zeros."""
    length, flat = batch["tokens"].shape[-1], {name: array.reshape(-1) for name, array in batch.items()}
    # Padding names places in turn, since a card adds up the gradients of one place one after another.
    real = sum(len(side) for sample in samples for side in sample)
    for name, places in (("unpacked", real), ("scored", real), ("packed", len(flat["tokens"]))):
        flat[name][:] = np.arange(len(flat[name])) % places
    place = count = 0
    for number, sequence in enumerate(side for sample in samples for side in sample):
        own, trained = number * length + np.arange(len(sequence)), np.flatnonzero(sequence["trained"][1:])
        stream, scores = place + np.arange(len(sequence)), slice(count, count + len(trained))
        flat["tokens"][own], flat["attention"][own] = sequence["id"], 1
        flat["unpacked"][own], flat["packed"][stream] = stream, own
        flat["scored"][scores], flat["label"][scores] = place + trained, sequence["id"][1:][trained]
        flat["label_weight"][scores] = 1
        place, count = place + len(sequence), scores.stop


def batch_of(samples: Sequence[Sample]) -> Arrays:
    batch = empty_batch(fields_at(len(samples), len(samples[0]), *sizes_of(samples, len(samples))))
    write_micro_batch(batch, samples)
    batch["valid"][:] = 1
    return batch


class Batches(BaseBatches):
    varied_lengths = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.sides, self.is_rated = 2 if has_pairs(setup.splits) else 1, has_ratings(setup.splits)
        self.prefixes = ("", MISMATCHED) if self.is_rated else ("",)
        self.packs = not obstacle(full_config(setup.config.options))
        self.streams = ("packed", "counted") if self.packs else ("packed",)

    def _sample(self, split: Split, index: int, prefix: str) -> Sample:
        if not self.is_rated:
            return sequences_of(split, index)
        # Neighbours often answer the same prompt.
        other = (index + len(split) // 2) % len(split) if prefix else index
        (prompt, _), (_, answer) = (
            prompt_and_answer(sequences_of(split, each)[0]) for each in (index, other)
        )
        return [cut(np.concatenate([prompt, answer]), self.settings.max_length)]

    def _samples(self, request: Request, indices: Any, prefix: str) -> list[Sample]:
        """A row of padding has a token, and nothing to score."""
        samples = [self._sample(self.splits[request.split], index, prefix) for index in indices.tolist()]
        return [*samples, *[[sequence_of([0], False)] * self.sides] * (request.rows - len(samples))]

    def _micro_batch(self, request: Request) -> int:
        return self.settings.micro_batch if request.split == "train" else request.rows

    def _sizes(self, request: Request, prefix: str) -> tuple[int, int, int, bool]:
        """As `sizes_of`, and whether each micro-batch is cut to its own."""
        rows, most = request.rows, self.settings.max_length
        if not len(request.samples):
            return most, most * self.sides, most * self.sides, True
        same_on_all_ranks = self.setup.few_shapes and request.everyone is not None
        shares = np.asarray(request.everyone).reshape(-1, rows) if same_on_all_ranks else [request.samples]
        sizes = [sizes_of(self._samples(request, own, prefix), self._micro_batch(request)) for own in shares]
        length, width, scored = np.max(sizes, axis=0).tolist()
        if same_on_all_ranks or self.settings.framework == "mindspore":  # each shape costs a graph
            width = padded_length(-(-width // self.sides), self.settings, True) * self.sides
            return padded_length(length, self.settings, True), width, width, False
        return length, width, scored, self._micro_batch(request) < rows

    def fields(self, request: Request) -> Fields:
        rows = request.rows
        found: Fields = {"is_bad": ((rows,), np.float32)} if self.is_rated else {}
        for prefix in self.prefixes:
            length, width, scored, trims = self._sizes(request, prefix)
            own = {
                **fields_at(rows, self.sides, length, width, scored),
                "counted": ((rows, width if self.packs else self.sides * length), np.float32),
                **{name + ROOM: ((rows,), np.int64) for name in (*self.streams, *SCORES) if trims},
            }
            found.update({prefix + name: layout for name, layout in own.items()})
        return found

    def _write_stream(self, batch: Arrays, samples: Sequence[Sample], step: int) -> None:
        for at in range(0, len(samples), step):
            part = {name: array[at : at + step] for name, array in batch.items()}
            own = samples[at : at + step]
            write_micro_batch(part, own)
            part["counted"].reshape(-1)[: np.count_nonzero(part["attention"])] = 1
            if "packed" + ROOM in part:
                _, width, scored = sizes_of(own, len(own))
                for name in (*self.streams, *SCORES):
                    part[name + ROOM][:] = scored if name in SCORES else width

    def fill(self, request: Request, batch: Arrays) -> list[Any]:
        for array in batch.values():
            array[:] = 0
        batch["valid"][: len(request.samples)] = 1
        if self.is_rated:
            batch["is_bad"][: len(request.samples)] = self.splits[request.split].labels[request.samples]
        for prefix in self.prefixes:
            own = {name[len(prefix) :]: array for name, array in batch.items() if name.startswith(prefix)}
            self._write_stream(
                own, self._samples(request, request.samples, prefix), self._micro_batch(request)
            )
        return []


def synthetic_split(count: int, settings: Settings, num_classes: int) -> Split:
    split = noise_text(np.zeros(count, np.uint8), settings, settings.max_length)
    split.store = SequenceStore(**vars(split.store), trained=np.broadcast_to(True, len(split.store.values)))
    split.first_lengths = None
    return split


def random_batch(spec: EngineSpec, rows: int, rng: np.random.RandomState, sides: int = 1) -> Arrays:
    """The first sequence is full, and each begins with a prompt."""
    config = spec.config
    lengths = [config.max_length, *rng.randint(config.max_length // 2, config.max_length, rows * sides - 1)]
    ids = [rng.randint(FIRST_SYNTHETIC_TOKEN, config.options["vocab_size"], length) for length in lengths]
    sequences = [sequence_of(own, np.arange(len(own)) >= len(own) // 4) for own in ids]
    return batch_of([sequences[at : at + sides] for at in range(0, len(sequences), sides)])
