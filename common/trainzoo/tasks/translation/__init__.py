"""Translation and summaries: a text for a text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from trainzoo import values as v
from trainzoo.results.metrics import Metric
from trainzoo.settings import TextSettings, setting
from trainzoo.settings.declare import ACCURACY
from trainzoo.tasks.spec import ARRAY
from trainzoo.tasks.text_spec import TEXT_INPUTS, TEXT_KEYS, GenerationSettings, text_task


# fmt: off
@dataclass(frozen=True, repr=False, eq=False)
class TranslationSettings:
    """translation and summaries"""

    DEFAULTS: ClassVar[dict] = {"in_card": True, "affects": ACCURACY, "reads": True, "shapes_network": True}
    source_lang: str | None = setting(None, v.text, "the code of the language to translate from, such as en")
    target_lang: str | None = setting(None, v.text, "and into, such as de")
    source_prefix: str | None = setting(
        None, str, "before each source, such as summarize:; else `translate A to B:` for those languages")
    max_target_length: int = setting(128, v.whole(4, 65536), "the most tokens in a target, and in an answer")
# fmt: on


TASK = text_task(
    inputs={**TEXT_INPUTS, "decoder_tokens": ARRAY},
    metrics=(Metric("bleu", "BLEU"), Metric("chrf", "chrF"), Metric("rouge_l", "ROUGE-L")),
    settings=(TranslationSettings, GenerationSettings, TextSettings),
    loss="token_cross_entropy",
    libraries=("text", "tokenizer", "sacrebleu>=2.3,<3", "psutil>=5.8"),
    yaml_keys=TEXT_KEYS,
    template="t5",
)
