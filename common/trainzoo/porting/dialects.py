"""The words in which each framework's source differs, besides its operators."""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass

# What a written file imports or defines, and names that a linter would object to.
_GLOBALS = (
    "self config nn F ops tf keras paddle ms ported init require by_hand math training CONSTANTS Tensor Any"
)
_BUILTINS = ("abs", "int", "float", "range", "getattr", "setattr", "super", "tuple", "l", "I", "O")


@dataclass(frozen=True)
class Dialect:
    framework: str
    imports: str
    layer: str
    model: str
    method: str
    tensor: str
    identity: str
    chain: str  # {} stands for the items, with commas between
    holder: str
    shape: str
    dtypes: dict[str, str]
    float32: str  # where `dtypes` would give a layer's own type
    own_attributes: str  # those of a layer that a block's must not replace
    guard: str = "require"
    buffer: str = ""  # how one is stored, unless that is by assignment
    has_channels_last: bool = False
    builds_on_first_call: bool = False
    takes_mode: bool = False  # as an argument of each call

    def attribute(self, name: str) -> str:
        """In Keras a leading underscore is no part of a weight's name."""
        return f"_{name}" if self.takes_mode and name in self.own_attributes.split() else name

    def is_free(self, attribute: str) -> bool:
        return attribute not in self.own_attributes.split()


def variable(name: str) -> str:
    """Keras would take an argument named `mask` for its own."""
    name = re.sub(r"\W", "_", name).lstrip("_0123456789") or "value"
    name = {"input": "x", "mask": "given_mask"}.get(name, name)
    is_taken = keyword.iskeyword(name) or name in _GLOBALS.split() or name in _BUILTINS
    return f"{name}_" if is_taken else name


DIALECTS = {
    "paddlepaddle": Dialect(
        "paddlepaddle",
        "import paddle\nfrom paddle import Tensor, nn\nfrom paddle.nn import functional as F",
        layer="nn.Layer",
        model="nn.Layer",
        method="forward",
        tensor="Tensor",
        identity="nn.Identity()",
        chain="nn.Sequential({})",
        holder="nn.LayerList([{}])",
        shape="{x}.shape",
        dtypes={},
        float32="'float32'",
        own_attributes="training weight bias",
        buffer="self.register_buffer({name}, {value})",
    ),
    "tensorflow": Dialect(
        "tensorflow",
        "import keras\nimport tensorflow as tf",
        layer="keras.Layer",
        model="keras.Model",
        method="call",
        tensor="tf.Tensor",
        identity="keras.layers.Identity()",
        chain="ported.Sequential({})",
        holder="[{}]",
        shape="keras.ops.shape({x})",
        dtypes={"float32": "self.compute_dtype"},
        float32="tf.float32",
        own_attributes="name dtype input output weights variables built trainable autocast build call summary",
        has_channels_last=True,
        builds_on_first_call=True,
        takes_mode=True,
    ),
    "mindspore": Dialect(
        "mindspore",
        "import mindspore as ms\nfrom mindspore import Tensor, nn, ops",
        layer="nn.Cell",
        model="nn.Cell",
        method="construct",
        tensor="Tensor",
        identity="nn.Identity()",
        chain="nn.SequentialCell([{}])",
        holder="nn.CellList([{}])",
        shape="{x}.shape",
        dtypes={
            "bool": "ms.bool_",
            **{name: f"ms.{name}" for name in ("float32", "int64", "int32", "uint8")},
        },
        float32="ms.float32",
        own_attributes="training phase cast shape",
        guard="ported.require",
    ),
}
