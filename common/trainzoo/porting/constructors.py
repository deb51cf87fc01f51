"""The text of a class: its arguments, and the members that it makes of them."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Union

from trainzoo.porting.blocks import Block, Hole, Path, Series, whole_key
from trainzoo.porting.classes import Form, outline
from trainzoo.porting.dialects import Dialect, variable
from trainzoo.porting.expressions import filled, is_attribute, literal, unused
from trainzoo.porting.formulas import Column, Loop, Scope, distinct
from trainzoo.porting.operators import without_defaults
from trainzoo.porting.statements import member_text, method_lines

Within = Union[Scope, Loop]
MOST_LISTED = 4  # blocks that differ are written one by one, up to this many
LEAST_NAMED = 4
NOUNS = {
    "shape": "size",
    "sizes": "size",
    "a": "size",
    "b": "size",
    "x": "factor",
    "y": "factor",
    "index": "bound",
}
NORM_ATTRIBUTES = ("scale", "center", "axis", "momentum", "epsilon", "eps", "gamma", "beta", "num_features")


def _each(members: Column, read: Callable[[Any], Any]) -> Column:
    return [None if member is None else read(member) for member in members]


def call_text(form: Form, texts: Mapping[str, str]) -> str:
    """An argument goes without its keyword while that would only repeat it, and not at all if it is the default."""
    needed = {
        key: text
        for key, text in texts.items()
        if key not in form.defaults or text != literal(form.defaults[key])
    }
    bare = list(itertools.takewhile(lambda key: needed.get(key, "").rpartition(".")[2] == key, texts))
    return (
        f"{form.name}({', '.join(text if key in bare else f'{key}={text}' for key, text in needed.items())})"
    )


def _runs(series: Series) -> list[list[Any]]:
    return [list(run) for _, run in itertools.groupby(series.items, outline)]


def _items(runs: Column, scope: Within, dialect: Dialect) -> list[str]:
    """Of a run of like members: each, or a comprehension with a star."""
    counts = _each(runs, len)
    first: list[Any] = next(filter(None, runs))
    rest = list(map(whole_key, first[1:]))
    is_listed = len(first) <= 2 or (len(first) <= MOST_LISTED and rest.count(rest[0]) < len(rest))
    if is_listed and len(distinct(counts)) == 1:
        items = []
        for place in range(len(first)):
            scope.place = place
            items.append(_made([run and run[place] for run in runs], scope, dialect))
        return items
    loop = Loop(scope, counts)
    item = _made([item for run in runs for item in run or ()], loop, dialect)
    return [
        f"*[{item} for {loop.index if loop.is_indexed else '_'} in range({scope.explain(counts, 'depth')})]"
    ]


def _made(members: Column, scope: Within, dialect: Dialect) -> str:
    """One expression for members of one outline."""
    model: Any = next(filter(None, members))
    if isinstance(model, Series):
        columns = (
            [runs and runs[place] for runs in _each(members, _runs)] for place in range(len(_runs(model)))
        )
        items = [item for runs in columns for item in _items(runs, scope, dialect)]
        form = dialect.chain if model.is_chain else dialect.holder
        form = "ported.Numbered({!r}, {}, {{}})".format(*model.numbering) if model.numbering else form
        is_one_list = len(items) == 1 and items[0].startswith("*") and "[{}]" in form
        return form.replace("[{}]", items[0][1:]) if is_one_list else form.replace("{}", ", ".join(items))
    given = _each(members, lambda member: member.given if isinstance(member, Block) else member.arguments)
    names = model.given if isinstance(model, Block) else re.findall(r"\{(\w+)", model.form)
    texts = {
        name: scope.explain([each and each[name] for each in given], name) for name in dict.fromkeys(names)
    }
    if isinstance(model, Block):
        return call_text(model.form, texts)
    return without_defaults(model.form, texts).format(**texts)


def _assignment(name: str, members: Column, scope: Scope, dialect: Dialect) -> str:
    scope.member = name
    value = _made(members, scope, dialect)
    if None in members:
        condition = scope.explain([member is not None for member in members], f"has_{name}")
        value = filled(f"{{a}} if {{b}} else {dialect.identity}", a=value, b=condition)
    if dialect.buffer and getattr(members[0], "is_buffer", False):
        return dialect.buffer.format(name=repr(name), value=value)
    if not is_attribute(name):
        return f"setattr(self, {name!r}, {value})"
    return f"{member_text(Path((name,)), dialect)} = {value}"


def _source_s_name(form: Form, same: Sequence[Hole]) -> str | None:
    """Of the attribute that has these values. A small number that never varies may equal one by chance."""
    column, modules = [hole.value for hole in same], [block.module for block in form.blocks]
    names = [
        name for name in modules[0].attributes if [each.attributes.get(name) for each in modules] == column
    ]
    if len(distinct(column)) > 1:
        return next(iter(names), None)
    if not (abs(column[0]) >= LEAST_NAMED if isinstance(column[0], int) else column[0] % 0.5):
        alike = [hole for body in form.model.bodies for hole in body.holes if hole.value == column[0]]
        names = [
            name
            for name in names
            if "head" in name and same[0].hint == "shape" and column[0] > 1 and not alike[1:]
        ]
    return names[0] if len(names) == 1 else None


def _numbers(form: Form, scope: Scope, dialect: Dialect) -> tuple[dict[Hole, str], list[str]]:
    """Each hole's text in the body, and the statements that store those that are attributes."""
    taken = {
        *form.model.members,
        *dialect.own_attributes.split(),
        *(NORM_ATTRIBUTES if form.model.base else ()),
    }
    texts: dict[Hole, str] = {}
    stored: dict[str, str] = {}
    statements, scope.member = [], ""
    for same in zip(*([hole for body in block.bodies for hole in body.holes] for block in form.blocks)):
        column, named = [hole.value for hole in same], _source_s_name(form, same)
        if not named and len(distinct(column)) == 1:
            texts[same[0]] = literal(column[0])
            continue
        if repr(column) not in stored:
            hint = named or NOUNS.get(same[0].hint, same[0].hint)
            value = scope.explain(column, hint, is_named=bool(named))
            taken.add(name := unused(variable(value if value.isidentifier() and not named else hint), taken))
            stored[repr(column)] = f"self.{name}"
            statements.append(f"self.{name} = {value}")
        texts[same[0]] = stored[repr(column)]
    return texts, statements


