"""An Ollama Modelfile. Its template is in Go's language, and is made of what the model's own writes around turns."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trainzoo.tasks.llm.messages import ASSISTANT, Chat, turn_of
from trainzoo.tasks.llm.template import PROBE, ChatTemplate, as_json
from trainzoo.tasks.llm.template.rewriting import Rewriter

SAMPLING = {"temperature": 1.0, "top_k": 50, "top_p": 1.0, "min_p": 0.0}  # with transformers' defaults
TEMPLATE = (
    "{{ if .System }}%s{{ .System }}%s{{ else }}%s{{ end }}{{ range $i, $_ := .Messages }}"
    "{{ $last := eq (len (slice $.Messages $i)) 1 }}"
    '{{ if eq .Role "user" }}{{ .Content }}{{ if $last }}%s{{ else }}%s{{ end }}'
    '{{ else if eq .Role "assistant" }}{{ .Content }}{{ if not $last }}%s{{ end }}{{ end }}{{ end }}'
)


def _around(template: ChatTemplate, roles: Sequence[str]) -> list[str] | None:
    """The texts before, between and after the turns. None if the turns are not all written, in their order."""
    chat = Chat([turn_of(role, f"{PROBE}{place}") for place, role in enumerate(roles)])
    parts = re.split(rf"{PROBE}(\d)", template.tried(Rewriter(template)(chat), asking=True))
    return parts[::2] if parts[1::2] == list(map(str, range(len(roles)))) else None


def go_template(template: ChatTemplate) -> str | None:
    """None for a template that writes a turn in a way that depends on its place."""
    talk = ["user", ASSISTANT, "user", ASSISTANT, "user"]
    led, bare, single = (_around(template, roles) for roles in (["system", *talk], talk, talk[:1]))
    if not (led and bare and single) or (led[2:], bare[3:5], single) != (bare[1:], bare[1:3], bare[::5]):
        return None
    # As strings of Go, in which braces and quotes mean nothing.
    return TEMPLATE % tuple(f"{{{{ {as_json(text)} }}}}" for text in (*led[:2], bare[0], bare[5], *bare[1:3]))


def modelfile(file: str, template: ChatTemplate, generation: Mapping[str, Any]) -> str:
    """Ollama's own defaults would draw tokens and penalise repeats."""
    lines, text = [f"FROM ./{file}"], go_template(template) if template.source else "{{ .Prompt }}"
    lines += [f'TEMPLATE """{text}"""' if text else "# Ollama takes the chat template from the GGUF file."]
    stops = [template.tokenizer.native.id_to_token(token) or "" for token in sorted(template.stops - {-1})]
    lines += [f'PARAMETER stop "{stop}"' for stop in stops if stop.isprintable() and '"' not in stop]
    wanted = SAMPLING if generation.get("do_sample") else {}
    values = {"temperature": 0, **{name: generation.get(name, usual) for name, usual in wanted.items()}}
    values["repeat_penalty"] = generation.get("repetition_penalty", 1)
    lines += [f"PARAMETER {name} {value}" for name, value in values.items() if type(value) in (int, float)]
    return "\n".join([*lines, ""])
