from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def simpo(ops: Any, networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any) -> tuple[Any, ...]:
    lengths = ops.at_least(ops.summed(1.0, batch), 1.0)  # a row of padding has none
    means = ops.summed(ops.logprobs(networks["model"], batch), batch) / lengths
    rewards = settings.simpo_beta * means.reshape((-1, 2))
    return (
        rewards[:, 0],
        rewards[:, 1],
        -ops.log_sigmoid(rewards[:, 0] - rewards[:, 1] - settings.simpo_gamma),
    )
