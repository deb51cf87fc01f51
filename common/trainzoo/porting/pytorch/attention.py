"""PyTorch's attention functions. See functions.py."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from trainzoo.porting.pytorch.functions import Op, op, ports, refuse
from trainzoo.porting.pytorch.layers import DIGITS
from trainzoo.porting.sizes import plain


def _additive(mask: Tensor, hides: bool) -> Tensor:
    """`hides` is what a mask of booleans has where a query may not look."""
    if mask.dtype != torch.bool:
        return mask
    return torch.where(mask, -math.inf, 0.0) if hides else torch.where(mask, 0.0, -math.inf)


@ports("scaled_dot_product_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Op:
    if enable_gqa:
        key, value = (each.repeat_interleave(query.shape[-3] // each.shape[-3], -3) for each in (key, value))
    if scale is not None and not math.isclose(plain(scale), plain(query.shape[-1]) ** -0.5):
        query = query * (query.shape[-1] ** 0.5 * scale)
    bias = {} if attn_mask is None else {"bias": _additive(attn_mask, hides=False)}
    layer = {"p": round(float(dropout_p), DIGITS), "causal": is_causal}
    return op("attention", layer, x=query, key=key, value=value, **bias)


@ports("multi_head_attention_forward")
def _multi_head_attention(
    query: Tensor, key: Tensor, value: Tensor, width: int, heads: int, *weights: Any, **named: Any
) -> tuple[Tensor, Tensor | None]:
    joint, joint_bias, bias_k, _, add_zero, dropout, out_weight, out_bias = weights
    refuse(
        bias_k is not None or add_zero or query.ndim != 3, "with add_bias_kv, add_zero_attn or no batch axis"
    )
    length, rows, _ = query.shape
    matrices = [named[f"{each}_proj_weight"] for each in "qkv"] if joint is None else joint.chunk(3)
    biases = [None] * 3 if joint_bias is None else joint_bias.chunk(3)
    query, key, value = (
        F.linear(*each).reshape(-1, rows, heads, width // heads).permute(1, 2, 0, 3)
        for each in zip((query, key, value), matrices, biases)
    )
    mask, padding = named.get("attn_mask"), named.get("key_padding_mask")
    if mask is not None:
        mask = _additive(mask if mask.ndim == 2 else mask.reshape(rows, heads, length, -1), hides=True)
    if padding is not None:
        padding = _additive(padding, hides=True)[:, None, None]
        mask = padding if mask is None else mask + padding
    mixed = F.scaled_dot_product_attention(query, key, value, mask, dropout if named["training"] else 0.0)
    output = F.linear(mixed.permute(2, 0, 1, 3).flatten(2), out_weight, out_bias)
    if not named["need_weights"]:
        return output, None
    scores = query @ key.transpose(2, 3) * (width // heads) ** -0.5
    probs = (scores if mask is None else scores + mask).softmax(-1)  # without their dropout
    return output, probs.mean(1) if named["average_attn_weights"] else probs
