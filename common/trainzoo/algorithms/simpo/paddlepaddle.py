from trainzoo.algorithms.dpo.losses import from_pairs
from trainzoo.algorithms.simpo.losses import simpo
from trainzoo.networks.sequences import paddlepaddle as ops

loss, evaluate = from_pairs(ops, simpo)
