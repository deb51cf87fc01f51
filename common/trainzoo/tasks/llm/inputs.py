"""What `predict` is asked: texts and their files, as for any text model, and from Python whole chats."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trainzoo.errors import Refusal
from trainzoo.tasks.inputs import text
from trainzoo.tasks.inputs.plain import Input
from trainzoo.tasks.llm.readers import tables
from trainzoo.tasks.llm.readers.forms import Form
from trainzoo.tasks.llm.readers.record import Record


class InputFinder(text.InputFinder):
    def of_value(self, given: Any, spare: Path) -> list[Input]:
        """A chat is a list of turns, or a record as a table's row is."""
        is_turns = (
            isinstance(given, (list, tuple)) and given and all(isinstance(turn, Mapping) for turn in given)
        )
        if not (is_turns or isinstance(given, Mapping)):
            return super().of_value(given, spare)
        row = {"messages": list(given)} if is_turns else given
        if "role" in row:
            raise Refusal("One turn is no chat. Pass a list of turns, or a list of such lists.")
        try:
            question, whole = tables.asked(Form([row]), Record(row))
        except ValueError as error:
            return [Input("", error=f"A chat cannot be answered: {error}.")]
        return [Input(question, whole=whole)]
