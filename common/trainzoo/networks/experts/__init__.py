"""What config.json says of a mixture of experts, and how each family's files name its parts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Layout(NamedTuple):
    block: str
    router: str
    matrices: tuple[
        str, ...
    ]  # an expert's gate, up and down; or, for all experts, gate and up in one, and down


LAYOUTS = {
    "mixtral": Layout("block_sparse_moe", "gate", ("w1", "w3", "w2")),
    "qwen3_moe": Layout("mlp", "gate", ("gate_proj", "up_proj", "down_proj")),
    "granitemoe": Layout("block_sparse_moe", "router.layer", ("input_linear", "output_linear")),
}


@dataclass(frozen=True)
class Experts:
    layout: Layout
    count: int
    chosen: int  # for each token
    inner: int
    renormalises: bool  # the chosen ones' weights add up to 1
    layers: tuple[int, ...]  # that have them
    router_weight: float  # of the loss that spreads the tokens evenly

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Experts | None:
        if (kind := config["model_type"]) not in LAYOUTS:
            return None
        plain, step = config.get("mlp_only_layers") or (), config.get("decoder_sparse_step", 1)
        return cls(
            LAYOUTS[kind],
            count=config.get("num_experts") or config["num_local_experts"],
            chosen=config["num_experts_per_tok"],
            inner=config.get("moe_intermediate_size") or config["intermediate_size"],
            renormalises=kind != "qwen3_moe" or bool(config.get("norm_topk_prob")),
            layers=tuple(
                n for n in range(config["num_hidden_layers"]) if n not in plain and (n + 1) % step == 0
            ),
            router_weight=config.get("router_aux_loss_coef", 0.001) or 0.0,
        )
