"""From a card and the user's words to a run's settings: card < earlier run < YAML and flags."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainzoo import catalog, devices, frameworks
from trainzoo.card import Card
from trainzoo.devices.selection import Hardware, select_hardware
from trainzoo.errors import Refusal
from trainzoo.launch import calls, fast_paths, fitting, interpreters
from trainzoo.launch.resuming import EarlierRun, inherited, open_earlier_run
from trainzoo.settings import (
    AUTO,
    COMPILE,
    OFF,
    SYNTHETIC,
    TEXT_TASKS,
    Settings,
    checked,
    flags_of,
    layered,
    parse_options,
    parse_setting,
)
from trainzoo.training.plan import Network
from trainzoo.values import like

if TYPE_CHECKING:
    from trainzoo.checkpoints.imported import ImportedWeights

# What --finetune does where the card says nothing: it suits a few hundred samples.
FINETUNE_RECIPE = {
    "epochs": 2,
    "batch_size": 16,
    "opt": "adamw",
    "lr": 3e-4,
    "lr_batch": None,
    "weight_decay": 0.01,
    "lr_scheduler": "cosine",
    "warmup_steps": 0,
}
# Their networks give one score a class for an image, as those of timm and paddle.vision do.
LIBRARY_TASKS = ("classification", "attributes")
POSITION_OPTIONS = ("max_position_embeddings", "n_positions")
USUAL_RATES = {"sgd": 0.01, "rmsprop": 1e-3, "adam": 1e-3, "adamw": 1e-3}
MAX_WARMUP_SHARE = 0.2
SYNTHETIC_STEPS = {"cpu": 10, "accelerator": 100}


@dataclass(frozen=True)
class Run:
    card: Card
    settings: Settings
    network: Network
    hardware: Hardware
    earlier: EarlierRun | None
    weights_file: Path | None
    weights: ImportedWeights | None
    notices: list[str]


def network_of(card: Card, framework: str, architecture: str | None) -> tuple[Card, Network]:
    """The network to train, and the card that describes it; for one from a library, the recipe's card."""
    if architecture:
        try:
            other = catalog.find_card(architecture)
        except catalog.UnknownModel:
            if "architecture" in frameworks.profile(framework).lacks or card.task not in LIBRARY_TASKS:
                raise
            return card, Network(card.module(framework), card.task, library_name=architecture)
        if other.task != card.task and not (other.task in LIBRARY_TASKS and card.task in LIBRARY_TASKS):
            raise Refusal(f"--model {other.name} is for {other.task}, and {card.name} is for {card.task}.")
        return other, replace(network_of(other, framework, None)[1], task=card.task)
    card.require_framework(framework)
    return card, Network(card.module(framework), card.task, None, card.init, card.head, card.backbone)


def _choose_framework(card: Card, earlier: EarlierRun | None) -> str:
    if not card.frameworks:
        raise Refusal(f"{card.folder} has no <framework>/model.py.")
    before = earlier.settings.framework if earlier else None
    return before if before and before in card.frameworks else card.frameworks[0]


def _weights_source(owner: Card, network: Network, asked: Mapping[str, Any], framework: str) -> str | None:
    if asked.get("weights") or not (asked.get("pretrained") or asked.get("finetune")):
        return asked.get("weights")
    if network.library_name and framework != "pytorch":
        raise Refusal(f"Name the pretrained weights for --model {network.library_name} with --weights.")
    if network.library_name:
        function = f"trainzoo.frameworks.{framework}.network:pretrained_source"
        return calls.call(framework, function, {"name": network.library_name}, purposes=["architecture"])
    if owner.pretrained is None:
        raise Refusal(f"{owner.name} has no pretrained weights. Name some with --weights.")
    return owner.pretrained


def _fetched(source: str) -> tuple[Path, ImportedWeights]:
    from trainzoo.checkpoints.sources import load_weights, locate_weights

    file = locate_weights(source)
    return file, load_weights(file)


