"""Runs a network once, and records what each module does with its tensors and their sizes."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from trainzoo.porting.graph import Call, Constant, Node, Stored, Trace, Value, leaves, mapped
from trainzoo.porting.operators import AXES, EACH, IMAGE, OPERATORS
from trainzoo.porting.pytorch import attention, layers, losses  # noqa: F401 (they fill FUNCTIONS)
from trainzoo.porting.pytorch.functions import FUNCTIONS, Op, Unsupported
from trainzoo.porting.pytorch.modules import Modules, to_array
from trainzoo.porting.sizes import Followed, Shape, followed, plain, sides_behind

NOT_THE_USER_S = (str(Path(__file__).parents[1]), str(Path(torch.__file__).parent) + "/", contextlib.__file__)
READS_VALUES = {
    "item",
    "__bool__",
    "__int__",
    "__float__",
    "__index__",
    "tolist",
    "numpy",
    "__array__",
    "equal",
    "allclose",
}
RANDOM = re.compile(r"(rand.*|bernoulli|normal|uniform|multinomial|poisson|exponential|.*dropout.*)")
IGNORED_KEYWORDS = {
    "device",
    "requires_grad",
    "memory_format",
    "non_blocking",
    "layout",
    "pin_memory",
    "_stacklevel",
}
KEYWORDS = {"axis": "dim", "keepdims": "keepdim", "exponent": "other"}
IN_PLACE = re.compile(
    r"__i(add|sub|mul|truediv|div|pow|and|or|floordiv|mod)__|__(setitem)__|([a-z]\w*[a-z0-9])_"
)
COPYING = ("clone", "pad", "contiguous")
ASSERTION = re.compile(r"\s*(torch\.)?_?assert\b")


def _place() -> str:
    """The innermost line of the network's own code, or nothing if it only asserts."""
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(NOT_THE_USER_S):
        frame = frame.f_back
    file, number = frame.f_code.co_filename, frame.f_lineno
    return f"{file}:{number}:\n    {linecache.getline(file, number).strip()}"


def _asserts(place: str) -> bool:
    where, _, line = place.partition(":\n")
    file, _, number = where.rpartition(":")
    above = linecache.getline(file, int(number) - 1)
    return bool(ASSERTION.match(line) or (ASSERTION.match(above) and above.rstrip().endswith("(")))


def _length(sized: Any) -> int:
    """Python's own `len` would return a plain number."""
    return sized.shape[0] if isinstance(sized, Tensor) and sized.ndim else len(sized)


def _skip_rate(module: nn.Module) -> float | None:
    """If it is stochastic depth, as timm and torchvision write it."""
    name = type(module).__name__
    if name == "StochasticDepth" and getattr(module, "mode", None) == "row":
        return module.p
    is_drop_path = "droppath" in name.lower().replace("_", "") and getattr(module, "scale_by_keep", True)
    return (module.drop_prob or 0.0) if is_drop_path and hasattr(module, "drop_prob") else None


