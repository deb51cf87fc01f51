"""A network as one framework will have it: native layers, tensors, lists, and blocks that need a class."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Union

import numpy as np

from trainzoo.porting.graph import Module, Node, Value


@dataclass(frozen=True)
class Path:
    """From a block to one of its members, or to one of theirs. A number is a place in a list."""

    steps: tuple[str | int, ...]


@dataclass(eq=False)
class Hole:
    """A number in a body. Blocks of one class may differ in it."""

    value: Any
    hint: str


@dataclass(eq=False)
class Body:
    """What a call does. Besides the table's operators, its nodes are `call`, `loop`, `item` and those on sizes."""

    inputs: dict[str, Value]  # tensors and lists of them; then sizes
    nodes: list[Node]
    outputs: list[Any]
    keys: list[str] | None
    holes: list[Hole]
    lists: Collection[Value] = ()

    def key(self, without: Collection[str] = ()) -> Any:
        """The same for bodies that differ only in their holes, once the members `without` are left out."""
        numbers: dict[Value, Any] = {value: place for place, value in enumerate(self.inputs.values())}

        def keyed(each: Any) -> Any:
            if isinstance(each, Value):
                return (Value, numbers[each])
            if isinstance(each, (dict, list, tuple, slice)):
                parts = (each.start, each.stop, each.step) if isinstance(each, slice) else each
                return (type(each), *map(keyed, each.items() if isinstance(each, dict) else parts))
            return Hole if isinstance(each, Hole) else each

        steps: list[Any] = []
        for node in self.nodes:
            if _is_skipped(node, without):
                numbers[node.outputs[0]] = numbers[node.arguments["tensors"][0]]
                continue
            steps.append((node.op, keyed(node.arguments), len(node.outputs)))
            numbers.update({output: (len(steps), place) for place, output in enumerate(node.outputs)})
        inputs = tuple(
            name if value.shape is None else value in self.lists for name, value in self.inputs.items()
        )
        return inputs, tuple(steps), keyed(self.outputs), keyed(self.keys)

    def whole_key(self) -> Any:
        return self.key(), [hole.value for hole in self.holes]


def _is_skipped(node: Node, members: Collection[str]) -> bool:
    if node.op != "call" or not members:
        return False
    (name, *deeper), tensors = node.arguments["member"].steps, node.arguments["tensors"]
    is_unary = len(tensors) == len(node.outputs) == 1 and isinstance(tensors[0], Value)
    return name in members and not deeper and is_unary and not node.arguments["sizes"]


@dataclass(eq=False)
class Expression:
    """A native layer, a tensor, or a module that the user gives by hand."""

    form: str
    arguments: dict[str, Any]
    is_buffer: bool = False


@dataclass(eq=False)
class Series:
    items: list[Member]
    is_chain: bool  # it is called, and runs its items in turn
    numbering: tuple[str, int] | None = None  # if their names are such as b1 and b2: the `b` and the 1


@dataclass(eq=False)
class Block:
    module: Module
    members: dict[str, Member]
    bodies: list[Body]  # none if it only holds members; two if training's differs from inference's
    base: Expression | Series | None = None  # the layer that it extends
    form: Any = None  # its class
    given: dict[str, Any] = field(default_factory=dict)  # its class's arguments


Member = Union[Expression, Series, Block]


def blocks_in(member: Member | None) -> Iterator[Block]:
    """The outermost."""
    if isinstance(member, Block):
        yield member
    elif isinstance(member, Series):
        for item in member.items:
            yield from blocks_in(item)


def inner_blocks(block: Block) -> list[Block]:
    return [inner for member in (block.base, *block.members.values()) for inner in blocks_in(member)]


def whole_key(member: Member | None) -> Any:
    """The same only for members that would be written alike."""
    if isinstance(member, Block):
        members = {name: whole_key(each) for name, each in member.members.items()}
        return whole_key(member.base), members, [body.whole_key() for body in member.bodies]
    if isinstance(member, Series):
        return member.is_chain, member.numbering, list(map(whole_key, member.items))
    return member and (member.form, member.arguments)


class Constants(dict):
    """Arrays, by names that follow from their contents."""

    def named(self, name: str, array: np.ndarray) -> str:
        digest = hashlib.sha256(f"{array.shape}{array.dtype}".encode() + array.tobytes()).hexdigest()
        key = f"{name}_{digest[:8]}"
        self[key] = array
        return key