def _stated(weights: ImportedWeights, card: Card, source: str, evaluates: bool) -> dict[str, Any]:
    """The preprocessing that the weights were trained with, and those of the card's options that they have."""
    # A backbone is trained further at the new task's own size.
    sizes = ("image_size", "max_length") if card.backbone and not evaluates else ()
    stated = {
        name: parse_setting(name, value, f"{source}: `{name}`")
        for name, value in weights.preprocessing.items()
        if name not in sizes
    }
    options = {
        name: checked(like(default), weights.options[name], f"{source}: `{name}`")
        for name, default in card.options.items()
        if weights.options.get(name) is not None
    }
    return {**stated, "options": options}


def _check_task(settings: Settings, task: str) -> None:
    """A flag that would do nothing in this task is refused."""
    classifies, reads_text = task == "classification", task in TEXT_TASKS
    unfit = {
        **dict.fromkeys(("auto_augment", "random_erase", "mixup", "cutmix"), not classifies),
        **dict.fromkeys(("image_size", "cache_dataset"), reads_text),
        **dict.fromkeys(("max_length", "tokenizer"), not reads_text),
        "val_path": classifies,
    }
    for name, is_unfit in unfit.items():
        if is_unfit and getattr(settings, name) != getattr(Settings, name):
            raise Refusal(f"{flags_of(name)[0]} is not for {task.replace('_', ' ')}.")
    for option in POSITION_OPTIONS:
        if settings.max_length > (most := settings.options.get(option, math.inf)):
            raise Refusal(
                f"--max-length {settings.max_length} is more than the network's {most} positions (`{option}`)."
            )


