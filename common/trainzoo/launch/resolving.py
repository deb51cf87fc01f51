"""From a card and the user's words to a run's settings: card < earlier run < YAML and flags."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainzoo import catalog, devices
from trainzoo.card import ModelCard
from trainzoo.checkpoints import encoders
from trainzoo.devices.selection import Hardware, select_hardware
from trainzoo.errors import Refusal
from trainzoo.launch import checking, fast_paths, fitting, interpreters, recipes
from trainzoo.launch.algorithm import with_algorithm, with_frozen_networks
from trainzoo.launch.footprint import Estimator, Footprint
from trainzoo.launch.resuming import EarlierRun, inherited, open_earlier_run
from trainzoo.launch.start import Start, choose_start
from trainzoo.settings import SPECS, SYNTHETIC, Settings, checked, layered, parse_options, parse_setting
from trainzoo.settings.declare import UNTIL_CHECKPOINT
from trainzoo.tasks.spec import IMAGE_CLASSIFIER
from trainzoo.training.plan import Network
from trainzoo.values import like
from trainzoo.zoo import PORTED

if TYPE_CHECKING:
    from trainzoo.checkpoints.imported import ImportedWeights
    from trainzoo.data.dataset import Dataset

SYNTHETIC_STEPS = {"cpu": 10, "accelerator": 100}
LIBRARY_PREFIXES = ("timm:", "paddle:")  # for --model
# The names in paddle.vision.models, which Paddle takes before timm's.
_IN_PADDLE_VISION = re.compile(
    r"resnet(18|34|50|101|152)|resnext\d+_\d+x4d|wide_resnet\d+_2|vgg1[1369]|densenet\d+|alexnet|inception_v3"
    r"|(mobilenet_v|squeezenet1_|shufflenet_v2_)\w+"
)


@dataclass(frozen=True)
class Run:
    card: ModelCard
    settings: Settings
    network: Network
    hardware: Hardware
    earlier: EarlierRun | None
    weights_file: Path | None
    weights: ImportedWeights | None
    notices: list[str]
    footprint: Footprint | None = None
    fixed: frozenset[str] = frozenset()  # the settings that do not follow the data
    dataset: Dataset | None = None  # if it was opened to find those that do


def _library_name(framework: str, architecture: str) -> str:
    """Outside PyTorch, timm's networks keep their prefix, which says that they are ported."""
    library, _, name = architecture.rpartition(":")
    if framework == "paddlepaddle" and (library == "paddle" or _IN_PADDLE_VISION.fullmatch(architecture)):
        return name
    if library not in ("", "timm"):
        raise Refusal(f"--model {architecture} is not for {framework}.")
    return name if framework == "pytorch" else PORTED + name


def _named_network(card: ModelCard, framework: str, architecture: str, from_library: bool) -> ModelCard | str:
    """What --model names: a zoo model, or else a network in a library."""
    has_libraries = card.task_spec.network_type == IMAGE_CLASSIFIER
    if architecture.startswith(LIBRARY_PREFIXES):
        if not has_libraries:
            raise Refusal(f"--model {architecture} is not for {card.name}.")
        return _library_name(framework, architecture)
    try:
        return _library_name(framework, architecture) if from_library else catalog.find_card(architecture)
    except catalog.UnknownModel:
        if not has_libraries:
            raise
        return _library_name(framework, architecture)


def network_of(
    card: ModelCard, framework: str, architecture: str | None = None, from_library: bool = False
) -> tuple[ModelCard, Network]:
    """The network to train, and the card that describes it; for one from a library, the recipe's card."""
    task = card.task_spec
    if architecture:
        other = _named_network(card, framework, architecture, from_library)
        if isinstance(other, str):
            return card, Network(card.module(framework), task.module, library_name=other)
        if len({each.network_type or each.module for each in (task, other.task_spec)}) > 1:
            raise Refusal(f"--model {other.name} is for {other.task}, and {card.name} is for {card.task}.")
        return other, replace(network_of(other, framework)[1], task=task.module)
    card.require_framework(framework)
    parts = card.init, card.head, card.backbone, card.renames, list(card.libraries)
    return card, Network(card.module(framework), task.module, None, *parts, list(card.optional_weights))


def _estimator(
    card: ModelCard, network: Network, settings: Settings, start: Start, earlier: EarlierRun | None
) -> Estimator:
    weights = start.weights
    if earlier and earlier.checkpoint:
        from trainzoo.checkpoints.sources import weights_at_hand

        weights = weights_at_hand(str(earlier.checkpoint))
    counted = weights.parameters if weights else None
    if not (settings.freeze or settings.head_lr):
        return Estimator(card, counted)
    from trainzoo.training.tuning import frozen_share

    return Estimator(card, counted, frozen_share(settings, network, weights.tensors if weights else {}))


