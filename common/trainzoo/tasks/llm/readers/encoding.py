"""From texts, chats and preference pairs to samples, and the groups that stay in one split."""

from __future__ import annotations

import hashlib
import itertools
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, List, Tuple

import numpy as np

from trainzoo.data.keys import key_of
from trainzoo.data.language.splits import TextSplit
from trainzoo.data.language.tokens import in_batches
from trainzoo.data.ragged import Ragged, Spool
from trainzoo.data.reading.reader import Contents, Search
from trainzoo.data.stores import digest_of
from trainzoo.errors import Refusal
from trainzoo.tasks.llm.messages import Message
from trainzoo.tasks.llm.readers.record import Example
from trainzoo.tasks.llm.samples import SequenceStore, cut, digested, sequence_of, sequences_of, stretches
from trainzoo.tasks.llm.template import ChatTemplate
from trainzoo.tasks.llm.template.turns import Turns

# A sample, the keys of its group, and whether it is rated bad.
Keyed = Tuple[List[np.ndarray], Tuple[int, ...], bool]
TEXT, CHATS, PAIRS, RATED = "plain text", "chats", "preference pairs, for DPO", "rated answers, for KTO"
PLAIN_SUFFIXES = (".txt", ".text", ".raw")
RECORDS_AT_ONCE = 16
SHOWN_CHARACTERS = 400  # of each trained or untrained stretch
MOST_SEQUELS = 8  # an opening that goes on in more ways than this is a greeting


def _opening_keys(messages: Sequence[Message]) -> tuple[int, int]:
    """Of the first question; and of that with the system message and the second."""
    system = [" ".join(turn["content"].split()) for turn in messages if turn["role"] == "system"]
    asked = [" ".join(turn["content"].split()) for turn in messages if turn["role"] == "user"]
    return key_of("".join(asked[:1] or system[:1])), key_of("\n".join([*system[:1], *asked[:2]]))


def _prompt_keys(openings: np.ndarray) -> np.ndarray:
    """From a row of `_opening_keys` for each sample. "Hello" alone does not make chats one group."""
    firsts, sequels = np.unique(np.unique(openings, axis=0)[:, 0], return_counts=True)
    return np.where(np.isin(openings[:, 0], firsts[sequels > MOST_SEQUELS]), openings[:, 1], openings[:, 0])


