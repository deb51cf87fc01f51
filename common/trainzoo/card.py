"""A model's card, model.yaml: reading and checking it."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from voluptuous import All, Coerce, Invalid, Required, RequiredFieldInvalid, Schema

from trainzoo import algorithms, tasks, zoo
from trainzoo import values as v
from trainzoo.errors import Refusal, suggest
from trainzoo.settings import FRAMEWORKS, checked
from trainzoo.yamlfile import Located, load_mapping
from trainzoo.zoo import CARD_FILE

FORMAT = 1
DISTRIBUTIONS = (
    *("zeros", "ones", "he_normal", "fan_in_uniform", "xavier_uniform"),
    *("normal_0.02", "residual_normal_0.02", "prior_0.01", "native"),
)
_TEXTS = (
    *("benchmark_name", "paper", "pretrained", "no_pretrained", "starts_from"),
    *("head", "backbone", "transformers"),
)
PRETRAINED = "pretrained"  # as `starts_from`: the card's own


@dataclass(frozen=True)
class Published:
    metric: str
    value: float
    source: str
    note: str = ""


@dataclass(frozen=True)
class ModelCard:
    folder: Path
    title: str
    description: str
    task: str  # its name
    task_spec: tasks.TaskSpec
    dataset: str
    dataset_url: str | None
    num_classes: int
    recipe: dict[str, Any]
    sample: dict[str, Any]  # this, `finetune` and `verify` may hold `options`
    threshold: float | None  # what the main metric must beat on the built-in sample
    aliases: tuple[str, ...]
    published: tuple[Published, ...]
    finetune: dict[str, Any] = field(default_factory=dict)
    verify: dict[str, Any] = field(default_factory=dict)
    parameters: int | None = None
    benchmark_name: str | None = None  # also among the aliases
    paper: str | None = None
    pretrained: str | None = None
    no_pretrained: str | None = None  # why not, as a sentence
    starts_from: str | None = None  # the weights that the recipe needs: PRETRAINED, or others
    renames: dict[str, str] = field(default_factory=dict)  # from another library's names to ours
    weights_options: dict[str, str] = field(default_factory=dict)  # ours, and its key in a config.json
    head: str | None = None
    backbone: str | None = None
    transformers: str | None = None  # the class that loads its export
    source: str | None = None  # the library's network that the PyTorch form must equal
    departures: tuple[str, ...] = ()  # where the recipe differs from its source's
    libraries: tuple[str, ...] = ()  # as a task's, for this model alone
    optional_weights: tuple[str, ...] = ()  # patterns of tensors that weights may lack, or have besides
    options: dict[str, Any] = field(default_factory=dict)
    init: dict[str, str] = field(default_factory=dict)
    least_batch: int = 1  # of a pass in training
    base_mb: float = 0.0
    sample_mb: float = 0.0

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def root(self) -> Path:
        return self.folder.parents[2]

    @property
    def frameworks(self) -> list[str]:
        return [name for name in FRAMEWORKS if (self.folder / name / "model.py").is_file()]

    def module(self, framework: str) -> str:
        return zoo.module_name(self.folder, framework, "model")

    def require_framework(self, framework: str) -> None:
        if framework not in self.frameworks:
            raise Refusal(f"{self.name} has no {framework} form. It has: {', '.join(self.frameworks)}.")


class UnknownKey(Invalid):
    """Its message is the hint."""


def _rule(parse: v.Parse) -> v.Parse:
    def check(value: Any) -> Any:
        try:
            return parse(value)
        except ValueError as error:
            raise Invalid(f"must be {error}, not {value!r}") from None

    return check


def _section(keys: Mapping[Any, Any]) -> v.Parse:
    """A key with no value is unset."""
    names = [str(key) for key in keys]

    def unknown(key: str) -> None:
        raise UnknownKey(suggest(key, names) or f" Known keys: {', '.join(names)}.")

    def check(section: Any) -> dict[str, Any]:
        if not isinstance(section, dict):
            raise Invalid("must hold indented `key: value` lines")
        kept = {key: value for key, value in section.items() if value not in (None, []) or key not in names}
        return Schema({**keys, unknown: object})(kept)

    return check


def _source(value: Any) -> str:
    if not re.fullmatch(r"(torchvision|timm|transformers):\w+", v.text(value)):
        raise ValueError("torchvision:NAME, timm:NAME or transformers:CLASS")
    return value


def _renames(rules: dict[str, str]) -> dict[str, str]:
    for theirs, ours in rules.items():
        given, used = re.findall(r"\{([a-z]+)\}", theirs), re.findall(r"\{([a-z]+)(?:[+-]\d+)?\}", ours)
        counts = (len(set(given)), len(set(used)))
        if counts != (theirs.count("{"), ours.count("{")) or not set(used) <= set(given):
            raise Invalid(
                f"must name each number once a side, as in a.{{n}}: b.{{n+1}}, unlike {theirs}: {ours}"
            )
    return rules


def _libraries(names: list[str]) -> tuple[str, ...]:
    """Stored cards may say `detr` for what transformers' detectors need. It is no package of theirs."""
    spelled = {"detr": ("torch>=2.6", "transformers>=5.2,<6", "scipy>=1.5")}
    return tuple(each for name in names for each in spelled.get(name, (name,)))


