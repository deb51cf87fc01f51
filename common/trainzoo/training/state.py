"""The state that a run starts in: new, from weights, or from its checkpoint."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from trainzoo.algorithms.learner import Learner
from trainzoo.checkpoints import base as bases
from trainzoo.checkpoints import format as checkpoints
from trainzoo.checkpoints.imported import Base, ImportedWeights
from trainzoo.checkpoints.sources import base_tensors, load_weights
from trainzoo.checkpoints.tensors import Tensors
from trainzoo.engine import EMA, MODEL, WEIGHTS, Counters, joined, qualified, unfrozen
from trainzoo.errors import Refusal
from trainzoo.frameworks.sources import network_module
from trainzoo.training import initial_weights
from trainzoo.training.feed import Feed
from trainzoo.training.initial_weights import brief_list, is_adapter, require_fit, under_our_names
from trainzoo.training.plan import Plan
from trainzoo.training.saving import Progress, hold_base


def _frozen(learner: Learner) -> list[str]:
    changing = set(unfrozen(learner.tensors))
    return [name for name in learner.tensors if name not in changing]


def _fitted(learner: Learner, plan: Plan, feed: Feed, imported: ImportedWeights, source: str) -> Tensors:
    network, trains = plan.network, plan.settings.trains
    tensors = learner.tensors_of(MODEL)
    imported, absent, unused = under_our_names(tensors, imported, network, trains)
    if any(map(is_adapter, unused)):
        raise Refusal(
            f"{source} has adapters that this network lacks, such as {next(filter(is_adapter, unused))}. "
            "Pass the --lora-rank and --lora-targets that it was trained with, or export it merged."
        )
    new = {*absent, *(name for name in tensors if is_adapter(name) and name not in imported.tensors)}
    wanted = {name: info for name, info in tensors.items() if name not in new}
    classes = plan.classes if trains else None
    loaded, replaced = initial_weights.fit_weights(wanted, imported, network.head, classes, source)
    lists = {
        "The classes differ, so these start anew": replaced,
        "It lacks these, which start anew": [name for name in absent if not is_adapter(name)],
        "Not used": unused,
    }
    details = "".join(f" {what}: {brief_list(names)}." for what, names in lists.items() if names)
    feed.reporter.announce("notice", text=f"Loaded {len(loaded)} tensors from {source}.{details}")
    return loaded


def _copies(learner: Learner) -> dict[str, str]:
    """Each tensor of the model's frozen copies, with the model's own that it starts as."""
    networks = [name for name, frozen in learner.algorithm.frozen.items() if frozen.source is None]
    return {qualified(network, name): name for network in networks for name in learner.tensors_of(network)}


def _others(learner: Learner, plan: Plan, imported: ImportedWeights, source: str) -> Tensors:
    """What a job has of the algorithm's other networks. Training takes its frozen ones anew."""
    algorithm, found = learner.algorithm, {}
    for network in algorithm.trained if plan.settings.trains else algorithm.networks:
        if stored := {key: each for key, each in imported.others.items() if key.partition("/")[0] == network}:
            require_fit(joined({network: learner.tensors_of(network)}), stored, source)
            found.update(stored)
    return found


def _load(learner: Learner, plan: Plan, feed: Feed, path: Path) -> tuple[Tensors, Base | None]:
    """What was loaded, and the base to which checkpoints can leave the frozen part of it."""
    source, imported = plan.settings.weights or str(path), load_weights(path, plan.base_file)
    loaded = _fitted(learner, plan, feed, imported, source)
    loaded.update({copy: loaded[name] for copy, name in _copies(learner).items() if name in loaded})
    loaded.update(_others(learner, plan, imported, source))
    learner.write_state(WEIGHTS, loaded)
    base = bases.referred_to(
        imported.base or bases.whole_file(source, path, imported.tensors),
        imported.tensors,
        {name: loaded[name] for name in _frozen(learner) if name in loaded and plan.settings.trains},
        sum(math.prod(info.shape) for info in learner.tensors.values()),
    )
    if base and feed.placement.rank == 0:
        hold_base(plan, base)
        base = replace(base, sha256=base.sha256 or bases.digest(path))
        text = f"Checkpoints leave out the {len(base.names)} frozen tensors, and will need {base.source}."
        feed.reporter.announce("notice", text=text)
    return loaded, base


