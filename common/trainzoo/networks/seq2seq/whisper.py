"""Whisper, under transformers' names and from its initial weights. The residual states stay in fp32."""

from __future__ import annotations

from typing import Any

import numpy as np

from trainzoo.engine import ModelConfig
from trainzoo.networks.seq2seq.options import Options, banned_tokens, require_audio_window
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

SPREAD = 0.02
EPSILON = 1e-5
LONGEST_PERIOD = 10000


def sinusoids(length: int, width: int) -> np.ndarray:
    angles = np.outer(np.arange(length), LONGEST_PERIOD ** -np.linspace(0, 1, width // 2))
    return np.concatenate([np.sin(angles), np.cos(angles)], 1).astype(np.float32)


class Attention(Part):
    def __init__(self, kit: Kit, width: int, heads: int) -> None:
        super().__init__(kit, heads=heads, attend=kit.Attention())
        self.k_proj = kit.dense(width, width, SPREAD)
        self.v_proj, self.q_proj, self.out_proj = (
            kit.dense(width, width, SPREAD, bias=True) for _ in range(3)
        )

    def cached(self, states: Tensor) -> Cached:
        split = self.kit.split_heads
        return split(self.k_proj(states), self.heads), split(self.v_proj(states), self.heads)

    def over(self, states: Tensor, cached: Cached, bias: Tensor | None) -> Tensor:
        query = self.kit.split_heads(self.q_proj(states), self.heads)
        return self.kit.fp32(
            self.out_proj(self.kit.merge_heads(self.attend(query, cached[0], cached[1], bias)))
        )


class Block(Part):
    def __init__(self, kit: Kit, options: Options, side: str) -> None:
        super().__init__(kit, dropout=kit.dropout(options["dropout"]), gelu=kit.ACTIVATIONS["gelu"])
        width, inner = options["d_model"], options[f"{side}_ffn_dim"]
        for name in ("self_attn", "encoder_attn") if side == "decoder" else ("self_attn",):
            setattr(self, name, kit.module(Attention, width, options[f"{side}_attention_heads"]))
            setattr(self, f"{name}_layer_norm", kit.layer_norm(width, EPSILON))
        self.fc1, self.fc2 = (
            kit.dense(width, inner, SPREAD, bias=True),
            kit.dense(inner, width, SPREAD, bias=True),
        )
        self.final_layer_norm = kit.layer_norm(width, EPSILON)

    def step(
        self, states: Tensor, bias: Any, earlier: Cached | None, source: Cached | None
    ) -> tuple[Tensor, Cached]:
        normed = self.self_attn_layer_norm(states)
        cached = extended(self.kit, earlier, self.self_attn.cached(normed))
        states = states + self.dropout(self.self_attn.over(normed, cached, bias))
        if source is not None:
            normed = self.encoder_attn_layer_norm(states)
            states = states + self.dropout(self.encoder_attn.over(normed, source, None))
        branch = self.fc2(self.gelu(self.fc1(self.final_layer_norm(states))))
        return states + self.dropout(self.kit.fp32(branch)), cached

    def forward(self, states: Tensor, bias: Any = None, encoded: Any = None) -> Tensor:
        return self.step(states, bias, None, None if encoded is None else self.encoder_attn.cached(encoded))[
            0
        ]


class Stack(Part):
    def __init__(self, kit: Kit, options: Options, side: str) -> None:
        super().__init__(kit, dropout=kit.dropout(options["dropout"]))
        self.layers = kit.layers(kit.module(Block, options, side) for _ in range(options[f"{side}_layers"]))
        self.layer_norm = kit.layer_norm(options["d_model"], EPSILON)


class Encoder(Stack):
    def __init__(self, kit: Kit, options: Options) -> None:
        super().__init__(kit, options, "encoder")
        width, self.gelu = options["d_model"], kit.ACTIVATIONS["gelu"]
        self.conv1 = kit.conv1d(options["num_mel_bins"], width, 1, SPREAD)
        self.conv2 = kit.conv1d(width, width, 2, SPREAD)
        self.embed_positions = kit.Table(sinusoids(options["max_source_positions"], width))

    def forward(self, mel: Tensor) -> Tensor:
        states = self.kit.transpose(self.gelu(self.conv2(self.gelu(self.conv1(mel)))), (0, 2, 1))
        positions = self.kit.arange(0, self.kit.size(states, 1))
        states = self.dropout(self.kit.fp32(states) + self.embed_positions(positions))
        for layer in self.layers:
            states = layer(states)
        return self.layer_norm(states)


class Decoder(Stack):
    def __init__(self, kit: Kit, options: Options) -> None:
        super().__init__(kit, options, "decoder")
        self.embed_tokens = kit.Embedding(options["vocab_size"], options["d_model"], SPREAD)
        self.embed_positions = kit.Embedding(options["max_target_positions"], options["d_model"], SPREAD)

    def embedded(self, tokens: Tensor, start: Any) -> tuple[Tensor, Tensor]:
        """With the bias that hides later tokens."""
        kit = self.kit
        length = kit.size(tokens, 1)
        states = self.embed_tokens(tokens) + self.embed_positions(kit.arange(start, start + length))
        return self.dropout(kit.fp32(states)), hiding(kit, distances(kit, length, start + length) > 0)

    def forward(self, tokens: Tensor, encoded: Tensor) -> Tensor:
        states, bias = self.embedded(tokens, 0)
        for layer in self.layers:
            states = layer(states, bias, encoded)
        return self.layer_norm(states)


class Whisper(EncoderDecoder):
    encoder_inputs = ("mel",)

    def __init__(self, kit: Kit, config: ModelConfig) -> None:
        require_audio_window(config)
        options = config.options
        super().__init__(kit, config.settings["num_beams"], list(banned_tokens(options).values()))
        self.model = kit.module(
            Part, encoder=kit.module(Encoder, options), decoder=kit.module(Decoder, options)
        )

    def sources(self, *inputs: Tensor) -> tuple[Any, None]:
        encoded = self.model.encoder(*inputs)
        return tuple(layer.encoder_attn.cached(encoded) for layer in self.model.decoder.layers), None

    def decode(self, tokens: Tensor, cache: Any, sources: Any, source_bias: Any) -> tuple[Tensor, Any]:
        decoder, grown = self.model.decoder, []
        states, bias = decoder.embedded(tokens, self.kit.size(cache[0][0], 2) if cache else 0)
        for number, layer in enumerate(decoder.layers):
            states, cached = layer.step(states, bias, cache and cache[number], sources[number])
            grown.append(cached)
        return decoder.layer_norm(states), tuple(grown)

    def scores(self, states: Tensor) -> Tensor:
        return self.model.decoder.embed_tokens.scores(states)

    def forward(self, mel: Tensor, decoder_tokens: Tensor) -> Tensor:
        return self.scores(self.model.decoder(decoder_tokens, self.model.encoder(mel)))
