"""The Inspector in MindSpore. Passes run eagerly, where a layer's input and gradient can be seen."""

from __future__ import annotations

from collections.abc import Mapping

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor

from trainzoo.engine import Arrays, Batch, Inspector, LayerProbe, LayerResult, Trace, named_outputs
from trainzoo.frameworks.mindspore.dropout import SeededDropout
from trainzoo.frameworks.mindspore.engine import MindSporeEngine, scalar, to_tensors
from trainzoo.frameworks.mindspore.weights import to_numpy
from trainzoo.frameworks.probing import probing


class MindSporeInspector(Inspector):
    def __init__(self, engine: MindSporeEngine) -> None:
        named = engine.network.cells_and_names()
        running = {name: cell for name, cell in named if type(cell).construct is not ms.nn.Cell.construct}
        super().__init__(engine, {name: cell for name, cell in running.items() if not cell.name_cells()})
        for cell in self.layers.values():
            if isinstance(cell, SeededDropout):
                cell.threshold = 0

    def trace(self, batch: Batch, with_layers: bool) -> Trace:
        engine = self.engine
        engine.set_training(True)
        outputs: Arrays = {}

        def scaled_loss() -> Tensor:
            loss_sum, weight, found = engine.objective(to_tensors(batch))
            outputs.update(named_outputs(found, to_numpy))
            return loss_sum / weight * self.scale

        register = ms.nn.Cell.register_forward_hook if with_layers else None
        with probing(self, register, to_numpy, lambda output: True) as probes:
            loss, gradients = ms.value_and_grad(scaled_loss, None, list(engine.parameters.values()))()
            named = self._named(engine.parameters, gradients)  # which waits for the backward pass
        return Trace(outputs, float(loss) / self.scale, named, probes)

    def _named(self, parameters: Mapping[str, Parameter], gradients: tuple[Tensor, ...]) -> Arrays:
        return {
            name: to_numpy(gradient).reshape(self.engine.shapes[name]) / self.scale
            for name, gradient in zip(parameters, gradients)
        }

    def run_layer(self, name: str, probe: LayerProbe) -> LayerResult:
        self.engine.set_training(True)
        layer = self.layers[name]
        outputs = []

        def pull(given: Tensor) -> Tensor:
            output = layer(given).astype(ms.float32)
            outputs.append(to_numpy(output))
            fits = output.shape == probe.output_gradient.shape
            return (output * (Tensor(probe.output_gradient * self.scale, ms.float32) if fits else 0)).sum()

        own = {key: p for key, p in self.engine.parameters.items() if key.rpartition(".")[0] == name}
        found = ms.grad(pull, 0, list(own.values()) or None)(Tensor(probe.input, ms.float32))
        input_gradient, gradients = found if own else (found, ())
        return LayerResult(outputs[0], to_numpy(input_gradient) / self.scale, self._named(own, gradients))

    def apply_gradients(self, gradients: Mapping[str, np.ndarray], lr: float) -> None:
        engine = self.engine
        scale = engine.read_counters().loss_scale or 1.0
        tensors = [
            Tensor(gradients[name].reshape(parameter.shape) * scale, parameter.dtype)
            for name, parameter in engine.parameters.items()
        ]
        engine.update(ms.mutable((scalar(0), scalar(1), scalar(0), *tensors)), False, scalar(lr), scalar(0))


inspect = MindSporeInspector
