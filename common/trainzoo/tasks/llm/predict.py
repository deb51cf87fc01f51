"""Answers: for `predict`, for `chat`, and for the report's examples from before and after training."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trainzoo.data.order import derive_seed
from trainzoo.errors import Refusal
from trainzoo.generation.sampling import Sampling
from trainzoo.generation.scheduler import BATCH_SIZE, WINDOW, Request
from trainzoo.tasks.base import Run, Setup
from trainzoo.tasks.llm.generation import Generator
from trainzoo.tasks.llm.messages import Chat, turn_of
from trainzoo.tasks.llm.readers import tables
from trainzoo.tasks.llm.samples import sequences_of
from trainzoo.tasks.llm.template import ChatTemplate
from trainzoo.tasks.llm.template.thoughts import THINKING
from trainzoo.tasks.texts import tokenizer_of

EXAMPLES, EXAMPLE_TOKENS = 3, 48
TEXT_PROMPT_TOKENS = 16


@contextlib.contextmanager
def generator(setup: Setup, sampling: Sampling, lasting: bool = True) -> Iterator[Generator]:
    template = ChatTemplate(tokenizer_of(setup, "synthetic tokens"))
    positions = setup.settings.options.get("max_position_embeddings", setup.settings.max_length)
    with setup.network.generating(lasting) as decoder:
        yield Generator(decoder, template, sampling, positions)


class Predictor:
    read_table = staticmethod(tables.questions)  # a row is more than a text
    batch_size, window = BATCH_SIZE, WINDOW

    def __init__(self, setup: Setup, run: Run) -> None:
        self.setup, self.stack = setup, contextlib.ExitStack()
        self.generate_with(0)

    def generate_with(
        self, first: int, system: str | None = None, think: bool = False, **sampling: Any
    ) -> None:
        """For the next inputs, of which the first has this place among all."""
        self.first, self.system, self.think, self.sampling = first, system, think, Sampling(**sampling)

    @functools.cached_property
    def model(self) -> Generator:
        return self.stack.enter_context(generator(self.setup, Sampling()))

    def _request(self, row: Mapping[str, Any], place: int) -> Request:
        chat = Chat(**{name: value for name, value in row.items() if name != "expected"})
        is_led = not self.system or chat.messages[0]["role"] == "system"
        messages = chat.messages if is_led else [turn_of("system", self.system or ""), *chat.messages]
        variables = {**(THINKING if self.think else {}), **chat.variables}
        sampling = replace(self.sampling, seed=derive_seed("predict", self.sampling.seed, self.first + place))
        return self.model.request(self.model.prompt(Chat(messages, chat.tools, variables)), sampling)

    def answer_all(self, inputs: Sequence[str | Mapping[str, Any]], top: int) -> list[dict[str, Any]]:
        rows = [
            {"messages": [turn_of("user", given)]} if isinstance(given, str) else given for given in inputs
        ]
        model, answers, requests = self.model, {}, {}
        for number, row in enumerate(rows):
            try:
                requests[number] = self._request(row, number)
            except Refusal as error:
                answers[number] = {"error": str(error)}
        for number, tokens in zip(requests, model.scheduler.complete([*requests.values()], self.batch_size)):
            answers[number] = {"answer": model.text(tokens)}
        expected = ({"expected": row["expected"]} if "expected" in row else {} for row in rows)
        return [{**answers[number], **own} for number, own in enumerate(expected)]


def examples(setup: Setup) -> list[dict[str, str]]:
    """What the network makes of the first prompts of the validation data."""
    split, prompts = setup.splits["val"], []
    for index in range(min(EXAMPLES, len(split))):
        sequence = sequences_of(split, index)[0]
        start = int(np.argmax(sequence["trained"])) or min(TEXT_PROMPT_TOKENS, len(sequence) - 1)
        prompts.append(sequence["id"][:start].tolist())
    with generator(setup, Sampling(EXAMPLE_TOKENS), lasting=False) as model:
        answers = model.scheduler.complete([model.request(prompt) for prompt in prompts])
    return [{"prompt": model.text(p), "answer": model.text(a)} for p, a in zip(prompts, answers)]
