"""Chats that take several rows of a table: a turn in each, or a question and its answer in each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Dict, List, Tuple

from trainzoo.data.cells import cell_of, number_in, simplified
from trainzoo.data.language.tokens import in_batches
from trainzoo.data.reading.reader import Search
from trainzoo.data.tables.columns import is_id_name
from trainzoo.data.tables.groups import CHATS
from trainzoo.errors import Refusal
from trainzoo.tasks.llm.messages import ASSISTANT, Chat, is_empty
from trainzoo.tasks.llm.readers import names
from trainzoo.tasks.llm.readers.record import Example, Record

Rows = List[Tuple[str, Dict[str, Any]]]  # each with its place
_CHAT = re.compile(
    r"(conv(ersation|o)?|dialog(ue)?|chat|session|thread|sample|example|对话|会话)(id|idx|index|no|number|编号)?"
)
_ORDER = re.compile(
    r"(turn|message|msg|utterance)(id|idx|index|no|number|order)|turn|order|position|seq(uence)?|step|轮次"
)
_PARENTS = ("parent_id", "parent", "parent_message_id")
_OF_CHAT = (*names.SYSTEMS, "tools", "functions", "label", "kto_tag")
MOST_EXCHANGES = 16  # in a sample. One id may stand for months of talk, which --max-length would cut off.


def _role(row: Mapping[str, Any]) -> str:
    return names.ROLES.get(cell_of(Record(row).take(names.SPEAKERS)).lower(), "")


def _order_column(columns: Iterable[str]) -> str | None:
    return next((column for column in columns if _ORDER.fullmatch(simplified(column))), None)


def place_of(row: Mapping[str, Any], order: str | None) -> float | None:
    return number_in(cell_of(row.get(order))) if order else None


def _in_order(rows: list[Any], places: list[Any]) -> list[Any]:
    return rows if None in places else [rows[at] for at in sorted(range(len(rows)), key=places.__getitem__)]


def are_turns(sample: Sequence[Mapping[str, Any]]) -> bool:
    others = (*names.QUESTIONS, *names.ANSWERS, *names.TURNS)
    turns = (own for own in map(Record, sample) if own.has(names.CONTENTS) and not own.has(others))
    return 2 * sum(bool(_role(own.values)) for own in turns) > len(sample)


def _chat_column(sample: Sequence[Mapping[str, Any]], order: str | None) -> str | None:
    """By its name, or else as an id that rows of different roles have in common."""
    columns = [column for column in sample[0] if column != order]
    named = [column for column in columns if _CHAT.fullmatch(simplified(column))]

    def is_shared(column: str) -> bool:
        values = {cell_of(row.get(column)) for row in sample}
        return len({(cell_of(row.get(column)), _role(row)) for row in sample}) > len(values)

    found = named or [column for column in columns if is_id_name(column) and is_shared(column)]
    return next(iter(found), None)


def _by_id(rows: Rows, column: str, order: str | None) -> Iterable[Rows]:
    chats: dict[str, Rows] = {}
    key = ""
    for row in rows:
        key = cell_of(row[1].get(column)) or key  # a sheet's merged cells have their value in the first row
        chats.setdefault(key, []).append(row)
    for chat in chats.values():
        yield _in_order(chat, [place_of(row, order) for _, row in chat])


def _by_starts(rows: Rows, order: str | None, search: Search) -> Iterable[Rows]:
    """Without ids, a chat begins where the turns' numbers or a system message do, or else with each question."""
    roles = [_role(row) for _, row in rows]
    places = [place_of(row, order) or 0 for _, row in rows]
    starts, lead = [at for at in range(1, len(rows)) if places[at] < places[at - 1]], []
    if not starts and "system" in roles[1:]:
        starts = [at for at in range(1, len(rows)) if roles[at] == "system" != roles[at - 1]]
    elif not starts:
        starts = [at for at in range(1, len(rows)) if roles[at - 1 : at + 1] == [ASSISTANT, "user"]]
        lead = rows[:1] if roles[0] == "system" else []
        search.notices.append(
            f"No column says which chat a row belongs to, so each question begins one (the first: {rows[0][0]}). "
            "A `conversation_id` column joins them."
        )
    return [(lead if start else []) + rows[start:end] for start, end in zip([0, *starts], [*starts, None])]


