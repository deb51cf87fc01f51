import functools

from trainzoo.algorithms.dpo.defaults import lower_lr

defaults_from_data = functools.partial(
    lower_lr, reason="ORPO", whole=8e-6, lora=8e-5
)  # the first is the paper's
