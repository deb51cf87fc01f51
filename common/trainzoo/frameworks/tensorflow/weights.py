"""Canonical names and layouts for a Keras network's variables, from the attributes that lead to them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from trainzoo.errors import Refusal

if not hasattr(keras, "Variable"):
    raise Refusal(
        f"trainzoo needs Keras 3, which comes with TensorFlow 2.16 and later, not {tf.__version__}."
    )

_layers = keras.layers
# Their kernels are (*window, a, b) where the canonical ones are (b, a, *window).
KERNEL_LAYERS = (
    *(_layers.Dense, _layers.Conv1D, _layers.Conv2D, _layers.Conv3D),
    *(_layers.Conv1DTranspose, _layers.Conv2DTranspose, _layers.Conv3DTranspose),
)
DEPTHWISE_LAYERS = (_layers.DepthwiseConv1D, _layers.DepthwiseConv2D)
NORM_LAYERS = (_layers.BatchNormalization, _layers.LayerNormalization, _layers.GroupNormalization)
STANDARD_LAYERS = (*KERNEL_LAYERS, *DEPTHWISE_LAYERS, *NORM_LAYERS, _layers.Embedding)
CANONICAL_NAMES = {
    "kernel": "weight",
    "embeddings": "weight",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


@dataclass(frozen=True)
class Layout:
    """Converts between a variable's own order of axes and the canonical one."""

    native: tuple[int, ...]
    regrouped: tuple[int, ...]  # the native array is given this shape before its axes are moved
    axes: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.regrouped[axis] for axis in self.axes)

    def to_canonical(self, tensor: Any) -> np.ndarray:
        return np.array(tensor.numpy().reshape(self.regrouped).transpose(self.axes), order="C")

    def to_native(self, array: np.ndarray) -> np.ndarray:
        return np.asarray(array).transpose(np.argsort(self.axes)).reshape(self.native)


def _layout(owner: Any, attribute: str, shape: tuple[int, ...]) -> Layout:
    axes = tuple(range(len(shape)))
    if attribute != "kernel" or not isinstance(owner, KERNEL_LAYERS + DEPTHWISE_LAYERS):
        return Layout(shape, shape, axes)
    regrouped = (*shape[:-2], 1, shape[-2] * shape[-1]) if isinstance(owner, DEPTHWISE_LAYERS) else shape
    return Layout(shape, regrouped, (axes[-1], axes[-2], *axes[:-2]))


def _is_part(value: Any) -> bool:
    # In early releases of Keras 3 a layer's variables are not instances of keras.Variable.
    is_variable = tf.is_tensor(value) and hasattr(value, "assign")
    return is_variable or isinstance(value, (_layers.Layer, keras.random.SeedGenerator))


def _members(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, keras.Sequential):
        return list(enumerate(value.layers))
    if isinstance(value, keras.Function):  # a functional model has no attributes of the user's
        return [(layer.name, layer) for layer in value.layers]
    if isinstance(value, _layers.Layer):
        # Keras lists everything again in private containers, but also has private parts, as `_kernel`.
        attributes = vars(value).items()
        return [(key.lstrip("_"), v) for key, v in attributes if key[0] != "_" or _is_part(v)]
    if isinstance(value, Mapping):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, (list, tuple)) else []


def walk(network: Any) -> Iterator[tuple[list[str], Any, Any]]:
    """Each layer, variable and seed generator once, with its path and the object that holds it."""
    seen = set()

    def visit(path: list[str], owner: Any, value: Any) -> Iterator[tuple[list[str], Any, Any]]:
        if _is_part(value):
            if id(value) in seen:
                return
            seen.add(id(value))
            yield path, owner, value
        for key, member in _members(value):
            yield from visit([*path, str(key)], value, member)

    return visit([], None, network)


class Parts:
    """What a built network is made of, by canonical name."""

    def __init__(self, network: Any) -> None:
        self.layers: dict[str, Any] = {}
        self.variables: dict[str, tf.Variable] = {}
        self.parameters: dict[str, tf.Variable] = {}  # the trainable variables
        self.layouts: dict[str, Layout] = {}
        self.seed_generators = []
        for path, owner, part in walk(network):
            if isinstance(part, _layers.Layer):
                self.layers[".".join(path)] = part
            elif isinstance(part, keras.random.SeedGenerator):
                self.seed_generators.append(part)
            else:
                self._add_variable(path, owner, part)
        named = {id(variable) for variable in self.variables.values()}
        if unnamed := [variable.path for variable in network.weights if id(variable.value) not in named]:
            raise Refusal(
                f"No public attribute of the network leads to {', '.join(unnamed[:5])}. A checkpoint names "
                "weights by their attributes: keep each in one, or in a list or dict with a public name."
            )

    def _add_variable(self, path: list[str], owner: Any, variable: Any) -> None:
        *parents, attribute = path
        renames = CANONICAL_NAMES if isinstance(owner, STANDARD_LAYERS) else {}
        name = ".".join([*parents, renames.get(attribute, attribute)])
        self.variables[name] = variable if isinstance(variable, tf.Variable) else variable.value
        self.layouts[name] = _layout(owner, attribute, tuple(variable.shape))
        if variable.trainable:
            self.parameters[name] = self.variables[name]


def activation_to_canonical(tensor: tf.Tensor) -> np.ndarray:
    array = (tf.cast(tensor, tf.float32) if tensor.dtype.is_floating else tensor).numpy()
    return np.array(array.transpose(0, 3, 1, 2) if array.ndim == 4 else array, order="C")
