"""From a trace to one framework's blocks. Modules that cannot be classes are written into their callers."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from trainzoo.porting.blocks import Block, Constants
from trainzoo.porting.channels_last import with_channels_last
from trainzoo.porting.dialects import Dialect
from trainzoo.porting.graph import Call, Module, Node, Trace, Value, leaves
from trainzoo.porting.members import Members
from trainzoo.porting.rewriting import inlined, pruned

OWN_SIZE = "the input's size"  # as the place of the guards that `Inputs.is_fixed` adds


@dataclass(frozen=True)
class Inputs:
    """Which sizes of input a port takes."""

    guarded: Collection[str] = ()  # the lines whose branches turn on them
    is_fixed: bool = False  # but for the batch


def _with_fixed_sizes(call: Call) -> Call:
    nodes = []
    for value in leaves(call.inputs):
        sides = [Value() for _ in value.shape]
        nodes.append(Node("size", {"x": value}, sides, OWN_SIZE))
        labels = {2: "height", 3: "width"} if value.is_image else {1: "length"} if value.rank > 1 else {}
        for axis, label in labels.items():
            sides[axis].label = label
            condition = {"form": "{a} == {b}", "a": sides[axis], "b": value.shape[axis]}
            nodes.append(Node("require", condition, [], OWN_SIZE))
    return replace(call, nodes=nodes + call.nodes)


def lowered(
    trace: Trace, dialect: Dialect, inputs: Inputs, hand_kinds: Collection[str], constants: Constants
) -> Block:
    root, tops, guarded = (
        trace.training.module,
        [trace.training, trace.inference],
        {*inputs.guarded, OWN_SIZE},
    )
    tops = list(map(_with_fixed_sizes, tops)) if inputs.is_fixed else tops
    by_hand = {module for module in root.walk() if module.kind in hand_kinds and module is not root}
    parents = {child: module for module in root.walk() for child in module.children.values()}
    gone: set[Module] = set()
    while True:
        tops = arranged = [
            pruned(inlined(top, gone, by_hand, guarded), by_hand, top is tops[0]) for top in tops
        ]
        if dialect.has_channels_last:
            arranged = [pruned(with_channels_last(top, by_hand), by_hand, top is tops[0]) for top in tops]
        members = Members(arranged, dialect, constants, by_hand)
        gone = {
            each for each in members.modes if each is not root and members.must_vanish(each, parents[each])
        }
        if not (gone := gone or members.find_bodies()):
            block = members.member(root)
            assert isinstance(block, Block)
            return block
