"""Llama, Mistral, Qwen and some mixtures of experts, on one stream of tokens without padding."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from trainzoo.frameworks.pytorch.losses import Tensors
from trainzoo.generation.pytorch import products
from trainzoo.generation.pytorch.step import Step
from trainzoo.networks.causal_attention import pytorch as causal_attention
from trainzoo.networks.experts.pytorch import Mixture, router_loss
from trainzoo.networks.llama.architecture import Architecture
from trainzoo.networks.logprobs.pytorch import label_logprobs
from trainzoo.networks.sequences.pytorch import real_tokens

FEW_TOKENS = 16
_is_compiling = getattr(torch.compiler, "is_compiling", bool)


class Stream(NamedTuple):
    """Where a stream's sequences lie. In generation, the `Step` knows that."""

    cos: torch.Tensor
    sin: torch.Tensor
    packed: Any = None
    unpacked: Any = None  # (sequences, length)
    sizes: Any = None  # on the CPU, where reading them costs nothing
    rotations: Any = (
        None  # each token's, as a matrix: for a few tokens, one product is quicker than the formula
    )


class _Normalize(torch.autograd.Function):
    """Keeps one tensor for the backward pass, where the plain formula keeps two."""

    @staticmethod
    def forward(context: Any, states: torch.Tensor, weight: torch.Tensor, epsilon: float) -> torch.Tensor:
        norms = torch.linalg.vector_norm(states, dim=-1, keepdim=True)
        factor = torch.rsqrt(norms**2 / len(weight) + epsilon)
        context.save_for_backward(states, weight, factor)
        return (states * factor).mul_(weight)

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> Any:
        states, weight, factor = context.saved_tensors
        trains = context.needs_input_grad[1]
        of_weight = (upstream * states * factor).flatten(0, -2).sum(0) if trains else None
        scaled = upstream * weight
        along = (scaled * states).sum(-1, keepdim=True) * factor**2 / len(weight)
        return scaled.addcmul_(states, along, value=-1).mul_(factor), of_weight, None


class RMSNorm(nn.Module):
    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.weight, self.epsilon = nn.Parameter(torch.ones(width)), epsilon

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states, weight = states.float(), self.weight
        if _is_compiling() or not torch.is_inference_mode_enabled() or not hasattr(torch, "rms_norm"):
            return _Normalize.apply(states, weight, self.epsilon)
        if states.is_cpu and (width := states.shape[-1]) == states.numel():  # one token: a third of the calls
            mean_square = torch.linalg.vector_norm(states).item() ** 2 / width
            return (states * weight).mul_((mean_square + self.epsilon) ** -0.5)
        return torch.rms_norm(states, states.shape[-1:], weight, self.epsilon)


def _linear(inputs: int, outputs: int, bias: bool) -> nn.Linear:
    """Its memory is untouched until weights are loaded or drawn."""
    layer = nn.Linear(1, 1, bias)
    layer.in_features, layer.out_features = inputs, outputs
    layer.weight = nn.Parameter(torch.empty(outputs, inputs))
    layer.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
    return layer


def _scaled(states: torch.Tensor, gain: float) -> torch.Tensor:
    return states if gain == 1 else states * gain


