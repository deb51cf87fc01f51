"""What each module of a network becomes in one framework: a native layer, a list or a block."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from trainzoo.porting.blocks import Block, Body, Constants, Expression, Member, Series
from trainzoo.porting.bodies import body_of
from trainzoo.porting.dialects import Dialect
from trainzoo.porting.expressions import unused
from trainzoo.porting.graph import Call, Constant, Module, Node, NotPortable, Stored, leaves
from trainzoo.porting.operators import OPERATORS, spelling
from trainzoo.porting.rewriting import values_in

LAYER_TENSORS = ("weight", "bias", "running_mean", "running_var")
INPUT_WIDTHS = ("in_channels", "in_features", "channels", "width")
CONTAINERS = ("Sequential", "ModuleDict", "ModuleList", "Module", "ParameterList", "ParameterDict")


def _tensors(call: Call) -> list[Stored]:
    used = leaves([call.outputs, [node.arguments for node in call.nodes]])
    return [each for each in used if isinstance(each, Stored)]


def _is_chain(call: Call) -> bool:
    """It runs each of its children on what the one before gave."""
    flow: list[list[Any]] = [list(call.inputs.values()), *(node.outputs for node in call.nodes)]
    return (
        [node.callee and node.callee.module for node in call.nodes] == list(call.module.children.values())
        and [*(node.arguments["given"] for node in call.nodes), call.outputs] == flow
        and all(len(values) == 1 for values in flow)
    )


def _numbering(module: Module) -> tuple[str, int] | None:
    """What comes before the number in each child's name, and the first number: b1, b2, b3."""
    found = re.fullmatch(r"(|.*\D)([01])", next(iter(module.children), ""))
    if not found or module.tensors:
        return None
    names = [f"{found[1]}{int(found[2]) + place}" for place in range(len(module.children))]
    return (found[1], int(found[2])) if names == list(module.children) else None


