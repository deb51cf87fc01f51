"""What a run's options say of T5 and of Whisper, in any framework."""

from __future__ import annotations

import json
from typing import Any, Mapping

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal

Options = Mapping[str, Any]
POSITIONS_A_SECOND = 50  # of Whisper's encoder
# T5 was trained in bf16, and FLAN-T5-Small's feed-forward layers give 200,000, where fp16 ends at 65,504.
FP16_HEADROOM = 32


def is_tied(options: Options) -> bool:
    """T5 1.1, FLAN-T5 and mT5 have a head of their own. transformers 5 says so under another name, and ties it."""
    return options.get("scale_decoder_outputs", True) and options.get("tie_word_embeddings", True)


def require_audio_window(config: ModelConfig) -> None:
    longest = config.options["max_source_positions"] // POSITIONS_A_SECOND
    if config.settings["audio_window"] > longest:
        raise Refusal(f"This network hears {longest} s at a time. Pass --audio-window {longest}, or less.")


def banned_tokens(options: Options) -> dict[str, list[int]]:
    """Those that Whisper never generates, and those that it does not begin with."""
    published = json.loads(options.get("config", "{}"))
    return {
        name: [token for token in published.get(name) or () if token < options["vocab_size"]]
        for name in ("suppress_tokens", "begin_suppress_tokens")
    }