def chats(rows: Rows, harmless: Sequence[str], search: Search) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each as a record with `messages`."""
    if parents := Record(rows[0][1]).has(_PARENTS):
        raise Refusal(
            f"{rows[0][0]}: by its `{parents[0]}`, the turns are a tree of replies. Write each thread that is to be "
            "trained as a list of `messages`."
        )
    order = _order_column(rows[0][1])
    column = _chat_column([row for _, row in rows], order)
    for chat in _by_id(rows, column, order) if column else _by_starts(rows, order, search):
        turns, own = [], {}
        for where, row in chat:
            record = Record(row)
            keys = record.has((*names.SPEAKERS, *names.CONTENTS, *names.TURN_KEYS, *names.WEIGHTS))
            turns.append({key: record.values[key] for key in keys})
            own.update({key: record.take([key]) for key in record.filled(_OF_CHAT)})
            record.used.update(keys)
            search.fields.note(where, row, {*record.known(), *harmless, column or "", order or ""})
        yield chat[0][0], {**own, "messages": turns}


class Exchanges:
    def __init__(self, columns: Sequence[str], ids: Sequence[str], has_cells: bool) -> None:
        self.joins = any(re.match(CHATS, simplified(column)) for column in ids)
        self.order = _order_column(columns) if self.joins else None
        self._carries, self._last = self.joins and has_cells, 0

    def group(self, key: int) -> int:
        """A sheet's merged cells have the chat's id in its first row alone."""
        self._last = key or (self._last if self._carries else 0)
        return self._last

    def joined(self, rows: Iterable[Example]) -> Iterator[Example]:
        chats: dict[int, list[tuple[Example, Chat]]] = {}
        for row in rows:
            if self.joins and row.group and not row.is_listed and (exchange := _exchange(row.found)):
                chats.setdefault(row.group, []).append((row, exchange))
            else:
                yield row
        for chat_rows in chats.values():
            own = _in_order(chat_rows, [row.place for row, _ in chat_rows])
            if not _follow_one_another([chat for _, chat in own]):
                yield from (row for row, _ in own)
                continue
            if bad := [row.where for row, _ in own if row.is_good is False]:
                raise Refusal(
                    f"{bad[0]} calls one answer of a chat of several rows bad. For KTO, give each rated answer "
                    "the chat before it, as `messages` or `history`."
                )
            for part in in_batches(own, MOST_EXCHANGES):
                row, first = part[0]
                later = [turn for _, chat in part[1:] for turn in chat.messages[-2:]]
                yield row._replace(found=[replace(first, messages=first.messages + later)])


def _exchange(found: str | list[Chat]) -> Chat | None:
    """A chat of one question and its answer. One with earlier turns brings its own past."""
    if isinstance(found, str) or len(found) != 1:
        return None
    said = [turn["role"] for turn in found[0].messages if turn["role"] != "system" and not is_empty(turn)]
    last = [turn["role"] for turn in found[0].messages[-2:]]
    return found[0] if said == last == ["user", ASSISTANT] else None


def _follow_one_another(chats: list[Chat]) -> bool:
    """Rather than answer one question in several ways, quote the rows before, or differ in their instructions."""
    asked, answered = ([chat.messages[at]["content"] for chat in chats] for at in (-2, -1))
    quoting = (q in later and answer in later for q, answer, later in zip(asked, answered, asked[1:]))
    settings = [(chat.messages[:-2], chat.tools, chat.variables) for chat in chats]
    is_alike = all(own in (settings[0], ([], None, {})) for own in settings)
    return len(set(asked)) > 1 and is_alike and not any(quoting)
