"""The talk of `trainzoo chat`."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from trainzoo.generation.sampling import Sampling
from trainzoo.tasks.base import Setup
from trainzoo.tasks.llm.messages import ASSISTANT, Chat, turn_of
from trainzoo.tasks.llm.predict import generator
from trainzoo.tasks.llm.template.thoughts import THINKING

CLEAR = "/clear"


def _typed(output: TextIO) -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=output, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()


def chat(
    setup: Setup,
    output: TextIO,
    prompt: str | None,
    system: str | None = None,
    think: bool = False,
    max_new_tokens: int = 512,
    **sampling: Any,
) -> None:
    opening = [turn_of("system", system)] if system else []
    messages = list(opening)
    with generator(setup, Sampling(max_new_tokens, **sampling)) as model, contextlib.suppress(
        BrokenPipeError
    ):
        for line in _typed(output) if prompt is None else [prompt]:
            if line == CLEAR:
                messages = list(opening)
                continue
            messages.append(turn_of("user", line))
            answer = ""
            for piece in model.answer(Chat(messages, None, THINKING if think else {})):
                print(piece, end="", file=output, flush=True)
                answer += piece
            print(file=output, flush=True)
            messages.append(turn_of(ASSISTANT, answer))
