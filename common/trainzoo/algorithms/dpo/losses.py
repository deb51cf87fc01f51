"""`loss` and `evaluate` for any method on pairs, and DPO's own. `ops` is a file of networks/sequences."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trainzoo.frameworks.hooks import Function


def from_pairs(ops: Any, pairs: Function) -> tuple[Function, Function]:
    """`pairs(ops, networks, batch, settings)` gives each pair's two rewards, and its loss."""

    def loss(networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any) -> tuple[Any, ...]:
        (chosen, rejected, losses), valid = pairs(ops, networks, batch, settings), batch["valid"]
        scalars = {
            "reward_chosen": (chosen * valid).sum(),
            "reward_rejected": (rejected * valid).sum(),
            "reward_margin": ((chosen - rejected) * valid).sum(),
            "reward_accuracy": (ops.wins(chosen - rejected) * valid).sum(),
        }
        return (losses * valid).sum(), valid.sum(), scalars

    def evaluate(networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any) -> tuple[Any, ...]:
        (chosen, rejected, losses), valid = pairs(ops, networks, batch, settings), batch["valid"]
        return (losses * valid).sum(), valid.sum(), {"output": chosen - rejected}

    return loss, evaluate


def dpo(ops: Any, networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any) -> tuple[Any, ...]:
    reference = ops.fixed_logprobs(networks["reference"], batch)
    gains = ops.summed(ops.logprobs(networks["model"], batch) - reference, batch)
    rewards = settings.dpo_beta * gains.reshape((-1, 2))
    return rewards[:, 0], rewards[:, 1], -ops.log_sigmoid(rewards[:, 0] - rewards[:, 1])
