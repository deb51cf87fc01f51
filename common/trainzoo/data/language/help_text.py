"""The built-in sample for the text tasks: the reference text behind Python's help(), with a tokenizer of its own."""

from __future__ import annotations

import collections
import re
import string
from collections.abc import Sequence
from typing import TypeVar

from trainzoo.data.language import corpus, labelled, squad
from trainzoo.data.language.tokens import MARKS, Tokenizer
from trainzoo.data.layouts.parts import Parts
from trainzoo.data.needs import Needs
from trainzoo.errors import Refusal

T = TypeVar("T")
NAME = "python-help"
NOTICE = "No --data-path was given, so this run uses the built-in sample: Python's own help text."
VOCABULARY = 1024
HELD_OUT = 10
LONGEST_SENTENCE = 160
_CODE = re.compile(r" +(>>> |.* ::= |def |class |[a-z_.]+ = |[a-z_.]+\(.*\)$)")
_QUOTED = re.compile(r'[^"]+"(\w+)(\(\))?"[^"]+')


def _paragraphs() -> list[str]:
    try:
        from pydoc_data.topics import topics
    except ImportError:
        raise Refusal(
            "This Python has no help text (pydoc_data) for the built-in sample. Give --data-path."
        ) from None
    found = (re.sub(r"[*=+~-]{4,}", "", part) for key in sorted(topics) for part in topics[key].split("\n\n"))
    return list(dict.fromkeys(part for part in found if part.strip()))  # topics repeat one another


def _tokenizer(paragraphs: list[str]) -> str:
    """The commonest words, and letters for the rest. The library's trainers differ from run to run."""
    from tokenizers import BertWordPieceTokenizer

    letters = string.ascii_lowercase + string.digits
    pieces = [*MARKS.values(), "[UNK]", *letters, *string.punctuation, *(f"##{letter}" for letter in letters)]
    words = collections.Counter(re.findall(r"[a-z0-9]{2,}", " ".join(paragraphs).lower()))
    pieces += [word for word, _ in words.most_common(VOCABULARY - len(pieces))]
    return BertWordPieceTokenizer({piece: number for number, piece in enumerate(pieces)}).to_str()


def _divided(items: Sequence[T]) -> tuple[list[T], list[T]]:
    return [item for place, item in enumerate(items) if place % HELD_OUT], list(items[::HELD_OUT])


def _code_or_prose(paragraphs: list[str]) -> list[labelled.Row]:
    lines = list(dict.fromkeys(line for paragraph in paragraphs for line in paragraph.splitlines()))
    code = [line for line in lines if _CODE.match(line)]
    prose = [line for line in lines if line[:1].isalpha() and " " in line]
    kinds = {"code": code, "prose": prose[:: max(len(prose) // len(code), 1)][: len(code)]}
    return [labelled.Row(NAME, [line], kind) for kind, own in kinds.items() for line in own]


def _quotations(paragraphs: list[str]) -> list[squad.Paragraph]:
    sentences = (
        part for paragraph in paragraphs for part in re.split(r"[.,;:] ", " ".join(paragraph.split()))
    )
    matches = (_QUOTED.fullmatch(part) for part in dict.fromkeys(sentences) if len(part) < LONGEST_SENTENCE)
    return [
        (match[0], [squad.Question("Which name is quoted?", [match[1]], match.start(1))])
        for match in matches
        if match
    ]


def read(needs: Needs) -> tuple[Parts, str]:
    """The splits, and the tokenizer that made them."""
    paragraphs = _paragraphs()
    description = needs.tokenizer or _tokenizer(paragraphs)
    tokenizer = Tokenizer(description, needs.task)
    if needs.task == "text_classification":
        sources = [(NAME, rows) for rows in _divided(_code_or_prose(paragraphs))]
        return labelled.read("built-in", list(sources), tokenizer, needs.max_length), description
    if needs.task == "question_answering":
        train, val = (
            squad.windows(NAME, part, tokenizer, needs) for part in _divided(_quotations(paragraphs))
        )
    else:
        texts = ("\n\n".join(part) for part in _divided(paragraphs))
        train, val = (corpus.blocks(NAME, [(text, True)], tokenizer, needs) for text in texts)
    return Parts("built-in", train, val, [], False), description
