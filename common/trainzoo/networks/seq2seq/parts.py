"""What T5 and Whisper share outside PyTorch: attention over a cache, and generation."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trainzoo.networks.attention import HIDDEN
from trainzoo.networks.seq2seq.search import search

Kit = Any
Tensor = Any
Cached = Any  # a layer's keys and values, each of (rows, heads, length, width)


class Part:
    """With members under the names that checkpoints have for them."""

    def __init__(self, kit: Kit, **members: Any) -> None:
        super().__init__()
        self.kit = kit
        for name, member in members.items():
            setattr(self, name, member)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def distances(kit: Kit, queries: Any, keys: Any) -> Tensor:
    """From each query to each key, when the queries are the last of the keys."""
    return kit.arange(0, keys)[None, :] - kit.arange(keys - queries, keys)[:, None]


def hiding(kit: Kit, is_hidden: Tensor) -> Tensor:
    return kit.fp32(is_hidden) * HIDDEN


def extended(kit: Kit, earlier: Cached | None, new: Cached) -> Cached:
    if earlier is None:
        return new
    return kit.concat((earlier[0], new[0]), 2), kit.concat((earlier[1], new[1]), 2)


def _rows_of(kit: Kit, nested: Any, rows: Tensor) -> Any:
    if isinstance(nested, (list, tuple)):
        return tuple(_rows_of(kit, each, rows) for each in nested)
    return None if nested is None else kit.take(nested, rows)


class EncoderDecoder(Part):
    encoder_inputs: tuple[str, ...]  # the encoder's, in a batch

    def __init__(self, kit: Kit, beams: int, banned: Sequence[Sequence[int]] = (), **members: Any) -> None:
        """`banned` are the tokens that it never generates, and those that it does not begin with."""
        super().__init__(kit, **members)
        self.beams, self.banned = beams, tuple(map(tuple, banned))
        self.next_logits = kit.graph(self._next_logits)

    @abc.abstractmethod
    def sources(self, *inputs: Tensor) -> tuple[Sequence[Cached], Tensor | None]:
        """What each decoder layer attends to, and the bias that hides its padding."""

    @abc.abstractmethod
    def decode(self, tokens: Tensor, cache: Any, sources: Any, source_bias: Any) -> tuple[Tensor, Any]:
        """The states of tokens that follow those in the cache, and the cache with theirs."""

    @abc.abstractmethod
    def scores(self, states: Tensor) -> Tensor: ...

    def _next_logits(self, tokens: Tensor, cache: Any, sources: Any, source_bias: Any) -> tuple[Tensor, Any]:
        states, cache = self.decode(tokens, cache, sources, source_bias)
        return self.kit.fp32(self.scores(states[:, -1:])[:, 0]), cache

    def generate(self, batch: Mapping[str, Tensor]) -> Tensor:
        """The tokens after the `prompt`, padded with `end`."""
        kit = self.kit
        prompt, ends, limits, valid = (
            kit.to_numpy(batch[name]) for name in ("prompt", "end", "limit", "valid")
        )
        end, limit, real = int(ends[0]), int(limits[0]), np.flatnonzero(valid)  # padding might never end
        found = np.full((len(valid), limit), end, np.int64)
        if not len(real):
            return kit.tensor(found)
        attended = self.sources(
            *_rows_of(kit, [batch[name] for name in self.encoder_inputs], kit.tensor(real))
        )
        cache, owners = None, np.arange(len(real))

        def step(tokens: np.ndarray, origins: np.ndarray) -> np.ndarray:
            nonlocal attended, cache, owners
            if not np.array_equal(origins, np.arange(len(owners))):
                cache = _rows_of(kit, cache, kit.tensor(origins))
            if not np.array_equal(owners[origins], owners):  # a text's beams attend to the same
                attended, owners = _rows_of(kit, attended, kit.tensor(origins)), owners[origins]
            logits, cache = self.next_logits(kit.tensor(tokens), cache, *attended)
            return kit.to_numpy(logits)

        texts = search(step, prompt[real], end, limit - prompt.shape[1], self.beams, *self.banned)
        for row, tokens in zip(real, texts):
            found[row, : len(tokens)] = tokens
        return kit.tensor(found)