def apply_rotary(heads: torch.Tensor, stream: Stream) -> torch.Tensor:
    if stream.rotations is not None:
        return heads.bmm(stream.rotations)
    return torch.addcmul(heads * stream.cos, heads.roll(heads.shape[-1] // 2, -1), stream.sin)


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Each is (sequences, length, heads, width)."""
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    options = {"is_causal": True}
    if causal_attention.can_share(value):
        options["enable_gqa"] = True
    else:
        key, value = causal_attention.repeated(key, query), causal_attention.repeated(value, query)
    return functional.scaled_dot_product_attention(query, key, value, **options).transpose(1, 2)


class Attention(nn.Module):
    def __init__(self, sizes: Architecture, number: int) -> None:
        super().__init__()
        self.head, self.number, self.gain = sizes.head, number, sizes.query_gain
        self.q_proj = _linear(sizes.width, sizes.heads * sizes.head, sizes.qkv_bias)
        self.k_proj = _linear(sizes.width, sizes.kv_heads * sizes.head, sizes.qkv_bias)
        self.v_proj = _linear(sizes.width, sizes.kv_heads * sizes.head, sizes.qkv_bias)
        self.o_proj = _linear(sizes.heads * sizes.head, sizes.width, sizes.output_bias)
        self.q_norm = RMSNorm(sizes.head, sizes.epsilon) if sizes.qk_norm else None
        self.k_norm = RMSNorm(sizes.head, sizes.epsilon) if sizes.qk_norm else None

    def forward(self, states: torch.Tensor, stream: Stream, step: Step | None) -> torch.Tensor:
        project = step.project if step else products.plain
        projected = project(states, self.q_proj, self.k_proj, self.v_proj)
        query, key, value = (part.view(part.shape[0], -1, self.head) for part in projected)
        if self.q_norm and self.k_norm:
            query, key = self.q_norm(query), self.k_norm(key)
        query, key = apply_rotary(_scaled(query, self.gain), stream), apply_rotary(key, stream)
        parts = [part if part.dtype == value.dtype else part.to(value.dtype) for part in (query, key, value)]
        if step:
            mixed = step.attend(self.number, *parts)
        elif stream.sizes is None or _is_compiling():
            mixed = _attend(*(part[stream.unpacked] for part in parts)).flatten(0, 1)[stream.packed]
        else:
            sequences = zip(*(part[None].split(stream.sizes, 1) for part in parts))
            mixed = torch.cat([_attend(*sequence) for sequence in sequences], 1)[0]
        return project(mixed.flatten(1), self.o_proj)[0]


class MLP(nn.Module):
    def __init__(self, sizes: Architecture) -> None:
        super().__init__()
        self.gate_proj = _linear(sizes.width, sizes.inner, sizes.mlp_bias)
        self.up_proj = _linear(sizes.width, sizes.inner, sizes.mlp_bias)
        self.down_proj = _linear(sizes.inner, sizes.width, sizes.mlp_bias)

    def forward(self, states: torch.Tensor, step: Step | None) -> torch.Tensor:
        project = step.project if step else products.plain
        gate, up = project(states, self.gate_proj, self.up_proj)
        return project(functional.silu(gate) * up, self.down_proj)[0]


class Block(nn.Module):
    def __init__(self, sizes: Architecture, number: int, matrix_type: torch.dtype) -> None:
        super().__init__()
        self.self_attn, self.gain, self.mixture = Attention(sizes, number), sizes.branch_gain, ""
        if sizes.experts and number in sizes.experts.layers:
            self.mixture = sizes.experts.layout.block
            self.add_module(self.mixture, Mixture(sizes.experts, sizes.width, matrix_type))
        else:
            self.mlp = MLP(sizes)
        self.input_layernorm = RMSNorm(sizes.width, sizes.epsilon)
        self.post_attention_layernorm = RMSNorm(sizes.width, sizes.epsilon)

    def forward(self, states: torch.Tensor, stream: Stream, step: Step | None) -> tuple[torch.Tensor, ...]:
        """The states, and its router's probabilities if it has one."""
        states = states + _scaled(self.self_attn(self.input_layernorm(states), stream, step), self.gain)
        normed = self.post_attention_layernorm(states)
        branch, *probs = getattr(self, self.mixture)(normed) if self.mixture else [self.mlp(normed, step)]
        return states + _scaled(branch, self.gain), *probs


class Llama(nn.Module):
    def __init__(self, sizes: Architecture, table_type: torch.dtype) -> None:
        super().__init__()
        self.sizes = sizes
        self.model: Any = nn.Module()
        table = torch.empty(sizes.vocabulary, sizes.width, dtype=table_type)
        self.model.embed_tokens = nn.Embedding(*table.shape, _weight=table)
        self.model.layers = nn.ModuleList(Block(sizes, number, table_type) for number in range(sizes.layers))
        self.cached_width = 2 * sizes.layers * sizes.kv_heads * sizes.head
        self.model.norm = RMSNorm(sizes.width, sizes.epsilon)
        self.lm_head = None if sizes.tied else _linear(sizes.width, sizes.vocabulary, False).to(table_type)
        self.model.register_buffer("frequencies", torch.from_numpy(sizes.frequencies), persistent=False)

    @property
    def output_layer(self) -> nn.Module:
        return self.lm_head or self.model.embed_tokens

    @property
    def head(self) -> torch.Tensor:
        return self.output_layer.weight

    def _states(self, tokens: torch.Tensor, positions: torch.Tensor, *places: Any, step: Any = None) -> Any:
        angles = (positions[:, None].float() * self.model.frequencies)[:, None]
        stream = Stream(angles.cos().repeat(1, 1, 2), torch.cat([-angles.sin(), angles.sin()], 2), *places)
        if step and len(tokens) <= FEW_TOKENS:
            stream = stream._replace(
                rotations=apply_rotary(torch.eye(stream.cos.shape[2], device=tokens.device), stream)
            )
        states, routed = _scaled(self.model.embed_tokens(tokens).float(), self.sizes.embedding_gain), []
        for block in self.model.layers:
            states, *probs = block(states, stream, step)
            routed += probs
        return states, routed

    def _for_the_head(self, states: torch.Tensor) -> torch.Tensor:
        return _scaled(self.model.norm(states), self.sizes.logit_gain)

    def forward(self, tokens: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        """All logits. Padding comes last, where no token looks."""
        places = torch.arange(tokens.numel(), device=tokens.device)
        states, _ = self._states(
            tokens.flatten(), places % tokens.shape[1], places, places.view(tokens.shape)
        )
        return functional.linear(self._for_the_head(states), self.head.float()).unflatten(0, tokens.shape)

    def _scored(self, batch: Tensors) -> tuple[torch.Tensor, list[torch.Tensor]]:
        packed, unpacked, sizes = batch["packed"].flatten(), batch["unpacked"].flatten(0, -2), None
        if packed.device.type == "cpu":
            sizes = torch.diff(unpacked[:, 0], append=packed.new_tensor([len(packed)])).tolist()
        tokens, positions = batch["tokens"].flatten()[packed], packed % unpacked.shape[1]
        states, routed = self._states(tokens, positions, packed, unpacked, sizes)
        scored = self._for_the_head(states[batch["scored"].flatten()])
        return label_logprobs(scored, self.head, batch["label"].flatten()), routed

    def logprobs(self, batch: Tensors) -> torch.Tensor:
        return self._scored(batch)[0]

    def routed(self, batch: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        """`logprobs`, and the routers' loss."""
        assert self.sizes.experts
        logprobs, probs = self._scored(batch)
        return logprobs, router_loss(probs, real_tokens(batch), self.sizes.experts)

    def decode(self, step: Step) -> torch.Tensor:
        states, _ = self._states(step.tokens, step.positions, step=step)
        return step.project(self._for_the_head(states[step.scored]), self.output_layer)[0]
