"""TensorFlow's images have their channels last. A tensor keeps whatever order of axes it has until an operator
needs another, so most of PyTorch's own permutations vanish, and few are added."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Tuple

from trainzoo.porting.graph import Call, Node, Value, leaves, mapped
from trainzoo.porting.operators import AXES, EACH, IMAGE, LAST, OPERATORS, PER_AXIS
from trainzoo.porting.rewriting import Modules, values_in

Order = Tuple[int, ...]  # for each axis that a tensor has here, which of PyTorch's it is
FOLLOWED_RANKS = (3, 4)


def _plain(rank: int) -> Order:
    return tuple(range(rank))


def _image(rank: int) -> Order:
    return (0, *range(2, rank), 1)


def _agreed(value: Value) -> Order:
    """At the ends of the network, and of a module that is given by hand."""
    return _image(4) if value.rank == 4 else _plain(value.rank)


def _without(order: Order, gone: Sequence[int]) -> Order:
    return tuple(axis - sum(each < axis for each in gone) for axis in order if axis not in gone)


def _wanted(node: Node, order: Order) -> Order:
    """For its first operand, which has `order`."""
    takes, rank = OPERATORS[node.op].takes, len(order)
    if takes == IMAGE:
        return _image(rank)
    if node.op == "flatten":
        run = tuple(range(node.arguments["start"], node.arguments["end"] + 1))
        is_kept = order[order.index(run[0]) :][: len(run)] == run
    elif node.op == "drop_path":
        is_kept = order[0] == 0
    elif node.op == "index":
        is_kept = all(entry is not None for entry in node.arguments["index"])
    else:
        is_kept = takes in (EACH, AXES) or (takes == LAST and order[-1] == rank - 1)
    return order if is_kept else _plain(rank)


def _demand(call: Call, value: Value, order: Order, by_hand: Modules) -> Order:
    """If a layer is all that takes this input, its caller arranges it, so that the layer can be a native one."""
    if call.module in by_hand:
        return _agreed(value)
    users = [node for node in call.nodes if value in values_in(node.arguments)]
    if len(users) != 1 or value in call.outputs:
        return order
    if callee := users[0].callee:
        inner = list(leaves(callee.inputs))[users[0].arguments["given"].index(value)]
        return _demand(callee, inner, order, by_hand)
    return order if users[0].layer is None else _wanted(users[0], order)


class _Arranger:
    def __init__(self, by_hand: Modules) -> None:
        self.by_hand = by_hand
        self.nodes: list[Node] = []
        self.placed: dict[Value, tuple[Value, Order]] = {}
        self.moved: dict[tuple[Value, Order], Value] = {}
        self.place = ""

    def order(self, value: Any) -> Order:
        if not isinstance(value, Value):
            return ()
        return self.placed[value][1] if value in self.placed else _plain(value.rank)

    def make(self, value: Value, order: Order) -> Value:
        if value.shape is None:
            return value
        made = Value(tuple(value.shape[axis] for axis in order))
        made.label, self.placed[value] = value.label, (made, order)
        return made

    def _added(self, op: str, shape: Sequence[int], /, **arguments: Any) -> Value:
        self.nodes.append(Node(op, arguments, [Value(tuple(shape))], self.place))
        return self.nodes[-1].outputs[0]

    def to(self, value: Any, order: Order | None = None) -> Any:
        """In PyTorch's order, unless another is given. Missing first axes are added."""
        if not isinstance(value, Value) or value.shape is None:
            return value
        order = _plain(value.rank) if order is None else order
        own, had = self.placed.get(value, (value, _plain(value.rank)))
        added = len(order) - len(had)
        axes = tuple((*range(added), *(axis + added for axis in had)).index(axis) for axis in order)
        if axes[added:] == _plain(len(order))[added:]:
            return own
        if (own, axes) not in self.moved:
            self.moved[own, axes] = self._transposed(own, axes, added)
        return self.moved[own, axes]

    def _transposed(self, own: Value, axes: Order, added: int) -> Value:
        sides = (*[1] * added, *(own.shape or ()))
        shape = [sides[axis] for axis in axes]
        maker = next((node for node in reversed(self.nodes) if own in node.outputs), None)
        if maker and maker.op == "reshape" and sum(side != 1 for side in maker.arguments["shape"]) == 1:
            wanted = (*[1] * added, *maker.arguments["shape"])  # a vector, which has no order to change
            return self._added("reshape", shape, x=maker.arguments["x"], shape=tuple(wanted[a] for a in axes))
        if added:
            own = self._added("index", sides, x=own, index=[None] * added)
        return self._added("permute", shape, x=own, axes=axes)

    def _call(self, node: Node, callee: Call) -> None:
        pairs = zip(leaves(callee.inputs), node.arguments["given"])
        orders = [_demand(callee, own, self.order(given), self.by_hand) for own, given in pairs]
        given = list(map(self.to, node.arguments["given"], orders))
        callee, results = _arranged(callee, orders, self.by_hand)
        outputs = list(map(self.make, node.outputs, results))
        self.nodes.append(Node("call", {"given": given}, outputs, node.place, callee=callee))

    def _first_order(self, node: Node) -> Order:
        """That of the operand that leads: in a sum, one that comes from the input and has all the axes."""
        if OPERATORS[node.op].takes != EACH:
            tensors = values_in(node.arguments.get("x", node.arguments.get("tensors")))
            return self.order(tensors[0]) if tensors else ()
        rank = node.outputs[0].rank
        whole = [each for each in values_in(node.arguments) if each.rank == rank and each in self.placed]
        largest = max(
            whole, key=lambda each: each.shape == node.outputs[0].shape and not each.is_static, default=None
        )
        return self.order(largest) or _plain(rank)

    def _operator(self, node: Node) -> None:
        takes, given = OPERATORS[node.op].takes, node.arguments
        order = _wanted(node, self._first_order(node))

        def arranged(key: str, each: Any) -> Any:
            if takes == EACH:
                return self.to(each, order if getattr(each, "rank", 0) else None)
            return self.to(each, order if key in ("x", "tensors") else None)

        arguments = {key: mapped(lambda each, key=key: arranged(key, each), given[key]) for key in given}  # type: ignore[misc]
        result, gone = order, []
        if takes == AXES:
            gone = list(given.get("dims", [given.get("dim")]))
            arguments.update({"dim": order.index(given["dim"])} if "dim" in given else {})
            arguments.update({"dims": tuple(map(order.index, given["dims"]))} if "dims" in given else {})
            for key in (key for key in PER_AXIS if key in given and len(given[key]) == len(order)):
                arguments[key] = type(given[key])(arguments[key][axis] for axis in order)
            if node.op == "index":
                gone = [axis for axis, entry in enumerate(given["index"]) if not isinstance(entry, slice)]
        elif node.op == "flatten":
            gone, start = list(range(given["start"] + 1, given["end"] + 1)), order.index(given["start"])
            arguments.update(start=start, end=start + len(gone))
        rank = node.outputs[0].rank
        if order == _plain(len(order)):
            result = _plain(rank)
        elif rank < len(order):
            result = _without(order, gone)
        outputs = [self.make(output, result) for output in node.outputs]
        self.nodes.append(Node(node.op, arguments, outputs, node.place, node.layer))

    def add(self, node: Node) -> None:
        self.place, x = node.place, node.arguments.get("x")
        if node.callee:
            self._call(node, node.callee)
        elif node.op == "size":
            outputs = [node.outputs[axis] for axis in self.order(x)]
            self.nodes.append(Node("size", {"x": self.to(x, self.order(x))}, outputs, node.place))
        elif node.op not in OPERATORS:
            self.nodes.append(node)
        elif node.op == "permute":
            order = tuple(map(node.arguments["axes"].index, self.order(x)))
            self.placed[node.outputs[0]] = self.to(x, self.order(x)), order
            if len(order) not in FOLLOWED_RANKS:
                moved = self.to(node.outputs[0])
                self.placed[node.outputs[0]] = moved, _plain(len(order))
        else:
            self._operator(node)


def _arranged(call: Call, orders: Sequence[Order], by_hand: Modules) -> tuple[Call, list[Order]]:
    arranger, remaining = _Arranger(by_hand), iter(orders)
    inputs = mapped(lambda value: arranger.make(value, next(remaining)), call.inputs)
    for node in call.nodes:
        arranger.add(node)
    is_agreed = not call.module.path or call.module in by_hand
    results = list(map(_agreed if is_agreed else arranger.order, call.outputs))
    outputs = list(map(arranger.to, call.outputs, results))
    return replace(
        call, inputs=inputs, nodes=[] if call.module in by_hand else arranger.nodes, outputs=outputs
    ), results


def with_channels_last(network: Call, by_hand: Modules) -> Call:
    return _arranged(network, list(map(_agreed, leaves(network.inputs))), by_hand)[0]
