"""The text of a body: which values get a variable, what it is called, and each operator's spelling."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trainzoo.porting.blocks import Body, Hole, Path
from trainzoo.porting.dialects import Dialect, variable
from trainzoo.porting.expressions import filled, is_attribute, joined, literal, unused
from trainzoo.porting.graph import Node, Value, leaves
from trainzoo.porting.operators import OPERATORS, spelling, without_defaults
from trainzoo.porting.rewriting import values_in

MOST_NESTED = 4  # operators in one statement
GIVE_LISTS = ("split", "chunk", "unbind")
NOUNS = {
    "add": "total",
    "sub": "difference",
    "mul": "product",
    "div": "ratio",
    "arithmetic": "size",
    "size": "side",
}


def member_text(path: Path, dialect: Dialect) -> str:
    text = "self"
    for step in path.steps:
        if isinstance(step, int):
            text += f"[{step}]"
        else:
            name = dialect.attribute(step)
            text = f"{text}.{name}" if is_attribute(name) else f"getattr({text}, {name!r})"
    return text


class _Writer:
    def __init__(self, body: Body, dialect: Dialect, holes: Mapping[Hole, str], inputs: list[str]) -> None:
        self.body, self.dialect, self.holes = body, dialect, holes
        self.uses = collections.Counter(values_in([body.outputs, [node.arguments for node in body.nodes]]))
        self.names = dict(zip(body.inputs.values(), inputs))
        self.nested: dict[Value, Node] = {}
        self._choose_nested()
        self.statements = [node for node in body.nodes if node not in self.nested.values()]
        ends = [*(node.arguments for node in self.statements), body.outputs]
        self.last_use = {value: place for place, end in enumerate(ends) for value in self._read(end)}

    def _results(self, node: Node) -> list[Value]:
        return [each for each in node.outputs if self.uses[each]] if node.op == "size" else node.outputs

    def _choose_nested(self) -> None:
        """What has one use and no name in the source is written where it is used, and so is a last result."""
        looped = set(values_in([node.arguments for node in self.body.nodes if node.op == "loop"]))
        sizes: dict[Value, int] = {}
        for node in self.body.nodes:
            inner = [each for each in values_in(node.arguments) if each in self.nested]
            while sum(sizes[each] for each in inner) >= MOST_NESTED:
                inner.remove(largest := max(inner, key=sizes.__getitem__))
                del self.nested[largest]
            first, *others = self._results(node) or [Value()]
            is_result = node is self.body.nodes[-1] and first in self.body.outputs
            is_single = not others and self.uses[first] == 1 and node.op not in ("loop", *GIVE_LISTS)
            if (
                is_single
                and first not in looped
                and (is_result or not first.label or node.op in ("size", "item"))
            ):
                self.nested[first] = node
                sizes[first] = sum(sizes[each] for each in inner) + (first.shape is not None)

    def _read(self, given: Any) -> list[Value]:
        """The variables in it."""
        parts = (
            self._read(self.nested[each].arguments) if each in self.nested else [each]
            for each in values_in(given)
        )
        return list(itertools.chain.from_iterable(parts))

    def text(self, given: Any) -> str:
        if isinstance(given, Value):
            return self._expression(self.nested[given]) if given in self.nested else self.names[given]
        if isinstance(given, Path):
            return member_text(given, self.dialect)
        if isinstance(given, slice):
            parts = (given.start, given.stop, *([] if given.step is None else [given.step]))
            return ":".join("" if part is None else self.text(part) for part in parts)
        return self.holes[given] if isinstance(given, Hole) else literal(given, self.text)

    def _index(self, entries: list[Any]) -> str:
        texts = list(map(self.text, entries))
        if texts[:3] == [":"] * 3 and texts[-1] != ":":
            return ", ".join(["...", *itertools.dropwhile(":".__eq__, texts)])
        return re.sub(r"(, :)+$", "", ", ".join(texts))

    def _passed(self, node: Node) -> str:
        sizes = (f"{variable(name)}={self.text(each)}" for name, each in node.arguments["sizes"].items())
        return ", ".join([*map(self.text, node.arguments["tensors"]), *sizes])

    def _expression(self, node: Node) -> str:
        given, dialect = node.arguments, self.dialect
        if node.op == "call":
            return f"{self.text(given['member'])}({self._passed(node)})"
        texts = {
            name: self._index(each) if name == "index" else self.text(each) for name, each in given.items()
        }
        if node.op in ("arithmetic", "require"):
            found = filled(given["form"], **texts)
            return found if node.op == "arithmetic" else f"{self.dialect.guard}({found})"
        if node.op == "item":
            return f"{texts['x']}[{given['position']}]"
        if node.op == "size":
            first, *others = self._results(node)
            return filled(dialect.shape, **texts) + ("" if others else f"[{node.outputs.index(first)}]")
        if node.op.startswith("batch_norm"):
            return f"super().{dialect.method}({texts['x']}{', training' * dialect.takes_mode})"
        if "dtype" in given:
            texts["dtype"] = dialect.dtypes.get(given["dtype"], texts["dtype"])
        if len(given.get("dims", ())) == 1 and OPERATORS[node.op].takes_one_axis:
            texts["dims"] = self.text(given["dims"][0])
        form = without_defaults(spelling(OPERATORS[node.op].functions, dialect.framework), texts)
        return filled(
            form.replace("{index}", texts.pop("index", "").replace("{", "{{").replace("}", "}}")), **texts
        )

    def _name(self, value: Value, node: Node, place: int, held: set[Value]) -> str:
        """The source's; else that of a tensor that it replaces."""
        taken = {
            name for each, name in self.names.items() if each in held or self.last_use.get(each, -1) > place
        }
        taken.update(
            name for each, name in self.names.items() if (each.shape is None) != (value.shape is None)
        )
        taken.update(name for each, name in self.names.items() if each in self.body.lists)
        freed = [self.names[each] for each in self._read(node.arguments) if each.shape is not None]
        called = node.arguments["member"].steps[-1] if "member" in node.arguments else None
        noun = "x" if isinstance(called, int) else called or NOUNS.get(node.op, node.op)
        replaced = (name for name in freed if name not in taken and value.shape is not None)
        name = variable(value.label or next(replaced, noun))
        return unused("y" if name == "x" and name in taken else name, taken)

    def _assign(self, node: Node, place: int, outputs: list[Value], held: set[Value]) -> list[str]:
        for value in outputs:
            self.names[value] = self._name(value, node, place, held) if self.uses[value] else "_"
            held.add(value)
        return [self.names[value] for value in outputs]

    def _loop(self, node: Node, place: int) -> list[str]:
        given, carried = node.arguments, len(node.outputs)
        starts, fixed = list(map(self.text, given["tensors"][:carried])), given["tensors"][carried:]
        self.uses.update(node.outputs)
        names = self._assign(node, place, node.outputs, set(values_in([fixed, given["sizes"]])))
        turn = Node("call", {**given, "tensors": [*node.outputs, *fixed]}, [], "")
        item = unused("block", self.names.values())
        first = [] if names == starts else [f"{', '.join(names)} = {', '.join(starts)}"]
        return [
            *first,
            f"for {item} in {self.text(given['member'])}:",
            f"    {', '.join(names)} = {item}({self._passed(turn)})",
        ]

    def lines(self) -> list[str]:
        lines = []
        for place, node in enumerate(self.statements):
            if node.op == "loop":
                lines += self._loop(node, place)
                continue
            expression, results = self._expression(node), self._results(node)
            names = self._assign(node, place, results if len(results) == 1 else node.outputs, set())
            targets = joined(names) if len(names) == 1 and node.op in GIVE_LISTS else ", ".join(names)
            lines.append(f"{targets} = {expression}" if set(names) - {"_"} else expression)
        texts, keys = list(map(self.text, self.body.outputs)), self.body.keys
        named = keys and "{" + ", ".join(f"{key!r}: {text}" for key, text in zip(keys, texts)) + "}"
        return [*lines, f"return {named or ', '.join(texts)}"]


