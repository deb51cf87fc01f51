"""A table's records as texts, chats or pairs, with the account of their fields."""

from __future__ import annotations

import contextlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from trainzoo.data import limits
from trainzoo.data.reading.account import LISTS, NUMBERS, Account
from trainzoo.data.reading.reader import Search
from trainzoo.data.tables.columns import TEXT
from trainzoo.data.tables.groups import GroupIds
from trainzoo.data.tables.header import TEXT_NAMES
from trainzoo.data.tables.schema import Table
from trainzoo.errors import Refusal
from trainzoo.tasks.llm.messages import ASSISTANT, Chat, is_trained
from trainzoo.tasks.llm.readers import names, prompts
from trainzoo.tasks.llm.readers.forms import NAME_COLUMNS, Form
from trainzoo.tasks.llm.readers.record import Example, Record
from trainzoo.tasks.llm.readers.rows import Exchanges, are_turns, chats, place_of
from trainzoo.tasks.llm.readers.turns import NO_MEDIA, as_text, turns_in
from trainzoo.text import read_lines

_ROWS_SAMPLED, _MOST_QUESTIONS = 200, 8
_STRUCTS = ("arguments", "parameters", "tools", "functions")


def _without_nulls(value: Any, within: bool = False) -> Any:
    """Arrow has one struct for a column, so each call or tool has all the others' keys, as null."""
    if isinstance(value, dict):
        kept = ((key, own) for key, own in value.items() if own is not None or not within)
        return {key: _without_nulls(own, within or key in _STRUCTS) for key, own in kept}
    return [_without_nulls(own, within) for own in value] if isinstance(value, list) else value


def _opened(path: Path, settings: Mapping[str, Any]) -> tuple[Table, list[str], list[str]]:
    """With the columns that the flags name for the question and the answer."""
    table = Table(path, settings, [*names.COLUMNS, *names.SPEAKERS, *names.CONTENTS])
    return table, table.flagged("text", _MOST_QUESTIONS), table.flagged("label")


def _rows(table: Table, search: Search | None) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, row in table.counted(search):
        yield table.where(number), _without_nulls(row) if table.format.holds_bytes else row


def _is_json(text: str) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text) is not None
    return False


def _note_targets(where: str, path: Path, found: str | list[Chat], account: Account) -> None:
    if isinstance(found, str):
        if found:
            remedy = "Name its column with --text-column."
            account.target(where, found.strip(), f"The text in {path}", remedy, [LISTS])
        return
    for turn in (turn for chat in found for turn in chat.messages if is_trained(turn)):
        if text := turn["content"].strip():
            # JSON is an answer that people teach. What Python prints for a list is a column that was never unpacked.
            allowed = [NUMBERS, LISTS] if _is_json(text) else [NUMBERS]
            account.target(where, text, f"The answer in {path}", f"{NAME_COLUMNS}.", allowed)