class Encoder:
    def __init__(self, search: Search, template: ChatTemplate) -> None:
        self.search, self.template, self.most = search, template, search.requirements.max_length
        self.form, self.first, self.cut = "", "", 0
        self.chats = self.too_long = 0  # the second counts those that are cut or left out
        self.first_rated: dict[bool | None, str] = {}  # where each verdict first stands
        self.turns = Turns(template, self.most)

    def _checked(self, examples: Iterable[Example]) -> Iterator[Example]:
        for example in examples:
            where, found, *_ = example
            form = TEXT if isinstance(found, str) else CHATS if len(found) == 1 else PAIRS
            self.form, self.first = self.form or form, self.first or where
            if form != self.form:
                raise Refusal(f"{where} has {form}, and {self.first} {self.form}. A run takes one form.")
            self.first_rated.setdefault(example.is_good, where)
            if {False, None} <= self.first_rated.keys():
                raise Refusal(
                    f"{self.first_rated[False]} calls its answer bad, which is data for KTO, and "
                    f"{self.first_rated[None]} has no rating. Rate every answer, or remove the bad ones."
                )
            yield example

    def _blocks(self, examples: Iterable[Any]) -> Iterator[Keyed]:
        """A document begins as the tokenizer begins one, and is cut into samples that do not see one another."""
        probe, end = self.template.tokenizer.native.encode("a"), self.template.end_of_text
        start = probe.ids[: probe.special_tokens_mask.index(0)]
        document: list[int] = []
        key, is_ended = 0, False  # a text that a chat template has written has its last token already

        def ended() -> list[Keyed]:
            rest = document if is_ended or end < 0 else [*document, end]
            return [([sequence_of(rest)], (key,), False)] if len(rest) > 1 and document != start else []

        for where, text, group, *_, begins in examples:
            ids = self.template.ids(text)
            if begins:
                yield from ended()
                document = [] if ids[: len(start)] == start else list(start)
                is_corpus = where.lower().endswith(PLAIN_SUFFIXES)
                key = 0 if is_corpus else group or key_of(text)
            document += ids
            is_ended = text.rstrip().endswith(self.template.named.get("eos_token") or "<|endoftext|>")
            whole = len(document) // self.most * self.most
            yield from (
                ([block], (key,), False) for block in sequence_of(document[:whole]).reshape(-1, self.most)
            )
            document = document[whole:]
        yield from ended()

    def _chats(self, examples: Iterable[Any]) -> Iterator[Keyed]:
        for batch in in_batches(examples, RECORDS_AT_ONCE):
            for example, sides in zip(batch, self.turns.encode([each[:2] for each in batch])):
                # A side of a pair is one sequence: that of its last answer.
                whole = [[side[-1] for side in sides if side]] if len(sides) > 1 else [[s] for s in sides[0]]
                kept = [[cut(sequence, self.most) for sequence in sample] for sample in whole]
                kept = [sample for sample in kept if len(sample) == len(sides) and all(map(len, sample))]
                is_cut = any(len(sequence) > self.most for sample in whole for sequence in sample)
                self.chats, self.too_long = self.chats + 1, self.too_long + (is_cut or not kept)
                if not kept:
                    kind = f"records with no trained token in their first {self.most} (--max-length)"
                    self.search.leave_out(kind, example.where)
                    continue
                self.cut += is_cut
                keys = (*_opening_keys(example.found[0].messages), example.group, example.context)
                yield from ((sample, keys, example.is_good is False) for sample in kept)

    def split(self, source: str, examples: Iterable[Example]) -> TextSplit:
        ids, trained, digest = Ragged.builder(np.int32), Spool(bool), hashlib.sha256()
        first_lengths, keys, are_bad = array("q"), array("Q"), array("B")
        checked = self._checked(examples)
        first = list(itertools.islice(checked, 1))  # which sets the form
        encode = self._blocks if self.form == TEXT else self._chats
        for sides, own, is_bad in encode(itertools.chain(first, checked)):
            whole = np.concatenate(sides) if sides[1:] else sides[0]
            ids.append(whole["id"])
            trained.extend(whole["trained"])
            digest.update(digested(whole).tobytes())
            first_lengths.append(len(sides[0]))
            keys.extend(own)
            are_bad.append(is_bad)
        store = SequenceStore(**vars(ids.finish(source)), trained=trained.finish())
        digest.update(store.bounds.tobytes() + are_bad.tobytes() * any(are_bad))
        split = TextSplit(
            store,
            np.array(are_bad, np.uint8),
            digest.hexdigest(),
            special_tokens=self.template.tokenizer.special_tokens,
            first_lengths=np.array(first_lengths) if self.form == PAIRS else None,
        )
        if self.form == TEXT:
            split.named_groups["document"] = np.array(keys, np.uint64)
        elif keys:
            split.named_groups["prompt"] = _prompt_keys(np.array(keys, np.uint64).reshape(-1, 4)[:, :2])
            split.group_by(keys[2::4])
            split.group_by(keys[3::4], "context")
        return split

    def shown(self, sequence: np.ndarray) -> str:
        parts, shown, half = stretches(sequence, self.template.tokenizer.native), "", SHOWN_CHARACTERS // 2
        for text, is_trained in parts[:4]:
            text = repr(text if len(text) <= SHOWN_CHARACTERS else f"{text[:half]} … {text[-half:]}")[1:-1]
            shown += f"«{text}»" if is_trained else text
        return f"{shown} …" if len(parts) > 4 else shown


def contents(
    sources: Sequence[tuple[str, Iterable[Example]] | None], search: Search, template: ChatTemplate
) -> Contents:
    encoder = Encoder(search, template)
    train, val = (source and encoder.split(*source) for source in sources)
    if train and encoder.first_rated.keys() == {False}:
        raise Refusal(
            f"Every answer is rated bad, from {encoder.first_rated[False]} on. If that column is no rating, remove it."
        )
    search.notices += [f"{change} (in {n:,} of the records)." for change, n in encoder.turns.changes.items()]
    if encoder.cut:
        count, most = encoder.cut, encoder.most
        search.notices.append(f"{count:,} samples are cut to {most} tokens. --max-length sets that.")
    if first := train or val:
        shown = encoder.shown(sequences_of(first, 0)[0])
        search.notices.append(f"The first sample, with its trained tokens between « and »: {shown}")
    shares = {"max_length": encoder.too_long / max(encoder.chats, 1)}
    # Stored jobs know their pairs by a fingerprint that has these two names.
    sides = ["chosen", "rejected"] if encoder.form == PAIRS else []
    fingerprint = digest_of([sides, *(split.digest for split in (train, val) if split)])
    form = RATED if False in encoder.first_rated else encoder.form
    return Contents(form, train, val, fingerprint=fingerprint, cut=shares)
