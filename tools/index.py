#!/usr/bin/env python3
"""Writes the README's table, and every model's README, train.py, scripts and benchmark YAML, from the cards."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[0] = str(ROOT / "common")

from trainzoo.errors import Refusal, TrainzooError  # noqa: E402
from trainzoo.launch.environments import enter_core  # noqa: E402

if __name__ == "__main__":
    enter_core(sys.argv[1:], __file__)

from trainzoo import catalog  # noqa: E402
from trainzoo.card import Card  # noqa: E402
from trainzoo.settings import FRAMEWORK_TITLES  # noqa: E402
from trainzoo.workflows.benchmark import shipped  # noqa: E402
from trainzoo.workflows.model_files import GENERATED, model_files, write_files  # noqa: E402
from trainzoo.workflows.verify import records  # noqa: E402

BEGIN, END = "<!-- models:begin -->", "<!-- models:end -->"
HEADINGS = {
    "README.md": ("Model", "Framework", "Dataset", "Verified"),
    "README.zh.md": ("模型", "框架", "数据集", "验证"),
}


def verified(entry: records.Entry) -> str:
    record, status = records.read_record(entry), records.status(entry)
    if record is None:
        return "**missing**"
    text = record.date if status == "passed" else f"**{status}**"
    return f"[{text}]({(entry.folder / records.RECORD_FILE).relative_to(ROOT)})"


def table(cards: Sequence[Card], headings: Sequence[str]) -> str:
    lines = []
    for area in dict.fromkeys(card.folder.parent for card in cards):
        lines += [
            f"### {area.relative_to(ROOT)}",
            "",
            f"| {' | '.join(headings)} |",
            "|---" * len(headings) + "|",
        ]
        for card in (card for card in cards if card.folder.parent == area):
            dataset = f"[{card.dataset}]({card.dataset_url})" if card.dataset_url else card.dataset
            for framework in card.frameworks:
                page = (card.folder / framework / "README.md").relative_to(ROOT)
                record = verified(records.Entry(card, framework))
                cells = (f"[{card.title}]({page})", FRAMEWORK_TITLES[framework], dataset, record)
                lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        lines.append("")
    return "\n".join(lines)


def with_table(readme: Path, cards: Sequence[Card]) -> str:
    before, begin, rest = readme.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise Refusal(f"{readme} must hold the lines {BEGIN} and {END}, for the table.")
    return f"{before}{BEGIN}\n{table(cards, HEADINGS[readme.name])}\n{END}{after}"


def expected_files() -> dict[Path, str]:
    cards = catalog.all_cards([ROOT])
    expected = {ROOT / name: with_table(ROOT / name, cards) for name in HEADINGS}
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if anything is stale")
    check = parser.parse_args().check
    expected = expected_files()
    stale = {
        path: text
        for path, text in expected.items()
        if not path.is_file() or path.read_text(encoding="utf-8") != text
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
    try:
        sys.exit(main())
    except TrainzooError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
