"""How a chat model is asked to generate, in `chat`, in `predict` and from Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trainzoo import values as v
from trainzoo.errors import Refusal

SAMPLING = {
    "max_new_tokens": (v.whole(1), "the longest answer; else 512 tokens in chat, and 256 in predict"),
    "temperature": (v.number(), "draw the tokens at this temperature; else the likeliest is taken"),
    "top_p": (v.number(0, 1, above=True), "draw among the likeliest tokens that make up this share"),
    "seed": (v.whole(0, 2**31 - 1), "of the draws; else 0"),
}


def asked_for(values: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: values.get(name) for name in ("system", "think", *SAMPLING)}
    return {name: value for name, value in given.items() if value is not None and value is not False}


def require_temperature(asked: Mapping[str, Any]) -> None:
    if asked.get("top_p", 1) < 1 and not asked.get("temperature"):
        raise Refusal("--top-p is for drawing tokens. Pass --temperature too.")