def _with_compile_flags(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """--compile, --no-compile and --fast-paths speak of one thing, so each overrules an earlier run's other."""
    chosen, compiles = given.get("fast_paths", AUTO).split(","), given.get("compile")
    if (compiles and chosen == [OFF]) or (compiles is False and COMPILE in chosen):
        flag = "--compile" if compiles else "--no-compile"
        raise Refusal(f"{flag} contradicts --fast-paths {given['fast_paths']}. Leave one out.")
    if compiles is None and "fast_paths" not in given:
        return given
    return {**given, "compile": bool(compiles), "auto_compile": compiles is not False}


def _check(settings: Settings, given: Mapping[str, Any], earlier: EarlierRun | None, task: str) -> Settings:
    for name in frameworks.profile(settings.framework).lacks - {"architecture"}:
        if given.get(name):
            raise Refusal(f"{flags_of(name)[0]} is not available in {settings.framework}.")
        off: dict[str, Any] = {name: False}
        settings = replace(settings, **off)
    _check_task(settings, task)
    if settings.mode == "evaluate" and not (
        settings.weights or settings.pretrained or (earlier and earlier.checkpoint)
    ):
        raise Refusal(
            "There is nothing to evaluate: pass --weights, --pretrained or --resume with a checkpoint."
        )
    if not len(settings.mean) == len(settings.std) == settings.channels:
        raise Refusal(f"`mean` and `std` each need {settings.channels} values, one a channel.")
    if settings.start_epoch and settings.epochs and settings.start_epoch >= settings.epochs:
        raise Refusal(f"--start-epoch counts from 0, and must be below the {settings.epochs} epochs.")
    if settings.acc_thresh is not None and settings.mode == "train":
        raise Refusal("--acc-thresh needs evaluation, which this mode leaves out.")
    return settings


def _adapt_recipe(
    settings: Settings, recipe: Mapping[str, Any], asked: Mapping[str, Any], notices: list[str]
) -> Settings:
    """Keep the recipe's rate and warm-up sensible beside what the user changed."""
    if "lr" not in asked and settings.opt != recipe.get("opt", Settings.opt):
        settings = replace(settings, lr=USUAL_RATES[settings.opt])
        notices.append(f"The recipe's rate is for another optimizer: using {settings.lr:g}. --lr sets it.")
    elif "lr" not in asked and settings.lr_batch and settings.lr_batch != settings.global_batch:
        ratio = settings.global_batch / settings.lr_batch
        settings = replace(settings, lr=settings.lr * (ratio if settings.opt == "sgd" else math.sqrt(ratio)))
        notices.append(
            f"The learning rate is scaled to {settings.lr:g} for a global batch of {settings.global_batch}."
        )
    shortened = {"epochs", "total_steps"} & set(asked) and not {"warmup_epochs", "warmup_steps"} & set(asked)
    warmup = settings.warmup_epochs
    if shortened and warmup and "epochs" in recipe:
        # A run of another length warms up for no longer than the recipe, and for no great part of itself.
        if settings.epochs:
            settings = replace(settings, warmup_epochs=min(warmup, settings.epochs * MAX_WARMUP_SHARE))
        elif settings.total_steps:
            steps = round(settings.total_steps * warmup / recipe["epochs"])
            settings = replace(settings, warmup_epochs=None, warmup_steps=steps)
    return settings


def _input_notices(
    settings: Settings, hardware: Hardware, asked: Mapping[str, Any], reads_text: bool, notices: list[str]
) -> Settings:
    if settings.dali:
        notices.append("--dali is accepted, and the built-in pipeline runs.")
    if settings.shuffle_labels and settings.batch_size < 2:
        raise Refusal(
            "--shuffle-labels exchanges labels within a card's batch, which needs at least two samples."
        )
    if settings.data_path == SYNTHETIC and not {"epochs", "total_steps", "max_steps"} & set(asked):
        settings = replace(
            settings, max_steps=SYNTHETIC_STEPS["cpu" if hardware.vendor == "cpu" else "accelerator"]
        )
    if settings.workers is None:
        no_work = settings.data_path == SYNTHETIC or (reads_text and hardware.vendor == "cpu")
        settings = replace(settings, workers=0 if no_work else fitting.default_workers(hardware))
    return settings


def resolve(
    card: Card,
    framework: str | None,
    given: Mapping[str, Any],
    local_cards: int | None = None,
    dry: bool = False,
) -> Run:
    """`given` holds parsed settings. `local_cards` is this host's share of them. A dry run fetches nothing."""
    earlier = open_earlier_run(given["resume"]) if given.get("resume") else None
    framework = framework or _choose_framework(card, earlier)
    card.require_framework(framework)
    if earlier and earlier.checkpoint:  # the command that began the job may be repeated with --resume
        given = {
            name: value for name, value in given.items() if name not in ("weights", "pretrained", "finetune")
        }
    before = inherited(earlier, card.name, framework, given) if earlier else {}
    owner, network = network_of(card, framework, {**before, **given}.get("architecture"))
    given = {**given, "options": parse_options(given.get("options", {}), owner.options)}
    asked = layered(before, _with_compile_flags(given))
    if earlier and earlier.checkpoint and asked.get("mode") == "evaluate":
        asked["weights"] = str(earlier.checkpoint)

    installed = interpreters.named_or_active().installed
    count = local_cards or asked.get("cards", 1)
    hardware = select_hardware(asked.get("device"), count, asked.get("device_ids"), installed)
    devices.vendor(hardware.vendor).require_framework(framework)

    on_sample = asked.get("data_path") is None
    tuning = {**FINETUNE_RECIPE, **owner.finetune} if asked.get("finetune") else {}
    source = asked.get("weights") if dry else _weights_source(owner, network, asked, framework)
    # Weights are for the full network, or else they say which options they have.
    sample: dict[str, Any] = {**card.sample, "options": {} if source else owner.sample.get("options", {})}
    recipe = layered({"options": owner.options}, card.recipe, sample if on_sample else {}, tuning)
    weights_file, weights = _fetched(source) if source and not dry else (None, None)
    preprocessing = _stated(weights, owner, str(source), asked.get("mode") == "evaluate") if weights else {}
    if on_sample and asked.get("mode") != "evaluate":  # the sample keeps the small size that makes it quick
        preprocessing = {
            k: value for k, value in preprocessing.items() if k == "options" or k not in card.sample
        }
    merged = layered(
        recipe, preprocessing, asked, {"model": card.name, "framework": framework, "weights": source}
    )

    notices = list(hardware.notices)
    settings = _check(Settings.from_json(merged), given, earlier, card.task)
    settings = fitting.fit_precision(settings, hardware, notices)
    settings = fitting.fit_batch(owner, settings, hardware, "batch_size" in asked, notices)
    if settings.trains:
        settings = _adapt_recipe(settings, recipe, asked, notices)
    settings = _input_notices(settings, hardware, asked, card.reads_text, notices)
    fast_paths.check_named(settings, card.task, hardware.vendor, notices)
    return Run(card, settings, network, hardware, earlier, weights_file, weights, notices)
