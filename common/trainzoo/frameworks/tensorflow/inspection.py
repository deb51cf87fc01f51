"""The Inspector in TensorFlow. It runs eagerly, so nothing is traced for a single use."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

from trainzoo.engine import Arrays, Batch, Inspector, LayerProbe, LayerResult, Trace, named_outputs
from trainzoo.frameworks.tensorflow.engine import TensorFlowEngine
from trainzoo.frameworks.tensorflow.network import to_tensors
from trainzoo.frameworks.tensorflow.weights import activation_to_canonical

DROPOUT_LAYERS = (keras.layers.Dropout, keras.layers.GaussianDropout, keras.layers.AlphaDropout)
CLEARLY_CLOSER = 0.05  # in correlation
ALIKE = 0.5  # past a faulty layer no order fits, and the usual one must stay. A probe's noise leaves 0.7
ZERO = tf.UnconnectedGradients.ZERO


@dataclass(frozen=True)
class Arrangement:
    """How a layer's tensor here comes from the reference's: its axes are reordered, and then it is reshaped."""

    canonical: tuple[int, ...]
    axes: tuple[int, ...]
    native: tuple[int, ...]

    def to_native(self, array: np.ndarray) -> np.ndarray:
        return array.transpose(self.axes).reshape(self.native)

    def to_canonical(self, tensor: Any) -> np.ndarray:
        moved = _array(tensor).reshape([self.canonical[axis] for axis in self.axes])
        return np.array(moved.transpose(np.argsort(self.axes)), order="C")


def _array(tensor: Any) -> np.ndarray:
    return tf.cast(tf.convert_to_tensor(tensor), tf.float32).numpy()


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    first, second = (array.ravel() - array.mean() for array in (first, second))
    return float(np.dot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _arrangement(theirs: np.ndarray, ours: np.ndarray | None) -> Arrangement:
    """Channels last, unless the layer's own tensor in the same pass shows another. A transformer's layers take
    their axes in PyTorch's order, and a shape does not tell which it is when two axes are equally long."""
    usual = (0, 2, 3, 1) if theirs.ndim == 4 else tuple(range(theirs.ndim))
    if ours is None or ours.size != theirs.size:
        return Arrangement(theirs.shape, usual, theirs.transpose(usual).shape)
    orders = list(dict.fromkeys([usual, *itertools.permutations(range(theirs.ndim))]))
    fitting = [axes for axes in orders if theirs.transpose(axes).shape == ours.shape] or orders[:2]
    best, least = fitting[0], -np.inf
    for axes in fitting if len(fitting) > 1 else ():
        if (likeness := _likeness(theirs.transpose(axes), ours)) > least:
            best, least = axes, max(likeness + CLEARLY_CLOSER, ALIKE)
    return Arrangement(theirs.shape, best, ours.shape)


class TensorFlowInspector(Inspector):
    def __init__(self, engine: TensorFlowEngine) -> None:
        self.parts = engine.parts
        paths = [name.split(".") for name in self.parts.layers]
        parents = {".".join(path[:depth]) for path in paths for depth in range(len(path))}
        running = {
            name: each for name, each in self.parts.layers.items() if type(each).call is not keras.Layer.call
        }
        super().__init__(engine, {name: layer for name, layer in running.items() if name not in parents})
        for layer in self.layers.values():
            if isinstance(layer, DROPOUT_LAYERS):
                layer.rate = 0.0
        engine.forget_graphs()
        self.seen: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # each layer's input and output gradient

    @contextlib.contextmanager
    def _recording(self, name: str, calls: dict[str, tuple[tf.Tensor, tf.Tensor]]) -> Iterator[None]:
        layer = self.layers[name]
        call = layer.call

        def record(*arguments: Any, **options: Any) -> Any:
            output = call(*arguments, **options)
            ends = (*arguments, output)
            if len(ends) == 2 and all(tf.is_tensor(end) and end.dtype.is_floating for end in ends):
                calls.setdefault(name, (arguments[0], output))
            return output

        with mock.patch.dict(vars(layer), call=record):
            yield

    def trace(self, batch: Batch, with_layers: bool) -> Trace:
        tensors = to_tensors(batch)
        calls: dict[str, tuple[tf.Tensor, tf.Tensor]] = {}
        with contextlib.ExitStack() as hooks, tf.GradientTape() as tape:
            for name in self.layers:
                hooks.enter_context(self._recording(name, calls))
            loss_sum, weight, outputs = self.engine.score(self.engine.hooks.training, tensors, training=True)
            loss = loss_sum / weight
        sources = self.parts.parameters, {name: output for name, (_, output) in calls.items()}
        of_parameters, of_outputs = tape.gradient(loss, sources, tf.constant(self.scale))
        reached = {
            name: (given, of_outputs[name])
            for name, (given, _) in calls.items()
            if of_outputs[name] is not None
        }
        self.seen = {name: (_array(given), _array(gradient)) for name, (given, gradient) in reached.items()}
        layers = {
            name: LayerProbe(activation_to_canonical(given), self._unscaled(gradient))
            for name, (given, gradient) in reached.items()
            if with_layers
        }
        named = named_outputs(outputs, activation_to_canonical)
        return Trace(named, float(loss), self._canonical(of_parameters), layers)

    def _unscaled(self, gradient: Any) -> np.ndarray:
        return activation_to_canonical(tf.convert_to_tensor(gradient)) / self.scale

    def _canonical(self, gradients: Mapping[str, Any]) -> Arrays:
        layouts = self.parts.layouts
        return {
            name: np.zeros(layouts[name].shape, np.float32)
            if gradient is None
            else layouts[name].to_canonical(tf.convert_to_tensor(gradient)) / self.scale
            for name, gradient in gradients.items()
        }

    def run_layer(self, name: str, probe: LayerProbe) -> LayerResult:
        own_input, own_gradient = self.seen.get(name, (None, None))
        before, after = (
            _arrangement(probe.input, own_input),
            _arrangement(probe.output_gradient, own_gradient),
        )
        given = tf.constant(before.to_native(probe.input))
        with tf.GradientTape() as tape:
            tape.watch(given)
            try:
                output = self.layers[name](given, training=True)
            except (ValueError, tf.errors.InvalidArgumentError):  # it was built for another shape
                return LayerResult(np.zeros(0, np.float32), np.zeros_like(probe.input), {})
        if output.shape != after.native:
            return LayerResult(activation_to_canonical(output), np.zeros_like(probe.input), {})
        seed = tf.cast(after.to_native(probe.output_gradient * self.scale), output.dtype)
        own = {key: p for key, p in self.parts.parameters.items() if key.startswith(f"{name}.")}
        of_input, of_own = tape.gradient(output, (given, own), seed, ZERO)
        return LayerResult(
            after.to_canonical(output), before.to_canonical(of_input) / self.scale, self._canonical(of_own)
        )

    def apply_gradients(self, gradients: Mapping[str, np.ndarray], lr: float) -> None:
        engine = self.engine
        scale = np.float32(engine.read_counters().loss_scale or 1)
        scaled = {
            name: tf.constant(self.parts.layouts[name].to_native(gradients[name]) * scale, tf.float32)
            for name in self.parts.parameters
        }
        engine.update(scaled, tf.constant(lr, tf.float32), tf.constant(1.0))  # which leaves the EMA as it is


inspect = TensorFlowInspector
