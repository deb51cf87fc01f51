"""Copies of a call: with some modules written into their callers, and without what nothing needs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Collection

from trainzoo.porting.graph import Call, Module, Node, NotPortable, Value, leaves, mapped

Modules = Collection[Module]
ON_SIZES = ("size", "arithmetic", "require")


def values_in(nested: Any) -> list[Value]:
    return [each for each in leaves(nested) if isinstance(each, Value)]


def inlined(call: Call, modules: Modules, by_hand: Modules, guarded: Collection[str]) -> Call:
    """A `require` stays if its line is among the `guarded`. What is computed from sizes is computed once."""
    if call.module in by_hand:
        return replace(call, nodes=[])
    nodes: list[Node] = []
    same: dict[Value, Any] = {}
    computed: dict[Any, Node] = {}

    def now(each: Any) -> Any:
        return same.get(each, each) if isinstance(each, Value) else each

    def add(inner: Call) -> None:
        if inner.problem:
            raise NotPortable(inner.module, *inner.problem)
        for node in inner.nodes:
            if node.op == "require" and node.place not in guarded:
                continue
            arguments = mapped(now, {key: each for key, each in node.arguments.items() if key != "seen"})
            callee = node.callee
            if callee and callee.module in modules:
                same.update(zip(leaves(callee.inputs), arguments["given"]))
                add(callee)
                same.update(zip(node.outputs, map(now, callee.outputs)))
                for own, outer in zip(callee.outputs, node.outputs):
                    own.label = outer.label if own.label in ("", "input") else own.label
                continue
            if node.op == "unsupported":
                arguments.setdefault("module", inner.module)
            new = Node(node.op, arguments, node.outputs, node.place, node.layer)
            new.callee = callee and inlined(callee, modules, by_hand, guarded)
            first = computed.setdefault((node.op, *arguments.items()), new) if node.op in ON_SIZES else new
            if first is new:
                nodes.append(new)
            else:
                same.update(zip(node.outputs, first.outputs))

    add(call)
    return replace(call, nodes=nodes, outputs=list(map(now, call.outputs)))


def _counts_batches(call: Call) -> bool:
    return any(node.op.startswith("batch_norm") for inner in call.walk() for node in inner.nodes)


def _kept(values: Iterable[Any], flags: Iterable[bool]) -> list[Any]:
    return [value for value, is_kept in zip(values, flags) if is_kept]


def pruned(call: Call, by_hand: Modules, is_training: bool) -> Call:
    """Its inputs stay. Its callees lose the inputs and outputs that nothing uses."""
    live, nodes = set(values_in(call.outputs)), []
    for node in reversed(call.nodes):
        needed, callee = [output in live for output in node.outputs], node.callee
        if not any(needed):
            if not (node.op == "require" or (is_training and callee and _counts_batches(callee))):
                continue
            needed = [True] * len(needed)
        if node.op == "unsupported":
            raise NotPortable(node.arguments["module"], node.arguments["what"], node.place)
        if callee and callee.module not in by_hand:
            callee = pruned(replace(callee, outputs=_kept(callee.outputs, needed)), by_hand, is_training)
            used = set(values_in([callee.outputs, [inner.arguments for inner in callee.nodes]]))
            inputs = {name: each for name, each in callee.inputs.items() if used.intersection(leaves(each))}
            passed = set(leaves(inputs))
            given = _kept(node.arguments["given"], (each in passed for each in leaves(callee.inputs)))
            callee = replace(callee, inputs=inputs)
            node = Node("call", {"given": given}, _kept(node.outputs, needed), node.place, callee=callee)
        live.update(values_in(node.arguments))
        nodes.append(node)
    return replace(call, nodes=nodes[::-1])
