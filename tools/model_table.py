"""The README's tables, a folded one for each area, and the same rows as a page that can be searched."""

from __future__ import annotations

import collections
import html
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Tuple

import jinja2

from trainzoo.card import ModelCard
from trainzoo.checkpoints.hub import HUB_PREFIX
from trainzoo.checkpoints.urls import URL_PREFIXES
from trainzoo.settings import FRAMEWORK_TITLES
from trainzoo.workflows.model_files import link
from trainzoo.workflows.verify import records

FIRST_AREA = Path("cv/classification")
Link = Tuple[str, Optional[str]]  # a cell's text, and where it leads
BLANK: Link = ("", None)


@dataclass(frozen=True)
class Language:
    model: str
    columns: tuple[str, ...]
    marks: dict[str, str]  # for each status of a record
    proofs: dict[str, str]  # for each of `proof`'s answers


LANGUAGES = {
    "README.md": Language(
        "Model",
        ("Proof", "Dataset", "Parameters", "Published", "Weights"),
        {"passed": "✓", "stale": "stale", "failed": "**failed**", "missing": "not run"},
        {"equal": "equals {}", "own": "is {}'s", "itself": "engine only", "shapes": "shapes only"},
    ),
    "README.zh.md": Language(
        "模型",
        ("参照", "数据集", "参数量", "公开精度", "预训练权重"),
        {"passed": "✓", "stale": "待重验", "failed": "**未通过**", "missing": "未验证"},
        {"equal": "与 {} 一致", "own": "即 {} 的网络", "itself": "仅验证引擎", "shapes": "仅验证形状"},
    ),
}


def _count(parameters: int | None) -> str:
    if not parameters:
        return ""
    size, suffix = next(
        unit for unit in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, "")) if parameters >= unit[0]
    )
    return f"{float(f'{parameters / size:.3g}'):g}{suffix}"


def _published(card: ModelCard) -> Link:
    if not card.published:
        return BLANK
    figure = card.published[0]
    metric = card.task_spec.metric(figure.metric)
    value = metric.text(figure.value, ".3g" if figure.value < 100 else ".0f")
    return f"{value} {metric}".replace(" ", "\N{NO-BREAK SPACE}"), figure.source


def _weights(card: ModelCard) -> Link:
    if (card.pretrained or "").startswith(URL_PREFIXES):
        return str(card.pretrained).rpartition("/")[2].rpartition("-")[0], card.pretrained
    if not (card.pretrained or "").startswith(HUB_PREFIX):
        return card.pretrained or "", None
    repository = str(card.pretrained)[len(HUB_PREFIX) :]
    return repository.rpartition("/")[2], f"https://huggingface.co/{repository}"


def _entry(card: ModelCard, framework: str, language: Language) -> Link:
    if framework not in card.frameworks:
        return BLANK
    readme = (card.folder / framework / "README.md").relative_to(card.root)
    return language.marks[records.status(records.Entry(card, framework))], str(readme)


def proof(card: ModelCard) -> tuple[str, str]:
    """What the record of its PyTorch form compared it with, and the library if that was one."""
    record = records.read_record(card.folder / records.REFERENCE)
    if not (record and record.passed and record.comparison):
        return "", ""
    if source := record.comparison["source"]:
        return "own" if record.comparison["is_the_source"] else "equal", source.partition(":")[0]
    return "itself" if any("inference within" in stage.found for stage in record.stages) else "shapes", ""


def _area(card: ModelCard) -> Path:
    return card.folder.parent.relative_to(card.root)


def _in_order(cards: Sequence[ModelCard]) -> list[ModelCard]:
    """Classification and the rest of its domain, then the other domains from the largest."""
    sizes = collections.Counter(_area(card).parent for card in cards)

    def place(card: ModelCard) -> tuple[object, ...]:
        area = _area(card)
        return area != FIRST_AREA, area.parent != FIRST_AREA.parent, -sizes[area.parent], card.folder

    return sorted(cards, key=place)


def _row(card: ModelCard, language: Language) -> list[Link]:
    kind, library = proof(card)
    return [
        (card.title, f"{_area(card)}/{card.name}/model.yaml"),
        *(_entry(card, framework, language) for framework in FRAMEWORK_TITLES),
        (language.proofs.get(kind, "").format(library), None),
        (card.dataset, card.dataset_url),
        (_count(card.parameters), None),
        _published(card),
        _weights(card),
    ]


def _headings(language: Language) -> tuple[str, ...]:
    return (language.model, *FRAMEWORK_TITLES.values(), *language.columns)


def table(cards: Sequence[ModelCard], language: Language) -> str:
    """The first area is open."""
    alignment, parts = ("---", *[":-:"] * len(FRAMEWORK_TITLES), "---", "---", "--:", "--:", "---"), []
    for area, group in itertools.groupby(_in_order(cards), _area):
        models = list(group)
        rows = [
            _headings(language),
            alignment,
            *([link(*cell) for cell in _row(card, language)] for card in models),
        ]
        lines = "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows)
        summary = f"<b>{area}</b>: {html.escape(', '.join(card.title for card in models))}"
        opening = "<details open>" if area == FIRST_AREA else "<details>"
        parts.append(f"{opening}\n<summary>{summary}</summary>\n\n{lines}\n</details>\n")
    return "".join(parts)


def page(cards: Sequence[ModelCard]) -> str:
    """For docs/."""
    language, ordered = LANGUAGES["README.md"], _in_order(cards)
    template = jinja2.Template(
        Path(__file__).with_name("models.html.j2").read_text(encoding="utf-8"), autoescape=True
    )
    return (
        template.render(
            headings=_headings(language),
            frameworks=FRAMEWORK_TITLES,
            cards=ordered,
            rows=[_row(card, language) for card in ordered],
        )
        + "\n"
    )
