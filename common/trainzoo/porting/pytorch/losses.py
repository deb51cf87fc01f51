"""The functions that losses are made of. See functions.py."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import handle_torch_function, has_torch_function

from trainzoo.porting.pytorch.functions import Extremes, op, ports, refuse


def _reducing(name: str, each: Callable[..., Tensor]) -> None:
    def loss(x: Tensor, target: Tensor, reduction: str = "mean", **named: Any) -> Tensor:
        given = {key: value for key, value in named.items() if value is not None}
        refuse(set(given) - {"beta"}, f"with `{next(iter(given), '')}`")
        losses = each(x, target, **given)
        return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()

    ports(name)(loss)


def _smooth_l1(x: Tensor, target: Tensor, beta: float = 1.0) -> Tensor:
    distance = (x - target).abs()
    return torch.where(distance < beta, distance.square() * (0.5 / beta), distance - beta / 2)


_reducing("l1_loss", lambda x, target: (x - target).abs())
_reducing("mse_loss", lambda x, target: (x - target).square())
_reducing("smooth_l1_loss", _smooth_l1)
_reducing("binary_cross_entropy_with_logits", lambda x, target: F.softplus(x) - x * target)


@ports("one_hot")
def _one_hot(x: Tensor, num_classes: Any = -1) -> Tensor:
    refuse(num_classes < 0, "without `num_classes`")
    return (x[..., None] == torch.arange(num_classes)).long()


@ports("cross_entropy")
def _cross_entropy(
    x: Tensor, target: Tensor, ignore_index: int = -100, reduction: str = "mean", **named: Any
) -> Tensor:
    refuse(named.pop("label_smoothing", 0) or set(named.values()) != {None}, "with weights or smoothing")
    refuse(target.is_floating_point(), "with probabilities as its target")
    counted = target != ignore_index
    losses = -x.log_softmax(1).gather(1, (target * counted)[:, None]).squeeze(1) * counted
    return losses if reduction == "none" else losses.sum() / (1 if reduction == "sum" else counted.sum())


def _largest(x: Tensor, k: int) -> Tensor:
    """No function of PyTorch's gives the values alone, so this one takes part in its dispatch."""
    if has_torch_function((x,)):
        return handle_torch_function(_largest, (x,), x, k)
    return x.topk(k).values


ports("largest")(lambda x, k: op("largest", x=x, k=k))


@ports("topk")
def _topk(x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """Only the values port. Where they tie, each framework gives other indices."""
    refuse(dim % x.ndim != x.ndim - 1, "over another axis than the last")
    values = _largest(x, k) if largest else -_largest(-x, k)
    return Extremes(values, x.argsort(-1, descending=largest)[..., :k])
