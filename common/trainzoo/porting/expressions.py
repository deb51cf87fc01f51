"""Python text for literals, and for forms with their operands."""

from __future__ import annotations

import ast
import functools
import keyword
import math
from collections.abc import Callable, Iterable
from typing import Any


def joined(items: Iterable[str], kind: type = tuple) -> str:
    texts = list(items)
    return f"[{', '.join(texts)}]" if kind is list else f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def literal(value: Any, inner: Callable[[Any], str] | None = None) -> str:
    if isinstance(value, (list, tuple)):
        return joined(map(inner or literal, value), type(value))
    if isinstance(value, float) and not math.isfinite(value):
        return {math.inf: "math.inf", -math.inf: "-math.inf"}.get(value, "math.nan")
    return repr(value)


@functools.lru_cache(maxsize=None)
def _tree(text: str) -> str | None:
    try:
        return ast.dump(ast.parse(text))
    except SyntaxError:
        return None


def filled(form: str, /, **operands: str) -> str:
    """With brackets around each operand that needs them."""
    blank = dict.fromkeys(operands, "_")

    def needs_brackets(name: str, text: str) -> bool:
        if text.isidentifier() or (bracketed := _tree(form.format(**{**blank, name: f"({text})"}))) is None:
            return False
        return bracketed != _tree(form.format(**{**blank, name: text}))

    return form.format(
        **{name: f"({text})" if needs_brackets(name, text) else text for name, text in operands.items()}
    )


def is_attribute(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("__")


def unused(name: str, taken: Any) -> str:
    return next(
        each for number in range(1, 10_000) if (each := f"{name}{number if number > 1 else ''}") not in taken
    )
