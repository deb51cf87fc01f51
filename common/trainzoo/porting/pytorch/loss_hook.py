"""A model's own `loss`, traced as if it were a network without weights."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal
from trainzoo.porting.blocks import Constants, whole_key
from trainzoo.porting.cases import OTHER_ROWS, ROWS
from trainzoo.porting.dialects import Dialect
from trainzoo.porting.graph import NotPortable, Trace
from trainzoo.porting.lowering import Inputs, lowered
from trainzoo.porting.pytorch.network import TorchNetwork
from trainzoo.porting.pytorch.tracer import trace
from trainzoo.porting.statements import loss_text
from trainzoo.porting.tidying import tidied

BY_HAND = "Change that, or write a function `loss` in each <framework>/by_hand.py."


def _refusal(what: str) -> Refusal:
    return Refusal(f"The model's `loss` {what}\n{BY_HAND}")


class _Batch(dict):
    """It notes what is read. What else a batch holds depends on a run's flags, so a loss may not ask."""

    def __init__(self, arrays: Mapping[str, Tensor]) -> None:
        super().__init__(arrays)
        self.read: dict[str, Tensor] = {}

    def __getitem__(self, name: str) -> Tensor:
        return self.read.setdefault(name, super().__getitem__(name))

    def _ask(self, *_: Any) -> Any:
        raise _refusal("asks which arrays its batch has, as the stock `cross_entropy` does for --mixup.")

    __contains__ = __iter__ = get = items = keys = values = _ask


class Loss(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, outputs: Tensor, batch: Mapping[str, Tensor]) -> Any:
        return self.function(outputs, batch)


def _traced(
    function: Callable[..., Any], network: TorchNetwork, config: ModelConfig, rows: int
) -> tuple[Trace, list[str]]:
    """With the names of the batch's arrays that it reads."""
    own = network.trace(config, ROWS, config)
    shapes = [[each.shape for each in call.outputs] for call in (own.training, own.inference)]
    if shapes[0] != shapes[1] or len(shapes[0]) > 1 or own.training.keys:
        raise _refusal("takes several outputs of the network.")
    outputs = torch.rand(rows, *shapes[0][0][1:])  # type: ignore[index]
    function(outputs, batch := _Batch(network.batch(config, rows)))
    return tidied(trace(Loss(function), [outputs, batch.read])), list(batch.read)


def ported_loss(
    function: Callable[..., Any], network: TorchNetwork, configs: Sequence[ModelConfig], dialect: Dialect
) -> str:
    """One function for all the configs, and for any size of batch."""
    if len(inspect.signature(function).parameters) > 2:
        raise _refusal("takes `label_smoothing`, of which a trace sees only one value.")
    traces = [_traced(function, network, config, ROWS) for config in configs]
    traces.append(_traced(function, network, configs[0], OTHER_ROWS))
    try:
        first, *others = (lowered(each, dialect, Inputs(), (), Constants()) for each, _ in traces)
    except NotPortable as refusal:
        raise _refusal(refusal.deed) from None
    if any(whole_key(block) != whole_key(first) for block in others):
        raise _refusal("takes other steps for another size of batch or of outputs.")
    if first.members:
        raise _refusal("holds a layer or a table of its own.")
    return loss_text(first.bodies[0], traces[0][1], dialect)