def read(path: Path, search: Search, template: str) -> Iterator[Example]:
    """A field that the `template` names is taken to be used by it."""
    table, questions, answers = _opened(path, search.requirements.settings)
    flagged = {"text": questions, "label": answers}
    search.columns.update({role: ",".join(own) for role, own in flagged.items() if own})
    rows, words = _rows(table, search), set(re.findall(r"\w+", template))
    first = list(itertools.islice(rows, _ROWS_SAMPLED))
    if not questions and are_turns([row for _, row in first]):
        first, rows = list(chats([*first, *rows], table.harmless, search)), iter(())
    sample = [row for _, row in first[:_ROWS_SAMPLED]]
    form = Form(sample, questions, answers)
    columns = list({name: 0 for row in sample for name in row})
    ids = GroupIds(path, columns, search, [*questions, *answers])
    exchanges = Exchanges(columns, ids.names, table.has_cells)
    known = {*table.harmless, *ids.names, exchanges.order or ""}

    def parsed(where: str, row: dict[str, Any]) -> Example:
        record = Record(row)
        try:
            found = form.parse(record)
            is_good = form.is_good(record) if isinstance(found, list) and len(found) == 1 else None
        except ValueError as error:
            raise Refusal(f"{where}: {error}.") from None
        record.used.update(record.has({"documents"} & words))
        search.fields.note(where, row, record.known() | known)
        for turn in (turn for chat in (() if isinstance(found, str) else found) for turn in chat.messages):
            if turn.keys() - names.TURN_KEYS:
                search.fields.note(where, turn, names.TURN_KEYS | words, within="messages")
        _note_targets(where, path, found, search.fields)
        group, is_listed = exchanges.group(ids.key(row)), bool(record.has(names.TURNS))
        if is_good is False and not isinstance(found, str):  # the answers before it may be good
            found = [
                replace(chat, messages=[*prompts.untrained(chat.messages[:-1]), *chat.messages[-1:]])
                for chat in found
            ]
        place = place_of(row, exchanges.order)
        return Example(where, found, group, record.context_key(), place, is_listed, is_good)

    return exchanges.joined(itertools.starmap(parsed, itertools.chain(first, rows)))


def refuse_if_records(path: Path) -> None:
    """A .txt file of JSON Lines would be trained as text, braces and all."""
    first = next((line for _, line in read_lines(path, limit=limits.DOCUMENT_CHARACTERS) if line.strip()), "")
    record = json.loads(first) if _is_json(first) else None
    if isinstance(record, dict) and Record(record).has(names.COLUMNS):
        raise Refusal(
            f"{path} holds JSON records, and would be trained as plain text. Rename it to end in .jsonl."
        )


def _answer_text(value: Any) -> str:
    """Nothing for one that training would refuse, since its question can still be answered."""
    with contextlib.suppress(ValueError):
        return turns[-1]["content"] if (turns := turns_in(value)) else as_text(value)
    return ""


def asked(form: Form, record: Record) -> tuple[str, dict[str, Any]]:
    """The last question; and the chat up to it, with the record's own answer as `expected`. Raises ValueError."""
    if record.filled(names.MEDIA + names.MEDIA_LINKS):
        raise ValueError(NO_MEDIA)
    not_answers = names.TEXTS if "instruction" in record.values else ()
    answers = [key for key in form.answer_keys(record) if key not in not_answers]
    messages, known = form.opening(record, form.listed_turns(record), answers), record.filled(answers)
    expected = _answer_text(record.values[known[0]]) if known else ""
    while messages and messages[-1]["role"] == ASSISTANT:
        *messages, last = messages
        expected = expected or last["content"]
    if not messages or messages[-1]["role"] == "system" or not messages[-1]["content"].strip():
        raise ValueError("the question is empty")
    record.used.update({*answers, *record.has((*names.CHOSEN, *names.REJECTED))} - {*names.TEXTS})
    whole = vars(prompts.chat_of(record, messages))
    return messages[-1]["content"], {**whole, "expected": expected} if expected else whole


def questions(
    path: Path, settings: Mapping[str, Any], account: Account
) -> Iterator[tuple[str, Any, str, Any]]:
    """For `predict`: each row's place, the row, its question and its whole chat; or a fault, and None."""
    table, named, _ = _opened(path, settings)
    rows = list(_rows(table, None))
    sample = [row for _, row in rows[:_ROWS_SAMPLED]]
    form = Form(sample, named)
    top = map(Record, sample)
    if not any(form.question_keys(own, ()) or own.has(names.TURNS) or form.listed_turns(own) for own in top):
        table.match(TEXT, text=table.find(*TEXT_NAMES), system=table.find(*names.SYSTEMS))
        form = Form(sample, table.columns["text"])
    for where, row in rows:
        try:
            question, whole = asked(form, record := Record(row))
        except ValueError as error:
            yield where, row, f"{where}: {error}.", None
        else:
            account.note(where, row, {*record.known(), *table.harmless})
            yield where, row, question, whole
