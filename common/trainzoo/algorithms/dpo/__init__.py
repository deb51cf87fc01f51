"""Direct Preference Optimization (Rafailov et al., 2023, arXiv:2305.18290).

    reward(answer) = beta * (log p_model(answer) - log p_reference(answer))
    loss = -log sigmoid(reward(chosen) - reward(rejected))

A network gives `logprobs(batch)`, for each scored token of the llm task's batch.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from trainzoo import values as v
from trainzoo.algorithms import AlgorithmSpec, Frozen, setting
from trainzoo.settings.declare import ACCURACY, FIXED


@dataclass(frozen=True)
class DpoSettings:
    """DPO"""

    dpo_beta: float = setting(
        0.1,
        v.number(0, above=True),
        "how near DPO keeps the model to its start",
        in_card=True,
        kept=FIXED,
        affects=ACCURACY,
    )


def needs_pairs(dataset: Any) -> str | None:
    from trainzoo.tasks.llm.batches import has_pairs

    return None if has_pairs(dataset.splits) else "it needs a `chosen` and a `rejected` answer in each record"


ALGORITHM = AlgorithmSpec({"reference": Frozen()}, (DpoSettings,), tasks=("llm",), obstacle=needs_pairs)