class Tracer(TorchFunctionMode):
    def __init__(self, modules: Modules) -> None:
        super().__init__()
        self.modules, self.is_paused = modules, False
        self.calls = [Call(modules.root)]
        # For each open call, its tensors' values. The versions show a change through another name.
        self.scopes: list[dict[int, tuple[Value, int]]] = [{}]
        self.computed_tensors: dict[int, tuple[Tensor, Value]] = {}  # held, so that no id is used twice

    @contextlib.contextmanager
    def paused(self, is_paused: bool = True) -> Iterator[None]:
        before, self.is_paused = self.is_paused, is_paused
        try:
            yield
        finally:
            self.is_paused = before

    def _problem(self, what: str) -> None:
        self.calls[-1].problem = self.calls[-1].problem or (what, _place())

    def _bind(self, tensor: Tensor, value: Value) -> Value:
        self.scopes[-1][id(tensor)] = value, tensor._version
        self.computed_tensors[id(tensor)] = tensor, value
        return value

    def _value(self, given: Any) -> Any:
        if isinstance(given, Followed):
            return given.value if given.call is self.calls[-1] else plain(given)
        if not isinstance(given, Tensor):
            return given.item() if isinstance(given, np.generic) else given
        if id(given) in self.modules.stored:
            return self.modules.stored[id(given)]
        if id(given) in self.scopes[-1]:
            value, version = self.scopes[-1][id(given)]
            if version != given._version:
                self._problem("uses a tensor that was changed in place through another view of it")
            return value
        if not self._is_static(given):
            self._problem("uses a tensor that it was neither given nor made with PyTorch's Python functions")
        name = self.modules.constant_names.get(id(given), "constant")
        return Constant(tuple(given.shape), False, True, to_array(given), name)

    def _is_static(self, tensor: Tensor) -> bool:
        if id(tensor) in self.computed_tensors:
            return self.computed_tensors[id(tensor)][1].is_static
        return id(tensor) not in self.modules.stored and not tensor.requires_grad

    def _is_constant(self, given: Any) -> bool:
        if isinstance(given, Tensor):
            return id(given) not in self.scopes[-1] and self._is_static(given)
        return not (isinstance(given, Followed) and given.call is self.calls[-1])

    def _add(self, op: str, arguments: Mapping[str, Any], outputs: list[Value], layer: Any = None) -> Node:
        node = Node(op, mapped(self._value, dict(arguments)), outputs, _place(), layer)
        self.calls[-1].nodes.append(node)
        return node

    def computed(self, form: str, operands: tuple[Any, ...], result: float) -> Any:
        if all(map(self._is_constant, operands)):
            return result
        node = self._add("arithmetic", {"form": form, **dict(zip("ab", operands))}, [Value()])
        return followed(result, self, self.calls[-1], node.outputs[0], *operands)

    def relied_on(self, form: str, operands: tuple[Any, ...]) -> None:
        if not (self.is_paused or all(map(self._is_constant, operands)) or _asserts(_place())):
            self._add(
                "require", {"form": form, **dict(zip("ab", operands)), "seen": sides_behind(operands)}, []
            )

    def _shape(self, tensor: Tensor) -> Any:
        if id(tensor) not in self.scopes[-1]:
            return Shape(tensor.shape)
        value, outputs = self.scopes[-1][id(tensor)][0], [Value() for _ in tensor.shape]
        if isinstance(value, (Stored, Constant)):
            return Shape(tensor.shape)
        self._add("size", {"x": value}, outputs)
        return Shape(followed(side, self, self.calls[-1], each) for side, each in zip(tensor.shape, outputs))

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.is_paused:
            return function(*args, **kwargs)
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        with self.paused():
            if name in ("shape", "size", "numel"):
                shape, dim = self._shape(args[0]), [*args[1:], *kwargs.values()]
                return shape.numel() if name == "numel" else shape[dim[0]] if dim else shape
            return self._apply(name, function, args, kwargs)

    def _apply(self, name: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if name == "view" and not kwargs and not isinstance(args[1], torch.dtype):
            function = Tensor.reshape  # what functions.py makes of other functions may have other strides

        def run() -> Any:
            return function(*mapped(plain, args), **mapped(plain, kwargs))

        given = list(leaves([args, kwargs]))
        tensors = [each for each in given if isinstance(each, Tensor)]
        changing = IN_PLACE.fullmatch(name)
        stem = changing[changing.lastindex or 0] if changing else name.strip("_")
        changed = args[0] if args and (changing or kwargs.get("inplace")) else None
        is_fixed = not RANDOM.fullmatch(stem) and all(map(self._is_static, tensors))
        if (is_fixed and all(map(self._is_constant, given))) or id(changed) in self.modules.counters:
            return self._as_constants(run(), tensors, changed)
        if name in READS_VALUES and not is_fixed:
            self._problem("decides by a tensor's values, and a port has only one path")
        if name in READS_VALUES:
            return run()
        if id(changed) in self.modules.stored:
            self._problem("changes a weight or a buffer as it runs")
        found = "" if is_fixed and stem == "setitem" else self._translated(stem, args, kwargs)
        if isinstance(found, str):
            if is_fixed:
                return self._as_constants(run(), tensors, changed)
            found = Op(
                "unsupported", {"what": f"calls `{stem}`{found}, which has no port", "given": tensors}, None
            )
        if isinstance(found, Op):
            return self._record(found, run, tensors, changed, is_fixed)
        if changed is None:
            return self._apart(
                found,
                tensors,
                is_copy=stem in COPYING and not (stem == "contiguous" and args[0].is_contiguous()),
            )
        value = self._value(found)
        result = run()
        self._bind(changed, value)
        return result

    def _translated(self, name: str, args: Any, kwargs: Mapping[str, Any]) -> Any:
        """An Op, the tensors that other functions made in its place, or words on why it is neither."""
        if name not in FUNCTIONS:
            return ""
        named = {KEYWORDS.get(key, key): each for key, each in kwargs.items() if key not in IGNORED_KEYWORDS}
        named = {key: each for key, each in named.items() if key != "out" or each is not None}
        args = (named.pop("input"), *args) if "input" in named else args
        try:
            _signature(name).bind(*args, **named)
        except TypeError:
            return " with these arguments"
        try:
            with self.paused(False), self:
                return FUNCTIONS[name](*args, **named)
        except Unsupported as reason:
            return f" {reason}"

    def _as_constants(self, result: Any, tensors: Sequence[Tensor], changed: Any) -> Any:
        self.scopes[-1].pop(id(changed), None)
        names = self.modules.constant_names
        if isinstance(result, Tensor) and tensors and id(tensors[0]) in names:
            self.computed_tensors[id(result)] = result, Value(is_static=True)
            names[id(result)] = names[id(tensors[0])]
        return result

    def _apart(self, result: Any, given: Sequence[Tensor], is_copy: bool) -> Any:
        """A tensor that comes back as it was gets a second identity, so that later uses of the two stay apart."""
        if not any(result is each for each in given) or id(result) not in self.scopes[-1]:
            return result
        value, alias = self._value(result), result.clone() if is_copy else result.view_as(result)
        self._bind(alias, value)
        return alias

    def _record(self, found: Op, run: Any, tensors: list[Tensor], changed: Any, is_static: bool) -> Any:
        node = self._add(found.name, found.arguments, [], found.layer)
        result = run()
        if changed is None and any(result is each for each in tensors):
            result = result.view_as(result)
        takes = OPERATORS[found.name].takes if found.name in OPERATORS else None
        of_images = takes in (EACH, AXES) and any(
            getattr(each, "is_image", False) for each in leaves(node.arguments)
        )
        for tensor in leaves(result if changed is None else changed):
            if isinstance(tensor, Tensor):
                value = Value(
                    tuple(tensor.shape), tensor.ndim == 4 and (takes == IMAGE or of_images), is_static
                )
                node.outputs.append(self._bind(tensor, value))
                if not torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
                    self._bind(tensor, self._add("detach", {"x": value}, [Value(value.shape)]).outputs[0])
        if not node.outputs:
            self.calls[-1].nodes.remove(node)
        return result

    def _received(self, given: Any, name: str) -> Any:
        """An argument as the call that has just begun sees it. Sizes are replaced, so containers may be."""
        call = self.calls[-1]
        if isinstance(given, Tensor):
            known = self.computed_tensors.get(id(given), (None, Value()))[1]
            call.inputs[name] = self._bind(given, Value(tuple(given.shape), known.is_image))
        elif isinstance(given, Followed):
            value = call.inputs[name] = Value()
            return followed(plain(given), self, call, value, given)
        elif isinstance(given, (list, tuple, dict)):
            keys = given.keys() if isinstance(given, dict) else range(len(given))
            names = [re.sub(r"\W", "_", f"{name}_{key}") for key in keys]
            items = [self._received(given[key], each) for key, each in zip(keys, names)]
            if isinstance(given, list) and given and all(isinstance(each, Tensor) for each in given):
                call.inputs[name] = [call.inputs.pop(each) for each in names]  # type: ignore[misc]
            elif any(isinstance(each, Followed) for each in leaves(given)):
                return dict(zip(keys, items)) if isinstance(given, dict) else type(given)(items)
        return given

    def _returned(self, result: Any, node: Node) -> Any:
        """A result as the caller sees it."""

        def seen(each: Any) -> Any:
            if not isinstance(each, (Tensor, Followed)):
                return each
            inner = node.callee.outputs[len(node.outputs)]  # type: ignore[union-attr]
            node.outputs.append(value := Value(inner.shape, inner.is_image))
            if isinstance(each, Followed):
                return followed(plain(each), self, self.calls[-1], value, each)
            is_unchanged = self.scopes[-1].get(id(each), (None, None))[1] == each._version
            each = each.view_as(each) if is_unchanged or id(each) in self.modules.stored else each
            self._bind(each, value)
            return each

        replaced = mapped(seen, result)
        if all(old is new for old, new in zip(leaves(result), leaves(replaced))):
            return result
        if type(result) in (list, tuple, dict, Shape) or not isinstance(result, (tuple, dict)):
            return replaced
        return type(result)(**replaced) if isinstance(result, dict) else type(result)(*replaced)

    def _as_output(self, each: Any) -> Value:
        value = self._value(each)
        if isinstance(value, Value):
            return value
        return self._add("arithmetic", {"form": "{a}", "a": value}, [Value()]).outputs[0]

    def call(self, module: nn.Module, forward: Any, *args: Any, **kwargs: Any) -> Any:
        with self.paused():
            given = [*_named(forward, args), *kwargs.items()]
            passed = [self._value(each) for _, value in given for each in leaves(value) if _is_passed(each)]
            callee = Call(self.modules.seen_from(self.calls[-1].module, module))
            node = self._add("call", {"given": passed}, [])
            node.callee = callee
            self.calls.append(callee)
            self.scopes.append({})
            received = [self._received(value, name) for name, value in given]
        try:
            if (rate := _skip_rate(module)) is None:
                result = forward(*received[: len(args)], **dict(zip(kwargs, received[len(args) :])))
            else:
                with self.paused():
                    (x,), found = received, layers.dropping("drop_path", received[0], rate, module.training)
                    result = self._record(found, x.clone, [x], None, False)
            with self.paused():
                callee.outputs = [self._as_output(each) for each in leaves(result) if _is_passed(each)]
                callee.keys = (
                    list(result) if isinstance(result, dict) and len(result) == len(callee.outputs) else None
                )
        finally:
            del self.calls[-1], self.scopes[-1]
        with self.paused():
            return self._returned(result, node)


def _is_passed(argument: Any) -> bool:
    return isinstance(argument, (Tensor, Followed))


@functools.lru_cache(maxsize=None)
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(FUNCTIONS[name])


def _named(forward: Any, args: Sequence[Any]) -> list[tuple[str, Any]]:
    code = getattr(inspect.unwrap(forward), "__code__", None)
    names = code.co_varnames[1 : code.co_argcount] if code else ()
    return [
        (names[place] if place < len(names) else f"input_{place}", each) for place, each in enumerate(args)
    ]


def trace(network: nn.Module, inputs: Sequence[Any]) -> Trace:
    modules, calls = Modules(network), []
    for is_training in (True, False):
        tracer = Tracer(modules)
        with contextlib.ExitStack() as stack:
            for module in modules.described:
                traced = functools.partial(tracer.call, module, module.forward)
                stack.callback(
                    vars(module).pop if "forward" not in vars(module) else vars(module).__setitem__,
                    "forward",
                    module.forward,
                )
                vars(module)["forward"] = traced
            files = {sys.modules.get(type(module).__module__) for module in modules.described}
            for file in (file for file in files if file and not file.__name__.startswith("torch.")):
                stack.enter_context(mock.patch.object(file, "len", _length, create=True))
            given = mapped(Tensor.clone, list(inputs))
            for tensor in leaves(given):
                tracer._bind(tensor, Value(tuple(tensor.shape), tensor.ndim == 4))
            network.train(is_training)
            with tracer:
                network(*given)
        calls.append(tracer.calls[0].nodes[0].callee)
        tracer.computed_tensors.clear()
    return Trace(*calls)  # type: ignore[arg-type]
