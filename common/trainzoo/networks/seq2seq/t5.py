"""T5, under transformers' names and from its initial weights. The residual states stay in fp32."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal
from trainzoo.networks.seq2seq.options import FP16_HEADROOM, Options, is_tied
from trainzoo.networks.seq2seq.parts import (
    Cached,
    EncoderDecoder,
    Kit,
    Part,
    Tensor,
    distances,
    extended,
    hiding,
)


def position_buckets(count: int, farthest: int, is_causal: bool) -> np.ndarray:
    """For each distance from -farthest to farthest. Near ones have a bucket each, and far ones share."""
    signed = np.arange(-farthest, farthest + 1)
    count, apart = (count, np.maximum(-signed, 0)) if is_causal else (count // 2, np.abs(signed))
    exact = count // 2
    # In fp32, whose rounding decides the bucket of a distance on a boundary.
    share = np.log(np.maximum(apart, exact).astype(np.float32) / exact) / np.float32(
        math.log(farthest / exact)
    )
    shared = np.minimum(exact + (share * (count - exact)).astype(np.int64), count - 1)
    return np.where(apart < exact, apart, shared) + (0 if is_causal else count * (signed > 0))


def _norm(kit: Kit, options: Options) -> Any:
    return kit.RMSNorm(options["d_model"], options["layer_norm_epsilon"])


class Attention(Part):
    def __init__(self, kit: Kit, options: Options, has_positions: bool = False) -> None:
        super().__init__(kit)
        width, self.heads = options["d_model"], options["num_heads"]
        inner, self.gain = (
            self.heads * options["d_kv"],
            options["d_kv"] ** 0.5,
        )  # T5 does not scale its scores
        self.q = kit.dense(width, inner, (width * options["d_kv"]) ** -0.5)
        self.k, self.v = (kit.dense(width, inner, width**-0.5) for _ in range(2))
        self.o = kit.dense(inner, width, inner**-0.5)
        self.attend = kit.Attention(options["dropout_rate"])
        if has_positions:
            count = options["relative_attention_num_buckets"]
            self.relative_attention_bias = kit.Embedding(count, self.heads, width**-0.5)

    def cached(self, states: Tensor) -> Cached:
        return self.kit.split_heads(self.k(states), self.heads), self.kit.split_heads(
            self.v(states), self.heads
        )

    def over(self, states: Tensor, cached: Cached, bias: Tensor) -> Tensor:
        query = self.kit.split_heads(self.q(states) * self.gain, self.heads)
        return self.kit.fp32(self.o(self.kit.merge_heads(self.attend(query, cached[0], cached[1], bias))))


class FeedForward(Part):
    def __init__(self, kit: Kit, options: Options) -> None:
        super().__init__(kit)
        width, inner, kind = options["d_model"], options["d_ff"], options["feed_forward_proj"]
        activation = "gelu_new" if kind == "gated-gelu" else kind.rpartition("gated-")[2]
        if activation not in kit.ACTIVATIONS:
            raise Refusal(f"T5 with the `feed_forward_proj` {kind!r} runs only in PyTorch.")
        self.activate, self.is_gated = kit.ACTIVATIONS[activation], kind.startswith("gated-")
        for name in ("wi_0", "wi_1") if self.is_gated else ("wi",):
            setattr(self, name, kit.dense(width, inner, width**-0.5))
        self.wo, self.dropout = kit.dense(inner, width, inner**-0.5), kit.dropout(options["dropout_rate"])

    def forward(self, states: Tensor) -> Tensor:
        inner = self.kit.fp32(self.activate(self.wi_0(states) if self.is_gated else self.wi(states)))
        if self.is_gated:
            inner = inner * self.kit.fp32(self.wi_1(states))
        return self.kit.fp32(self.wo(self.dropout(inner) / FP16_HEADROOM)) * FP16_HEADROOM


class Block(Part):
    def __init__(self, kit: Kit, options: Options, is_first: bool, is_decoder: bool) -> None:
        super().__init__(kit, dropout=kit.dropout(options["dropout_rate"]))
        parts = {"SelfAttention": kit.module(Attention, options, is_first)}
        if is_decoder:
            parts["EncDecAttention"] = kit.module(Attention, options)
        parts["DenseReluDense"] = kit.module(FeedForward, options)
        self.layer = kit.layers(
            kit.module(Part, **{name: part}, layer_norm=_norm(kit, options)) for name, part in parts.items()
        )

    def step(
        self, states: Tensor, bias: Tensor, earlier: Cached | None, source: Cached | None, source_bias: Any
    ) -> tuple[Tensor, Cached]:
        normed, own = self.layer[0].layer_norm(states), self.layer[0].SelfAttention
        cached = extended(self.kit, earlier, own.cached(normed))
        states = states + self.dropout(own.over(normed, cached, bias))
        if source is not None:
            normed = self.layer[1].layer_norm(states)
            states = states + self.dropout(self.layer[1].EncDecAttention.over(normed, source, source_bias))
        last = self.layer[-1]
        return states + self.dropout(last.DenseReluDense(last.layer_norm(states))), cached

    def source(self, encoded: Tensor) -> Cached:
        return self.layer[1].EncDecAttention.cached(encoded)

    def forward(self, states: Tensor, bias: Tensor, encoded: Any = None, source_bias: Any = None) -> Tensor:
        return self.step(states, bias, None, None if encoded is None else self.source(encoded), source_bias)[
            0
        ]


class Stack(Part):
    def __init__(self, kit: Kit, options: Options, depth: int, is_decoder: bool) -> None:
        super().__init__(kit, dropout=kit.dropout(options["dropout_rate"]))
        self.block = kit.layers(kit.module(Block, options, not number, is_decoder) for number in range(depth))
        self.final_layer_norm = _norm(kit, options)
        count, self.farthest = (
            options[f"relative_attention_{name}"] for name in ("num_buckets", "max_distance")
        )
        self.buckets, self.is_causal = (
            kit.tensor(position_buckets(count, self.farthest, is_decoder)),
            is_decoder,
        )

    def position_bias(self, queries: Any, keys: Any) -> Tensor:
        """Every layer takes the first one's."""
        kit = self.kit
        apart = distances(kit, queries, keys)
        buckets = kit.take(self.buckets, kit.clip(apart, -self.farthest, self.farthest) + self.farthest)
        by_head = self.block[0].layer[0].SelfAttention.relative_attention_bias(buckets)
        bias = kit.fp32(kit.transpose(by_head, (2, 0, 1)))
        return bias + hiding(kit, apart > 0) if self.is_causal else bias

    def forward(self, states: Tensor, source_bias: Tensor, encoded: Any = None) -> Tensor:
        length = self.kit.size(states, 1)
        states, bias = self.dropout(states), self.position_bias(length, length)
        if encoded is None:
            bias = bias + source_bias
        for block in self.block:
            states = block(states, bias) if encoded is None else block(states, bias, encoded, source_bias)
        return self.dropout(self.final_layer_norm(states))


