"""Each PyTorch function that ports: as a row of the table of operators, or in terms of other functions.

These run under the tracer, so a tensor's sizes are followed here too. `plain` looks at one without that.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from trainzoo.porting.graph import mapped
from trainzoo.porting.sizes import plain

FUNCTIONS: dict[str, Callable[..., Any]] = {}


class Op(NamedTuple):
    name: str
    arguments: dict[str, Any]
    layer: dict[str, Any] | None


class Unsupported(Exception):
    """The function ports, but not with these arguments. The message goes on from its name."""


def op(name: str, layer: dict[str, Any] | None = None, **arguments: Any) -> Op:
    return Op(name, arguments, mapped(plain, layer))


def ports(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        FUNCTIONS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def refuse(condition: Any, what: str) -> None:
    if condition:
        raise Unsupported(what)


def axes(x: Tensor, dim: Any) -> tuple[int, ...]:
    """All of them for None."""
    given = range(x.ndim) if dim is None or dim == () else dim if isinstance(dim, Sequence) else [dim]
    return tuple(each % x.ndim for each in given)


def listed(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Of a function that takes `2, 3` or `(2, 3)`."""
    return tuple(values[0]) if len(values) == 1 and isinstance(values[0], Sequence) else values


def dtype_name(dtype: torch.dtype) -> str:
    return "float32" if dtype.is_floating_point else str(dtype).partition(".")[2]


def as_tensor(number: Any, like: Tensor) -> Tensor:
    return number if isinstance(number, Tensor) else torch.full((), number, dtype=like.dtype)


def _promoted(x: Any, y: Any, at_least_float: bool = False) -> dict[str, Any]:
    """TensorFlow and Paddle take only operands of one type."""
    dtype = torch.result_type(plain(x), plain(y))
    dtype = torch.float32 if at_least_float and not dtype.is_floating_point else dtype
    return {name: each.to(dtype) if isinstance(each, Tensor) else each for name, each in (("x", x), ("y", y))}


def _binary(name: str, x: Any, other: Any, alpha: float = 1, rounding_mode: str | None = None) -> Any:
    refuse(rounding_mode == "trunc", "with rounding_mode='trunc'")
    name, other = "floordiv" if rounding_mode else name, other if alpha == 1 else other * alpha
    operands = _promoted(x, other, name == "div")
    if name in ("add", "mul") and torch.result_type(plain(x), plain(other)) == torch.bool:
        return op("or" if name == "add" else "and", **operands)
    return op(name, **operands)


def _swapped(name: str, x: Any, other: Any) -> Any:
    return _binary(name, other, x)


def _unary(name: str, x: Tensor, inplace: bool = False) -> Op:
    return op(name, {}, x=x if name in ("neg", "abs", "sign", "square", "detach") else x.float())


for _row, _names in {
    **{name: name for name in ("add", "pow", "eq", "ne", "lt", "le", "gt", "ge", "maximum", "minimum")},
    "sub": "sub subtract",
    "mul": "mul multiply",
    "div": "div truediv true_divide divide",
    "floordiv": "floordiv floor_divide",
    "mod": "mod remainder",
}.items():
    ports(_names)(functools.partial(_binary, _row))
    ports(" ".join(f"r{name}" for name in _names.split()))(functools.partial(_swapped, _row))
for _row in (
    *("neg", "abs", "sign", "floor", "exp", "log", "log1p", "sqrt", "rsqrt", "square", "sin", "cos", "erf"),
    *("relu", "relu6", "sigmoid", "tanh", "silu", "hardswish", "hardsigmoid", "detach"),
):
    ports(_row)(functools.partial(_unary, _row))


def _logical(name: str, **operands: Tensor) -> Op:
    refuse(any(each.dtype != torch.bool for each in operands.values()), "on numbers")
    return op(name, None, **operands)


