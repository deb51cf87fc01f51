"""A softmax that keeps an axis of length 1 from MindSpore's own.

In eager mode on the CPU, one backward pass through such a softmax leaves wrong gradients in every later softmax
of as many axes. Attention has one wherever a map has shrunk to a single cell.
"""

from typing import Any

from mindspore import Tensor, ops
from mindspore.ops import function, functional

_own, _own_call = ops.softmax, ops.Softmax.__call__


def softmax(logits: Tensor, axis: int = -1, dtype: Any = None) -> Tensor:
    logits = logits if dtype is None else logits.astype(dtype)
    length = logits.shape[axis] if logits.ndim else 1
    if ops.isconstant(length) and length == 1:
        return logits * 0 + 1
    return _own(logits, axis)


def _call(operator: ops.Softmax, logits: Tensor) -> Tensor:
    is_short = logits.ndim and logits.shape[operator.axis[0]] == 1
    return softmax(logits, operator.axis[0]) if is_short else _own_call(operator, logits)


def install() -> None:
    """Under MindSpore's own names, so that users' models, `nn.Softmax` and `Tensor.softmax` get it too."""
    ops.softmax = function.softmax = functional.softmax = softmax
    functional.tensor_operator_registry.softmax = softmax
    ops.Softmax.__call__ = _call  # it stays an operator, since a compiled `bprop` can call nothing else
