"""Odds Ratio Preference Optimization (Hong et al., 2024, arXiv:2403.07691). It needs no reference model.

p(answer) = exp(log p_model(answer) / tokens(answer)),  odds = p / (1 - p)
loss = cross_entropy(prompt and chosen) - beta * log sigmoid(log odds(chosen) - log odds(rejected))
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from trainzoo import values as v
from trainzoo.algorithms import AlgorithmSpec, setting
from trainzoo.algorithms.dpo import needs_pairs
from trainzoo.settings.declare import ACCURACY, FIXED


@dataclass(frozen=True)
class OrpoSettings:
    """ORPO"""

    DEFAULTS: ClassVar[dict] = {"in_card": True, "kept": FIXED, "affects": ACCURACY}
    orpo_beta: float = setting(0.1, v.number(0, above=True), "the weight of the odds ratio in the loss")


ALGORITHM = AlgorithmSpec(settings=(OrpoSettings,), tasks=("llm",), obstacle=needs_pairs)
