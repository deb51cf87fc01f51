"""From a module's call to a body: members by their paths, numbers as holes, and repeated calls as loops."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any

from trainzoo.porting.blocks import Body, Hole, Path
from trainzoo.porting.graph import Call, Constant, Module, Node, Stored, Value, leaves, mapped
from trainzoo.porting.rewriting import values_in

STRUCTURAL = ("dim", "dims", "axes", "position")  # arguments whose numbers say what is done, not how much


def path_to(holder: Module, module: Module, *last: str) -> Path:
    steps: list[str | int] = []
    for name in filter(None, module.path[len(holder.path) :].split(".")):
        steps.append(int(name) if holder.is_list else name)
        holder = holder.children[name]
    return Path((*steps, *last))


def _call(holder: Module, node: Node, callee: Call) -> Node:
    remaining = iter(node.arguments["given"])
    given = mapped(lambda _: next(remaining), callee.inputs)
    sizes = {name: given[name] for name, own in callee.inputs.items() if getattr(own, "shape", ()) is None}
    tensors = [each for name, each in given.items() if name not in sizes]
    arguments = {"member": path_to(holder, callee.module), "tensors": tensors, "sizes": sizes}
    return Node("call", arguments, node.outputs, node.place, callee=callee)


def _list_at(holder: Module, node: Node) -> Module | None:
    """The list whose first item it calls."""
    steps: tuple[Any, ...] = node.arguments["member"].steps if node.op == "call" else ()
    if len(steps) < 2 or steps[-1] != 0:
        return None
    return functools.reduce(lambda module, step: module.children[str(step)], steps[:-1], holder)


def _as_loop(run: Sequence[Node], items: Module, uses: collections.Counter[Value]) -> Node | None:
    """If the nodes call each item in turn, on what the one before gave and otherwise on the same arguments."""
    first = run[0].arguments
    carried = len(run[0].outputs)
    if [node.callee and node.callee.module for node in run] != list(items.children.values()):
        return None
    if not 0 < carried <= len(first["tensors"]) or any(
        isinstance(each, list) for each in first["tensors"][:carried]
    ):
        return None
    for before, node in zip(run, run[1:]):
        tensors = [*before.outputs, *first["tensors"][carried:]]
        is_alike = (node.arguments["tensors"], node.arguments["sizes"], len(node.outputs)) == (
            tensors,
            first["sizes"],
            carried,
        )
        if not is_alike or any(uses[output] != 1 for output in before.outputs):
            return None
    op = "call" if len(first["tensors"]) == 1 and not first["sizes"] else "loop"
    return Node(op, {**first, "member": Path(first["member"].steps[:-1])}, run[-1].outputs, run[0].place)


def _folded(call: Call, nodes: list[Node], chains: set[Module]) -> list[Node]:
    uses = collections.Counter(values_in([call.outputs, [node.arguments for node in nodes]]))
    folded, place = [], 0
    while place < len(nodes):
        items = _list_at(call.module, nodes[place])
        loop = items and _as_loop(nodes[place : place + len(items.children)], items, uses)
        if items and loop and loop.op == "call":
            chains.add(items)
        folded.append(loop or nodes[place])
        place += len(items.children) if items and loop else 1
    return folded


def _with_lists(call: Call, nodes: list[Node]) -> tuple[dict[str, Value], list[Value], list[Node]]:
    """A list that it is given is one value, so that its length does not matter where it is used whole."""
    inputs, lists, items = {}, [], []
    for name, given in call.inputs.items():
        inputs[name] = Value(()) if isinstance(given, list) else given
        if not isinstance(given, list):
            continue
        lists.append(inputs[name])
        for node in nodes:
            if node.op == "call":
                node.arguments["tensors"] = [
                    inputs[name] if each == given else each for each in node.arguments["tensors"]
                ]
            elif node.arguments.get("tensors") == given:
                node.arguments["tensors"] = inputs[name]
        used = set(leaves([call.outputs, [node.arguments for node in nodes]]))
        for position, item in enumerate(given):
            if item in used:
                items.append(Node("item", {"x": inputs[name], "position": position}, [item], ""))
    in_order = dict(sorted(inputs.items(), key=lambda item: item[1].shape is None))
    return in_order, lists, items + nodes


def body_of(call: Call, constant_name: Callable[[Constant], str], chains: set[Module]) -> Body:
    """`chains` gets the lists that it calls as one."""
    holes: list[Hole] = []

    def referred(hint: str, each: Any) -> Any:
        if isinstance(each, Stored):
            return path_to(call.module, each.owner, each.name)
        if isinstance(each, Constant):
            return Path((constant_name(each),))
        if type(each) in (int, float) and hint not in STRUCTURAL:
            holes.append(Hole(each, hint))
            return holes[-1]
        return each

    nodes = [
        _call(call.module, node, node.callee)
        if node.callee
        else Node(node.op, dict(node.arguments), node.outputs, node.place)
        for node in call.nodes
    ]
    inputs, lists, nodes = _with_lists(call, _folded(call, nodes, chains))
    for node in nodes:
        hints = {key: "dim" if node.op == "flatten" else key for key in node.arguments}
        node.arguments = {
            key: mapped(functools.partial(referred, hints[key]), each) for key, each in node.arguments.items()
        }
    outputs = [referred("result", each) for each in call.outputs]
    return Body(inputs, nodes, outputs, None if call.module.path else call.keys, holes, lists)
