"""Sorting blocks into classes. Blocks of one class differ in their numbers, and in members that some lack."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from trainzoo.porting.blocks import Block, Member, Series, inner_blocks


@dataclass(eq=False)
class Form:
    """A class. Its first block has every member."""

    blocks: list[Block] = field(default_factory=list)
    name: str = ""
    defaults: dict[str, Any] = field(default_factory=dict)  # of its arguments

    @property
    def model(self) -> Block:
        return self.blocks[0]


def outline(member: Member | None) -> Any:
    """The same for members that one expression can make. Repeats in a list count once."""
    if isinstance(member, Block):
        return member.form
    if isinstance(member, Series):
        return (
            member.is_chain,
            member.numbering,
            tuple(key for key, _ in itertools.groupby(map(outline, member.items))),
        )
    return member and (member.form, member.is_buffer)


def _key(block: Block, without: frozenset[str] = frozenset()) -> Any:
    members = frozenset((name, outline(each)) for name, each in block.members.items() if name not in without)
    return (
        not block.module.path,
        outline(block.base),
        members,
        tuple(body.key(without) for body in block.bodies),
    )


def _is_within(block: Block, model: Block) -> bool:
    """It is the model, less some members that take one tensor and give one."""
    lacking = frozenset(model.members.keys() - block.members.keys())
    if not (lacking and model.bodies and block.members.keys() <= model.members.keys()):
        return False
    called = {
        node.arguments["member"].steps for body in model.bodies for node in body.nodes if node.op == "call"
    }
    return all((name,) in called for name in lacking) and _key(model, lacking) == _key(block)


def _all_in(block: Block) -> Iterator[Block]:
    for inner in inner_blocks(block):
        yield from _all_in(inner)
    yield block


def _next_turn(waiting: Sequence[Block]) -> list[Block]:
    """Blocks whose own blocks have classes: all of a kind at once, unless that kind holds itself."""
    ready = [block for block in waiting if all(inner.form for inner in inner_blocks(block))]
    late = {block.module.kind for block in set(waiting) - set(ready)}
    whole = [block for block in ready if block.module.kind not in late]
    return whole or [block for block in ready if block.module.kind == ready[0].module.kind]


def _put_after_its_parts(form: Form, ordered: dict[Form, None]) -> None:
    if form not in ordered:
        for inner in (inner for block in form.blocks for inner in inner_blocks(block)):
            _put_after_its_parts(inner.form, ordered)
        ordered[form] = None


def classified(networks: Sequence[Block]) -> list[Form]:
    """Each class comes after those that it uses."""
    waiting = [block for network in networks for block in _all_in(network)]
    for block in waiting:
        block.form = None
    forms: list[Form] = []
    known: dict[Any, Form] = {}
    while waiting:
        for block in sorted(_next_turn(waiting), key=lambda block: -len(block.members)):
            kind = block.module.kind
            if (key := (kind, _key(block))) not in known:
                alike = (
                    form for form in forms if form.model.module.kind == kind and _is_within(block, form.model)
                )
                known[key] = next(alike, None) or Form()
            block.form = known[key]
            forms += [] if block.form.blocks else [block.form]
            block.form.blocks.append(block)
        waiting = [block for block in waiting if not block.form]
    ordered: dict[Form, None] = {}
    for network in networks:
        _put_after_its_parts(network.form, ordered)
    return list(ordered)
