"""The network that a spec names, between a batch and its loss."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn

from trainzoo import devices
from trainzoo.engine import EngineSpec
from trainzoo.errors import Refusal
from trainzoo.frameworks.hooks import Criterion, Function, Hooks
from trainzoo.frameworks.mindspore.pooling import pad_before_pooling
from trainzoo.frameworks.mindspore.weights import NORMS
from trainzoo.frameworks.sources import network_module

HALF_TYPES = {"bf16": ms.bfloat16, "fp16": ms.float16}
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Conv1dTranspose, nn.Conv2dTranspose, nn.Conv3dTranspose)
PRODUCTS = (nn.Dense, *CONVOLUTIONS)
WITHOUT_BF16 = (nn.MaxPool1d, nn.MaxPool2d, nn.AvgPool1d, nn.AvgPool2d)


def set_precision(network: nn.Cell, precision: str) -> None:
    if precision in HALF_TYPES:
        in_fp32 = NORMS + WITHOUT_BF16 if precision == "bf16" else NORMS
        for _, cell in network.cells_and_names():
            if isinstance(cell, PRODUCTS + in_fp32):
                cell.to_float(HALF_TYPES[precision] if isinstance(cell, PRODUCTS) else ms.float32)
            elif hasattr(cell, "compute_type"):  # it casts for itself
                cell.compute_type = HALF_TYPES[precision]


def build_network(spec: EngineSpec, precision: str) -> nn.Cell:
    ms.set_seed(spec.seed)
    network = getattr(network_module(spec, "mindspore"), spec.builder)(spec.config)
    if not isinstance(network, nn.Cell):
        found = type(network).__name__
        raise Refusal(f"{spec.builder}() in {spec.module} must return an nn.Cell, not {found}.")
    network.init_parameters_data()
    set_precision(network, precision)
    if devices.vendor(spec.placement.vendor).framework_devices["mindspore"] == "Ascend":
        pad_before_pooling(network)
    return network


def freeze(network: nn.Cell, weights: Mapping[str, Parameter], hooks: Hooks) -> list[str]:
    frozen = hooks.frozen(weights, [name for name, weight in weights.items() if weight.requires_grad])
    for name in frozen:
        weights[name].requires_grad = False
    for name, cell in network.cells_and_names():
        if hasattr(cell, "use_batch_statistics") and hooks.spec.optimizer.freezes(f"{name}.weight"):
            cell.use_batch_statistics = False
    return frozen


def _in_fp32(value: Any) -> Any:
    return value.astype(ms.float32) if isinstance(value, Tensor) else Tensor(value, ms.float32)


class Objective(nn.Cell):
    """From a batch to its loss sum, its weight and the network's outputs, all in fp32."""

    def __init__(self, network: nn.Cell, hooks: Hooks, criterion: Criterion) -> None:
        super().__init__(auto_prefix=False)
        self.network, self.images = network, hooks.images
        self.forward, self.loss, self.scalars = criterion
        self.mean = Tensor(np.array(hooks.spec.mean, np.float32).reshape(1, -1, 1, 1) * 255)
        self.std = Tensor(np.array(hooks.spec.std, np.float32).reshape(1, -1, 1, 1) * 255)

    def run(self, function: Function, batch: Mapping[str, Tensor]) -> Any:
        """`function(network, batch)`, with the images normalised."""
        given = {}
        for name, tensor in batch.items():
            if name in self.images:
                tensor = (tensor.astype(ms.float32).transpose(0, 3, 1, 2) - self.mean) / self.std
            given[name] = tensor
        return function(self.network, given)

    def construct(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor, Any]:
        outputs = self.run(self.forward, batch)
        if isinstance(outputs, dict):
            outputs = {name: _in_fp32(value) for name, value in outputs.items()}
        else:
            outputs = _in_fp32(outputs)
        loss_sum, weight = self.loss(outputs, batch)
        return loss_sum.reshape(()), ms.ops.stop_gradient(_in_fp32(weight).reshape(())), outputs
