from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from trainzoo.frameworks.pytorch.losses import Tensors

log_sigmoid, sigmoid, at_least = torch.nn.functional.logsigmoid, torch.sigmoid, torch.clamp_min


def logprobs(network: Any, batch: Tensors) -> Tensor:
    """Of each scored token. Passes are compared, so none may have dropout, LayerDrop or the jitter of a router. Many
    networks of transformers apply those without a layer, and only the evaluation mode stops them all."""
    return network.eval().logprobs(batch)


@torch.no_grad()
def fixed_logprobs(network: Any, batch: Tensors) -> Tensor:
    return logprobs(network, batch)


def real_tokens(batch: Tensors) -> Tensor:
    """Which places of the stream are no padding, and belong to no row of padding."""
    packed = batch["packed"].flatten()
    is_own = batch["unpacked"].flatten()[packed] == torch.arange(len(packed), device=packed.device)
    return is_own & (batch["valid"][packed // batch["tokens"][0].numel()] > 0)


def summed(values: Tensor | float, batch: Tensors) -> Tensor:
    """For each sequence, over its scored tokens."""
    sequences = batch["packed"].flatten()[batch["scored"].flatten()] // batch["tokens"].shape[-1]
    weighted = values * batch["label_weight"].flatten()
    return weighted.new_zeros(batch["tokens"].shape[:-1].numel()).index_add(0, sequences, weighted)


def wins(margins: Tensor) -> Tensor:
    """A tie counts half."""
    return (margins.sign() + 1) / 2