class T5(EncoderDecoder):
    encoder_inputs = ("tokens", "attention")

    def __init__(self, kit: Kit, config: ModelConfig) -> None:
        super().__init__(kit, config.settings["num_beams"])
        options, depth = config.options, config.options["num_layers"]
        self.shared = kit.Embedding(options["vocab_size"], options["d_model"], 1.0)
        self.encoder = kit.module(Stack, options, depth, False)
        self.decoder = kit.module(Stack, options, options.get("num_decoder_layers") or depth, True)
        self.is_tied, self.output_scale = is_tied(options), options["d_model"] ** -0.5
        if not self.is_tied:
            self.lm_head = kit.dense(options["d_model"], options["vocab_size"], self.output_scale)

    def embedded(self, tokens: Tensor) -> Tensor:
        return self.kit.fp32(self.shared(tokens))

    def encode(self, tokens: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        source_bias = hiding(self.kit, attention_mask < 1)[:, None, None, :]
        return self.encoder(self.embedded(tokens), source_bias), source_bias

    def sources(self, *inputs: Tensor) -> tuple[Any, Tensor]:
        encoded, source_bias = self.encode(*inputs)
        return tuple(block.source(encoded) for block in self.decoder.block), source_bias

    def decode(self, tokens: Tensor, cache: Any, sources: Any, source_bias: Any) -> tuple[Tensor, Any]:
        length, states, grown = self.kit.size(tokens, 1), self.embedded(tokens), []
        bias = self.decoder.position_bias(length, length + (self.kit.size(cache[0][0], 2) if cache else 0))
        for number, block in enumerate(self.decoder.block):
            states, cached = block.step(states, bias, cache and cache[number], sources[number], source_bias)
            grown.append(cached)
        return self.decoder.final_layer_norm(states), tuple(grown)

    def scores(self, states: Tensor) -> Tensor:
        return self.shared.scores(states * self.output_scale) if self.is_tied else self.lm_head(states)

    def forward(self, tokens: Tensor, attention_mask: Tensor, decoder_tokens: Tensor) -> Tensor:
        encoded, source_bias = self.encode(tokens, attention_mask)
        return self.scores(self.decoder(self.embedded(decoder_tokens), source_bias, encoded))
