"""A mixture of experts in place of a block's MLP. Its matrices are no linear layers, so LoRA leaves them frozen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainzoo.networks.experts import Experts
from trainzoo.networks.lora.pytorch import frozen_product


def _holding(dtype: torch.dtype, *shape: int) -> nn.Module:
    holder = nn.Module()
    holder.weight = nn.Parameter(torch.empty(shape, dtype=dtype))
    return holder


def _product(inputs: Tensor, matrix: Tensor) -> Tensor:
    return (
        functional.linear(inputs, matrix) if matrix.dtype == torch.float32 else frozen_product(inputs, matrix)
    )


class Mixture(nn.Module):
    def __init__(self, sizes: Experts, width: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.sizes, count, inner, names = sizes, sizes.count, sizes.inner, sizes.layout.matrices
        outer, _, within = sizes.layout.router.partition(".")
        router = _holding(torch.float32, count, width)
        self.add_module(outer, nn.ModuleDict({within: router}) if within else router)
        if len(names) == 2:
            self.add_module(names[0], _holding(dtype, count, 2 * inner, width))
            self.add_module(names[1], _holding(dtype, count, width, inner))
        else:
            shapes = dict(zip(names, [(inner, width), (inner, width), (width, inner)]))
            self.experts = nn.ModuleList(
                nn.ModuleDict({name: _holding(dtype, *shape) for name, shape in shapes.items()})
                for _ in range(count)
            )

    def _matrices(self) -> Iterator[Sequence[Tensor]]:
        """Each expert's. The last leads down, and those before it give the gate and what it lets through."""
        names = self.sizes.layout.matrices
        if len(names) == 2:
            return zip(*(getattr(self, name).weight.unbind() for name in names))
        return ([holder.weight for holder in expert.children()] for expert in self.experts)

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """With the router's probabilities."""
        sizes, router = self.sizes, self.get_submodule(self.sizes.layout.router).weight
        probs = functional.linear(states, router).softmax(1, dtype=torch.float32)
        weights, chosen = probs.topk(sizes.chosen)
        weights = weights / weights.sum(1, keepdim=True) if sizes.renormalises else weights
        order = chosen.flatten().argsort()
        tokens, counts = (
            order // sizes.chosen,
            torch.bincount(chosen.flatten(), minlength=sizes.count).tolist(),
        )
        outputs = []
        for inputs, (*widening, down) in zip(states[tokens].split(counts), self._matrices()):
            if len(inputs) or down.requires_grad:  # ranks add up a gradient for every expert, used or not
                parts = [_product(inputs, matrix) for matrix in widening]
                gate, up = parts if parts[1:] else parts[0].chunk(2, 1)
                outputs.append(_product(functional.silu(gate) * up, down))
        # Back in their order, which unlike an index_add gives the same sums on every run.
        by_token = torch.cat(outputs)[order.argsort()].unflatten(0, chosen.shape)
        return (by_token * weights[..., None]).sum(1), probs


def router_loss(probs: Sequence[Tensor], is_real: Tensor, sizes: Experts) -> Tensor:
    """Switch Transformer's, over all layers at once as in transformers. It is `chosen` where the tokens are spread
    evenly, and more otherwise."""
    stacked, shares = torch.stack(list(probs)), is_real / (len(probs) * is_real.sum().clamp(min=1))
    picked = torch.zeros_like(stacked).scatter_(2, stacked.topk(sizes.chosen).indices, 1)
    loads, means = ((each * shares[:, None]).sum((0, 1)) for each in (picked, stacked))
    return sizes.count * (loads * means).sum()
