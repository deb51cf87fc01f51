"""The table of operators: a row each, with its spellings in Paddle, TensorFlow and MindSpore.

A spelling's `{name}` is an argument, and `word={name:default}` is left out when the argument is that default.
`ported` is the framework's file in networks/ported/, which makes up for what its own operators do otherwise.
pytorch/functions.py says which of PyTorch's functions become which rows.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

FRAMEWORKS = ("paddlepaddle", "tensorflow", "mindspore")

# How a row takes tensors whose axes are in another order than PyTorch's, as TensorFlow's images are.
EACH = "each"  # element by element: in any order, if all have the same
AXES = "axes"  # in any order, with `dim` and `dims` renumbered and the arguments in PER_AXIS reordered
IMAGE = "image"  # with the channels where the framework's convolutions want them
LAST = "last"  # in any order that keeps the last axis last
PLAIN = "plain"  # in PyTorch's order
PER_AXIS = ("margins", "repeats", "index")


class Row(NamedTuple):
    takes: str
    functions: tuple[str, ...]  # if there is none, a module's use of it needs a layer
    layers: tuple[str, ...] = ()  # for a module that does nothing else; "" where a framework has none
    takes_one_axis: bool = False  # as a number, where `dims` has no more


def _same(form: str) -> tuple[str, ...]:
    return form, form, form


def _named(takes: str, arguments: str, names: str, layers: tuple[str, ...] = ()) -> Row:
    return Row(takes, tuple(f"{name}({arguments})" for name in names.split()), layers)


def _activation(names: str, paddle: str, keras: str, mindspore: str) -> Row:
    return _named(EACH, "{x}", names, (paddle, keras and f'keras.layers.Activation("{keras}")', mindspore))


def _reduction(paddle: str, tensorflow: str, mindspore: str, keep: str = "keepdims") -> Row:
    forms = (
        f"{{x}}.{paddle}({{dims}}, keepdim={{keepdim:False}})",
        f"tf.{tensorflow}({{x}}, {{dims}}, keepdims={{keepdim:False}})",
        f"ops.{mindspore}({{x}}, {{dims}}, {keep}={{keepdim:False}})",
    )
    return Row(AXES, forms, takes_one_axis=True)


def _helper(takes: str, form: str, layers: tuple[str, ...] = ()) -> Row:
    return Row(takes, _same(f"ported.{form}"), layers)


_WINDOW = "{kernel_size}, {stride}"
_CONVOLUTION = "{x}, {weight}, {bias}, {stride}, {padding}, {dilation}, {groups}"
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "//", "mod": "%", "pow": "**"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _batch_norm(axes: int) -> Row:
    forms = (
        f"nn.BatchNorm{axes}D({{channels}}, momentum={{decay:0.9}}, epsilon={{eps:1e-05}}, "
        "weight_attr={affine:True}, bias_attr={affine:True})",
        "ported.BatchNorm(momentum={decay:0.9}, epsilon={eps:1e-05}, affine={affine:True})",
        f"nn.BatchNorm{axes}d({{channels}}, eps={{eps:1e-05}}, momentum={{decay:0.9}}, affine={{affine:True}})",
    )
    return Row(IMAGE, (), forms)


OPERATORS: dict[str, Row] = {
    **{name: Row(EACH, _same(f"{{x}} {sign} {{y}}")) for name, sign in {**_SIGNS, **_COMPARISONS}.items()},
    "neg": Row(EACH, _same("-{x}")),
    "and": _named(EACH, "{x}, {y}", "paddle.logical_and tf.logical_and ops.logical_and"),
    "or": _named(EACH, "{x}, {y}", "paddle.logical_or tf.logical_or ops.logical_or"),
    "not": _named(EACH, "{x}", "paddle.logical_not tf.logical_not ops.logical_not"),
    "maximum": _named(EACH, "{x}, {y}", "paddle.maximum tf.maximum ops.maximum"),
    "minimum": _named(EACH, "{x}, {y}", "paddle.minimum tf.minimum ops.minimum"),
    "where": _helper(EACH, "where({condition}, {x}, {y})"),
    "clamp": Row(
        EACH, ("{x}.clip({min}, {max})", "ported.clip({x}, {min}, {max})", "ops.clamp({x}, {min}, {max})")
    ),
    "detach": Row(EACH, ("{x}.detach()", "tf.stop_gradient({x})", "ops.stop_gradient({x})")),
    "cast": Row(EACH, ("{x}.astype({dtype})", "tf.cast({x}, {dtype})", "{x}.astype({dtype})")),
    "abs": _named(EACH, "{x}", "paddle.abs tf.abs ops.abs"),
    "sign": _named(EACH, "{x}", "paddle.sign tf.sign ops.sign"),
    "floor": _named(EACH, "{x}", "paddle.floor tf.floor ops.floor"),
    "exp": _named(EACH, "{x}", "paddle.exp tf.exp ops.exp"),
    "log": _named(EACH, "{x}", "paddle.log tf.math.log ops.log"),
    "log1p": _named(EACH, "{x}", "paddle.log1p tf.math.log1p ops.log1p"),
    "sqrt": _named(EACH, "{x}", "paddle.sqrt tf.sqrt ops.sqrt"),
    "rsqrt": _named(EACH, "{x}", "paddle.rsqrt tf.math.rsqrt ops.rsqrt"),
    "square": _named(EACH, "{x}", "paddle.square tf.square ops.square"),
    "sin": _named(EACH, "{x}", "paddle.sin tf.sin ops.sin"),
    "cos": _named(EACH, "{x}", "paddle.cos tf.cos ops.cos"),
    "erf": _named(EACH, "{x}", "paddle.erf tf.math.erf ops.erf"),
    "relu": _activation("F.relu tf.nn.relu ops.relu", "nn.ReLU()", "relu", "nn.ReLU()"),
    "relu6": _activation("F.relu6 tf.nn.relu6 ops.relu6", "nn.ReLU6()", "relu6", "nn.ReLU6()"),
    "sigmoid": _activation("F.sigmoid tf.sigmoid ops.sigmoid", "nn.Sigmoid()", "sigmoid", "nn.Sigmoid()"),
    "tanh": _activation("paddle.tanh tf.tanh ops.tanh", "nn.Tanh()", "tanh", "nn.Tanh()"),
    "silu": _activation("F.silu tf.nn.silu ops.silu", "nn.Silu()", "silu", "nn.SiLU()"),
    "gelu": _activation("F.gelu tf.nn.gelu ops.gelu", "nn.GELU()", "gelu", "nn.GELU(approximate=False)"),
    "hardswish": _activation(
        "F.hardswish keras.ops.hard_silu ops.hardswish", "nn.Hardswish()", "hard_silu", "nn.HSwish()"
    ),
    "hardsigmoid": _activation(
        "ported.hardsigmoid keras.ops.hard_sigmoid ops.hardsigmoid", "", "hard_sigmoid", "nn.HSigmoid()"
    ),
    "softplus": _named(EACH, "{x}", "F.softplus tf.nn.softplus ops.softplus"),
    "elu": _named(EACH, "{x}", "F.elu tf.nn.elu ops.elu"),
    "gelu_tanh": Row(
        EACH,
        ("F.gelu({x}, approximate=True)", "tf.nn.gelu({x}, approximate=True)", 'ops.gelu({x}, "tanh")'),
        ("nn.GELU(approximate=True)", "", "nn.GELU(approximate=True)"),
    ),
    "leaky_relu": _named(
        EACH,
        "{x}, {slope}",
        "F.leaky_relu tf.nn.leaky_relu ops.leaky_relu",
        ("nn.LeakyReLU({slope})", "keras.layers.LeakyReLU({slope})", "nn.LeakyReLU({slope})"),
    ),
    # Layers, so that `verify` can switch them off and a resumed run draws the same masks.
    "dropout": Row(EACH, (), ("nn.Dropout({p})", "keras.layers.Dropout({p})", "nn.Dropout(p={p})")),
    "dropout2d": Row(
        IMAGE, (), ("nn.Dropout2D({p})", "keras.layers.SpatialDropout2D({p})", "nn.Dropout2d(p={p})")
    ),
    "drop_path": Row(EACH, (), _same("ported.DropPath({p})")),
    "attention": Row(PLAIN, (), _same("ported.Attention(dropout={p:0.0}, causal={causal:False})")),
    "sum": _reduction("sum", "reduce_sum", "sum", "keepdim"),
    "mean": _reduction("mean", "reduce_mean", "mean", "keep_dims"),
    "amax": _reduction("amax", "reduce_max", "amax"),
    "amin": _reduction("amin", "reduce_min", "amin"),
    "largest": Row(
        PLAIN, ("paddle.topk({x}, {k})[0]", "tf.math.top_k({x}, {k}).values", "ops.topk({x}, {k})[0]")
    ),
    "cumsum": _named(AXES, "{x}, {dim}", "paddle.cumsum tf.cumsum ops.cumsum"),
    "softmax": _named(AXES, "{x}, {dim}", "F.softmax tf.nn.softmax ops.softmax"),
    "log_softmax": _named(AXES, "{x}, {dim}", "ported.log_softmax tf.nn.log_softmax ops.log_softmax"),
    "reshape": Row(PLAIN, ("{x}.reshape({shape})", "tf.reshape({x}, {shape})", "{x}.reshape({shape})")),
    "flatten": Row(PLAIN, ("{x}.flatten({start}, {end})", *_same("ported.flatten({x}, {start}, {end})")[1:])),
    "permute": Row(PLAIN, ("{x}.transpose({axes})", "tf.transpose({x}, {axes})", "{x}.transpose({axes})")),
    "unsqueeze": Row(
        PLAIN, ("{x}.unsqueeze({dim})", "tf.expand_dims({x}, {dim})", "ops.expand_dims({x}, {dim})")
    ),
    "squeeze": Row(AXES, ("{x}.squeeze({dims})", "tf.squeeze({x}, {dims})", "ops.squeeze({x}, {dims})")),
    "expand": Row(
        PLAIN, ("{x}.expand({shape})", "tf.broadcast_to({x}, {shape})", "ops.broadcast_to({x}, {shape})")
    ),
    "tile": _named(AXES, "{x}, {repeats}", "paddle.tile tf.tile ops.tile"),
    "cat": _named(AXES, "{tensors}, {dim}", "paddle.concat tf.concat ops.cat"),
    "stack": _named(PLAIN, "{tensors}, {dim}", "paddle.stack tf.stack ops.stack"),
    "split": _named(AXES, "{x}, {sizes}, {dim}", "paddle.split tf.split ops.split"),
    "chunk": _named(AXES, "{x}, {count}, {dim}", "paddle.split tf.split ops.chunk"),
    "unbind": Row(AXES, ("{x}.unbind({dim})", "tf.unstack({x}, axis={dim})", "ops.unstack({x}, {dim})")),
    "index": Row(AXES, _same("{x}[{index}]")),
    "every": _helper(AXES, "every({x}, {step}, {dim})"),
    "take": Row(
        PLAIN,
        (
            "ported.take({x}, {indices}, {dim})",
            "tf.gather({x}, {indices}, axis={dim})",
            "ops.gather({x}, {indices}, {dim})",
        ),
    ),
    "take_along": Row(
        PLAIN,
        (
            "paddle.take_along_axis({x}, {indices}, {dim}, broadcast=False)",
            "keras.ops.take_along_axis({x}, {indices}, {dim})",
            "ops.gather_elements({x}, {dim}, {indices})",
        ),
    ),
    "flip": _named(AXES, "{x}, {dims}", "paddle.flip tf.reverse ops.flip"),
    "roll": _named(AXES, "{x}, {shifts}, {dims}", "paddle.roll tf.roll ported.roll"),
    "pad": _helper(AXES, "pad({x}, {margins}, {value})"),
    "full": _named(PLAIN, "{shape}, {value}, {dtype}", "paddle.full keras.ops.full ported.full"),
    "arange": _named(PLAIN, "{start}, {end}, {step}, dtype={dtype}", "paddle.arange tf.range ops.arange"),
    "matmul": Row(PLAIN, ("{x} @ {y}", "{x} @ {y}", "ported.matmul({x}, {y})")),
    "einsum": _named(PLAIN, "{equation}, {x}, {y}", "paddle.einsum tf.einsum ported.einsum"),
    "linear": _helper(
        LAST,
        "linear({x}, {weight}, {bias})",
        (
            "nn.Linear({in_features}, {out_features}, bias_attr={bias:True})",
            "keras.layers.Dense({out_features}, use_bias={bias:True})",
            "nn.Dense({in_features}, {out_features}, has_bias={bias:True})",
        ),
    ),
    "embedding": Row(
        PLAIN,
        ("F.embedding({x}, {weight})", "tf.gather({weight}, {x})", "ops.gather({weight}, {x}, 0)"),
        (
            "nn.Embedding({count}, {width})",
            "keras.layers.Embedding({count}, {width})",
            "nn.Embedding({count}, {width})",
        ),
    ),
    "conv2d": Row(
        IMAGE,
        (f"F.conv2d({_CONVOLUTION})", *_same(f"ported.conv2d({_CONVOLUTION})")[1:]),
        (
            "nn.Conv2D({in_channels}, {out_channels}, {kernel_size}, stride={stride:1}, padding={padding:0}, "
            "dilation={dilation:1}, groups={groups:1}, bias_attr={bias:True})",
            "ported.Conv2D({out_channels}, {kernel_size}, strides={stride:1}, padding={padding:0}, "
            "dilation_rate={dilation:1}, groups={groups:1}, use_bias={bias:True})",
            'nn.Conv2d({in_channels}, {out_channels}, {kernel_size}, stride={stride:1}, pad_mode="pad", '
            "padding={margin:0}, dilation={dilation:1}, group={groups:1}, has_bias={bias:False})",
        ),
    ),
    "conv_transpose2d": _helper(
        IMAGE, "conv_transpose2d({x}, {weight}, {bias}, {stride}, {padding}, {extra})"
    ),
    "batch_norm1d": _batch_norm(1),
    "batch_norm2d": _batch_norm(2),
    "layer_norm": _helper(
        LAST,
        "layer_norm({x}, {weight}, {bias}, {eps})",
        (
            "nn.LayerNorm({width}, epsilon={eps:1e-05})",
            "keras.layers.LayerNormalization(epsilon={eps})",
            "nn.LayerNorm(({width},), epsilon={eps})",
        ),
    ),
    "group_norm": _helper(
        IMAGE,
        "group_norm({x}, {groups}, {weight}, {bias}, {eps})",
        (
            "nn.GroupNorm({groups}, {channels}, epsilon={eps:1e-05})",
            "keras.layers.GroupNormalization({groups}, epsilon={eps})",
            "nn.GroupNorm({groups}, {channels}, eps={eps:1e-05})",
        ),
    ),
    "max_pool2d": _helper(
        IMAGE,
        f"max_pool2d({{x}}, {_WINDOW}, {{padding}}, ceil_mode={{ceil_mode:False}})",
        (
            f"nn.MaxPool2D({_WINDOW}, padding={{padding:0}})",
            f"ported.MaxPool2D({_WINDOW}, padding={{padding:0}})",
            f"nn.MaxPool2d({_WINDOW}, pad_mode={{pad_mode:'valid'}}, padding={{padding:0}})",
        ),
    ),
    "avg_pool2d": _helper(
        IMAGE,
        f"avg_pool2d({{x}}, {_WINDOW}, {{padding}}, ceil_mode={{ceil_mode:False}}, "
        "count_padding={count_padding:True})",
        (f"nn.AvgPool2D({_WINDOW})", f"keras.layers.AveragePooling2D({_WINDOW})", f"nn.AvgPool2d({_WINDOW})"),
    ),
    "resize": _helper(IMAGE, "resize({x}, {size}, {mode}, align_corners={align_corners:False})"),
}

_OPTIONAL = re.compile(r"(, )?(\w+)=\{(\w+):([^}]*)\}")


def spelling(forms: tuple[str, ...], framework: str) -> str:
    return forms[FRAMEWORKS.index(framework)] if forms else ""


def without_defaults(form: str, texts: Mapping[str, str]) -> str:
    """A form for `str.format`, less the keywords whose text is their default."""

    def kept(found: re.Match[str]) -> str:
        comma, word, name, default = found.groups("")
        return "" if texts.get(name) == default else f"{comma}{word}={{{name}}}"

    return _OPTIONAL.sub(kept, form).replace("(, ", "(")
