"""A job as a folder for transformers, with its adapters merged in; as an adapter for peft; or as a GGUF file."""

from __future__ import annotations

import functools
from pathlib import Path

from trainzoo import files
from trainzoo.checkpoints.chat import parted
from trainzoo.checkpoints.format import CheckpointInfo, read_tokenizer
from trainzoo.checkpoints.hub import HUB_PREFIX
from trainzoo.checkpoints.sources import load_weights
from trainzoo.checkpoints.tensors import LazyTensor, Tensors, write_safetensors
from trainzoo.errors import Refusal
from trainzoo.networks.llama.architecture import full_config
from trainzoo.networks.lora import LoraSettings
from trainzoo.settings import Settings
from trainzoo.tasks.llm.export.ollama import modelfile
from trainzoo.tasks.llm.export.origin import GENERATION_FILE, Origin
from trainzoo.tasks.llm.export.weights import DOWN, FULL, UP, merged, narrowest, rounded
from trainzoo.tasks.llm.template import ChatTemplate

TRANSFORMERS, PEFT, GGUF = "transformers", "peft", "gguf"
GGUF_FILE = "model.gguf"
_TRANSPOSED = ("gpt2", "openai-gpt")  # their layers are Conv1D
_LOADER = '''"""Loads the exported network. Run it from this folder; it needs no trainzoo."""

from {library} import {loader}
from transformers import AutoTokenizer

model = {loader}.from_pretrained(".")
tokenizer = AutoTokenizer.from_pretrained(".")
'''
_STOPS = (
    "model.generation_config.eos_token_id = {stops}  # peft keeps the base model's, which may end no turn\n"
)


def _write_adapter(
    tensors: Tensors, info: CheckpointInfo, lora: LoraSettings, transposed: bool, folder: Path
) -> None:
    if not (lora.lora_rank and info.base):
        raise Refusal(f"--to {PEFT} is for a job with --lora-rank on given weights. Use --to {TRANSFORMERS}.")
    adapter = {f"base_model.model.{k}": tensor for k, tensor in tensors.items() if k.endswith((DOWN, UP))}
    write_safetensors(folder / "adapter_model.safetensors", adapter, {"format": "pt"})
    source, file = info.base.source, Path(info.base.path)
    on_hub = source.startswith(HUB_PREFIX)
    repository, _, revision = source[len(HUB_PREFIX) :].partition("@")
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": repository if on_hub else str(file.parent),
        "revision": revision if on_hub and revision else None,
        "r": lora.lora_rank,
        "lora_alpha": lora.lora_scale * lora.lora_rank,
        "target_modules": sorted(name[: -len(DOWN)] for name in tensors if name.endswith(DOWN)),
        "fan_in_fan_out": transposed,
    }
    files.write_json(folder / "adapter_config.json", config)


def _write_tokenizer(description: str, folder: Path) -> list[int]:
    """Returns the tokens that end an answer."""
    bare, chat = parted(description)
    (folder / "tokenizer.json").write_text(bare, encoding="utf-8")
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
    }
    files.write_json(folder / "tokenizer_config.json", {**settings, **chat})
    return sorted(ChatTemplate(description).stops - {-1})


def _is_transposed(settings: Settings) -> bool:
    return full_config(settings.options)["model_type"] in _TRANSPOSED


def _base_type(settings: Settings) -> str:
    stored = settings.options.get("stored_type")
    return stored if stored in ("bfloat16", "float16") else FULL


def _merged_in(tensors: Tensors, settings: Settings) -> Tensors:
    return merged(tensors, settings.of(LoraSettings).lora_scale, _is_transposed(settings))


def _write_gguf(
    tensors: Tensors, settings: Settings, origin: Origin, description: str | None, folder: Path
) -> str:
    from trainzoo.tasks.llm.export import gguf

    if not description:
        raise Refusal("This job trained on synthetic data, so it has no tokenizer to export.")
    gguf.require_support(settings.options, template := ChatTemplate(description))
    whole = _merged_in(tensors, settings)
    dtype, why = narrowest(whole, origin.weights(), FULL if _base_type(settings) == FULL else "float16")
    gguf.write(folder / GGUF_FILE, settings.options, whole, dtype, template)
    files.write_text(folder / "Modelfile", modelfile(GGUF_FILE, template, origin.generation_settings()))
    return why


def _write_merged(tensors: Tensors, settings: Settings, origin: Origin, folder: Path) -> str:
    whole = _merged_in(tensors, settings)
    dtype, why = narrowest(whole, origin.weights(), _base_type(settings))
    narrow = {
        name: LazyTensor(own.shape, functools.partial(rounded, own, dtype)) for name, own in whole.items()
    }
    write_safetensors(folder / "model.safetensors", narrow, {"format": "pt"})
    config = {**full_config(settings.options), "dtype": dtype, "torch_dtype": dtype}
    files.write_json(folder / "config.json", config)
    return why


def export(checkpoint: Path, info: CheckpointInfo, target: str, folder: Path) -> str | None:
    """Returns which type the weights are in, and why."""
    if target not in (TRANSFORMERS, PEFT, GGUF, "pytorch"):
        raise Refusal(f"A language model is exported with --to {TRANSFORMERS}, --to {PEFT} or --to {GGUF}.")
    settings, tensors = Settings.from_json(info.settings), load_weights(checkpoint).tensors
    description, origin = read_tokenizer(checkpoint), Origin.of(info)
    if target == GGUF:
        return _write_gguf(tensors, settings, origin, description, folder)
    stops = _write_tokenizer(description, folder) if description else []
    ends = {"eos_token_id": stops} if stops else {}
    files.write_json(folder / GENERATION_FILE, {**origin.generation_settings(), **ends})
    loader = (PEFT, "AutoPeftModelForCausalLM") if target == PEFT else (TRANSFORMERS, "AutoModelForCausalLM")
    script = _LOADER + (_STOPS if stops and target == PEFT else "")
    (folder / "load.py").write_text(script.format(library=loader[0], loader=loader[1], stops=stops))
    if target != PEFT:
        return _write_merged(tensors, settings, origin, folder)
    _write_adapter(tensors, info, settings.of(LoraSettings), _is_transposed(settings), folder)
    return None
