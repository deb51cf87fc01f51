"""One record as a text, a chat or a pair of chats: Alpaca's form, ShareGPT's, OpenAI's, TRL's and ms-swift's."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trainzoo.data.cells import cell_of, number_in
from trainzoo.data.reading.account import kind_of
from trainzoo.tasks.llm.messages import ASSISTANT, REASONING, Chat, Message, is_empty, turn_of
from trainzoo.tasks.llm.readers import names, prompts
from trainzoo.tasks.llm.readers.names import ANSWERS, CHOSEN, CONTEXTS, QUESTIONS, REJECTED, TEXTS
from trainzoo.tasks.llm.readers.record import Record, key_of_column, listed, truth_of
from trainzoo.tasks.llm.readers.turns import NO_MEDIA, as_text, is_part, is_turn, turns_in

_VERDICT_WORDS = {
    **dict.fromkeys(("good", "desirable", "chosen", "thumbs_up", "like", "👍"), 1),
    **dict.fromkeys(("bad", "undesirable", "rejected", "thumbs_down", "dislike", "👎"), 0),
}
_CANDIDATES = re.compile(r"(response|completion|answer|output|candidate|choice)(s|_?[ab012])")
_END_TOKENS = re.compile(r"(\s|<[^<>]{1,30}>)*")
NAME_COLUMNS = "--text-column and --label-column name the columns of a question and its answer"
EXPECTED = (
    "Expected `messages` or `conversations`; `instruction` and `output`; `prompt` and `completion`; `chosen` and "
    f"`rejected`; or `text`. {NAME_COLUMNS}"
)


def _shared(first: Sequence[Message], second: Sequence[Message]) -> int:
    """How many turns two chats begin with alike."""
    said = ([(t["role"], t["content"].strip(), t.get("tool_calls")) for t in own] for own in (first, second))
    return [*(one == other for one, other in zip(*said)), False].index(False)


def _verdict(value: Any) -> bool | None:
    truth = _VERDICT_WORDS.get(key_of_column(value), truth_of(value))
    return truth == 1 if truth in (-1, 0, 1) else None


def _number(record: Record, key: str) -> float | None:
    return number_in(cell_of(record.values[key]))


def _judges(key: str, sample: Sequence[Record]) -> bool:
    """Whether the column calls answers good or bad, and is not the number of the class that they name."""
    rated = [record for record in sample if record.filled([key])]
    verdicts = [_verdict(record.values[key]) for record in rated]
    is_unrated = (
        key in names.RATINGS and True not in verdicts and all(_number(own, key) is not None for own in rated)
    )
    if 10 * verdicts.count(None) > len(verdicts) or (rated and is_unrated):
        return False
    if key == "correct" and any(map(prompts.choices, rated)):  # the place of the right choice
        return False
    words = ["".join(record.texts(("output", "answer"))) for record in rated]
    is_class = key == "label" and len(rated) > 4 and all(word.isalpha() for word in words)
    return not (is_class and len({*words}) == len({*verdicts}) == len({*zip(words, verdicts)}) == 2)


def _scores_disagree(record: Record) -> bool:
    chosen, rejected = (
        truth_of(next((record.values[key] for key in record.filled(keys)), None))
        for keys in ((f"{side}_score", f"score_{side}", f"{side}_rating") for side in ("chosen", "rejected"))
    )
    return chosen is not None and rejected is not None and chosen < rejected


def _text_repeats(record: Record) -> bool:
    whole = "".join(record.texts(TEXTS))
    asked, answered = record.texts((*QUESTIONS, "input")), record.texts(ANSWERS)
    if asked:
        return any(part in whole for part in asked) and all(part in whole for part in answered[:1])
    # An answer that only quotes its text may stand anywhere in it.
    parts = map(whole.rpartition, answered)
    return any(before and _END_TOKENS.fullmatch(after) for before, _, after in parts)


def _answer(record: Record, keys: Sequence[str]) -> Any:
    filled = record.filled(keys)
    if len({str(record.values[key]).strip() for key in filled}) > 1:
        columns = " and ".join(f"`{record.column_names[key]}`" for key in filled)
        raise ValueError(f"{columns} differ, and each could be the answer. Name it with --label-column")
    for key in filled:
        value = record.values[key]
        if isinstance(value, dict) and "answer_start" in value:  # SQuAD's, where each is right
            value = record.values[key] = next(iter(listed(value.get("text"))), "")
        if isinstance(value, (list, dict)) and not all(is_turn(own) or is_part(own) for own in listed(value)):
            raise ValueError(
                f"`{record.column_names[key]}` is a list or an object, and an answer is one text or turns"
            )
    record.used.update(filled)
    return record.take(keys)


def _thought(record: Record, answer: str) -> str:
    """One that the answer has already is not repeated. A word such as Nemotron's `on` is no thought."""
    for key in record.filled(names.THOUGHTS):
        thought = "".join(record.texts([key]))
        if key == "reasoning_content" or (len(thought.split()) > 1 or not thought.isascii()):
            if thought and thought in answer:
                record.used.add(key)
            elif "</think>" not in answer:
                return as_text(record.take([key]))
    return ""


