"""From a card's PyTorch form to the files of its ports. This runs in PyTorch's environment."""

from __future__ import annotations

import gc
import hashlib
import importlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trainzoo import tasks
from trainzoo.engine import EngineSpec, Placement, TensorInfo
from trainzoo.errors import Refusal
from trainzoo.porting.blocks import Block, Constants, Expression, Member, Series
from trainzoo.porting.cases import OF_THE_DATA, Study
from trainzoo.porting.dialects import DIALECTS
from trainzoo.porting.formatting import formatted
from trainzoo.porting.graph import NotPortable
from trainzoo.porting.pytorch.loss_hook import ported_loss
from trainzoo.porting.pytorch.network import TorchNetwork
from trainzoo.porting.source import Case, classes_text, module_text
from trainzoo.porting.starts import native_rules
from trainzoo.training.initial_weights import distributions
from trainzoo.training.plan import Network
from trainzoo.training.specs import engine_spec

RARELY = (
    1_000_000,
    10,
    10,
)  # traces are millions of small objects that stay, and each collection visits them all


def _bare_tensors(member: Member, path: str = "") -> Iterator[str]:
    """The names of those that no native layer holds."""
    if isinstance(member, Expression):
        yield from [path] if re.match(r"ported\.(parameter|buffer)", member.form) else []
        return
    inner = enumerate(member.items) if isinstance(member, Series) else member.members.items()
    for name, each in inner:
        yield from _bare_tensors(each, f"{path}.{name}".lstrip("."))
    if isinstance(member, Block) and isinstance(member.base, Series):
        yield from _bare_tensors(member.base, path)


def _native_init(
    network: TorchNetwork, case: Case, init: Mapping[str, str], constants: Constants
) -> list[str]:
    block = case.samples[0][1]
    stored = {
        f"{module.path}.{name}".lstrip("."): each
        for module in block.module.walk()
        for name, each in module.tensors.items()
    }
    kinds = distributions(
        {name: TensorInfo(each.shape or (), each.is_trainable) for name, each in stored.items()}, init
    )
    starts = {
        name: each.start for name, each in stored.items() if kinds[name] == "native" and name in network.drawn
    }
    rules = native_rules(network.drawn, starts, set(stored) - set(_bare_tensors(block)), constants)
    return (
        ["NATIVE_INIT = {" + "".join(f"{key!r}: {rule}, " for key, rule in rules.items()) + "}"]
        if rules
        else []
    )


def _spec(case: Mapping[str, Any], module: str) -> EngineSpec:
    settings = tasks.task(case["task"]).settings_from(case["settings"])
    return engine_spec(settings, Network(module, case["task"]), case["num_classes"], Placement("cpu"))


def _write(
    network: TorchNetwork, specs: Sequence[EngineSpec], init: Mapping[str, str], port: Mapping[str, Any]
) -> list[int]:
    dialect, folder = DIALECTS[port["framework"]], Path(port["folder"])
    configs = [spec.config for spec in specs]
    for only in (None, OF_THE_DATA, ()):  # fewer, if the cases together have no formula that each has alone
        study = Study(network, dialect, port["hand_kinds"], only=only)
        cases = list(study.cases(configs))
        if classes := classes_text(cases, dialect):
            break
    assert classes
    if port["with_loss"]:
        loss = importlib.import_module(network.spec.module).loss
        seen = [config for case in cases for config, _ in case.samples]
        classes += "\n\n\n" + ported_loss(loss, network, seen, dialect)
    starts = _native_init(network, cases[0], init, study.constants)
    more = ["from . import by_hand"] if port["hand_kinds"] or port["hooks"] else []
    text = "\n".join([*starts, classes])
    if used := {key: array for key, array in sorted(study.constants.items()) if repr(key) in text}:
        name = f"constants_{hashlib.sha256(' '.join(used).encode()).hexdigest()[:8]}.npz"
        np.savez_compressed(folder / name, **used)
        more.append(f"CONSTANTS = load_constants(__file__, {name!r})")
    more += [*(f"{name} = by_hand.{name}" for name in port["hooks"]), *starts]
    text = module_text(port["about"], dialect, classes, more)
    (folder / "model.py").write_text(formatted(text), encoding="utf-8")
    return [next(place for place, config in enumerate(configs) if case.takes(config)) for case in cases]


def write_ports(
    module: str,
    cases: Sequence[Mapping[str, Any]],
    ports: Sequence[Mapping[str, Any]],
    of_weights: Sequence[str],
) -> list[list[int]]:
    """Each port's model.py and constants, into its `folder`. The cases are `verify`'s, for the settings that the card
    states. Returns, for each port, the cases that together run all of its code."""
    gc.set_threshold(*RARELY)
    specs = [_spec(case, module) for case in cases]
    network = TorchNetwork(specs[0], of_weights)
    try:
        return [_write(network, specs, cases[0]["init"], port) for port in ports]
    except NotPortable as refusal:
        by_hand = f"Change that, or write a class {refusal.module.kind} in each <framework>/by_hand.py."
        raise Refusal(f"{refusal}\n{by_hand}" if refusal.module.path else str(refusal)) from None