def _stated(weights: ImportedWeights, card: ModelCard, source: str, evaluates: bool) -> dict[str, Any]:
    """The preprocessing that the weights were trained with, and those of the card's options that they have."""
    # A backbone is trained further at the new task's own size.
    sizes = ("image_size", "image_width", "max_length") if card.backbone and not evaluates else ()
    stated = {
        name: parse_setting(name, value, f"{source}: `{name}`")
        for name, value in weights.preprocessing.items()
        if name not in sizes
    }
    keys = {**{name: name for name in card.options}, **card.weights_options}
    found = {name: weights.options.get(name, weights.options.get(key)) for name, key in keys.items()}
    options = {
        name: checked(like(card.options.get(name, value)), value, f"{source}: `{keys[name]}`")
        for name, value in found.items()
        if value is not None
    }
    for name, spec in card.task_spec.own_settings.items():
        if spec.shapes_network and name in weights.settings and name not in (*SPECS, *sizes):
            stated[name] = weights.settings[name]
    return {**stated, "options": options}


def _unstated(settings: Settings, card: ModelCard, hardware: Hardware, asked: Mapping[str, Any]) -> Settings:
    """Defaults that follow from the data and the machine."""
    on_cpu, synthetic = hardware.vendor == "cpu", settings.data_path == SYNTHETIC
    if synthetic and not {"epochs", "total_steps", "max_steps"} & set(asked):
        settings = replace(settings, max_steps=SYNTHETIC_STEPS["cpu" if on_cpu else "accelerator"])
    if settings.workers is None:
        usual = fitting.default_workers(hardware, card.task_spec.modality.cores_per_cpu_worker)
        settings = replace(settings, workers=0 if synthetic else usual)
    return settings


def resolve(
    card: ModelCard,
    framework: str | None,
    given: Mapping[str, Any],
    local_cards: int | None = None,
    dry: bool = False,
    from_data: Mapping[str, Any] | None = None,
) -> Run:
    """`given` holds parsed settings. `local_cards` is this host's share of them. A dry run fetches nothing."""
    earlier = open_earlier_run(given["resume"], card.task_spec) if given.get("resume") else None
    card = with_algorithm(card, given.get("algorithm") or (earlier.settings.algorithm if earlier else None))
    if not (framework or card.frameworks):
        raise Refusal(f"{card.folder} has no <framework>/model.py.")
    if not framework and earlier and earlier.settings.framework in card.frameworks:
        framework = earlier.settings.framework
    framework = framework or card.frameworks[0]
    card.require_framework(framework)
    if earlier and earlier.checkpoint:  # the command that began the job may be repeated with --resume
        spent = [name for name, spec in SPECS.items() if spec.kept == UNTIL_CHECKPOINT]
        given = {name: value for name, value in given.items() if name not in spent}
    before = inherited(earlier, card, framework, given) if earlier else {}
    architecture = {**before, **given}.get("architecture")
    was_library = architecture == before.get("architecture") and before.get("from_library", False)
    owner, network = network_of(card, framework, architecture, was_library)
    given = {**given, "options": parse_options(given.get("options", {}), owner.options)}
    asked = layered(from_data or {}, before, fast_paths.with_compile_flags(given))
    if earlier and earlier.checkpoint and asked.get("mode") == "evaluate":
        asked["weights"] = str(earlier.checkpoint)

    installed = interpreters.named_or_active().installed
    count = local_cards or asked.get("cards", 1)
    hardware = select_hardware(asked.get("device"), count, asked.get("device_ids"), installed)
    devices.vendor(hardware.vendor).require_framework(framework)

    start = choose_start(card, owner, network, asked, framework, dry)
    source, weights, evaluates = start.source, start.weights, asked.get("mode") == "evaluate"
    stated = _stated(weights, owner, str(source), evaluates) if weights else {}
    if asked.get("data_path") is None and not evaluates:  # the sample keeps the size that makes it quick
        stated = {k: value for k, value in stated.items() if k == "options" or k not in card.sample}
    # The recipe also follows what the weights bring along: a job's adapters have their own learning rate.
    recipe = recipes.recipe_for(card, owner, layered(stated, asked), bool(source))
    named: dict[str, Any] = {"model": card.name, "framework": framework, "weights": source}
    named["from_library"] = bool(network.library_name)
    if start.is_default and (source == owner.pretrained or network.library_name):
        named["pretrained"] = True  # so that it compares with a run that has the flag
    settings = card.task_spec.settings_from(layered(recipe, stated, asked, named))

    notices = [*hardware.notices, *start.notices]
    encoders.require_framework(settings.options, framework)
    network = replace(network, backbone=encoders.backbone_of(settings.options) or network.backbone)
    settings = checking.without_lacking(settings, given)
    checking.refuse_contradictions(settings, card, bool(earlier and earlier.checkpoint))
    network = with_frozen_networks(network, card, settings, earlier, network_of)
    settings = fitting.fit_precision(settings, hardware, notices)
    estimator = _estimator(owner, network, settings, start, earlier)
    settings = fitting.fit_batch(estimator, settings, hardware, "batch_size" in asked, notices)
    footprint = fitting.check_memory(estimator, settings, hardware, dry, notices)
    if settings.trains:
        settings = recipes.adapted(settings, recipe, asked, notices)
    settings = _unstated(settings, card, hardware, asked)
    notices += checking.idle_flags(settings, card, given)
    settings = fast_paths.for_mode(settings, given, notices)
    fast_paths.check_named(settings, card.task_spec, hardware.vendor)
    fixed = frozenset([*before, *given, *(stated if evaluates else ())])
    return Run(card, settings, network, hardware, earlier, start.file, weights, notices, footprint, fixed)
