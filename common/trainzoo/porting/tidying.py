"""A trace's first changes, which are the same for every framework: names, and dropout as layers."""

from __future__ import annotations

import collections
import itertools
import re

from trainzoo.porting.graph import Call, Module, Node, Trace, Value, mapped

DROPPING = ("dropout", "dropout2d", "drop_path")
IMAGE_AXES = ("batch", "channels", "height", "width")
TARGETS = re.compile(r":\n\s*\(?(\w+(?:, \w+)*)\)?(?:: [\w.\[\], ]+)? [-+*/]?= ")


def _label(call: Call) -> None:
    """After the variables of the line that made them."""
    for place, group in itertools.groupby(call.nodes, lambda node: node.place):
        nodes = list(group)
        for node in (node for node in nodes if node.op == "size"):
            for output, name in zip(node.outputs, IMAGE_AXES if node.arguments["x"].is_image else ["batch"]):
                output.label = name
        targets = found[1].split(", ") if (found := TARGETS.search(place)) else []
        if len(targets) == len(nodes[-1].outputs):
            for output, name in zip(nodes[-1].outputs, targets):
                output.label = output.label if name == "_" else name


def _as_child(call: Call, node: Node, name: str, own_names: set[str]) -> Node:
    """A call of a new module, which does what the node did."""
    while name in own_names:
        name += "_"
    path = f"{call.module.path}.{name}".lstrip(".")
    child = call.module.children.setdefault(name, Module(path, node.op, {}, {}))
    inputs = {key: Value(given.shape, given.is_image) for key, given in node.arguments.items()}
    inner = Node(node.op, dict(inputs), [Value(node.outputs[0].shape)], node.place, node.layer)
    callee = Call(child, dict(inputs), [inner], inner.outputs)
    return Node("call", {"given": list(node.arguments.values())}, node.outputs, node.place, callee=callee)


def _settle_modes(call: Call, is_training: bool, own_names: set[str]) -> None:
    """A layer knows the mode by itself."""
    same: dict[Value, Value] = {}
    counts: collections.Counter[str] = collections.Counter()
    nodes = []
    for node in call.nodes:
        if same:
            node.arguments = mapped(
                lambda each: same.get(each, each) if isinstance(each, Value) else each, node.arguments
            )
        acts, layer = node.arguments.pop("training", is_training), node.layer or {}
        if node.op in DROPPING and (not layer["p"] or (is_training and not acts)):
            same[node.outputs[0]] = node.arguments["x"]
            continue
        if acts != is_training or (node.op == "attention" and layer["p"] and not is_training):
            what = (
                "drops values in inference too" if "p" in layer else "has a BatchNorm that ignores the mode"
            )
            call.problem = call.problem or (what, node.place)
        if node.op == "attention" or (node.op in DROPPING and len(call.nodes) > 1):
            name = "causal_attention" if layer.get("causal") else node.op
            counts[name] += 1
            node = _as_child(call, node, name + (str(counts[name]) if counts[name] > 1 else ""), own_names)
        nodes.append(node)
    call.nodes, call.outputs = nodes, [same.get(each, each) for each in call.outputs]


def tidied(trace: Trace) -> Trace:
    own_names = {module: {*module.children, *module.tensors} for module in trace.training.module.walk()}
    for top in (trace.training, trace.inference):
        for call in list(top.walk()):
            _label(call)
            _settle_modes(call, top is trace.training, own_names[call.module])
    return trace
