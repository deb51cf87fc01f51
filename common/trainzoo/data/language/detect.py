"""Which layouts each text task reads."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import List, Optional

from trainzoo.data.language import corpus, labelled, pretraining, squad
from trainzoo.data.language.tokens import Tokenizer
from trainzoo.data.layouts.found import Search
from trainzoo.data.layouts.parts import Layout, Part, Parts, Place
from trainzoo.data.needs import Needs, NoTokenizer

Files = Optional[List[Path]]


def _finder(*patterns: str) -> Callable[[Place], dict[str, list[Path]]]:
    """A file that the user named counts whatever its name."""

    def find(place: Place) -> dict[str, list[Path]]:
        paths = place.only or next(filter(None, map(place.files, patterns)), [])
        place.search.watch(paths)
        return place.by_split(paths)

    return find


def _each(layout: str, read: Callable[[list[Path], Search], Part]) -> Callable[[Files, Files, Search], Parts]:
    def both(train: Files, val: Files, search: Search) -> Parts:
        first, second = (read(paths, search) if paths else None for paths in (train, val))
        return Parts(layout, first, second, [], False)

    return both


def _find_tables(place: Place) -> dict[str, list[Path]]:
    """GLUE's folders keep their sources below them, MNLI has two of each validation file, and MRPC a list of ids."""
    found = _finder(labelled.NAME, labelled.PLAIN_NAME)(place)
    for split, paths in found.items():
        nearest = min(len(path.parts) for path in paths)
        tables = [path for path in paths if len(path.parts) == nearest]
        found[split] = [path for path in tables if not re.search(r"mismatched|_ids\.", path.name)] or paths
    return found


def layouts_for(needs: Needs) -> tuple[list[Layout], str]:
    """In order of preference, and what to tell a user whose data is in none of them."""

    def tokenizer() -> Tokenizer:
        if needs.tokenizer is None:
            raise NoTokenizer(
                "Text needs a tokenizer: name one with --tokenizer, or start from --weights that have one."
            )
        return Tokenizer(needs.tokenizer, needs.task)

    def read_tables(train: Files, val: Files, search: Search) -> Parts:
        sources = [(str(paths[0]), labelled.rows_of(paths)) if paths else None for paths in (train, val)]
        return labelled.read("text table", list(sources), tokenizer(), needs.max_length)

    def read_squad(paths: list[Path], search: Search) -> Part:
        return squad.windows(str(paths[0]), squad.paragraphs(paths), tokenizer(), needs)

    def read_corpus(paths: list[Path], search: Search) -> Part:
        return corpus.blocks(str(paths[0]), corpus.pieces(paths), tokenizer(), needs)

    if needs.task == "text_classification":
        return [Layout(_find_tables, read_tables)], "TSV, CSV or JSON Lines files with a text and a label"
    if needs.task == "question_answering":
        return [Layout(_finder(r".*\.json"), _each("SQuAD", read_squad))], "SQuAD's JSON files"
    text = Layout(_finder(corpus.NAME), _each("text", read_corpus))
    if needs.task == "language_model":
        return [text], ".txt or .jsonl files"
    records = Layout(pretraining.find, _each("BERT TFRecord", pretraining.read))
    return [records, text], ".txt or .jsonl files, or BERT's pre-training TFRecords"