FUNCTIONS.update(
    {
        "data": lambda x: x.detach(),
        "and": lambda x, y: _logical("and", x=x, y=y),
        "or": lambda x, y: _logical("or", x=x, y=y),
        "invert": lambda x: _logical("not", x=x),
        "logical_and": lambda x, other: x.bool() & other.bool(),
        "logical_or": lambda x, other: x.bool() | other.bool(),
        "logical_not": lambda x: ~x.bool(),
        "reciprocal": lambda x: 1 / x,
        "ceil": lambda x: -(-x).floor(),
        "mish": lambda x, inplace=False: x * torch.nn.functional.softplus(x).tanh(),
        "log_sigmoid": lambda x: -torch.nn.functional.softplus(-x),
        "glu": lambda x, dim=-1: (lambda kept, gate: kept * gate.sigmoid())(*x.chunk(2, dim)),
        "addcmul": lambda x, first, second, value=1: (
            x + (first * second if value == 1 else first * second * value)
        ),
        "lerp": lambda x, end, weight: x + (end - x) * weight,
        "clamp_min": lambda x, min: x.clamp(min=min),
        "clamp_max": lambda x, max: x.clamp(max=max),
        "gelu": lambda x, approximate="none": op("gelu" if approximate == "none" else "gelu_tanh", {}, x=x),
        "masked_fill": lambda x, mask, value: torch.where(mask, value, x),
        "cumsum": lambda x, dim, dtype=None: op("cumsum", x=_summable(x, dtype), dim=dim % x.ndim),
        "type_as": lambda x, other: x.to(other.dtype),
        "type": lambda x, dtype=None: x.to(dtype) if dtype else "torch.FloatTensor",
    }
)
for _name, _dtype in {
    **dict.fromkeys(("float", "double", "half", "bfloat16"), torch.float32),
    "long": torch.int64,
    "int": torch.int32,
    "bool": torch.bool,
}.items():
    ports(_name)(functools.partial(lambda dtype, x: x.to(dtype), _dtype))
ports("contiguous clone cpu requires_grad")(lambda x, *_: x)


@ports("to")
def _to(x: Tensor, *targets: Any, dtype: Any = None, copy: bool = False) -> Any:
    """Each framework's own mixed precision chooses among the floats."""
    given = (each.dtype if isinstance(each, Tensor) else each for each in (dtype, *targets))
    wanted = dtype_name(next((each for each in given if isinstance(each, torch.dtype)), x.dtype))
    return x if wanted == dtype_name(x.dtype) else op("cast", x=x, dtype=wanted)


@ports("where")
def _where(condition: Tensor, x: Any, y: Any) -> Op:
    operands = _promoted(x, y)
    if not any(isinstance(each, Tensor) for each in (x, y)):
        operands["x"] = torch.full((), x, dtype=torch.result_type(plain(x), plain(y)))
    return op("where", condition=condition, **operands)


@ports("clamp clip")
def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Any:
    if not any(isinstance(bound, Tensor) for bound in (min, max)):
        return op("clamp", x=x, min=min, max=max)
    x = x if min is None else torch.maximum(x, as_tensor(min, x))
    return x if max is None else torch.minimum(x, as_tensor(max, x))