def _schema(task: tasks.TaskSpec, options: Mapping[str, Any]) -> v.Parse:
    text, number = _rule(v.text), _rule(v.number())
    recipe = {name: _rule(spec.parse) for name, spec in task.known_settings.items() if spec.in_card}
    sized = {**recipe, "options": _section({name: _rule(v.like(value)) for name, value in options.items()})}
    classes = {Required("classes"): _rule(v.whole(1))} if task.match_classes else {}
    figure = {Required("metric"): text, Required("value"): number, Required("source"): text, "note": object}
    distribution = _rule(lambda name: v.choice(*DISTRIBUTIONS)(name or "native"))
    keys: dict[Any, Any] = {
        **dict.fromkeys(map(Required, ("format", "title", "description", "task")), text),
        **dict.fromkeys(_TEXTS, text),
        Required("dataset"): _section({Required("name"): text, "url": text, **classes}),
        Required("recipe"): _section(recipe),
        "sample": _section({**sized, "threshold": number}),
        "finetune": _section(sized),
        "verify": _section({**sized, "source": _rule(_source)}),
        "aliases": _rule(v.listed(v.text)),
        "departures": [text],
        "libraries": All([text], _libraries),
        "optional_weights": All([text], Coerce(tuple)),
        "parameters": _rule(v.whole(1)),
        "least_batch": _rule(v.whole(1)),
        "options": dict,
        "renames": All(dict, Coerce(dict), {str: text}, _renames),
        "weights_options": All(dict, Coerce(dict), {str: text}),
        "init": All(dict, Coerce(dict), {str: distribution}),
        "memory": _section({"base_mb": number, "sample_mb": number}),
        "published": [_section(figure)],
    }
    return _section(keys)


def _validated(card: Located, task: tasks.TaskSpec) -> dict[str, Any]:
    options = card.get("options")
    try:
        return _schema(task, options if isinstance(options, dict) else {})(card)
    except Invalid as error:
        first = getattr(error, "errors", [error])[0]
        *above, key = (step if isinstance(step, int) else str(step) for step in first.path)
        holder: Any = functools.reduce(lambda inner, step: inner[step], above, cast(Any, card))
        if isinstance(key, int):  # of a list, which knows no lines
            holder, key = card, str(above[0])
        if isinstance(first, UnknownKey):
            raise Refusal(f"{holder.where(key)}: unknown key `{key}`.{first.msg}") from None
        fault = first.msg if first.msg.startswith("must") else f"has the wrong form: {first.msg}"
        fault = "is missing" if isinstance(first, RequiredFieldInvalid) else fault
        raise Refusal(f"{holder.where(key)}: `{key}` {fault}.") from None


def read_card(folder: Path) -> ModelCard:
    card = load_mapping(folder / CARD_FILE)
    if checked(v.whole(1), card.get("format", FORMAT), f"{card.where('format')}: `format`") > FORMAT:
        raise Refusal(f"{card.where('format')}: this trainzoo reads card formats up to {FORMAT}. Upgrade it.")
    if not folder.name.isidentifier():
        raise Refusal(f"{folder}: a model's folder takes only letters, digits and _, and no digit first.")
    parse_task = v.text if zoo.has_own_task(folder) else v.choice(*tasks.names())
    name = checked(parse_task, card.get("task"), f"{card.where('task')}: `task`")
    recipe = card.get("recipe")
    named = recipe.get("algorithm") if isinstance(recipe, dict) else None
    shipped = named if named in algorithms.names() else None
    task = algorithms.with_settings(tasks.of_model(folder, name), shipped)
    found = _validated(card, task)
    if not {"epochs", "total_steps"} & set(found["recipe"]):
        raise Refusal(f"{card.where('recipe')}: the recipe needs `epochs` or `total_steps`.")
    for option in task.modality.required_options:
        if option not in found.get("options", {}):
            raise Refusal(f"{card.where('options')}: a model for {name} needs the option `{option}`.")
    if found.get("starts_from") == PRETRAINED and PRETRAINED not in found:
        raise Refusal(
            f"{card.where('starts_from')}: `starts_from: {PRETRAINED}` needs the key `{PRETRAINED}`."
        )
    del found["format"]
    dataset, sample, memory = (found.pop(key, {}) for key in ("dataset", "sample", "memory"))
    derived = {
        "task": name,
        "description": found["description"].strip(),
        "dataset": dataset["name"],
        "dataset_url": dataset.get("url"),
        "num_classes": dataset.get("classes", 0),
        "threshold": sample.pop("threshold", None),
        "sample": sample,
        "source": found.get("verify", {}).pop("source", None),
        "aliases": tuple(filter(None, [found.get("benchmark_name"), *found.get("aliases", ())])),
        "published": tuple(Published(**figure) for figure in found.get("published", ())),
        "options": dict(found.get("options", {})),
    }
    return ModelCard(folder, task_spec=task, **{**found, **memory, **derived})
