import functools

from trainzoo.algorithms.dpo.defaults import lower_lr

defaults_from_data = functools.partial(lower_lr, reason="SimPO")