def _defaults(form: Form, parameters: Mapping[str, Column]) -> dict[str, Any]:
    """The value that most blocks have, where that is a flag or a small number."""
    usual = {name: collections.Counter(column).most_common(1)[0] for name, column in parameters.items()}
    return {
        name: value
        for name, (value, count) in usual.items()
        if form.model.module.path and value in (0, 1) and len(form.blocks) <= 2 * count < 2 * len(form.blocks)
    }


def _annotation(column: Column) -> str:
    kinds = {type(value).__name__ for value in column}
    return kinds.pop().replace("tuple", "tuple[Any, ...]") if len(kinds) == 1 else "Any"


def class_text(form: Form, features: Sequence[Mapping[str, Any]], dialect: Dialect) -> str:
    """It also gives each of the form's blocks its arguments. The classes that it uses must have theirs."""
    model, scope = form.model, Scope(features)
    is_model = not model.module.path and "layers" not in model.members  # which a Keras model has itself
    base, passed = dialect.model if is_model else dialect.layer, ")"
    late = []
    if model.base:
        text = _made([block.base for block in form.blocks], scope, dialect)
        if found := re.fullmatch(r"ported\.built\((.*)(, \d+, [^,]+\))", text):
            text, late = found[1], [f"ported.built(self{found[2]}"]
        base, _, passed = text.partition("(")
    members = [
        _assignment(name, [block.members.get(name) for block in form.blocks], scope, dialect)
        for name in model.members
    ]
    holes, numbers = _numbers(form, scope, dialect)
    form.defaults, parameters = _defaults(form, scope.parameters), ["self"]
    columns = dict(sorted(scope.parameters.items(), key=lambda item: item[0] in form.defaults))
    for name, column in columns.items():
        default = f" = {form.defaults[name]}" if name in form.defaults else ""
        parameters.append(f"{name}: {_annotation(column)}{default}")
    for place, block in enumerate(form.blocks):
        block.given = {name: column[place] for name, column in columns.items()}
    tables = [f"{name} = {text}" for text, name in scope.locals.items()]
    statements = [*tables, f"super().__init__({passed}", *numbers, *members, *late]
    lines = [f"def __init__({', '.join(parameters)}) -> None:", *(f"    {line}" for line in statements)]
    lines = lines if statements != ["super().__init__()"] or not model.bodies else []
    lines += method_lines(model.bodies, dialect, holes) if model.bodies else []
    return "\n".join([f"class {form.name}({base}):", *(f"    {line}" for line in lines)])
