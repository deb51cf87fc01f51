"""trainzoo port"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from trainzoo import catalog, files, zoo
from trainzoo.card import ModelCard
from trainzoo.cli.parser import Parser
from trainzoo.errors import Refusal
from trainzoo.settings import FRAMEWORK_TITLES, parse_framework
from trainzoo.values import whole
from trainzoo.workflows.port import porting, written
from trainzoo.workflows.port.library import LibraryModel

ALL = "all"


def _targets(words: str) -> tuple[str, ...]:
    names = porting.TARGETS if words.strip().lower() == ALL else words.replace(",", " ").split()
    wanted = tuple(dict.fromkeys(map(parse_framework, names)))
    if not wanted or not set(wanted) <= set(porting.TARGETS):
        raise ValueError(f"{ALL}, or some of {', '.join(porting.TARGETS)}")
    return wanted


def _parser() -> Parser:
    parser = Parser("trainzoo port", "Write a PyTorch model in other frameworks, and verify each port.")
    parser.add_argument("name", metavar="MODEL", help="a model, its folder, timm:NAME or torchvision:NAME")
    parser.add_checked(
        _targets, "--to", required=True, metavar="FRAMEWORKS", help=f"with commas between, or {ALL}"
    )
    parser.add_argument(
        "--check", action="store_true", help="only say whether the ports are what it would write"
    )
    library = "for a library's network: "
    parser.add_argument(
        "--output-dir", type=Path, help=f"{library}where its cv/classification/ goes; else here"
    )
    parser.add_checked(whole(1), "--image-size", help=f"{library}else the one that it was trained at")
    parser.add_checked(whole(1), "--channels", help=f"{library}of its images; else 3")
    return parser


def _open_to_us(card: ModelCard, wanted: tuple[str, ...]) -> list[str]:
    own = {name: path for name in wanted if (path := written.user_s_own(card.folder / name))}
    notices = [
        f"{path} was written or edited by hand, and is left as it is. Move it away to port again."
        for path in own.values()
    ]
    if len(own) == len(wanted):
        raise Refusal("\n".join(notices))
    print("".join(f"{notice}\n" for notice in notices), end="")
    return [name for name in wanted if name not in own]


def _library_model(arguments: argparse.Namespace) -> LibraryModel | None:
    if ":" in arguments.name and not Path(arguments.name).exists():
        return LibraryModel(
            arguments.name, arguments.output_dir or Path.cwd(), arguments.image_size, arguments.channels
        )
    if arguments.output_dir or arguments.image_size or arguments.channels:
        raise Refusal(
            "--output-dir, --image-size and --channels are for a library's network. A model's card has its own."
        )
    return None


def main(argv: list[str]) -> int:
    arguments = _parser().parse(argv)
    library = _library_model(arguments)
    card = library.card if library else catalog.find_card(arguments.name)
    frameworks, failed = _open_to_us(card, arguments.to), 0
    with files.scratch_folder() as scratch, files.writing_to(scratch, files.OTHER_TMPDIR):
        drafts = porting.drafts(card, frameworks, scratch)
        if library and any(draft.cases[1:] for draft in drafts) and library.keep_to_one_size():
            card = library.card
            drafts = porting.drafts(card, frameworks, scratch)
        if arguments.check:
            stale = [draft.framework for draft in drafts if not porting.is_current(card, draft)]
            print(
                f"{card.name}: "
                + (f"port it again to {', '.join(stale)}." if stale else "its ports are current.")
            )
            return 1 if stale else 0
        for draft, (path, verdict) in zip(drafts, porting.proven(card, drafts, scratch)):
            failed += not verdict.passed
            print(
                f"{card.name} in {FRAMEWORK_TITLES[draft.framework]} against PyTorch (CPU, fp32), as relative L2:"
            )
            outcome = (
                f"Wrote {path}." if verdict.passed else f"It is left in {path}, which no command will use."
            )
            print(f"{verdict.text}\n{outcome}\n", flush=True)
    if not failed:
        print(f"Train it:  bash {shlex.quote(str(card.folder / frameworks[0] / 'scripts/fp32_1card.sh'))}")
        print("Put it in the README's table:  make index" if card.root == zoo.checkout() else "", end="")
    return 1 if failed else 0
