"""What a run asks of its data, besides the path. A saved index is for one such request."""

from __future__ import annotations

from dataclasses import dataclass

from trainzoo.errors import Refusal


class NoTokenizer(Refusal):
    """The data turned out to be text that is not tokenised yet."""


@dataclass(frozen=True)
class Needs:
    task: str = "classification"
    val_path: str | None = None
    # The rest is for text.
    tokenizer: str | None = None  # as JSON
    max_length: int = 0
    overlap: int = 0  # the tokens that two windows over one context share
