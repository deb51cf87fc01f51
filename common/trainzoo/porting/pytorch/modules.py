"""Building a network for a trace, and describing its modules."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from trainzoo.porting.graph import Module, Stored

ARGUMENTS = "_trainzoo_arguments"
RANDOM_FILLS = {"normal_", "uniform_", "kaiming_normal_", "kaiming_uniform_", "trunc_normal_", "erfinv_"}
RANDOM_FACTORIES = {"rand", "randn", "rand_like", "randn_like", "normal"}
LONGEST_LIST = 64


def _remembering(kind: type, *given: Any, **named: Any) -> Any:
    module: Any = object.__new__(kind)
    vars(module)[ARGUMENTS] = given, named
    return module


class _WithoutRandomness(TorchFunctionMode):
    """Zeros for random numbers: it is quicker, and what is left in a weight is the same in every run."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, named = getattr(function, "__name__", ""), kwargs or {}
        if name in RANDOM_FILLS:
            tensor = args[0] if args else named["tensor"]
            tensor.detach().zero_()
            return tensor
        result = function(*args, **named)
        if name in RANDOM_FACTORIES:
            result.detach().zero_()
        return result


def built(build: Callable[[], nn.Module]) -> nn.Module:
    """Its modules remember their constructors' arguments, after which a port names its own."""
    nn.Module.__new__ = _remembering  # Python cannot undo this, and it changes nothing else
    with _WithoutRandomness():
        return build()


def _literal(value: Any) -> Any:
    """None for what is none."""
    if isinstance(value, (list, tuple)) and len(value) <= LONGEST_LIST:
        items = tuple(map(_literal, value))
        return None if None in items else items
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (bool, int, float, str) else None


def _arguments(module: nn.Module) -> dict[str, Any]:
    given, named = vars(module).get(ARGUMENTS, ((), {}))
    with contextlib.suppress(TypeError):  # a copy may have been made without its constructor
        bound = inspect.signature(type(module).__init__).bind(module, *given, **named)
        bound.apply_defaults()
        named = {**bound.arguments, **named}
    return {name: literal for name, value in named.items() if (literal := _literal(value)) not in (None, ())}


def to_array(tensor: Tensor) -> np.ndarray:
    tensor = tensor.detach()
    return np.array((tensor.float() if tensor.is_floating_point() else tensor).numpy(), order="C")


def _start(tensor: Tensor) -> float | np.ndarray:
    if tensor.is_floating_point() and tensor.numel():
        low, high = map(float, torch.aminmax(tensor.detach()))
        if low == high:
            return float(str(np.float32(low)))
    return to_array(tensor)


class Modules:
    """A network's modules and tensors. What has several names has only its first, unless it holds no state."""

    def __init__(self, network: nn.Module) -> None:
        self.described: dict[nn.Module, list[Module]] = {}
        self.stored: dict[int, Stored] = {}
        self.counters: set[int] = set()  # BatchNorm's counts of batches, which no checkpoint holds
        self.constant_names: dict[int, str] = {}
        self.root = self._describe("", network)

    def _describe(self, path: str, module: nn.Module) -> Module:
        own = vars(module)
        numbers = {
            name: value for name, value in own.items() if type(value) in (int, float) and name[0] != "_"
        }
        found = Module(path, type(module).__name__, _arguments(module), numbers)
        self.described.setdefault(module, []).append(found)
        for name, tensor in {**own, **module._parameters, **module._buffers}.items():
            if not isinstance(tensor, Tensor) or id(tensor) in self.stored:
                continue
            if name == "num_batches_tracked":
                self.counters.add(id(tensor))
            elif name in own or name in module._non_persistent_buffers_set:
                self.constant_names[id(tensor)] = name.strip("_")
            else:
                stored = Stored(
                    tuple(tensor.shape), False, False, found, name, tensor.requires_grad, _start(tensor)
                )
                found.tensors[name] = self.stored[id(tensor)] = stored
        for name, child in module._modules.items():
            if child is not None and not (child in self.described and self.described[child][0].has_state):
                found.children[name] = self._describe(f"{path}.{name}".lstrip("."), child)
        return found

    def seen_from(self, caller: Module, module: nn.Module) -> Module:
        places = self.described[module]
        return min(places, key=lambda each: (not caller.holds(each), each.path.count(".")))
