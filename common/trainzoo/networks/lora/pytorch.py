"""LoRA, under peft's names and with its arithmetic. Frozen matrices keep the narrow type that their file has."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.pytorch.precision import compute_type
from trainzoo.networks.lora import Twins, adapted_layers, lora_settings, matrix_type


def _merged(weight: torch.Tensor, down: Any, up: Any, scale: float) -> torch.Tensor:
    if down is None:
        return weight.float()
    return weight.to(torch.float32, copy=True).addmm_(up, down, alpha=scale)


class _MergedProduct(torch.autograd.Function):
    """In fp32 the adapter is added to the matrix, which is cheaper than adding it to every token's output.
    The wide matrix is made again for the backward pass, and so is never kept."""

    @staticmethod
    def forward(
        context: Any, inputs: torch.Tensor, weight: torch.Tensor, down: Any, up: Any, scale: float
    ) -> Any:
        context.save_for_backward(None if down is None else inputs, weight, down, up)
        context.scale = scale
        return inputs @ _merged(weight, down, up, scale).T

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> Any:
        (inputs, weight, down, up), scale = context.saved_tensors, context.scale
        of_inputs = upstream @ _merged(weight, down, up, scale) if context.needs_input_grad[0] else None
        if down is None:
            return of_inputs, None, None, None, None
        inputs, upstream = inputs.flatten(0, -2), upstream.flatten(0, -2)
        of_down, of_up = (upstream @ up).T @ inputs * scale, upstream.T @ (inputs @ down.T) * scale
        return of_inputs, None, of_down, of_up, None


def frozen_product(inputs: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
    """With a matrix in its file's narrow type."""
    if compute_type(inputs) == torch.float32:
        return _MergedProduct.apply(inputs, matrix, None, None, 0.0)
    return functional.linear(inputs, matrix)


def _matrix(rows: int, columns: int) -> nn.Module:
    holder = nn.Module()
    holder.weight = nn.Parameter(torch.zeros(rows, columns))
    return holder


class FrozenLinear(nn.Module):
    """Takes the place of nn.Linear, or of transformers' Conv1D, whose matrix is transposed."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias, self.transposed = layer.weight, layer.bias, not isinstance(layer, nn.Linear)
        self.scale = 0.0
        self.substitute: tuple[Any, Any] | None = None  # for its adapter
        self.held: torch.Tensor | None = None

    @property
    def matrix(self) -> torch.Tensor:
        return self.weight.T if self.transposed else self.weight

    def add_adapter(self, rank: int, scale: float) -> None:
        (outputs, inputs), self.scale = self.matrix.shape, scale
        self.lora_A, self.lora_B = _matrix(rank, inputs), _matrix(outputs, rank)

    def adapter(self) -> tuple[Any, Any]:
        return self.substitute or ((self.lora_A.weight, self.lora_B.weight) if self.scale else (None, None))

    @torch.no_grad()
    def hold(self) -> None:
        self.held = _merged(self.matrix, *self.adapter(), self.scale)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.held is not None:
            return functional.linear(inputs, self.held, self.bias)
        down, up = self.adapter()
        if compute_type(inputs) == torch.float32:
            outputs = _MergedProduct.apply(inputs, self.matrix, down, up, self.scale)
            return outputs if self.bias is None else outputs + self.bias
        # Half precision would round a small adapter away in the sum.
        outputs = functional.linear(inputs, self.matrix, self.bias)
        if down is None:
            return outputs
        return outputs + functional.linear(functional.linear(inputs, down) * self.scale, up)


def add_adapters(network: nn.Module, head: nn.Module | None, config: ModelConfig) -> None:
    settings, dtype = lora_settings(config), getattr(torch, matrix_type(config))
    layers = {
        name: layer
        for name, layer in network.named_modules()
        if (type(layer) is nn.Linear or type(layer).__name__ == "Conv1D") and layer is not head
    }
    adapted = set(adapted_layers(settings, list(layers)))
    network.requires_grad_(False)
    for name, layer in layers.items():
        frozen, (parent, _, own) = FrozenLinear(layer), name.rpartition(".")
        frozen.weight = nn.Parameter(torch.empty_like(layer.weight, dtype=dtype), False)
        if name in adapted:
            frozen.add_adapter(settings.lora_rank, settings.lora_scale)
        setattr(network.get_submodule(parent), own, frozen)


class OtherAdapters(Twins, nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.mirror(network, network.named_modules(), nn.Module, _matrix)


@contextlib.contextmanager
def merged_on_cpu(network: nn.Module) -> Iterator[None]:
    """For generating, where merging for each token would cost a CPU more than the product itself."""
    layers = [layer for layer in network.modules() if isinstance(layer, FrozenLinear)]
    for layer in layers:
        if type(layer.weight) is nn.Parameter and layer.weight.device.type == "cpu":
            layer.hold()
    try:
        yield
    finally:
        for layer in layers:
            layer.held = None
