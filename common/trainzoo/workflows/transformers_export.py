"""A text model as a folder that transformers loads. Our names are its own, so this needs no framework."""

from __future__ import annotations

import re
from pathlib import Path

from trainzoo import files
from trainzoo.card import ModelCard
from trainzoo.checkpoints import encoders
from trainzoo.checkpoints.format import CheckpointInfo, read_tokenizer
from trainzoo.checkpoints.sources import load_weights
from trainzoo.checkpoints.tensors import write_safetensors
from trainzoo.data.language.tokens import Tokenizer
from trainzoo.errors import Refusal

_OUR_OPTIONS = ("max_predictions", "overlap", "longest_answer")
_SPECIAL_TOKENS = {
    **{f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")},
    **dict.fromkeys(("bos_token", "eos_token"), "<|endoftext|>"),
}
_LOADER = '''"""Loads the exported network. Run it from this folder; it needs no trainzoo."""

from transformers import AutoTokenizer, {name}

model = {name}.from_pretrained(".")
tokenizer = AutoTokenizer.from_pretrained(".")
'''


def _special_tokens(tokenizer: Tokenizer) -> dict[str, str]:
    native, ids = tokenizer.native, tokenizer.special_tokens
    found = {name: token for name, token in _SPECIAL_TOKENS.items() if native.token_to_id(token) is not None}
    if ids.start >= 0:
        own = {"pad": ids.pad, "cls": ids.start, "sep": ids.separator, "mask": ids.mask}
        found.update({f"{name}_token": str(native.id_to_token(at)) for name, at in own.items() if at >= 0})
    return found


def export_transformers(card: ModelCard, checkpoint: Path, info: CheckpointInfo, folder: Path) -> None:
    if card.transformers is None:
        raise Refusal(f"{card.name} has no form in transformers: its card names no `transformers` class.")
    kind = re.split(r"For|LMHead", card.transformers)[0].lower()
    options = {name: value for name, value in info.settings["options"].items() if name not in _OUR_OPTIONS}
    other = encoders.config_of(options)
    config = other or {
        "architectures": [card.transformers],
        "model_type": kind,
        **encoders.config_for(kind, options),
    }
    loader = "AutoModel" + card.transformers[len(kind) :] if other else card.transformers
    config.update(card.task_spec.find("export", "TRANSFORMERS_CONFIG", required=False) or {})
    if info.classes:
        config["id2label"] = dict(enumerate(info.classes))
        config["label2id"] = {name: label for label, name in enumerate(info.classes)}
    write_safetensors(folder / "model.safetensors", load_weights(checkpoint).tensors, {"format": "pt"})
    if description := read_tokenizer(checkpoint):
        (folder / "tokenizer.json").write_text(description, encoding="utf-8")
        special = _special_tokens(tokenizer := Tokenizer(description))
        if "eos_token" in special and not other:
            config["bos_token_id"] = config["eos_token_id"] = tokenizer.special_tokens.end_of_text
        has_segments = config.get("type_vocab_size", 0) > 1
        inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if has_segments else [])]
        settings = {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": inputs, **special}
        settings["model_max_length"] = info.settings["max_length"]
        files.write_json(folder / "tokenizer_config.json", settings)
    files.write_json(folder / "config.json", config)
    (folder / "load.py").write_text(_LOADER.format(name=loader))
