"""What a trace finds: the network's modules, and the operators that each call of one ran."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trainzoo.errors import Refusal

NESTING: Any = (list, tuple, dict, slice)


class NotPortable(Refusal):
    """One module does what no port can."""

    def __init__(self, module: Module, what: str, place: str) -> None:
        title = f"`{module.path}` ({module.kind})" if module.path else f"The network ({module.kind})"
        self.module, self.deed = module, what + (f", at {place}" if place else ".")
        super().__init__(f"{title} {self.deed}")


@dataclass(eq=False)
class Value:
    """A tensor or, with no shape, a number that follows from tensors' sizes."""

    shape: tuple[int, ...] | None = None
    is_image: bool = False  # its axes are batch, channels, height and width; this only names them
    is_static: bool = False  # it follows from sizes alone, and from no input's or weight's values
    label: str = field(default="", init=False)  # a name for its variable

    @property
    def rank(self) -> int:
        return len(self.shape or ())


@dataclass(eq=False)
class Constant(Value):
    """A tensor that no checkpoint holds."""

    array: Any = None
    name: str = "constant"


@dataclass(eq=False)
class Stored(Value):
    """A parameter, or a buffer that checkpoints hold."""

    owner: Any = None
    name: str = ""
    is_trainable: bool = True
    start: float | np.ndarray = 0.0  # what `build` gives it, with zero for each random number


@dataclass(eq=False)
class Module:
    path: str
    kind: str  # its class's name
    arguments: dict[str, Any]  # its constructor's, as far as they are literals
    attributes: dict[str, Any]  # its numbers
    children: dict[str, Module] = field(default_factory=dict)
    tensors: dict[str, Stored] = field(default_factory=dict)

    def walk(self) -> Iterator[Module]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def holds(self, other: Module) -> bool:
        return not self.path or f"{other.path}.".startswith(f"{self.path}.")

    @property
    def has_state(self) -> bool:
        return any(each.tensors for each in self.walk())

    @property
    def is_numbered(self) -> bool:
        names = list(self.children)
        return bool(names) and not self.tensors and names == list(map(str, range(len(names))))

    @property
    def is_list(self) -> bool:
        return bool(self.path) and self.is_numbered


@dataclass(eq=False)
class Node:
    """`op` is a row of the table of operators, or `call`, `size`, `arithmetic`, `require` or `unsupported`."""

    op: str
    arguments: dict[str, Any]  # values, literals, and lists of those
    outputs: list[Value]
    place: str  # the line of source that ran it
    layer: dict[str, Any] | None = None  # the arguments of a native layer that does the same
    callee: Call | None = None


@dataclass(eq=False)
class Call:
    module: Module
    inputs: dict[str, Value | list[Value]] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    keys: list[str] | None = None  # of the outputs, if the network returns a dict
    problem: tuple[str, str] | None = None  # what it does that no port can, and where

    def walk(self) -> Iterator[Call]:
        yield self
        for node in self.nodes:
            if node.callee:
                yield from node.callee.walk()


@dataclass(eq=False)
class Trace:
    """One network on one batch."""

    training: Call
    inference: Call

    def conditions(self) -> dict[str, list[Any]]:
        """The sizes that each line's branches turned on."""
        seen: dict[str, list[Any]] = {}
        for call in (*self.training.walk(), *self.inference.walk()):
            for node in (node for node in call.nodes if node.op == "require"):
                seen.setdefault(node.place, []).append(node.arguments["seen"])
        return seen


def leaves(nested: Any) -> list[Any]:
    if isinstance(nested, slice):
        return [nested.start, nested.stop, nested.step]
    if not isinstance(nested, NESTING):
        return [nested]
    found = []
    for each in nested.values() if isinstance(nested, dict) else nested:
        if isinstance(each, NESTING):
            found += leaves(each)
        else:
            found.append(each)
    return found


def mapped(function: Callable[[Any], Any], nested: Any) -> Any:
    """With plain lists, tuples and dicts in place of their subclasses."""
    if not isinstance(nested, NESTING):
        return function(nested)
    if isinstance(nested, dict):
        return {key: mapped(function, each) for key, each in nested.items()}
    if isinstance(nested, slice):
        return slice(function(nested.start), function(nested.stop), function(nested.step))
    items = [mapped(function, each) for each in nested]
    return items if isinstance(nested, list) else tuple(items)