def method_lines(bodies: list[Body], dialect: Dialect, holes: Mapping[Hole, str]) -> list[str]:
    first = bodies[0]
    names: list[str] = []
    for name in first.inputs:
        names.append(unused(variable(name), names))
    kinds = [
        "Any" if each.shape is None or each in first.lists else dialect.tensor
        for each in first.inputs.values()
    ]
    parameters = ["self", *(f"{name}: {kind}" for name, kind in zip(names, kinds))]
    has_norm = any(node.op.startswith("batch_norm") for node in first.nodes)
    parameters += ["training: bool = False"] if dialect.takes_mode and (has_norm or bodies[1:]) else []
    is_tensor = all(len(body.outputs) == 1 and not body.keys for body in bodies) and all(
        getattr(each, "shape", ()) is not None for body in bodies for each in leaves(body.outputs)
    )
    *training, usual = (_Writer(body, dialect, holes, names).lines() for body in bodies)
    branch = [f"if {'training' if dialect.takes_mode else 'self.training'}:"] * len(training)
    lines = [*branch, *(f"    {line}" for each in training for line in each), *usual]
    heading = f"def {dialect.method}({', '.join(parameters)}) -> {dialect.tensor if is_tensor else 'Any'}:"
    return [heading, *(f"    {line}" for line in lines)]


def loss_text(body: Body, arrays: list[str], dialect: Dialect) -> str:
    """The body's inputs are the network's outputs, and then these arrays of the batch."""
    names = ["batch", "outputs"]
    for name in arrays:
        names.append(unused(variable(name), names))
    in_fp32 = replace(dialect, dtypes={**dialect.dtypes, "float32": dialect.float32})
    holes = {hole: literal(hole.value) for hole in body.holes}
    lines = [
        f"def loss(outputs: {dialect.tensor}, batch: Any) -> Any:",
        *(f"{name} = batch[{array!r}]" for name, array in zip(names[2:], arrays)),
        *_Writer(body, in_fp32, holes, names[1:]).lines(),
    ]
    return "\n    ".join(lines)
