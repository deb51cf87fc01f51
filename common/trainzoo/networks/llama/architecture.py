"""A decoder's sizes, from the card's options or from transformers' config.json."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainzoo.errors import Refusal
from trainzoo.networks.experts import LAYOUTS, Experts

FAMILIES = ("llama", "mistral", "qwen2", "qwen3", *LAYOUTS)
QWEN3_HEAD = 128


def full_config(options: Mapping[str, Any]) -> dict[str, Any]:
    """What the weights' config.json says, with the options that it has; without one, the options."""
    stated = json.loads(options.get("config") or "{}")
    own = {name: value for name, value in options.items() if name not in ("config", "stored_type")}
    return {**stated, **{name: value for name, value in own.items() if name in stated or not stated}}


def rope_of(config: Mapping[str, Any]) -> dict[str, Any]:
    """transformers 5 has one entry for what were two."""
    rope = {**(config.get("rope_scaling") or {}), **(config.get("rope_parameters") or {})}
    return {"rope_theta": config.get("rope_theta", 10000.0), "rope_type": rope.get("type", "default"), **rope}


def obstacle(config: Mapping[str, Any]) -> str | None:
    """Why the zoo's own decoder is not this network."""
    kind, scaling = config.get("model_type"), rope_of(config)["rope_type"]
    window = config.get("sliding_window", 4096 if kind == "mistral" else None)
    windowed = window if kind in ("mistral", "mixtral") else config.get("use_sliding_window")
    faults = {
        f"it is a {kind}, and not one of {', '.join(FAMILIES)}": kind not in FAMILIES,
        "it has sliding windows": windowed,
        f"its activation is {config.get('hidden_act')}": config.get("hidden_act", "silu") != "silu",
        "it has attention dropout": config.get("attention_dropout"),
        "its router has jitter": config.get("router_jitter_noise"),
        f"its positions are scaled by {scaling}": scaling not in ("default", "linear", "llama3"),
    }
    return next((fault for fault, holds in faults.items() if holds), None)


def plain_frequencies(rope: Mapping[str, Any], head: int) -> np.ndarray:
    return 1 / np.float32(rope["rope_theta"]) ** (np.arange(0, head, 2, dtype=np.float32) / head)


def _frequencies(rope: Mapping[str, Any], head: int) -> np.ndarray:
    plain = plain_frequencies(rope, head)
    if rope["rope_type"] != "llama3":
        return plain / (rope["factor"] if rope["rope_type"] == "linear" else 1)
    # Slow waves are stretched by the factor, quick ones are left, and those between are blended.
    turns = rope["original_max_position_embeddings"] * plain / (2 * math.pi)
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = ((turns - low) / (high - low)).clip(0, 1)
    return plain * (kept + (1 - kept) / rope["factor"])


def _granite_gains(config: Mapping[str, Any], head: int) -> dict[str, Any]:
    return {
        "embedding_gain": config.get("embedding_multiplier", 1.0),
        "query_gain": config.get("attention_multiplier", 1.0) * head**0.5,
        "branch_gain": config.get("residual_multiplier", 1.0),
        "logit_gain": 1 / config.get("logits_scaling", 1.0),
    }


@dataclass(frozen=True)
class Architecture:
    vocabulary: int
    width: int
    inner: int
    layers: int
    heads: int
    kv_heads: int
    head: int  # the width of each
    epsilon: float
    tied: bool
    qkv_bias: bool
    output_bias: bool
    mlp_bias: bool
    qk_norm: bool
    frequencies: np.ndarray  # float32; a position turns the pairs (i, i + head / 2) by its multiple of these
    experts: Experts | None = None
    # Granite's factors: of the embeddings, of the queries beyond the usual, of each branch and of the logits.
    embedding_gain: float = 1.0
    query_gain: float = 1.0
    branch_gain: float = 1.0
    logit_gain: float = 1.0

    @classmethod
    def of(cls, options: Mapping[str, Any], takes_experts: bool = False) -> Architecture:
        config = full_config(options)
        if config.get("model_type") in LAYOUTS and not takes_experts:
            raise Refusal("Only PyTorch runs a mixture of experts. Use -f pytorch.")
        if reason := obstacle(config):
            raise Refusal(f"Only PyTorch runs this network, through transformers: {reason}. Use -f pytorch.")
        if config.get("quantization_config"):
            raise Refusal("These weights are quantized. Name the model's plain ones with --weights.")
        kind, width, heads = config["model_type"], config["hidden_size"], config["num_attention_heads"]
        head = config.get("head_dim") or (QWEN3_HEAD if kind == "qwen3" else width // heads)
        kv_heads, bias = config.get("num_key_value_heads") or heads, bool(config.get("attention_bias"))
        if heads % kv_heads or head % 2:
            raise Refusal(
                "num_attention_heads must be a multiple of num_key_value_heads, and a head's width even."
            )
        return cls(
            *(config["vocab_size"], width, config["intermediate_size"], config["num_hidden_layers"]),
            *(heads, kv_heads, head),
            epsilon=config.get("rms_norm_eps", 1e-6),
            tied=bool(config.get("tie_word_embeddings")),
            qkv_bias=bias or kind == "qwen2",
            output_bias=bias and kind != "qwen2",
            mlp_bias=bool(config.get("mlp_bias")),
            qk_norm=kind.startswith("qwen3"),
            frequencies=_frequencies(rope_of(config), head).astype(np.float32),
            experts=Experts.of(config),
            **(_granite_gains(config, head) if kind == "granitemoe" else {}),
        )
