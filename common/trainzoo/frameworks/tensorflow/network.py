"""Building the network that a spec names, with all its variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainzoo.engine import Batch, EngineSpec
from trainzoo.errors import Refusal
from trainzoo.frameworks.hooks import Function, Hooks
from trainzoo.frameworks.sources import network_module
from trainzoo.frameworks.tensorflow.weights import Parts, walk

POLICIES = {"fp32": "float32", "tf32": "float32", "bf16": "mixed_bfloat16", "fp16": "mixed_float16"}


class _Mode(keras.layers.Layer):
    """Every layer that is called inside this one takes its `training` from it."""

    def __init__(self, function: Function, network: Any) -> None:
        super().__init__(dtype="float32", name="network")
        self.function, self.network = function, network
        self.built = True

    def call(self, batch: Any, training: bool = False) -> Any:
        return self.function(self.network, batch)


class InferenceMode(keras.layers.Layer):
    """A network that runs as in inference, whatever the mode of its caller."""

    def __init__(self, network: Any) -> None:
        super().__init__(dtype="float32", autocast=False)
        self.network, self.built = network, True

    def call(self, *inputs: Any, training: bool = False) -> Any:
        outputs = self.network(*inputs, training=False)
        # Keras hands the latest mode that was named to every later layer, so the caller's is named again.
        run_network(lambda _, given: given, None, inputs, training)
        return outputs


def to_tensors(batch: Batch) -> dict[str, tf.Tensor]:
    # A tensor can share an array's memory, which the loader reuses while the device may still read it.
    return {name: tf.convert_to_tensor(array.copy()) for name, array in batch.items()}


def normalised(hooks: Hooks, batch: Mapping[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    mean, std = (np.asarray(values, np.float32) * 255 for values in (hooks.spec.mean, hooks.spec.std))
    return {**batch, **{name: (tf.cast(batch[name], tf.float32) - mean) / std for name in hooks.images}}


def run_network(function: Function, network: Any, batch: Any, training: bool) -> Any:
    return _Mode(function, network)(batch, training=training)


def in_fp32(outputs: Any) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.cast(tensor, tf.float32), outputs)


def freeze(parts: Parts, hooks: Hooks) -> list[str]:
    frozen = hooks.frozen(parts.variables, parts.parameters)
    for name in frozen:
        del parts.parameters[name]
    for name, layer in parts.layers.items():
        is_norm = isinstance(layer, keras.layers.BatchNormalization)
        if is_norm and hooks.spec.optimizer.freezes(f"{name}.weight"):
            layer.trainable = False
    return frozen


def build_network(spec: EngineSpec, hooks: Hooks, precision: str) -> Any:
    builder = f"{spec.builder}() in {spec.module}"
    keras.utils.set_random_seed(spec.seed)
    earlier_policy = keras.mixed_precision.global_policy()
    keras.mixed_precision.set_global_policy(POLICIES[precision])
    try:
        network = getattr(network_module(spec, "tensorflow"), spec.builder)(spec.config)
        if not isinstance(network, keras.layers.Layer):
            raise Refusal(f"{builder} must return a Keras model, not {type(network).__name__}.")
        # A container with no build() of its own would trace everything inside it to find the shapes, once
        # for each level of nesting. One real pass does the same in a fraction of the time.
        for _, _, part in walk(network):
            if getattr(type(part), "build", None) in (keras.layers.Layer.build, keras.Model.build):
                part.built = True
        if hooks.first_pass:
            forward, example = hooks.first_pass
            forward = forward if spec.module == hooks.spec.module else hooks.one_pass or forward
            run_network(forward, network, normalised(hooks, to_tensors(example())), training=False)
        elif not network.weights:
            raise Refusal(f"{builder} must call its network once, to make the weights.")
    finally:
        keras.mixed_precision.set_global_policy(earlier_policy)
    return network
