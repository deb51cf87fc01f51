from trainzoo.algorithms.kto.losses import from_operators
from trainzoo.networks.sequences import pytorch as ops

loss, evaluate = from_operators(ops)
