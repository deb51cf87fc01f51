"""Tuning a large language model: on chats, plain text, pairs of a chosen and a rejected answer, or rated answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trainzoo.networks.lora import LoraSettings
from trainzoo.results.metrics import LOSS, Metric, percent
from trainzoo.settings import TextSettings
from trainzoo.tasks.modalities import Chats
from trainzoo.tasks.text_spec import TEXT_INPUTS, TEXT_KEYS, text_task

LORA_LR, SAMPLE_LR = 2e-4, 5e-5


def _adapt_recipe(asked: Mapping[str, Any], has_weights: bool) -> dict[str, Any]:
    """The sample's own learning rate is for its tiny, new network."""
    if not has_weights:
        return {}
    lr = LORA_LR if asked.get("lora_rank") else None if asked.get("data_path") else SAMPLE_LR
    return {"lr": lr, "lr_batch": None} if lr else {}


TASK = text_task(
    inputs=TEXT_INPUTS,
    metrics=(LOSS, Metric("perplexity", lower_is_better=True), percent("preference_accuracy")),
    settings=(LoraSettings, TextSettings),
    libraries=("text", "tokenizer", "jinja2>=3.0", "psutil>=5.8"),  # psutil sizes the cache for generating
    modality=Chats(counted="counted"),
    adapt_recipe=_adapt_recipe,
    yaml_keys=TEXT_KEYS,
    template="llama",
)
