"""A port's model.py, before it is formatted."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import setting
from trainzoo.porting.blocks import Block
from trainzoo.porting.classes import Form, classified
from trainzoo.porting.constructors import call_text, class_text
from trainzoo.porting.dialects import Dialect, variable
from trainzoo.porting.expressions import literal, unused
from trainzoo.porting.formulas import Scope
from trainzoo.porting.members import CONTAINERS

IMPORTED = ("Any", "Tensor", "ModelConfig", "F", "CONSTANTS", "NATIVE_INIT")
HEAD = '''"""{about}"""

from __future__ import annotations

import math
from typing import Any

{imports}

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, load_constants, ported_case, require
from trainzoo.networks.ported import {framework} as ported
'''


@dataclass
class Case:
    """One way to build the network, with the traced networks that it gives."""

    settings: list[str]  # all that bear on it
    fixed: dict[str, Any]  # those that it does not follow
    samples: list[tuple[ModelConfig, Block]]

    def takes(self, config: ModelConfig) -> bool:
        return all(setting(config, name) == value for name, value in self.fixed.items())

    def values(self, config: ModelConfig) -> dict[str, Any]:
        return {name: setting(config, name) for name in self.settings}

    def has_seen(self, config: ModelConfig) -> bool:
        return any(self.values(config) == self.values(own) for own, _ in self.samples)

    def narrowed(self, fixed: Mapping[str, Any]) -> Case:
        case = Case(self.settings, {**self.fixed, **fixed}, [])
        case.samples = [sample for sample in self.samples if case.takes(sample[0])]
        return case


def _parameter(name: str) -> str:
    return variable(name.rpartition(".")[2])


def _class_name(form: Form) -> str:
    module = form.model.module
    if module.kind not in CONTAINERS:
        return re.sub(r"\W", "", module.kind).lstrip("_")
    words = [
        word for word in re.split(r"[\W_\d]+", module.path.rstrip(".0123456789").rpartition(".")[2]) if word
    ]
    return "".join(map(str.capitalize, words)) or ("Part" if module.path else "Network")


def _given(case: Case, config: ModelConfig) -> dict[str, Any]:
    return {_parameter(name): value for name, value in case.values(config).items() if _is_literal(value)}


def _features(cases: Sequence[Case]) -> dict[Block, dict[str, Any]]:
    """A whole network's: the settings, and those of its own arguments that no setting moves."""
    found = {}
    for case in cases:
        arguments = [block.module.arguments for _, block in case.samples]
        still = {
            name: value
            for name, value in arguments[0].items()
            if all(each.get(name) == value for each in arguments)
        }
        for config, block in case.samples:
            given = _given(case, config)
            found[block] = {**given, **{name: value for name, value in still.items() if name not in given}}
    return found


def _is_literal(value: Any) -> bool:
    return (
        all(map(_is_literal, value)) if isinstance(value, tuple) else type(value) in (bool, int, float, str)
    )


def _in_config(name: str) -> str:
    owner, _, key = name.partition(".")
    return f"config.{owner}[{key!r}]" if key else f"config.{owner}"


def _of_settings(case: Case, column: list[Any], hint: str) -> str | None:
    """An argument that has a formula within this case, though none over all cases."""
    scope = Scope([_given(case, config) for config, _ in case.samples])
    texts = {_parameter(name): _in_config(name) for name in case.settings}
    found = scope.formula(column, hint)
    return found and re.sub(r"\w+", lambda word: texts.get(word[0], word[0]), found[0])


def _construction(case: Case) -> str | None:
    """None if the samples differ in more than the settings explain."""
    (_, first), texts = case.samples[0], {}
    if any(block.form is not first.form for _, block in case.samples):
        return None
    for name, value in first.given.items():
        column = [block.given[name] for _, block in case.samples]
        for own in case.settings:
            if _parameter(own) == name and column == [setting(each, own) for each, _ in case.samples]:
                texts[name] = _in_config(own)
        if name not in texts and column.count(value) < len(column):
            if not (text := _of_settings(case, column, name)):
                return None
            texts[name] = text
        texts.setdefault(name, literal(value))
    return call_text(first.form, texts)


def classes_text(cases: Sequence[Case], dialect: Dialect) -> str | None:
    """With `build`. None if a case's samples need more than one source."""
    forms, names = classified([block for case in cases for _, block in case.samples]), list(IMPORTED)
    if any(len({block.form for _, block in case.samples}) > 1 for case in cases):
        return None
    for form in forms:
        form.name = unused(_class_name(form), names)
        names.append(form.name)
    of_networks = _features(cases)
    classes = [
        class_text(form, [of_networks.get(block, block.module.arguments) for block in form.blocks], dialect)
        for form in forms
    ]
    made = list(map(_construction, cases))
    if None in made:
        return None
    fixed = (
        "{" + ", ".join(f"{name!r}: {literal(value)}" for name, value in case.fixed.items()) + "}"
        for case in cases
    )
    choice = f"ported_case(config, {', '.join(fixed)})"
    lines = [f"case = {choice}"] if cases[1:] else [choice] if cases[0].fixed else []
    for place, text in enumerate(made[:-1]):
        lines += [f"if case == {place}:", f"    return {text}"]
    build = [f"def build(config: ModelConfig) -> {dialect.layer}:", *lines, f"return {made[-1]}"]
    return "\n\n\n".join([*classes, "\n    ".join(build)])


def module_text(about: str, dialect: Dialect, classes: str, more: Sequence[str]) -> str:
    head = HEAD.format(about=about, imports=dialect.imports, framework=dialect.framework)
    return "\n".join([head, *more, "", classes, ""])
