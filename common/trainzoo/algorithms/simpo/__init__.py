"""Simple Preference Optimization (Meng et al., 2024, arXiv:2405.14734). It needs no reference model.

reward(answer) = beta * log p_model(answer) / tokens(answer)
loss = -log sigmoid(reward(chosen) - reward(rejected) - gamma)
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from trainzoo import values as v
from trainzoo.algorithms import AlgorithmSpec, setting
from trainzoo.algorithms.dpo import needs_pairs
from trainzoo.settings.declare import ACCURACY, FIXED


@dataclass(frozen=True)
class SimpoSettings:
    """SimPO"""

    DEFAULTS: ClassVar[dict] = {"in_card": True, "kept": FIXED, "affects": ACCURACY}
    simpo_beta: float = setting(2.0, v.number(0, above=True), "scales an answer's mean log-probability")
    simpo_gamma: float = setting(1.0, v.number(0), "the margin by which the chosen answer should win")


ALGORITHM = AlgorithmSpec(settings=(SimpoSettings,), tasks=("llm",), obstacle=needs_pairs)
