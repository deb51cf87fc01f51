"""A network in plain PyTorch, with none of our engine: what `verify` holds the PyTorch entries against."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from trainzoo import tasks
from trainzoo.engine import RMSPROP_DECAY, Arrays, Batch, EngineSpec, OptimizerSpec
from trainzoo.frameworks.pytorch.inspection import without_dropout
from trainzoo.frameworks.pytorch.strided import slice_narrow_convolutions
from trainzoo.frameworks.pytorch.weights import assign, canonical_tensors, to_numpy
from trainzoo.tasks.hooks import image_inputs
from trainzoo.workflows.verify.pytorch.libraries import Source, library_network

LIBRARIES = ("torchvision", "timm", "transformers")


def _floats_in(outputs: Any) -> list[torch.Tensor]:
    if isinstance(outputs, torch.Tensor):
        return [outputs] if outputs.is_floating_point() else []
    parts = outputs.values() if isinstance(outputs, Mapping) else outputs
    return [tensor for part in parts or () for tensor in _floats_in(part)]


def observe(
    outputs: Any, batch: Batch, named: Mapping[str, torch.Tensor], trained: Sequence[str]
) -> tuple[Arrays, Arrays]:
    """The outputs, and the `trained` parameters' gradients of a fixed, random sum of them."""
    tensors, parameters = _floats_in(outputs), {name: named[name] for name in trained}
    if "attention" in batch and "positions" not in batch:  # what a network makes of padding is its own affair
        real = torch.tensor(batch["attention"] > 0)
        tensors = [tensor[real] if tensor.shape[:2] == real.shape else tensor for tensor in tensors]
    found = {str(place): to_numpy(tensor) for place, tensor in enumerate(tensors)}
    if not parameters:
        return found, {}
    generator = torch.Generator().manual_seed(0)
    sums = [(each * torch.randn(each.shape, generator=generator)).sum() for each in tensors]
    gradients = torch.autograd.grad(torch.stack(sums).sum(), list(parameters.values()), allow_unused=True)
    return found, {
        name: to_numpy(torch.zeros_like(parameter) if gradient is None else gradient)
        for (name, parameter), gradient in zip(parameters.items(), gradients)
    }


class PlainNetwork:
    """`source` is LIBRARY:NAME. Without one, it is the network as the model's own `build` returns it."""

    def __init__(self, spec: EngineSpec, source: str | None) -> None:
        own = importlib.import_module(spec.module)
        self.source = library_network(source, spec) if source else Source(own.build(spec.config))
        self.spec, self.network = spec, self.source.network
        without_dropout(self.network)
        slice_narrow_convolutions(self.network)
        # The engine's own: BatchNorm rounds otherwise in each layout, and a deep network magnifies that.
        self.network.to(memory_format=torch.channels_last if spec.channels_last else torch.contiguous_format)
        self.tensors = canonical_tensors(self.network)

    @property
    def library_class(self) -> str | None:
        kind = type(self.network)
        library = kind.__module__.partition(".")[0]
        return f"{library}:{kind.__name__}" if library in LIBRARIES else None

    def load(self, weights: Arrays) -> None:
        assign(self.tensors, weights)

    def _inputs(self, batch: Batch) -> dict[str, torch.Tensor]:
        task = tasks.task(self.spec.task)
        found = {name: batch[name] for name in task.inputs}
        for name in image_inputs(task):
            normalised = (batch[name] / 255 - self.spec.mean) / self.spec.std
            found[name] = normalised.astype(np.float32).transpose(0, 3, 1, 2)
        return {name: torch.tensor(array) for name, array in found.items()}

    def outputs(self, batch: Batch) -> Any:
        return self.source.run(self.source.network, self._inputs(batch))


class PlainOptimizer:
    """torch.optim's own loop over the tensors, neither fused nor batched."""

    def __init__(self, spec: OptimizerSpec, values: Arrays, decayed: Sequence[str]) -> None:
        self.parameters = {name: torch.tensor(array, requires_grad=True) for name, array in values.items()}
        groups = [
            {"params": [parameter], "weight_decay": spec.weight_decay * (name in decayed)}
            for name, parameter in self.parameters.items()
        ]
        recipes: dict[str, Any] = {
            "sgd": (torch.optim.SGD, {"momentum": spec.momentum}),
            "rmsprop": (torch.optim.RMSprop, {"momentum": spec.momentum, "alpha": RMSPROP_DECAY}),
            "adam": (torch.optim.Adam, {"betas": tuple(spec.betas)}),
            "adamw": (torch.optim.AdamW, {"betas": tuple(spec.betas)}),
        }
        kind, options = recipes[spec.name]
        self.optimizer = kind(groups, lr=0.0, **options)

    def update(self, gradients: Arrays, lr: float) -> Arrays:
        """Returns the new values."""
        for (name, parameter), group in zip(self.parameters.items(), self.optimizer.param_groups):
            parameter.grad, group["lr"] = torch.tensor(gradients[name]), lr
        self.optimizer.step()
        return {name: to_numpy(parameter) for name, parameter in self.parameters.items()}
