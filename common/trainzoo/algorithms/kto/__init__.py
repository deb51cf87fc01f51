"""Kahneman-Tversky Optimization (Ethayarajh et al., 2024, arXiv:2402.01306), on single answers rated good or bad.

gain(answer) = log p_model(answer) - log p_reference(answer)
kl = max(0, the mean gain of answers that belong to other prompts), without a gradient
loss = weight * (1 - sigmoid(beta * (gain - kl))) for a good answer, and with (kl - gain) for a bad one
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from trainzoo import values as v
from trainzoo.algorithms import AlgorithmSpec, Frozen, setting
from trainzoo.settings.declare import ACCURACY, FIXED


@dataclass(frozen=True)
class KtoSettings:
    """KTO"""

    DEFAULTS: ClassVar[dict] = {"in_card": True, "kept": FIXED, "affects": ACCURACY}
    kto_beta: float = setting(0.1, v.number(0, above=True), "how near KTO keeps the model to its start")
    kto_desirable_weight: float = setting(1.0, v.number(0), "of a good answer; more if those are the fewer")
    kto_undesirable_weight: float = setting(1.0, v.number(0), "of a bad answer; more if those are the fewer")


def _needs_ratings(dataset: Any) -> str | None:
    from trainzoo.tasks.llm.batches import has_ratings

    return (
        None if has_ratings(dataset.splits) else "it needs single answers, and a `label` that calls some bad"
    )


ALGORITHM = AlgorithmSpec({"reference": Frozen()}, (KtoSettings,), tasks=("llm",), obstacle=_needs_ratings)
