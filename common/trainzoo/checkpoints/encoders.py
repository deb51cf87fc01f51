"""Text encoders other than BERT, which only transformers can build."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from trainzoo.errors import Refusal

OPTION = "encoder_config"  # their config.json; a run has it only if its weights gave it
# These number their positions from after the padding token's id.
_LATE_STARTERS = ("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer")
_UNUSED_POSITIONS = 2
_OF_THE_FILE = ("architectures", "id2label", "label2id", "num_labels", "problem_type", "dtype", "torch_dtype")
_BACKBONES = {
    "xlm-roberta": "roberta",
    "camembert": "roberta",
    "deberta-v2": "deberta",
    "modernbert": "model",
}
_POSITIONS = "max_position_embeddings"


def options_of(config: Mapping[str, Any]) -> dict[str, Any]:
    if config["model_type"] == "bert":
        return {}
    options: dict[str, Any] = {OPTION: json.dumps({k: v for k, v in config.items() if k not in _OF_THE_FILE})}
    if config["model_type"] in _LATE_STARTERS and isinstance(config.get(_POSITIONS), int):
        options[_POSITIONS] = config[_POSITIONS] - _UNUSED_POSITIONS
    return options


def config_for(model_type: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """A card's options as transformers takes them. Ours count only the positions that a text can have."""
    unused = {_POSITIONS: options[_POSITIONS] + _UNUSED_POSITIONS} if model_type in _LATE_STARTERS else {}
    return {**options, **unused}


def config_of(options: Mapping[str, Any]) -> dict[str, Any] | None:
    """With what --set changed in it. None for BERT."""
    if OPTION not in options:
        return None
    config = json.loads(options[OPTION])
    return {**config, **{name: options[name] for name in config if name in options and name != _POSITIONS}}


def backbone_of(options: Mapping[str, Any]) -> str | None:
    """The part of the network that is not the task's head. None for BERT."""
    config = config_of(options)
    return _BACKBONES.get(config["model_type"], config["model_type"]) if config else None


def require_framework(options: Mapping[str, Any], framework: str) -> None:
    if (config := config_of(options)) and framework != "pytorch":
        raise Refusal(
            f"These are weights of a {config['model_type']} network, and {framework} has only BERT. "
            "Pass -f pytorch, which runs transformers' own, or start from a BERT."
        )