class Members:
    def __init__(
        self, tops: Sequence[Call], dialect: Dialect, constants: Constants, by_hand: Collection[Module]
    ) -> None:
        """`tops` are the network's call in training and in inference."""
        self.dialect, self.constants, self.by_hand = dialect, constants, by_hand
        self.modes: dict[Module, tuple[list[Call], list[Call]]] = {}
        self.exposed: set[Module] = set()  # whose tensors another module uses
        self.chains: set[Module] = set()  # lists that a body calls as one
        self.own_constants: dict[Module, dict[str, str]] = {}  # each key's attribute
        self.bodies: dict[Module, list[Body]] = {}
        for mode, top in enumerate(tops):
            for call in top.walk():
                self.modes.setdefault(call.module, ([], []))[mode].append(call)
                self.exposed.update(each.owner for each in _tensors(call) if each.owner is not call.module)
        self.native = {
            module: layer for module in self.modes if module.path and (layer := self._native(module))
        }

    def _calls(self, module: Module) -> list[Call]:
        return [call for calls in self.modes.get(module, ()) for call in calls]

    def _layer(self, module: Module, node: Node) -> Expression | None:
        """That does what the node does, and holds the same tensors."""
        form = spelling(OPERATORS[node.op].layers, self.dialect.framework) if node.layer is not None else ""
        if not form or node.layer is None or module in self.exposed:
            return None
        for name in LAYER_TENSORS if node.op != "attention" else ():
            tensor, own = node.arguments.get(name), module.tensors.get(name)
            if tensor and not (own and own is tensor and own.is_trainable != ("running" in name)):
                return None
        arguments = {name: node.layer[name] for name in re.findall(r"\{(\w+)", form)}
        if self.dialect.builds_on_first_call and module.tensors and not self.modes[module][1]:
            arguments["inputs"] = next(node.layer[name] for name in INPUT_WIDTHS if name in node.layer)
            form = f"ported.built({form}, {node.arguments['x'].rank}, {{inputs}})"
        return Expression(form, arguments)

    def _native(self, module: Module) -> Expression | None:
        """The layer that does all that each of its calls does."""
        layers = []
        for call in self._calls(module):
            if len(call.nodes) != 1 or (node := call.nodes[0]).layer is None or node.outputs != call.outputs:
                return None
            given = [each for each in values_in(node.arguments) if not isinstance(each, Stored)]
            held = sum(len(each.tensors) for each in module.walk())
            if given != list(call.inputs.values()) or held != len(_tensors(call)):
                return None
            layers.append(self._layer(module, node))
        if node.op == "attention":  # which drops nothing in inference
            layers = layers[: len(self.modes[module][0]) or None]
        keys = [layer and (layer.form, layer.arguments) for layer in layers]
        return layers[0] if keys.count(keys[0]) == len(keys) else None

    def _is_series(self, module: Module) -> bool:
        return bool(_numbering(module) and (calls := self._calls(module)) and all(map(_is_chain, calls)))

    def must_vanish(self, module: Module, parent: Module) -> bool:
        """Into its callers: it cannot be a class, or it is too slight for one."""
        if module in self.by_hand or module in self.native:
            return False
        for call in (calls := self._calls(module)):
            callees = (node.callee.module for node in call.nodes if node.callee)
            if not all(map(module.holds, [*callees, *(each.owner for each in _tensors(call))])):
                return True
            if all(value.shape is None for value in leaves(call.inputs)):  # Keras needs a tensor
                return True
        if module.is_list:
            return not self._is_series(module)
        steps = [[node.op for node in call.nodes if node.op != "permute"] for call in calls]
        is_slight = all(len(ops) <= (not module.has_state) and "call" not in ops for ops in steps)
        return is_slight and not parent.is_list

    def _constant_name(self, module: Module, constant: Constant) -> str:
        names, key = (
            self.own_constants.setdefault(module, {}),
            self.constants.named(constant.name, constant.array),
        )
        return names.setdefault(
            key, unused(constant.name, {*names.values(), *module.children, *module.tensors})
        )

    def _bodies(self, module: Module) -> list[Body] | None:
        """None if no one signature, with a body for each mode, serves its calls."""
        name, found = functools.partial(self._constant_name, module), []
        for calls in filter(None, self.modes[module]):
            first, *others = (body_of(call, name, self.chains) for call in calls)
            if any(other.whole_key() != first.whole_key() for other in others):
                return None
            found.append(first)
        if found[1:] and found[0].whole_key() == found[1].whole_key():
            return found[:1]
        return found if list(found[0].inputs) == list(found[-1].inputs) else None

    def find_bodies(self) -> set[Module]:
        """Returns the innermost modules that cannot have any."""
        without = set()
        for module in self.modes:
            if not (module in self.by_hand or module in self.native or self._is_series(module)):
                self.bodies[module] = self._bodies(module) or []
                without.update([] if self.bodies[module] else [module])
        return {module for module in without if not any(map(module.holds, without - {module}))}

    def _tensor(self, tensor: Stored) -> Expression:
        kind, is_buffer = "parameter" if tensor.is_trainable else "buffer", not tensor.is_trainable
        if isinstance(tensor.start, np.ndarray):
            arguments = {"shape": tensor.shape, "key": self.constants.named(tensor.name, tensor.start)}
            return Expression(f"ported.{kind}({{shape}}, CONSTANTS[{{key}}])", arguments, is_buffer)
        return Expression(
            f"ported.{kind}({{shape}}, {{start}})", {"shape": tensor.shape, "start": tensor.start}, is_buffer
        )

    def _base(self, module: Module) -> tuple[Expression | None, Collection[Stored]]:
        """A module that runs a BatchNorm of its own extends the framework's, which keeps the statistics."""
        base, held = None, []
        for call in self._calls(module):
            nodes = [node for node in call.nodes if node.op in OPERATORS and not OPERATORS[node.op].functions]
            for node in nodes:
                if nodes[1:] or "batch_norm" not in node.op or not (base := self._layer(module, node)):
                    raise NotPortable(module, f"uses `{node.op}` in a way that no layer does", node.place)
                held = [node.arguments[name] for name in LAYER_TENSORS]
        return base, held

    def _series(self, module: Module) -> Series | Block | None:
        items, is_called = list(map(self.member, module.children.values())), self._is_series(module)
        is_chain = is_called or module in self.chains
        if not (any(items) or is_chain or any(map(self._calls, module.children.values()))):
            return None
        filled = [item or Expression(self.dialect.identity, {}) for item in items]
        series = Series(filled, is_chain, None if module.is_numbered else _numbering(module))
        has_own_class = is_called and (module.kind not in CONTAINERS or not module.path)
        return Block(module, {}, [], series) if has_own_class else series

    def member(self, module: Module) -> Member | None:
        """None if nothing is left of it."""
        if module in self.by_hand:
            form = ", ".join(f"{name}={{{name}}}" for name in module.arguments)
            return Expression(f"by_hand.{module.kind}({form})", dict(module.arguments))
        if module in self.native:
            return self.native[module]
        if module.is_list or self._is_series(module):
            return self._series(module)
        base, held = self._base(module)
        members: dict[str, Any] = {
            name: self._tensor(own) for name, own in module.tensors.items() if own not in held
        }
        for key, name in self.own_constants.get(module, {}).items():
            members[name] = Expression("ported.constant(CONSTANTS[{key}])", {"key": key})
        members.update(
            {name: each for name, child in module.children.items() if (each := self.member(child))}
        )
        flows = [
            (call.nodes, len(call.outputs), list(call.inputs.values()) == call.outputs)
            for call in self._calls(module)
        ]
        if module.path and not members and flows.count(([], 1, True)) == len(flows):
            return None
        return Block(module, members, self.bodies.get(module, []), base)
