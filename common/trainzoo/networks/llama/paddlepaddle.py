"""Llama, Mistral, Qwen2 and Qwen3 under transformers' names, on one stream of tokens without padding."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.paddlepaddle.losses import Tensors
from trainzoo.generation.decoder import OneAtATime
from trainzoo.networks.causal_attention.paddlepaddle import causal_attention
from trainzoo.networks.llama.architecture import Architecture
from trainzoo.networks.logprobs.paddlepaddle import label_logprobs
from trainzoo.networks.lora import adapted_layers, lora_settings, matrix_type
from trainzoo.networks.lora.paddlepaddle import Holder, Linear, OtherAdapters, freeze
from trainzoo.networks.rms_norm.paddlepaddle import RMSNorm


@dataclass(frozen=True)
class Stream:
    """Where a stream's sequences lie. With neither `unpacked` nor `sizes` it is one sequence."""

    cos: Tensor
    sin: Tensor
    packed: Any = None
    unpacked: Any = None  # (sequences, length)
    sizes: Any = None  # on the CPU, where reading them costs nothing


def apply_rotary(heads: Tensor, stream: Stream) -> Tensor:
    heads = heads.astype("float32")
    return heads * stream.cos + paddle.concat(heads.split(2, axis=2)[::-1], 2) * stream.sin


class Attention(nn.Layer):
    def __init__(self, sizes: Architecture, dtype: str) -> None:
        super().__init__()
        self.head, self.qk_norm = sizes.head, sizes.qk_norm
        self.q_proj = Linear(sizes.width, sizes.heads * sizes.head, sizes.qkv_bias, dtype)
        self.k_proj = Linear(sizes.width, sizes.kv_heads * sizes.head, sizes.qkv_bias, dtype)
        self.v_proj = Linear(sizes.width, sizes.kv_heads * sizes.head, sizes.qkv_bias, dtype)
        self.o_proj = Linear(sizes.heads * sizes.head, sizes.width, sizes.output_bias, dtype)
        if sizes.qk_norm:
            self.q_norm, self.k_norm = (RMSNorm(sizes.head, sizes.epsilon) for _ in range(2))

    def forward(self, states: Tensor, stream: Stream, cache: list[Tensor] | None) -> Tensor:
        query, key, value = (
            layer(states).reshape([0, -1, self.head]) for layer in (self.q_proj, self.k_proj, self.v_proj)
        )
        if self.qk_norm:
            query, key = self.q_norm(query), self.k_norm(key)
        parts = [*(apply_rotary(heads, stream).astype(value.dtype) for heads in (query, key)), value]
        if cache is not None:
            cache[:] = parts[1:] = [paddle.concat(pair) for pair in zip(cache, parts[1:])] or parts[1:]
        if stream.unpacked is None:
            mixed = causal_attention(*(part.unsqueeze(0) for part in parts))[0]
        elif stream.sizes is None:
            places, shape = stream.unpacked.flatten(), [*stream.unpacked.shape, -1, self.head]
            mixed = causal_attention(*(paddle.gather(part, places).reshape(shape) for part in parts))
            mixed = paddle.gather(mixed.flatten(0, 1), stream.packed)
        else:
            sequences = zip(*(part.unsqueeze(0).split(stream.sizes, axis=1) for part in parts))
            mixed = paddle.concat([causal_attention(*sequence) for sequence in sequences], 1)[0]
        return self.o_proj(mixed.flatten(1))


class MLP(nn.Layer):
    def __init__(self, sizes: Architecture, dtype: str) -> None:
        super().__init__()
        self.gate_proj = Linear(sizes.width, sizes.inner, sizes.mlp_bias, dtype)
        self.up_proj = Linear(sizes.width, sizes.inner, sizes.mlp_bias, dtype)
        self.down_proj = Linear(sizes.inner, sizes.width, sizes.mlp_bias, dtype)

    def forward(self, states: Tensor) -> Tensor:
        gates = functional.silu(self.gate_proj(states))
        return self.down_proj(gates * self.up_proj(states))


class Block(nn.Layer):
    def __init__(self, sizes: Architecture, dtype: str) -> None:
        super().__init__()
        self.self_attn, self.mlp = Attention(sizes, dtype), MLP(sizes, dtype)
        self.input_layernorm = RMSNorm(sizes.width, sizes.epsilon)
        self.post_attention_layernorm = RMSNorm(sizes.width, sizes.epsilon)

    def forward(self, states: Tensor, stream: Stream, cache: list[Tensor] | None) -> Tensor:
        states = states + self.self_attn(self.input_layernorm(states), stream, cache).astype("float32")
        return states + self.mlp(self.post_attention_layernorm(states)).astype("float32")


