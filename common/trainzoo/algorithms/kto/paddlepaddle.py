from trainzoo.algorithms.kto.losses import from_operators
from trainzoo.networks.sequences import paddlepaddle as ops

loss, evaluate = from_operators(ops)
