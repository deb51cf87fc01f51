"""From a chat to the tokens of its prompt, and from generated tokens to text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from trainzoo.errors import Refusal
from trainzoo.generation.decoder import Decoder
from trainzoo.generation.sampling import Sampling
from trainzoo.generation.scheduler import Request, Scheduler
from trainzoo.tasks.llm.messages import Chat
from trainzoo.tasks.llm.template import ChatTemplate
from trainzoo.tasks.llm.template.rewriting import Rewriter


class Generator:
    def __init__(self, decoder: Decoder, template: ChatTemplate, sampling: Sampling, positions: int) -> None:
        self.scheduler = Scheduler(decoder, template.tokenizer.special_tokens.vocabulary)
        self.template, self.sampling, self.positions = template, sampling, positions
        self.rng, self.stops = np.random.RandomState(sampling.seed), template.stops

    def prompt(self, chat: Chat) -> list[int]:
        """A model without a template goes on from the last text."""
        template = self.template
        if template.source:
            return template.ids(template.render(Rewriter(template)(chat), "The chat", asking=True))
        return template.tokenizer.native.encode(chat.messages[-1]["content"]).ids

    def request(self, prompt: Sequence[int], sampling: Sampling | None = None) -> Request:
        if not 0 < len(prompt) < self.positions:
            raise Refusal(
                f"The prompt has {len(prompt):,} tokens, and must have 1 to {self.positions - 1:,}."
            )
        sampling = sampling or self.sampling
        most = min(sampling.max_new_tokens, self.positions - len(prompt))
        return Request(prompt, self.stops, replace(sampling, max_new_tokens=most))

    def text(self, tokens: Sequence[int]) -> str:
        return self.template.tokenizer.native.decode(tokens, skip_special_tokens=False)

    def pieces(self, tokens: Iterable[int]) -> Iterator[str]:
        """A character may take several tokens, and waits for them."""
        seen, shown, text = [], 0, ""
        for token in tokens:
            seen.append(token)
            if not (text := self.text(seen)).endswith("\N{REPLACEMENT CHARACTER}"):
                yield text[shown:]
                shown = len(text)
        yield text[shown:]

    def answer(self, chat: Chat) -> Iterator[str]:
        request = replace(self.request(self.prompt(chat)), rng=self.rng)
        return self.pieces(token for _, token in self.scheduler.stream([request]))
