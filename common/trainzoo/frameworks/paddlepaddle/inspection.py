"""The Inspector in PaddlePaddle."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from trainzoo.engine import Arrays, Batch, Inspector, LayerProbe, LayerResult, Trace, named_outputs
from trainzoo.frameworks.paddlepaddle.engine import PaddleEngine
from trainzoo.frameworks.paddlepaddle.flops import needs_gradient
from trainzoo.frameworks.paddlepaddle.runtime import paddle
from trainzoo.frameworks.paddlepaddle.weights import to_numpy
from trainzoo.frameworks.probing import probing

nn = paddle.nn

DROPOUTS = (nn.Dropout, nn.Dropout2D, nn.Dropout3D, nn.AlphaDropout)


class PaddleInspector(Inspector):
    def __init__(self, engine: PaddleEngine) -> None:
        layers = dict(engine.network.named_sublayers())
        running = {
            name: layer for name, layer in layers.items() if type(layer).forward is not nn.Layer.forward
        }
        super().__init__(engine, {name: layer for name, layer in running.items() if not layer.sublayers()})
        for layer in layers.values():
            if isinstance(layer, DROPOUTS):
                layer.p = 0.0
            if isinstance(layer, nn.MultiHeadAttention):
                layer.dropout = 0.0

    def trace(self, batch: Batch, with_layers: bool) -> Trace:
        engine, tensors = self.engine, self.engine.device.transfer(batch)
        engine.network.train()
        register = nn.Layer.register_forward_post_hook if with_layers else None
        with probing(self, register, to_numpy, needs_gradient) as probes, engine.unbiased_variance():
            loss_sum, weight, outputs = engine.objective.score(engine.hooks.training, tensors)
            loss = loss_sum / weight
            (loss * self.scale).backward()
        return Trace(named_outputs(outputs, to_numpy), float(loss), self._take_gradients(""), probes)

    def _take_gradients(self, prefix: str) -> Arrays:
        gradients = {
            name: weight.read(_gradient(weight.tensor)) / self.scale
            for name, weight in self.engine.parameters.items()
            if name.startswith(prefix)
        }
        self.engine.optimizer.clear_gradients()
        return gradients

    def run_layer(self, name: str, probe: LayerProbe) -> LayerResult:
        layer = self.layers[name]
        layer.train()
        given = paddle.to_tensor(probe.input, stop_gradient=False)
        with self.engine.device.autocast(self.engine.precision):
            output = layer(given.clone())  # a layer may work in place, or return what it was given
        if tuple(output.shape) != probe.output_gradient.shape:
            return LayerResult(to_numpy(output), np.zeros_like(probe.input), {})
        output.backward(paddle.to_tensor(probe.output_gradient * self.scale).astype(output.dtype))
        input_gradient = to_numpy(_gradient(given)) / self.scale
        return LayerResult(to_numpy(output), input_gradient, self._take_gradients(f"{name}."))

    def apply_gradients(self, gradients: Mapping[str, np.ndarray], lr: float) -> None:
        for name, weight in self.engine.parameters.items():
            weight.tensor.backward(paddle.to_tensor(weight.native(gradients[name] * self.engine.scale)))
        self.engine.update(lr)


def _gradient(tensor: Any) -> Any:
    return paddle.zeros_like(tensor) if tensor.grad is None else tensor.grad


inspect = PaddleInspector
