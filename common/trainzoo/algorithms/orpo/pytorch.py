from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from trainzoo.algorithms.dpo.losses import from_pairs
from trainzoo.frameworks.pytorch.losses import Tensors
from trainzoo.networks.sequences import pytorch as sequences

SUREST = -1e-7  # of a mean log-probability. At 0 the odds would be infinite


def _with_every_token_scored(batch: Tensors) -> Tensors:
    packed, tokens = batch["packed"].flatten(), batch["tokens"]
    places = torch.arange(len(packed), device=packed.device)
    following = (packed + 1).clamp(max=tokens.numel() - 1)
    is_real = sequences.real_tokens(batch) & (batch["attention"].flatten()[following] > 0)
    weights = (is_real & ((packed + 1) % tokens.shape[-1] > 0)).float()
    return {**batch, "scored": places, "label": tokens.flatten()[following], "label_weight": weights}


def orpo(ops: Any, networks: Mapping[str, Any], batch: Tensors, settings: Any) -> tuple[Tensor, ...]:
    whole = _with_every_token_scored(batch)
    logprobs = ops.logprobs(networks["model"], whole)
    means = ops.summed(logprobs[batch["scored"].flatten()], batch) / ops.summed(1.0, batch).clamp(min=1)
    log_odds = means - torch.log(-torch.expm1(means.clamp(max=SUREST)))
    # Each pair's share of the mean over all the chosen sequences' tokens.
    tokens_a_pair = ops.summed(1.0, whole)[0::2].sum().clamp(min=1) / batch["valid"].sum().clamp(min=1)
    cross_entropy, beta = -ops.summed(logprobs, whole)[0::2] / tokens_a_pair, settings.orpo_beta
    losses = cross_entropy - beta * ops.log_sigmoid(log_odds[0::2] - log_odds[1::2])
    return beta * means[0::2], beta * means[1::2], losses


loss, evaluate = from_pairs(sequences, orpo)
