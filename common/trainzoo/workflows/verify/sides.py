"""Running each side of `verify` in its framework's environment."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from trainzoo import zoo
from trainzoo.card import ModelCard
from trainzoo.devices.selection import Hardware
from trainzoo.errors import Refusal
from trainzoo.launch.calls import call
from trainzoo.launch.resolving import network_of
from trainzoo.results.job import VERIFY_FILE, write_record
from trainzoo.settings import layered, parse_options
from trainzoo.workflows.verify.ledger import Checker
from trainzoo.workflows.verify.verdict import Verdict, judge

PROCEDURE = "trainzoo.workflows.verify.procedure"
SOURCE = "source"  # as a --reference
LARGEST = {"image_size": 64, "max_length": 32}  # unless the card or the user chooses
BATCH = 8


def _input_size(card: ModelCard) -> dict[str, int]:
    """The recipe's."""
    known = card.task_spec.own_settings
    return {name: card.recipe.get(name, known[name].default) for name in LARGEST if name in known}


def small_case(card: ModelCard) -> dict[str, Any]:
    """The settings that make a model small enough to check on a CPU."""
    small = {name: min(size, LARGEST[name]) for name, size in _input_size(card).items()}
    return {**small, "batch_size": BATCH, "head_lr": None, "options": {}, **card.verify}


def size_of(card: ModelCard, settings: Mapping[str, Any]) -> dict[str, Any]:
    """How these settings' network and input differ from the recipe's."""
    given = {**{name: settings[name] for name in _input_size(card)}, **settings["options"]}
    usual = {**_input_size(card), **card.options}
    given, usual = json.loads(json.dumps([given, usual]))  # tuples become lists
    return {name: value for name, value in given.items() if value != usual.get(name)}


def make_case(
    card: ModelCard, image_size: int | None, options: Mapping[str, str], optimizers: Sequence[str]
) -> dict[str, Any]:
    chosen = {"options": parse_options(options, card.options)}
    size = {"image_size": image_size} if image_size else {}
    named = {"model": card.name, "framework": "", "options": card.options}
    merged = layered(named, card.recipe, small_case(card), chosen, size)
    return {
        "settings": asdict(card.task_spec.settings_from(merged)),
        "task": card.task_spec.module if zoo.has_own_task(card.folder) else card.task,
        "init": card.init,
        "num_classes": card.num_classes,
        "optimizers": list(optimizers),
    }


def record_reference(card: ModelCard, framework: str, case: dict[str, Any], path: Path) -> None:
    arguments = {"case": case, "framework": framework, "module": card.module(framework), "path": str(path)}
    call(framework, f"{PROCEDURE}:record", arguments, purposes=network_of(card, framework)[1].purposes)


def reference_framework(card: ModelCard, path: Path) -> str:
    """Which framework made a saved reference, which must be of this model."""
    facts = Checker(path).facts
    if (model := facts["case"]["settings"]["model"]) != card.name:
        raise Refusal(f"{path} is a reference for {model}, not for {card.name}.")
    return facts["framework"]


def compare(card: ModelCard, framework: str, hardware: Hardware, precision: str, reference: Path) -> Verdict:
    arguments = {"path": str(reference), "framework": framework, "module": card.module(framework)}
    report = call(
        framework,
        f"{PROCEDURE}:check",
        {**arguments, "vendor": hardware.vendor, "precision": precision},
        hardware,
        network_of(card, framework)[1].purposes,
    )
    facts, verdict, saved = report["facts"], judge(report), Checker(reference).facts
    heading = (
        f"{card.name} in {framework} ({facts['device_name']}, {facts['precision']}) "
        f"against {saved['framework']} (CPU, fp32), as relative L2:"
    )
    itself = (framework, hardware.vendor, facts["precision"]) == (saved["framework"], "cpu", "fp32")
    steps = sum(difference["check"] == "step losses" for difference in report.get("differences", ()))
    about = {"reference": saved["framework"], "against_itself": itself, "steps": steps}
    compared = _compared(card, framework, facts, saved["case"], **about)
    return replace(verdict, text=f"{heading}\n{verdict.text}", compared=compared)


def _compared(
    card: ModelCard, framework: str, facts: Mapping[str, Any], case: Mapping[str, Any], **more: Any
) -> dict[str, Any]:
    return {
        "model": card.name,
        "framework": framework,
        **{name: facts[name] for name in ("device_name", "precision")},
        "size": size_of(card, case["settings"]),
        "optimizers": case["optimizers"],
        **more,
    }


def compare_with_source(card: ModelCard, case: dict[str, Any]) -> Verdict:
    """The PyTorch form in our engine, against the library's network in plain PyTorch."""
    card.require_framework("pytorch")
    purposes = network_of(card, "pytorch")[1].purposes
    source = card.source or (card.transformers and f"transformers:{card.transformers}")
    if card.source:  # a network that is asked for by name has one size, and a classifier may take only one
        sides = {} if card.backbone else _input_size(card)
        full = {**sides, "batch_size": 2, "options": card.options}
        case = {**case, "settings": {**case["settings"], **full}}
        needs_timm = card.source.startswith("timm:") or "Detr" in card.source  # DETR's backbone is timm's
        purposes = [*purposes, "architecture"] if needs_timm else purposes
    arguments = {"case": case, "module": card.module("pytorch"), "source": source}
    report = call("pytorch", "trainzoo.workflows.verify.pytorch.source:check", arguments, purposes=purposes)
    verdict, own_class = judge(report), report["library_class"]
    optimizers = [name for name in case["optimizers"] if f"optimizer {name}" in verdict.worst]
    about = {
        "source": source or own_class,
        "is_the_source": bool(own_class and not source),
        "optimizers": optimizers,
    }
    against = source or (f"itself, {own_class}," if own_class else "itself, having no outside source,")
    heading = f"{card.name} in pytorch against {against} in plain PyTorch (CPU, fp32), as relative L2:"
    compared = _compared(
        card, "pytorch", report["facts"], case, reference="pytorch", against_itself=False, **about
    )
    return replace(verdict, text=f"{heading}\n{verdict.text}", compared=compared)


def write_comparisons(folder: Path, verdicts: Sequence[Verdict]) -> None:
    """For `trainzoo report`."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = [{**v.compared, "passed": v.passed, "miss_at": v.miss_at, "worst": v.worst} for v in verdicts]
    write_record(folder / VERIFY_FILE, {"comparisons": rows})