@ports("hardtanh")
def _hardtanh(x: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Any:
    return op("relu6", {}, x=x) if (min_val, max_val) == (0, 6) else x.clamp(min_val, max_val)


@ports("leaky_relu")
def _leaky_relu(x: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Op:
    return op("leaky_relu", {"slope": negative_slope}, x=x, slope=negative_slope)


@ports("prelu")
def _prelu(x: Tensor, weight: Tensor) -> Tensor:
    return torch.where(x > 0, x, x * weight.reshape(-1, *[1] * (x.ndim - 2)))


@ports("elu")
def _elu(x: Tensor, alpha: float = 1.0, inplace: bool = False) -> Any:
    return op("elu", x=x) if alpha == 1 else torch.where(x > 0, x, torch.nn.functional.elu(x) * alpha)


@ports("softplus")
def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Any:
    return op("softplus", x=x) if beta == 1 else torch.nn.functional.softplus(x * beta) / beta


def _summable(x: Tensor, dtype: Any = None) -> Tensor:
    return x.to(dtype) if dtype else x if x.is_floating_point() else x.long()


def _reduce(name: str, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Op:
    return op(name, x=_summable(x, dtype) if name == "sum" else x, dims=axes(x, dim), keepdim=keepdim)


class Extremes(NamedTuple):
    values: Tensor
    indices: Tensor


def _extreme(name: str, x: Tensor, dim: Any = None, keepdim: bool = False, other: Any = None) -> Any:
    if other is not None or isinstance(dim, Tensor):
        return _binary(f"{name}imum", x, dim if other is None else other)
    values = getattr(x, f"a{name}")(axes(x, dim), keepdim)
    return values if dim is None else Extremes(values, getattr(x, f"arg{name}")(dim, keepdim))


def _softmax(name: str, x: Tensor, dim: int | None = None, dtype: Any = None) -> Op:
    refuse(dim is None, "without a `dim`")
    return op(name, x=x, dim=axes(x, dim)[0])


for _row in ("sum", "mean", "amax", "amin"):
    ports(_row)(functools.partial(_reduce, _row))
for _row in ("max", "min"):
    ports(_row)(functools.partial(_extreme, _row))
for _row in ("softmax", "log_softmax"):
    ports(_row)(functools.partial(_softmax, _row))


@ports("var_mean")
def _var_mean(
    x: Tensor, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
) -> tuple[Tensor, Tensor]:
    dim, unbiased = (None, dim) if isinstance(dim, bool) else (dim, unbiased)
    dims, lost = axes(x, dim), int(unbiased) if correction is None else correction
    mean = x.mean(dims, True)
    squares = (x - mean).square()
    count = type(x.shape)(x.shape[each] for each in dims).numel()
    variance = squares.sum(dims, keepdim) / (count - lost) if lost else squares.mean(dims, keepdim)
    return variance, mean if keepdim else mean.squeeze(dims)


@ports("norm linalg_vector_norm linalg_norm")
def _norm(
    x: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None, ord: Any = None
) -> Tensor:
    order = ord or p or 2
    refuse(
        order not in (1, 2, "fro") or (order != "fro" and ord and len(axes(x, dim)) == 2), f"of order {order}"
    )
    if order == 1:
        return x.abs().sum(axes(x, dim), keepdim)
    # The square root has no gradient at zero, where PyTorch's norm has that of zero.
    return x.square().sum(axes(x, dim), keepdim).clamp(min=1e-30).sqrt()


FUNCTIONS.update(
    var=lambda *given, **named: _var_mean(*given, **named)[0],
    std=lambda *given, **named: _var_mean(*given, **named)[0].sqrt(),
    std_mean=lambda *given, **named: (lambda var, mean: (var.sqrt(), mean))(*_var_mean(*given, **named)),
    normalize=lambda x, p=2, dim=1, eps=1e-12: x / _norm(x, p, dim, True).clamp(min=eps),
    outer=lambda x, vec2: x[:, None] * vec2[None],
    addmm=lambda bias, mat1, mat2: mat1 @ mat2 + bias,
)


@ports("matmul bmm mm")
def _matmul(x: Tensor, other: Tensor) -> Any:
    if other.ndim == 1:
        return (x * other).sum(-1)
    return (x[None] @ other).squeeze(-2) if x.ndim == 1 else op("matmul", x=x, y=other)


@ports("einsum")
def _einsum(equation: str, *operands: Tensor) -> Any:
    operands, (left, arrow, result) = listed(operands), equation.replace(" ", "").partition("->")
    refuse(len(operands) != 2 or not arrow, "other than with two operands and `->`")
    spare = "".join(letter for letter in "ZYXWVUTSRQPO" if letter not in equation)
    terms = left.split(",")
    hidden = [each.ndim - len(term) + 3 if "..." in term else 0 for term, each in zip(terms, operands)]
    first, second, result = (
        term.replace("...", spare[:count][::-1])
        for term, count in zip([*terms, result], [*hidden, max(hidden)])
    )
    repeats = any(len(set(term)) < len(term) for term in (first, second))
    refuse(
        repeats or (set(first) ^ set(second)) - set(result), "with a diagonal, or a sum within one operand"
    )
    return op("einsum", equation=f"{first},{second}->{result}", x=operands[0], y=operands[1])
