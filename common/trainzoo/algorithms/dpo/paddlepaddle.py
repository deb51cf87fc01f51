from trainzoo.algorithms.dpo.losses import dpo, from_pairs
from trainzoo.networks.sequences import paddlepaddle as ops

loss, evaluate = from_pairs(ops, dpo)
