"""A softmax that keeps an axis of length 1 from MindSpore's own.

In eager mode on the CPU, one backward pass through such a softmax leaves wrong gradients in every later softmax
of as many axes. Attention has one wherever a map has shrunk to a single cell.
"""

from typing import Any, Callable

from mindspore import Tensor, ops
from mindspore.ops import function, functional, operations

_own = ops.softmax


def softmax(logits: Tensor, axis: Any = -1, dtype: Any = None) -> Tensor:
    logits = logits if dtype is None else logits.astype(dtype)
    axis = axis if isinstance(axis, int) else axis[0]  # the operator also takes a tuple of one
    length = logits.shape[axis] if logits.ndim else 1
    if ops.isconstant(length) and length == 1:
        return logits * 0 + 1
    return _own(logits, axis)


def _operator(axis: Any = -1) -> Callable[[Tensor], Tensor]:
    def apply(logits: Tensor) -> Tensor:  # a graph would send no gradient through a functools.partial
        return softmax(logits, axis)

    return apply


def install() -> None:
    """Under MindSpore's own names, so that users' models, `nn.Softmax` and `Tensor.softmax` get it too."""
    ops.softmax = function.softmax = functional.softmax = functional.tensor_operator_registry.softmax = (
        softmax
    )
    ops.Softmax = operations.Softmax = _operator
