"""A log-softmax in place of MindSpore's CPU kernel, which at times computes nothing and returns stale memory.

That kernel times two searches for a thread count, oneDNN's and that of its own last pass, in one record
(`parallel_search_info_`, in ops/kernel/cpu/mkldnn/log_softmax_cpu_kernel.cc). When the second picks its sixth
setting, the first reads past its list of five, and starts as many jobs as the heap there says: perhaps none.
"""

from typing import Callable

import mindspore as ms
from mindspore import Tensor, ops
from mindspore.ops import function, functional, operations


def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    shifted = logits.astype(ms.float32)
    shifted = shifted - ops.amax(ops.stop_gradient(shifted), axis, True)
    return (shifted - ops.log(ops.exp(shifted).sum(axis=axis, keepdims=True))).astype(logits.dtype)


def _operator(axis: int = -1) -> Callable[[Tensor], Tensor]:
    def apply(logits: Tensor) -> Tensor:  # a graph would send no gradient through a functools.partial
        return log_softmax(logits, axis)

    return apply


def install() -> None:
    """Under MindSpore's own names, so that users' models and `nn.LogSoftmax` get it too."""
    ops.log_softmax = function.log_softmax = functional.log_softmax = log_softmax
    ops.LogSoftmax = operations.LogSoftmax = _operator
