"""Llama, Mistral, Qwen2 and Qwen3 under transformers' names, on one stream of tokens without padding."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, Tuple

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.mindspore import runtime
from trainzoo.frameworks.mindspore.losses import Tensors
from trainzoo.generation.decoder import OneAtATime
from trainzoo.networks.causal_attention.mindspore import CausalAttention
from trainzoo.networks.llama.architecture import Architecture
from trainzoo.networks.logprobs.mindspore import LabelLogprobs
from trainzoo.networks.lora import adapted_layers, lora_settings, matrix_type
from trainzoo.networks.lora.mindspore import Holder, Linear, freeze, product
from trainzoo.networks.rms_norm.mindspore import RMSNorm

# Each token's cosines and sines, then `packed` and `unpacked`, which are None for one sequence.
Stream = Tuple[Tensor, Tensor, Any, Any]


def apply_rotary(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    heads = heads.astype(ms.float32)
    first, second = ops.Split(2, 2)(heads)
    return heads * cos + ops.concat((second, first), 2) * sin


class Attention(nn.Cell):
    def __init__(self, sizes: Architecture, dtype: Any) -> None:
        super().__init__()
        self.head, self.qk_norm = sizes.head, sizes.qk_norm
        self.q_proj = Linear(sizes.width, sizes.heads * sizes.head, sizes.qkv_bias, dtype)
        self.k_proj = Linear(sizes.width, sizes.kv_heads * sizes.head, sizes.qkv_bias, dtype)
        self.v_proj = Linear(sizes.width, sizes.kv_heads * sizes.head, sizes.qkv_bias, dtype)
        self.o_proj = Linear(sizes.heads * sizes.head, sizes.width, sizes.output_bias, dtype)
        self.attend = CausalAttention(sizes.heads // sizes.kv_heads)
        if sizes.qk_norm:
            self.q_norm, self.k_norm = (RMSNorm(sizes.head, sizes.epsilon) for _ in range(2))

    def construct(self, states: Tensor, stream: Stream, cache: Any) -> Tensor:
        (cos, sin, packed, unpacked), tokens = stream, states.shape[0]
        query = self.q_proj(states).reshape(tokens, -1, self.head)
        key = self.k_proj(states).reshape(tokens, -1, self.head)
        value = self.v_proj(states).reshape(tokens, -1, self.head)
        if self.qk_norm:
            query, key = self.q_norm(query), self.k_norm(key)
        query = apply_rotary(query, cos, sin).astype(value.dtype)
        key = apply_rotary(key, cos, sin).astype(value.dtype)
        if cache is not None:
            key, value = cache.extended(key, value)
        if unpacked is None:
            mixed = self.attend(*[part.expand_dims(0) for part in (query, key, value)]).reshape(tokens, -1)
        else:
            mixed = self.attend(*[ops.gather(part, unpacked, 0) for part in (query, key, value)])
            mixed = ops.gather(mixed.reshape(unpacked.size, -1), packed, 0)
        return self.o_proj(mixed)


class LayerCache:
    """An object, since a cell is given copies of lists."""

    def __init__(self) -> None:
        self.seen: list[Tensor] = []

    def extended(self, *new: Tensor) -> list[Tensor]:
        self.seen = [ops.concat(pair) for pair in zip(self.seen, new)] or list(new)
        return self.seen


class MLP(nn.Cell):
    def __init__(self, sizes: Architecture, dtype: Any) -> None:
        super().__init__()
        self.gate_proj = Linear(sizes.width, sizes.inner, sizes.mlp_bias, dtype)
        self.up_proj = Linear(sizes.width, sizes.inner, sizes.mlp_bias, dtype)
        self.down_proj = Linear(sizes.inner, sizes.width, sizes.mlp_bias, dtype)

    def construct(self, states: Tensor) -> Tensor:
        gates = ops.silu(self.gate_proj(states))
        return self.down_proj(gates * self.up_proj(states))


class Block(nn.Cell):
    def __init__(self, sizes: Architecture, dtype: Any) -> None:
        super().__init__()
        self.self_attn, self.mlp = Attention(sizes, dtype), MLP(sizes, dtype)
        self.input_layernorm = RMSNorm(sizes.width, sizes.epsilon)
        self.post_attention_layernorm = RMSNorm(sizes.width, sizes.epsilon)

    def construct(self, states: Tensor, stream: Stream, cache: Any) -> Tensor:
        mixed = self.self_attn(self.input_layernorm(states), stream, cache)
        states = states + mixed.astype(ms.float32)
        return states + self.mlp(self.post_attention_layernorm(states)).astype(ms.float32)


class Decoder(nn.Cell):
    def __init__(self, sizes: Architecture, dtype: Any) -> None:
        super().__init__()
        self.embed_tokens = Holder(sizes.vocabulary, sizes.width)  # a CPU cannot gather from bf16
        self.layers = nn.CellList([Block(sizes, dtype) for _ in range(sizes.layers)])
        self.norm, self.frequencies = RMSNorm(sizes.width, sizes.epsilon), Tensor(sizes.frequencies)

    def construct(self, tokens: Tensor, positions: Tensor, places: Any, caches: Any) -> Tensor:
        angles = positions.astype(ms.float32).reshape(-1, 1, 1) * self.frequencies
        cos, sin = ops.cos(angles), ops.sin(angles)
        stream = (ops.concat((cos, cos), 2), ops.concat((-sin, sin), 2), places[0], places[1])
        states = ops.gather(self.embed_tokens.weight, tokens, 0)
        for number, block in enumerate(self.layers):
            states = block(states, stream, None if caches is None else caches[number])
        return self.norm(states)


class Llama(nn.Cell):
    def __init__(self, sizes: Architecture, dtype: Any, trains: bool) -> None:
        super().__init__()
        self.model, self.label_logprobs = Decoder(sizes, dtype), LabelLogprobs(trains)
        self.lm_head = None if sizes.tied else Holder(sizes.vocabulary, sizes.width, dtype=dtype)
        self.compute_type = ms.float32
        if not trains:
            freeze(self)

    def head(self) -> Tensor:
        return self.model.embed_tokens.weight if self.lm_head is None else self.lm_head.weight

    def construct(self, tokens: Tensor, attention_mask: Tensor) -> Tensor:
        """All logits. Padding comes last, where no token looks."""
        rows, length = tokens.shape
        places = ops.arange(rows * length)
        states = self.model(tokens.reshape(-1), places % length, (places, places.reshape(rows, -1)), None)
        return product(states.astype(self.compute_type), self.head()).reshape(rows, length, -1)

    def logprobs(self, batch: Tensors) -> Tensor:
        """Of each `label`, flattened."""
        length, packed = batch["tokens"].shape[-1], batch["packed"].reshape(-1)
        tokens = ops.gather(batch["tokens"].reshape(-1), packed, 0)
        places = batch["unpacked"].reshape(-1, length)
        states = self.model(tokens, packed % length, (packed, places), None)
        scored = ops.gather(states, batch["scored"].reshape(-1), 0).astype(self.compute_type)
        return self.label_logprobs(scored, self.head(), batch["label"].reshape(-1))

    def next_logits(self, tokens: Sequence[int], cache: dict[str, Any]) -> np.ndarray:
        """After a whole prompt, and then after each further token."""
        if not cache:
            cache.update(seen=0, layers=[LayerCache() for _ in self.model.layers], head=self.head().float())
        positions = Tensor(cache["seen"] + np.arange(len(tokens)))
        cache["seen"] += len(tokens)
        states = self.model(Tensor(np.array(tokens)), positions, (None, None), cache["layers"])
        return product(states[-1:], cache["head"]).asnumpy()[0]


class CausalLM(Llama):
    def __init__(self, config: ModelConfig) -> None:
        sizes, settings, stored = Architecture.of(config.options), lora_settings(config), matrix_type(config)
        dtype = getattr(ms, stored if stored != "bfloat16" or runtime.stores_bf16() else "float32")
        super().__init__(sizes, dtype, not settings.lora_rank)
        self.build_again, self.is_adapted = functools.partial(CausalLM, config), bool(settings.lora_rank)
        layers = {name: cell for name, cell in self.cells_and_names() if isinstance(cell, Linear)}
        for name in adapted_layers(settings, list(layers)):
            layers[name].add_adapter(settings.lora_rank, settings.lora_scale)
        self.update_parameters_name()  # a graph tells them apart by name alone

    def frozen_copy(self) -> nn.Cell | None:
        """With adapters of its own, on this network's frozen matrices."""
        if not self.is_adapted:
            return None
        copy = self.build_again()
        for (path, own), (_, twin) in zip(self.cells_and_names(), copy.cells_and_names()):
            for name, parameter in () if ".lora_" in path else own.parameters_and_names(expand=False):
                twin.insert_param_to_cell(name, parameter)
        return copy

    @contextlib.contextmanager
    def generating(self, lasting: bool = True) -> Iterator[OneAtATime]:
        merges = self.is_adapted and self.label_logprobs.on_cpu  # where widening outlasts a product
        layers = [cell for _, cell in self.cells_and_names() if merges and isinstance(cell, Linear)]
        try:
            for layer in layers:
                layer.hold()
            yield OneAtATime(self.next_logits)
        finally:
            for layer in layers:
                layer.held = None
