from __future__ import annotations

import math
from typing import Any

import paddle
from paddle import Tensor
from paddle.nn import functional

from trainzoo.frameworks.paddlepaddle.losses import Tensors

log_sigmoid, sigmoid, at_least = functional.log_sigmoid, functional.sigmoid, paddle.clip


def logprobs(network: Any, batch: Tensors) -> Tensor:
    return network.logprobs(batch)


@paddle.no_grad()
def fixed_logprobs(network: Any, batch: Tensors) -> Tensor:
    return network.logprobs(batch)


def summed(values: Tensor, batch: Tensors) -> Tensor:
    *sequences, length = batch["tokens"].shape
    places = paddle.gather(batch["packed"].flatten(), batch["scored"].flatten())
    weighted = values * batch["label_weight"].flatten()
    return paddle.scatter_nd((places // length).unsqueeze(1), weighted, [math.prod(sequences)])


def wins(margins: Tensor) -> Tensor:
    return (margins.detach().sign() + 1) / 2
