from trainzoo.algorithms.kto.losses import from_operators
from trainzoo.networks.sequences import mindspore as ops

loss, evaluate = from_operators(ops)