def _more_contexts(record: Record) -> list[str]:
    """Those of text, that the question does not quote."""
    keys = record.filled(names.BESIDE_A_QUESTION) if record.has(QUESTIONS) else []
    record.use_if_in(keys, asked := "\n".join(record.texts((*QUESTIONS, *CONTEXTS))))
    parts = {key: listed(record.values[key]) for key in keys}
    return [
        key
        for key, own in parts.items()
        if all(isinstance(part, str) and not kind_of(part) for part in own)
        and not any(part.strip() in asked for part in own)
    ]


class Form:
    """What a file's columns mean. `sample` are its first records; the flags name `questions` and `answers`."""

    def __init__(
        self, sample: Sequence[Mapping[Any, Any]], questions: Sequence[str] = (), answers: Sequence[str] = ()
    ) -> None:
        self.questions, self.answers = list(map(key_of_column, questions)), list(map(key_of_column, answers))
        records = list(map(Record, sample))
        # Its text is the other fields, written out.
        self.text_is_whole = 2 * sum(map(_text_repeats, records)) > len(records)
        self.is_reversed = 2 * sum(map(_scores_disagree, records)) > len(records) > 2
        self.verdicts = [key for key in names.VERDICTS if key not in self.answers and _judges(key, records)]

    def _texts(self, record: Record) -> list[str]:
        return [] if self.text_is_whole else [key for key in record.has(TEXTS) if key not in self.questions]

    def answer_keys(self, record: Record) -> list[str]:
        if self.answers or (self.text_is_whole and {*self.questions} & {*TEXTS}):
            return self.answers
        if own := [key for key in record.has(ANSWERS) if key not in self.questions]:
            return own
        if not self.questions and self._texts(record) and record.has(["summary"]):
            return ["summary"]
        if not (self.questions or record.has((*QUESTIONS, *CONTEXTS, *names.OTHER_QUESTIONS))):
            return []
        others = record.has(names.OTHER_ANSWERS) or (["a"] if record.has("qab") == ["q", "a"] else [])
        return others or (self._texts(record) if record.has((*QUESTIONS, "input")) else [])

    def question_keys(self, record: Record, answers: Sequence[str]) -> list[str]:
        if self.questions:
            return self.questions
        texts = [] if record.has(CONTEXTS) and record.has(QUESTIONS) else self._texts(record)
        users = record.has(names.USERS) if ASSISTANT in answers else []
        parts = (*record.has(QUESTIONS), *users, *record.has(CONTEXTS), *_more_contexts(record), *texts)
        keys = [key for key in parts if key not in answers]
        return keys or [key for key in record.has(names.OTHER_QUESTIONS) if key not in answers]

    def listed_turns(self, record: Record) -> list[Message]:
        return [] if self.questions else prompts.listed_turns(record)

    def opening(self, record: Record, turns: list[Message], answers: Sequence[str]) -> list[Message]:
        return prompts.opening(record, turns, self.question_keys(record, answers), answers)

    def _answered(self, record: Record, opening: list[Message], keys: Sequence[str]) -> list[Message]:
        """An answer may be several turns, and may repeat the chat before it."""
        answer = _answer(record, keys)
        is_transcript = any(text.endswith("\n\nAssistant:") for text in record.texts(QUESTIONS))
        if is_transcript and isinstance(answer, str):
            answer = answer.lstrip(" ")  # the space after the name
        if (own := turns_in(answer, transcripts=bool({*keys} & {*CHOSEN, *REJECTED}))) is None:
            own = [turn_of(ASSISTANT, as_text(answer))]
            if not record.has(REJECTED) and (thought := _thought(record, as_text(answer))):
                own[0]["reasoning_content"] = thought
        if own[0]["role"] not in ("system", "user"):
            return opening + own
        if own[0]["role"] == "user" and opening and opening[0]["role"] == "system":
            own = [opening[0], *own]
        said = "\n".join(turn["content"] for turn in own)
        record.used -= {*QUESTIONS, *CONTEXTS, *names.SYSTEMS}
        record.use_if_in((*QUESTIONS, *CONTEXTS, *names.SYSTEMS), said)
        repeated = min(_shared(opening, own), len(own) - 1)
        record.used.update(record.has(QUESTIONS) if repeated == len(opening) else ())
        return prompts.untrained(own[:repeated]) + own[repeated:]

    def _pair(self, record: Record, turns: list[Message]) -> list[list[Message]]:
        """Only the turns from where the two chats part are compared."""
        chosen, rejected = record.has(CHOSEN) or self.answer_keys(record), record.has(REJECTED)
        opening = self.opening(record, turns, [*chosen, *rejected])
        is_whole = bool(turns) and opening[-1]["role"] == ASSISTANT  # its last turn is the chosen answer
        if not rejected or not (chosen or is_whole):
            raise ValueError("it has only one of `chosen` and `rejected`")
        if self.is_reversed:
            raise ValueError(
                "by their scores, most `rejected` answers are the better ones. Swap the two columns"
            )
        is_index = all(str(record.values[key]).isdecimal() for key in (*chosen, *rejected))
        if is_index and any(map(_CANDIDATES.fullmatch, record.values)):
            raise ValueError(
                "`chosen` and `rejected` are indexes. Write the two answers' texts in their place"
            )
        before = opening[:-1] if is_whole else opening
        sides = [self._answered(record, before, keys) if keys else opening for keys in (chosen, rejected)]
        shared = min(_shared(*sides), *(len(own) - 1 for own in sides))
        return [prompts.untrained(own[:shared]) + own[shared:] for own in sides]

    def _chat(self, record: Record, turns: list[Message], keys: Sequence[str]) -> list[Message]:
        has_label = "label" in record.values and "label" not in self.verdicts
        if has_label and {*keys} & {*TEXTS} and not (turns or self.answers):
            raise ValueError("its text and its `label` could each be the answer. Name it with --label-column")
        opening = self.opening(record, turns, keys)
        is_whole = turns and opening[-1]["role"] == ASSISTANT and not is_empty(opening[-1])
        if turns and not self.answers and (is_whole or not keys):
            record.use_if_in(keys, (last := opening[-1])["content"])
            is_bare = is_whole and not last.keys() & {*REASONING}
            if is_bare and (thought := _thought(record, last["content"])):
                return [*opening[:-1], {**last, "reasoning_content": thought}]
            return opening
        answer, listing = str(_answer(record, keys)), prompts.choices(record)
        if listing and answer.isdecimal() and not any(answer in choice for choice in listing):
            raise ValueError(
                f"its answer, {answer}, is an index into its choices. Write the choice's letter or text"
            )
        is_replaced = turns and opening[-1]["role"] == ASSISTANT
        return self._answered(record, opening[:-1] if is_replaced else opening, keys)

    def _read(self, record: Record) -> str | list[list[Message]]:
        turns = self.listed_turns(record)
        if not self.answers and (record.has(CHOSEN) or record.filled(REJECTED)):
            return self._pair(record, turns)
        keys = self.answer_keys(record)
        if turns or (keys and self.question_keys(record, keys)):
            return [self._chat(record, turns, keys)]
        if self.questions and not self.answers:
            return "\n".join(as_text(record.take([key])) for key in record.filled(self.questions))
        if record.has(names.TURNS):
            return [[]]
        if record.has(TEXTS) and not self.answers:
            return as_text(record.take(TEXTS))
        raise ValueError(f"it has {', '.join(list(record.values)[:10]) or 'nothing'}. {EXPECTED}")

    def is_good(self, record: Record) -> bool | None:
        """None if nothing rates its answer."""
        verdicts = {key: _verdict(record.take([key])) for key in record.filled(self.verdicts)}
        if verdicts.get("label") is False and (number := _number(record, "label")) is not None:
            raise ValueError(
                f"its `label` is {number:g}, which may be a class, or call the answer bad. For KTO, write true and "
                "false, or name the column `desirable`. Otherwise remove the column"
            )
        if {True, False} <= {*verdicts.values()}:
            columns = " and ".join(f"`{record.column_names[key]}`" for key in verdicts)
            raise ValueError(f"{columns} differ on whether the answer is good. Keep one of them")
        return next((verdict for verdict in verdicts.values() if verdict is not None), None)

    def parse(self, record: Record) -> str | list[Chat]:
        """A text, one chat, or the chosen and the rejected one. Raises ValueError."""
        found = self._read(record)
        if record.filled(names.MEDIA if isinstance(found, str) else names.MEDIA + names.MEDIA_LINKS):
            raise ValueError(NO_MEDIA)
        if isinstance(found, str):
            return found
        record.used.update(record.has(TEXTS) if self.text_is_whole else ())
        for roles in ([message["role"] for message in messages] for messages in found if messages):
            if ASSISTANT not in roles:
                raise ValueError("the chat has no assistant turn, so there is nothing to learn from it")
            if roles[0] == ASSISTANT and "user" not in roles:
                raise ValueError("the answer has no question before it")
        return [prompts.chat_of(record, messages) for messages in found]