class Llama(nn.Layer):
    def __init__(self, sizes: Architecture, dtype: str) -> None:
        super().__init__()
        self.model = nn.Layer()
        self.model.embed_tokens = Holder(sizes.vocabulary, sizes.width, dtype=dtype)
        self.model.layers = nn.LayerList(Block(sizes, dtype) for _ in range(sizes.layers))
        self.model.norm = RMSNorm(sizes.width, sizes.epsilon)
        self.lm_head = None if sizes.tied else Holder(sizes.vocabulary, sizes.width, dtype=dtype)
        self.register_buffer("frequencies", paddle.to_tensor(sizes.frequencies), persistable=False)

    @property
    def head(self) -> Tensor:
        return (self.model.embed_tokens if self.lm_head is None else self.lm_head).weight

    def _states(self, tokens: Tensor, positions: Tensor, *places: Any, caches: Any = None) -> Tensor:
        angles = positions.astype("float32").reshape([-1, 1, 1]) * self.frequencies
        cos, sin = angles.cos(), angles.sin()
        stream = Stream(paddle.concat([cos, cos], 2), paddle.concat([-sin, sin], 2), *places)
        states = functional.embedding(tokens, self.model.embed_tokens.weight).astype("float32")
        for number, block in enumerate(self.model.layers):
            states = block(states, stream, caches and caches[number])
        return states

    def forward(self, tokens: Tensor, attention_mask: Tensor) -> Tensor:
        """All logits. Padding comes last, where no token looks."""
        places = paddle.arange(tokens.shape[0] * tokens.shape[1])
        positions = places % tokens.shape[1]
        states = self._states(tokens.flatten(), positions, places, places.reshape(tokens.shape))
        logits = paddle.matmul(self.model.norm(states), self.head.astype("float32"), transpose_y=True)
        return logits.reshape([*tokens.shape, -1])

    def logprobs(self, batch: Tensors) -> Tensor:
        """Of each `label`, flattened."""
        packed, unpacked, sizes = batch["packed"].flatten(), batch["unpacked"].flatten(0, -2), None
        if packed.place.is_cpu_place():
            sizes = np.diff(unpacked[:, 0].numpy(), append=packed.shape[0]).tolist()
        tokens, positions = paddle.gather(batch["tokens"].flatten(), packed), packed % unpacked.shape[1]
        states = self._states(tokens, positions, packed, unpacked, sizes)
        scored = self.model.norm(paddle.gather(states, batch["scored"].flatten()))
        return label_logprobs(scored, self.head, batch["label"].flatten())

    def next_logits(self, tokens: Sequence[int], cache: dict[str, Any]) -> np.ndarray:
        """After a whole prompt, and then after each further token."""
        if not cache:
            cache.update(seen=0, layers=[[] for _ in self.model.layers], head=self.head.astype("float32"))
        positions = paddle.arange(cache["seen"], cache["seen"] + len(tokens))
        cache["seen"] += len(tokens)
        states = self._states(paddle.to_tensor(list(tokens)), positions, caches=cache["layers"])
        return paddle.matmul(self.model.norm(states[-1:]), cache["head"], transpose_y=True).numpy()[0]


class CausalLM(Llama):
    compile_obstacle = "to_static cannot trace this network's own backward passes"

    def __init__(self, config: ModelConfig) -> None:
        sizes, settings = Architecture.of(config.options), lora_settings(config)
        super().__init__(sizes, matrix_type(config))
        self.lora_rank = settings.lora_rank
        layers = {name: layer for name, layer in self.named_sublayers() if isinstance(layer, Linear)}
        if settings.lora_rank:
            freeze(self)
        for name in adapted_layers(settings, list(layers)):
            layers[name].add_adapter(settings.lora_rank, settings.lora_scale)

    def frozen_copy(self) -> nn.Layer | None:
        return OtherAdapters(self) if self.lora_rank else None

    @contextlib.contextmanager
    def generating(self, lasting: bool = True) -> Iterator[OneAtATime]:
        merges = self.lora_rank and self.head.place.is_cpu_place()  # where widening outlasts a product
        layers = [layer for layer in self.sublayers() if merges and isinstance(layer, Linear)]
        try:
            with paddle.no_grad():
                for layer in layers:
                    layer.hold()
                yield OneAtATime(self.next_logits)
        finally:
            for layer in layers:
                layer.held = None