def start_afresh(learner: Learner, plan: Plan, feed: Feed) -> Progress:
    loaded, base = _load(learner, plan, feed, Path(plan.weights_file)) if plan.weights_file else ({}, None)
    for network in (MODEL, *learner.algorithm.trained):
        spec = learner.specs[network]
        tensors = joined({network: learner.tensors_of(network)})
        missing = {key: info for key, info in tensors.items() if key not in loaded}
        # A library's network keeps what the library gave it, and a card's rules are for its model.
        rules = {"*": "native"} if spec.architecture else plan.network.init if network == MODEL else {}
        is_built_there = network == MODEL and (spec.is_ported or not spec.architecture)
        native = (
            vars(network_module(spec, plan.settings.framework)).get("NATIVE_INIT", {})
            if is_built_there
            else {}
        )
        for name, array in initial_weights.draw_each(missing, rules, plan.settings.seed, native):
            learner.write_state(WEIGHTS, {name: array})
    for copy, name in _copies(learner).items():
        if copy not in loaded:
            learner.write_state(WEIGHTS, {copy: learner.read_state(WEIGHTS, [name])[name]})
    for network, job in plan.network.frozen_jobs.items():
        if job.file:
            weights = load_weights(Path(job.file), job.base).tensors
            require_fit(learner.tensors_of(network), weights, job.file)
            learner.write_state(WEIGHTS, joined({network: weights}))
    for name in unfrozen(learner.tensors) if plan.settings.ema else ():
        learner.write_state(EMA, learner.read_state(WEIGHTS, [name]))
    return Progress(base=base)


def restore_weights(learner: Learner, plan: Plan, feed: Feed, path: Path) -> Progress:
    """All that the proofs of fast paths need, and leave as it was."""
    info = checkpoints.read_info(path)
    # Ranks that start again after a fault go on from a checkpoint whose base is the run's weights.
    base = info.base and replace(info.base, path=str(plan.base_file or plan.weights_file))
    weights = {**base_tensors(base), **checkpoints.read_groups(path)[WEIGHTS]}
    require_fit(learner.tensors, weights, str(path))
    learner.write_state(WEIGHTS, weights)
    if base and feed.placement.rank == 0:
        hold_base(plan, base)
    base = base and base.only(_frozen(learner))
    return replace(Progress(**Progress.kept(info)), checkpoint=str(path), base=base)


def restore_the_rest(learner: Learner, plan: Plan, feed: Feed, path: Path) -> None:
    info, groups = checkpoints.read_info(path), checkpoints.read_groups(path)
    if plan.settings.ema and groups[EMA]:
        stored = {*unfrozen(learner.tensors), *learner.tensors_of(MODEL)} & set(groups[WEIGHTS])
        averages = {name: each for name, each in groups[EMA].items() if name in stored}
        require_fit({name: learner.tensors[name] for name in sorted(stored)}, averages, f"The EMA in {path}")
    for name in unfrozen(learner.tensors) if plan.settings.ema else ():
        average = {name: groups[EMA][name]} if name in groups[EMA] else learner.read_state(WEIGHTS, [name])
        learner.write_state(EMA, average)
    for slot in filter(groups.get, learner.slots):
        parameters = {name: learner.tensors[name] for name in learner.slots[slot]}
        require_fit(parameters, groups[slot], f"The optimizer's state in {path}")
        learner.write_state(slot, groups[slot])
    others = {name: Counters(**info.networks[name]) for name in learner.algorithm.trained}
    learner.write_counters({MODEL: info.counters, **others})
    if info.dataset_fingerprint == feed.dataset.fingerprint:
        feed.skipped.update({split: set(indices) for split, indices in info.skipped.items()})
