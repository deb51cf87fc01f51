"""KTO's `loss` and `evaluate`. `ops` is a file of networks/sequences."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trainzoo.frameworks.hooks import Function
from trainzoo.tasks.llm.batches import MISMATCHED, STREAM


def _answers(
    ops: Any, networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any
) -> tuple[Any, ...]:
    """Each one's loss; its reward, which for a bad answer is negated; and the KL divergence."""
    model, reference, valid, is_bad = (
        networks["model"],
        networks["reference"],
        batch["valid"],
        batch["is_bad"],
    )
    others = {name: batch[MISMATCHED + name] for name in STREAM}
    drifts = ops.summed(ops.fixed_logprobs(model, others) - ops.fixed_logprobs(reference, others), others)
    kl = ops.at_least(drifts.sum() / ops.at_least(valid.sum(), 1.0), 0.0)
    start = ops.fixed_logprobs(reference, batch)
    gains, scales = (
        ops.summed(ops.logprobs(model, batch) - start, batch),
        settings.kto_beta * (1 - 2 * is_bad),
    )
    weights = settings.kto_desirable_weight * (1 - is_bad) + settings.kto_undesirable_weight * is_bad
    return weights * ops.sigmoid(scales * (kl - gains)), scales * gains, kl


def from_operators(ops: Any) -> tuple[Function, Function]:
    def loss(networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any) -> tuple[Any, ...]:
        (losses, margins, kl), valid = _answers(ops, networks, batch, settings), batch["valid"]
        scalars = {
            "reward_margin": (margins * valid).sum(),
            "reward_accuracy": (ops.wins(margins) * valid).sum(),
            "kl": kl * valid.sum(),
        }
        return (losses * valid).sum(), valid.sum(), scalars

    def evaluate(networks: Mapping[str, Any], batch: Mapping[str, Any], settings: Any) -> tuple[Any, ...]:
        (losses, margins, _), valid = _answers(ops, networks, batch, settings), batch["valid"]
        return (losses * valid).sum(), valid.sum(), {"output": margins}

    return loss, evaluate
