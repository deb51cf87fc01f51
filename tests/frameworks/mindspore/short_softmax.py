"""Prints how far each spelling of softmax is from the right gradient, after a pass over an axis of length 1."""

import json

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from trainzoo.engine import Placement
from trainzoo.frameworks.mindspore.runtime import open_device

open_device(Placement())
layer, log_layer = nn.Softmax(-1), nn.LogSoftmax(-1)


@ms.jit
def compiled(x):
    return (layer(x) + ops.Softmax(-1)(x) + log_layer(x).exp()) / 3


class OwnBackward(nn.Cell):
    def __init__(self):
        super().__init__()
        self.softmax, self.log_softmax = ops.Softmax(), ops.LogSoftmax()

    def construct(self, x):
        return self.softmax(x)

    def bprop(self, x, probs, pull):
        again = (self.softmax(x) + ops.exp(self.log_softmax(x))) / 2
        return (again * (pull - ops.ReduceSum(True)(probs * pull, -1)),)


own_backward = OwnBackward()


@ms.jit
def compiled_backward(x):
    return own_backward(x)


SPELLINGS = {
    "function": lambda x: ops.softmax(x, -1),
    "operator": lambda x: ops.Softmax(-1)(x),
    "method": lambda x: x.softmax(-1),
    "layer": layer,
    "compiled": compiled,
    "compiled bprop": compiled_backward,
}
values, pull = np.random.RandomState(0).randn(2, 3, 5, 4).astype(np.float32)
probs = np.exp(values) / np.exp(values).sum(-1, keepdims=True)
expected = probs * (pull - (probs * pull).sum(-1, keepdims=True))
errors = {}
for name, softmax in SPELLINGS.items():
    gradient = ms.grad(lambda x, pull, softmax=softmax: (softmax(x) * pull).sum())
    short = gradient(Tensor(values[..., :1].copy()), Tensor(pull[..., :1].copy())).asnumpy()
    found = gradient(Tensor(values), Tensor(pull)).asnumpy()
    errors[name] = float(max(np.abs(short).max(), np.abs(found - expected).max()))
print(json.dumps(errors))
