#!/usr/bin/env python3
"""Writes the README tables, docs/models.html, and each model's README, train.py, scripts and YAML, from the cards."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:1] = [str(ROOT / "common"), str(ROOT / "tools")]

from trainzoo.errors import Refusal, exit_with  # noqa: E402
from trainzoo.launch.environments import enter_core  # noqa: E402

if __name__ == "__main__":
    enter_core(sys.argv[1:], __file__)

from model_table import LANGUAGES, page, table  # noqa: E402

from trainzoo import catalog  # noqa: E402
from trainzoo.card import ModelCard  # noqa: E402
from trainzoo.workflows.benchmark import shipped  # noqa: E402
from trainzoo.workflows.model_files import GENERATED, model_files, write_files  # noqa: E402
from trainzoo.workflows.verify.account import STALE  # noqa: E402

BEGIN, END = "<!-- models:begin -->", "<!-- models:end -->"
PAGE = "docs/models.html"


def with_table(readme: Path, cards: Sequence[ModelCard]) -> str:
    before, begin, rest = readme.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise Refusal(f"{readme} must hold the lines {BEGIN} and {END}, for the table.")
    return f"{before}{BEGIN}\n{table(cards, LANGUAGES[readme.name])}\n{END}{after}"


def expected_files() -> dict[Path, str]:
    cards = catalog.all_cards([ROOT])
    expected = {ROOT / name: with_table(ROOT / name, cards) for name in LANGUAGES}
    expected[ROOT / PAGE] = page(cards)
    for card in cards:
        if not card.frameworks:
            raise Refusal(f"{card.folder} has a card but no <framework>/model.py.")
        expected.update(model_files(card))
    return {**expected, **shipped.yaml_files(cards, ROOT)}


def leftovers(expected: dict[Path, str]) -> list[Path]:
    """Generated files whose model or framework is gone."""
    found = [path for name in ("README.md", "scripts/*.sh") for path in ROOT.glob(f"*/*/*/*/{name}")]
    generated = [path for path in found if GENERATED in path.read_text(encoding="utf-8")]
    generated += filter(shipped.is_unedited, (ROOT / shipped.FOLDER).glob("*.yaml"))
    return [path for path in generated if path not in expected]


def _without_stale_marks(text: str) -> str:
    """Any edit of an engine makes records stale, and that must not fail the check."""
    for language in LANGUAGES.values():
        text = text.replace(f"[{language.marks['stale']}](", f"[{language.marks['passed']}](")
    return text.replace(">stale</a>", ">✓</a>").replace(STALE, "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a file is out of date"
    )
    check = parser.parse_args().check
    expected, compared = expected_files(), _without_stale_marks if check else str
    stale = {
        path: text
        for path, text in expected.items()
        if not path.is_file() or compared(path.read_text(encoding="utf-8")) != compared(text)
    }
    gone = leftovers(expected)
    for path in (*stale, *gone):
        print("stale:" if check else "wrote" if path in stale else "removed", os.path.relpath(path, ROOT))
    if check and (stale or gone):
        print("Run `make index`.", file=sys.stderr)
        return 1
    write_files(stale)
    for path in gone:
        path.unlink()
    return 0


if __name__ == "__main__":
    exit_with(main)
