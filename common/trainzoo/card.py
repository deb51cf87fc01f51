"""A model's card, model.yaml: reading and checking it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trainzoo import values as v
from trainzoo.errors import Refusal, suggest
from trainzoo.settings import CARD_SETTINGS, FRAMEWORKS, TASKS, TEXT_TASKS, checked, parse_setting
from trainzoo.yamlfile import Located, load_mapping

CARD_FILE = "model.yaml"
FORMAT = 1
DISTRIBUTIONS = (
    *("zeros", "ones", "he_normal", "fan_in_uniform", "xavier_uniform"),
    *("normal_0.02", "prior_0.01", "native"),
)
_REQUIRED = ("format", "title", "description", "task", "dataset", "recipe")
_OPTIONAL = (
    *(
        "aliases",
        "benchmark_name",
        "paper",
        "parameters",
        "pretrained",
        "head",
        "backbone",
        "transformers",
        "options",
        "init",
        "memory",
    ),
    *("sample", "finetune", "verify", "published"),
)


@dataclass(frozen=True)
class Published:
    metric: str
    value: float
    source: str
    note: str


@dataclass(frozen=True)
class Card:
    folder: Path
    title: str
    description: str
    task: str
    dataset: str
    dataset_url: str | None
    num_classes: int
    recipe: dict[str, Any]
    sample: dict[str, Any]  # this and `verify` may hold `options`
    threshold: float | None  # what the main metric must beat on the built-in sample
    finetune: dict[str, Any]
    verify: dict[str, Any]
    parameters: int | None
    aliases: tuple[str, ...]
    benchmark_name: str | None  # also among the aliases
    paper: str | None
    pretrained: str | None
    head: str | None
    backbone: str | None
    transformers: str | None  # the class that loads its export
    options: dict[str, Any]
    init: dict[str, str]
    base_mb: float
    sample_mb: float
    published: tuple[Published, ...]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def reads_text(self) -> bool:
        return self.task in TEXT_TASKS

    @property
    def root(self) -> Path:
        return self.folder.parents[2]

    @property
    def frameworks(self) -> list[str]:
        return [name for name in FRAMEWORKS if (self.folder / name / "model.py").is_file()]

    def module(self, framework: str) -> str:
        return ".".join(["trainzoo.zoo", *self.folder.parts[-3:], framework, "model"])

    def require_framework(self, framework: str) -> None:
        if framework not in self.frameworks:
            raise Refusal(f"{self.name} has no {framework} form. It has: {', '.join(self.frameworks)}.")


def _check_keys(mapping: Located, required: Iterable[str], optional: Iterable[str]) -> None:
    known = [*required, *optional]
    for key in mapping:
        if key not in known:
            hint = suggest(key, known) or f" Known keys: {', '.join(known)}."
            raise Refusal(f"{mapping.where(key)}: unknown key `{key}`.{hint}")
    for key in required:
        if mapping.get(key) is None:
            raise Refusal(f"{mapping.where(key)}: `{key}` is missing.")


def _value(mapping: Located, key: str, parse: v.Parse = v.text, default: Any = None) -> Any:
    if mapping.get(key) in (None, []):
        return default
    return checked(parse, mapping[key], f"{mapping.where(key)}: `{key}`")


def _section(mapping: Located, key: str) -> Located:
    section = mapping.get(key)
    if section is None:
        return Located(mapping.path, mapping.line)
    if not isinstance(section, Located):
        raise Refusal(f"{mapping.where(key)}: `{key}` must hold indented `key: value` lines.")
    return section


def _recipe(card: Located, key: str, *other_keys: str) -> dict[str, Any]:
    section, defaults = _section(card, key), _section(card, "options")
    _check_keys(section, (), (*CARD_SETTINGS, *other_keys))
    recipe = {
        name: parse_setting(name, value, f"{section.where(name)}: `{name}`")
        for name, value in section.items()
        if value is not None and name not in other_keys
    }
    if options := _section(section, "options"):
        _check_keys(options, (), defaults)
        recipe["options"] = {name: _value(options, name, v.like(defaults[name])) for name in options}
    return recipe


def _published(card: Located) -> tuple[Published, ...]:
    entries = card.get("published") or []
    if not isinstance(entries, list) or not all(isinstance(entry, Located) for entry in entries):
        raise Refusal(f"{card.where('published')}: `published` must be a list of metric, value and source.")
    for entry in entries:
        _check_keys(entry, ("metric", "value", "source"), ("note",))
    return tuple(
        Published(_value(e, "metric"), _value(e, "value", v.number()), _value(e, "source"), e.get("note", ""))
        for e in entries
    )


def read_card(folder: Path) -> Card:
    card = load_mapping(folder / CARD_FILE)
    if _value(card, "format", v.whole(1), FORMAT) > FORMAT:
        raise Refusal(f"{card.where('format')}: this trainzoo reads card formats up to {FORMAT}. Upgrade it.")
    if not folder.name.isidentifier():
        raise Refusal(f"{folder}: a model's folder takes only letters, digits and _, and no digit first.")
    _check_keys(card, _REQUIRED, _OPTIONAL)
    dataset, memory, init = (_section(card, key) for key in ("dataset", "memory", "init"))
    task = _value(card, "task", v.choice(*TASKS))
    has_classes = task not in TEXT_TASKS or task == "text_classification"
    _check_keys(dataset, ("name", "classes") if has_classes else ("name",), ("url",))
    _check_keys(memory, (), ("base_mb", "sample_mb"))
    recipe = _recipe(card, "recipe")
    if not {"epochs", "total_steps"} & set(recipe):
        raise Refusal(f"{card.where('recipe')}: the recipe needs `epochs` or `total_steps`.")
    if task in TEXT_TASKS and "vocab_size" not in _section(card, "options"):
        raise Refusal(f"{card.where('options')}: a text model needs the option `vocab_size`.")
    benchmark_name = _value(card, "benchmark_name")
    return Card(
        folder=folder,
        title=_value(card, "title"),
        description=_value(card, "description").strip(),
        task=task,
        dataset=_value(dataset, "name"),
        dataset_url=_value(dataset, "url"),
        num_classes=_value(dataset, "classes", v.whole(1), 0),
        recipe=recipe,
        sample=_recipe(card, "sample", "options", "threshold"),
        threshold=_value(_section(card, "sample"), "threshold", v.number()),
        verify=_recipe(card, "verify", "options"),
        parameters=_value(card, "parameters", v.whole(1)),
        finetune=_recipe(card, "finetune"),
        aliases=(*filter(None, [benchmark_name]), *_value(card, "aliases", v.listed(v.text), ())),
        benchmark_name=benchmark_name,
        paper=_value(card, "paper"),
        pretrained=_value(card, "pretrained"),
        head=_value(card, "head"),
        backbone=_value(card, "backbone"),
        transformers=_value(card, "transformers"),
        options=dict(_section(card, "options")),
        init={pattern: _value(init, pattern, v.choice(*DISTRIBUTIONS), "native") for pattern in init},
        base_mb=_value(memory, "base_mb", v.number(), 0.0),
        sample_mb=_value(memory, "sample_mb", v.number(), 0.0),
        published=_published(card),
    )
