"""Writing a card's ports, and verifying each before it takes the name model.py."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from trainzoo import files, zoo
from trainzoo.card import ModelCard
from trainzoo.errors import Refusal, TrainzooError
from trainzoo.launch.calls import call
from trainzoo.launch.resolving import network_of
from trainzoo.settings import FRAMEWORK_TITLES, layered
from trainzoo.workflows.model_files import model_files, write_files
from trainzoo.workflows.port import written
from trainzoo.workflows.verify import sides
from trainzoo.workflows.verify.verdict import Verdict, judge

TARGETS = ("paddlepaddle", "tensorflow", "mindspore")
FORMATTER = "ruff==0.17.8"  # as requirements-dev.txt has it, so that a port passes `make lint`
UNTRACED_HOOKS = ("forward_loss", "predict", "parameter_groups")
AT_OTHER_SIZES = {"batch_size": 4, "head_lr": None, "freeze": None}  # only the network matters


@dataclass(frozen=True)
class Draft:
    framework: str
    folder: Path  # a scratch one, with model.py and its constants
    cases: list[dict[str, Any]]  # of `verify`, which together run all of its code


def _cases(card: ModelCard) -> list[dict[str, Any]]:
    """`verify`'s own, and one for each other network that the card states."""
    own, named = (
        sides.make_case(card, None, {}, []),
        {"model": card.name, "framework": "", "options": card.options},
    )
    others = (
        layered(named, card.recipe, section, AT_OTHER_SIZES) for section in (card.sample, {}, card.finetune)
    )
    return [own, *({**own, "settings": asdict(card.task_spec.settings_from(each))} for each in others)]


def _request(card: ModelCard, framework: str, scratch: Path) -> dict[str, Any]:
    by_hand = card.folder / framework / written.BY_HAND
    own = written.bound(card.folder / "pytorch" / written.MODEL)
    given = written.defined(by_hand, ast.FunctionDef)
    if lacking := [name for name in UNTRACED_HOOKS if name in own and name not in given]:
        raise Refusal(
            f"{card.name} has its own `{lacking[0]}`, which no trace sees. Write it in {by_hand} too."
        )
    (scratch / framework).mkdir(exist_ok=True)
    origin = written.origin(card.folder) or "../pytorch/model.py"
    return {
        "framework": framework,
        "folder": str(scratch / framework),
        "about": f"{card.name} in {FRAMEWORK_TITLES[framework]}, ported from {origin}.",
        "hand_kinds": written.defined(by_hand, ast.ClassDef),
        "hooks": [name for name in ("loss", *UNTRACED_HOOKS) if name in own and name in given],
        "with_loss": "loss" in own and "loss" not in given,
    }


def drafts(card: ModelCard, frameworks: Sequence[str], scratch: Path) -> list[Draft]:
    card.require_framework("pytorch")
    cases, ports = _cases(card), [_request(card, framework, scratch) for framework in frameworks]
    arguments = {"module": card.module("pytorch"), "cases": cases, "ports": ports}
    arguments["of_weights"] = list(card.weights_options)
    purposes = [*network_of(card, "pytorch")[1].purposes, FORMATTER]
    found = call("pytorch", "trainzoo.porting.pytorch.porter:write_ports", arguments, purposes=purposes)
    return [
        Draft(name, scratch / name, [cases[place] for place in places])
        for name, places in zip(frameworks, found)
    ]


def is_current(card: ModelCard, draft: Draft) -> bool:
    stored, text = (
        card.folder / draft.framework / written.MODEL,
        (draft.folder / written.MODEL).read_text(encoding="utf-8"),
    )
    return stored.is_file() and stored.read_text(encoding="utf-8") == written.sealed(text)


def _verdict(card: ModelCard, draft: Draft, references: list[dict[str, Any]], scratch: Path) -> Verdict:
    """The first case that fails, or else the first."""
    module, verdicts = zoo.module_name(card.folder, draft.framework, Path(written.UNPROVEN).stem), []
    for case in draft.cases:
        is_new = case not in references
        references += [case] * is_new
        path = scratch / f"{references.index(case)}.safetensors"
        if is_new:
            sides.record_reference(card, "pytorch", case, path)
        arguments = {
            "path": str(path),
            "framework": draft.framework,
            "module": module,
            "vendor": "cpu",
            "precision": "fp32",
        }
        try:
            report = call(
                draft.framework,
                f"{sides.PROCEDURE}:check",
                arguments,
                purposes=network_of(card, "pytorch")[1].purposes,
            )
        except TrainzooError as error:
            cause = str(error).strip()
            return Verdict(False, f"{cause}\nFAILED. It does not run.", miss_at=cause.splitlines()[-1])
        verdicts.append(judge(report))
    return next((verdict for verdict in verdicts if not verdict.passed), verdicts[0])


def proven(card: ModelCard, made: Sequence[Draft], scratch: Path) -> Iterator[tuple[Path, Verdict]]:
    """Each port's file, with its verdict. One that fails stays unproven.py, which no other command takes."""
    references: list[dict[str, Any]] = []
    for draft in made:
        folder = card.folder / draft.framework
        with files.writing_to(folder):
            written.put_unproven(draft.folder, folder)
        verdict, path = _verdict(card, draft, references, scratch), folder / written.UNPROVEN
        with files.writing_to(folder):
            if verdict.passed and not written.user_s_own(folder):  # who may have edited it meanwhile
                path = path.replace(folder / written.MODEL)
                write_files({path: text for path, text in model_files(card).items() if not path.exists()})
            written.remove_unused_constants(folder)
        yield path, verdict
