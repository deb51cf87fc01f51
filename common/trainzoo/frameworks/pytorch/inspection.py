"""The Inspector in PyTorch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from unittest import mock

import numpy as np
import torch

from trainzoo.engine import Arrays, Batch, Inspector, LayerProbe, LayerResult, Trace, named_outputs
from trainzoo.frameworks.probing import probing
from trainzoo.frameworks.pytorch.engine import PyTorchEngine
from trainzoo.frameworks.pytorch.flops import needs_gradient
from trainzoo.frameworks.pytorch.inputs import Tensors
from trainzoo.frameworks.pytorch.objective import in_fp32
from trainzoo.frameworks.pytorch.weights import to_numpy

DROPOUT_FUNCTIONS = ("dropout", "dropout1d", "dropout2d", "dropout3d")


def _functions_without_dropout() -> dict[str, Any]:
    found = dict(vars(torch.nn.functional))

    def unchanged(input: Any, *_: Any, **__: Any) -> Any:
        return input

    def attend(
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0,
        *more: Any,
        **named: Any,
    ) -> Any:
        return found["scaled_dot_product_attention"](query, key, value, attn_mask, 0.0, *more, **named)

    replaced = {**dict.fromkeys(DROPOUT_FUNCTIONS, unchanged), "scaled_dot_product_attention": attend}
    return {name: function for name, function in replaced.items() if name in found}


def without_dropout(network: torch.nn.Module) -> None:
    """No dropout, as a layer or as a function, and no layer that overwrites its input."""
    network.forward = mock.patch.multiple(torch.nn.functional, **_functions_without_dropout())(
        network.forward
    )
    for module in network.modules():
        if getattr(module, "inplace", False):
            module.inplace = False
        is_dropout = isinstance(module, torch.nn.modules.dropout._DropoutNd)
        if is_dropout or type(module).__name__ == "StochasticDepth":  # torchvision's
            module.p = 0.0
        if hasattr(module, "drop_prob"):  # timm's stochastic depth
            module.drop_prob = 0.0


class PyTorchInspector(Inspector):
    def __init__(self, engine: PyTorchEngine) -> None:
        named = engine.network.named_modules()
        super().__init__(engine, {name: module for name, module in named if not any(module.children())})
        without_dropout(engine.network)

    def trace(self, batch: Batch, with_layers: bool) -> Trace:
        engine, tensors = self.engine, self.engine.inputs(batch)
        engine.network.train()
        register = torch.nn.Module.register_forward_hook if with_layers else None
        with probing(self, register, to_numpy, needs_gradient) as probes:
            outputs = in_fp32(engine.objective.run(engine.hooks.training.forward, tensors))
            loss_sum, weight = engine.hooks.training.loss(outputs, tensors)
            loss = loss_sum / weight
            gradients = self._gradients(loss * self.scale, None, engine.state.parameters)
        return Trace(named_outputs(outputs, to_numpy), loss.item(), gradients, probes)

    def _gradients(self, output: torch.Tensor, seed: torch.Tensor | None, sources: Tensors) -> Arrays:
        found = torch.autograd.grad(output, list(sources.values()), seed, allow_unused=True)
        return {
            name: to_numpy(torch.zeros_like(source) if gradient is None else gradient) / self.scale
            for (name, source), gradient in zip(sources.items(), found)
        }

    def run_layer(self, name: str, probe: LayerProbe) -> LayerResult:
        layer = self.layers[name].train()
        given = torch.tensor(probe.input, device=self.engine.device, requires_grad=True)
        with self.engine.objective.autocast():
            output = layer(given)
        if output.shape != probe.output_gradient.shape:
            return LayerResult(to_numpy(output), np.zeros_like(probe.input), {})
        seed = torch.tensor(probe.output_gradient * self.scale, device=output.device).to(output.dtype)
        sources = {key: p for key, p in layer.named_parameters(prefix=name) if p.requires_grad}
        gradients = self._gradients(output, seed, {"": given, **sources})
        return LayerResult(to_numpy(output), gradients.pop(""), gradients)

    def apply_gradients(self, gradients: Mapping[str, np.ndarray], lr: float) -> None:
        scaler = self.engine.state.scaler
        for name, parameter in self.engine.state.parameters.items():
            gradient = torch.empty_like(parameter).copy_(torch.tensor(gradients[name]))
            parameter.grad = scaler.scale(gradient) if scaler else gradient
        self.engine.plain.update(lr)


inspect = PyTorchInspector
