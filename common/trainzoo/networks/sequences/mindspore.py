from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from trainzoo.frameworks.mindspore.losses import Tensors, sigmoid_cross_entropy

sigmoid, at_least = ops.sigmoid, ops.clamp


def log_sigmoid(x: Tensor) -> Tensor:
    return -sigmoid_cross_entropy(x, ops.ones_like(x))


def logprobs(network: Any, batch: Tensors) -> Tensor:
    return network.logprobs(batch)


def fixed_logprobs(network: Any, batch: Tensors) -> Tensor:
    return ops.stop_gradient(network.logprobs(batch))


def summed(values: Tensor, batch: Tensors) -> Tensor:
    length = batch["tokens"].shape[-1]
    places = ops.gather(batch["packed"].reshape(-1), batch["scored"].reshape(-1), 0)
    weighted = values * batch["label_weight"].reshape(-1)
    return ops.unsorted_segment_sum(weighted, places // length, batch["tokens"].size // length)


def wins(margins: Tensor) -> Tensor:
    return (ops.sign(margins) + 1) / 2
