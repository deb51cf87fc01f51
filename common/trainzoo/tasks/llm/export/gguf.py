"""A decoder as one GGUF file, for llama.cpp and the programs that are built on it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from trainzoo.checkpoints.tensors import Tensors
from trainzoo.errors import Refusal
from trainzoo.networks.llama.architecture import (
    Architecture,
    full_config,
    obstacle,
    plain_frequencies,
    rope_of,
)
from trainzoo.tasks.llm.export.weights import FULL, rounded
from trainzoo.tasks.llm.template import ChatTemplate

ARCHITECTURES = {"llama": "LLAMA", "mistral": "LLAMA", "qwen2": "QWEN2", "qwen3": "QWEN3"}
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows the ways to cut a text into words only by name.
PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_WORDS.replace("DIGITS", r"\p{N}"),): "qwen2",
    (_WORDS.replace("DIGITS", r"\p{N}{1,3}"),): "llama-bpe",
}
ELSEWHERE = "Export it with --to transformers, and convert that with llama.cpp's convert_hf_to_gguf.py."


def _cuts(step: Mapping[str, Any] | None) -> tuple[str, ...]:
    """Of a pre-tokenizer in tokenizer.json."""
    if not step or step.get("add_prefix_space") or step.get("individual_digits") is False:
        return ("another",)
    if step["type"] == "Sequence":
        return tuple(cut for inner in step["pretokenizers"] for cut in _cuts(inner))
    if step["type"] == "Split":
        return (step["pattern"].get("Regex", ""),)
    return (step["type"],) if step.get("use_regex", True) else ()


def require_support(options: Mapping[str, Any], template: ChatTemplate) -> None:
    config, stated = full_config(options), json.loads(template.tokenizer.native.to_str())
    kind = config.get("model_type")
    if cause := obstacle(config) if kind in ARCHITECTURES else f"it is a {kind}":
        raise Refusal(f"This network has no GGUF export: {cause}. {ELSEWHERE}")
    model, cuts = stated["model"], PRE_TOKENIZERS.get(_cuts(stated["pre_tokenizer"]))
    merges_alike = cuts == "llama-bpe" or not model.get("ignore_merges")
    if not (
        model["type"] == "BPE" and cuts and merges_alike and stated["normalizer"] in (None, {"type": "NFC"})
    ):
        raise Refusal(
            f"The GGUF export has the tokenizers of GPT-2, SmolLM, Llama 3 and Qwen, and not this one. {ELSEWHERE}"
        )


def _write_tokenizer(writer: Any, template: ChatTemplate, count: int) -> None:
    native, kinds = template.tokenizer.native, gguf.TokenType
    stated, texts = json.loads(native.to_str()), list(map(native.id_to_token, range(count)))

    def kind_of(token: int) -> Any:
        if token in template.added:
            return (
                kinds.CONTROL
                if template.added[token].special or token in template.stops
                else kinds.USER_DEFINED
            )
        return kinds.UNUSED if texts[token] is None else kinds.NORMAL

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[_cuts(stated["pre_tokenizer"])])
    writer.add_token_list([text or f"[PAD{token}]" for token, text in enumerate(texts)])
    writer.add_token_types(list(map(kind_of, range(count))))
    writer.add_token_merges(
        [own if isinstance(own, str) else " ".join(own) for own in stated["model"]["merges"]]
    )
    # A template writes its own first token. A model without one has the tokenizer's.
    start = native.encode("a").ids[: -len(template.ids("a"))]
    writer.add_add_bos_token(bool(start) and not template.source)
    ends = sorted(template.stops - {-1}, key=lambda token: (token != template.end_of_text, token))
    named = native.token_to_id(template.named.get("bos_token", ""))
    for token in [*([] if named is None else [named]), *start, *ends][:1]:
        writer.add_bos_token_id(token)
    for add, token in zip((writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id), ends):
        add(token)
    if template.source:
        writer.add_chat_template([{"name": name, "template": own} for name, own in template.sources.items()])


def _write_sizes(writer: Any, config: Mapping[str, Any], sizes: Architecture) -> None:
    writer.add_vocab_size(sizes.vocabulary)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(sizes.width)
    writer.add_feed_forward_length(sizes.inner)
    writer.add_block_count(sizes.layers)
    writer.add_head_count(sizes.heads)
    writer.add_head_count_kv(sizes.kv_heads)
    writer.add_key_length(sizes.head)
    writer.add_value_length(sizes.head)
    writer.add_layer_norm_rms_eps(sizes.epsilon)
    writer.add_rope_dimension_count(sizes.head)
    writer.add_rope_freq_base(rope_of(config)["rope_theta"])
    if rope_of(config)["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope_of(config)["factor"])


def _interleaved(rows: np.ndarray, head: int) -> np.ndarray:
    """llama.cpp's Llama rotates neighbours, where transformers' rotates i with i + head / 2."""
    return rows.reshape(-1, 2, head // 2, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)


def write(
    path: Path, options: Mapping[str, Any], tensors: Tensors, dtype: str, template: ChatTemplate
) -> None:
    """Matrices are in `dtype`, and vectors in fp32. One tensor is in memory at a time."""
    config, sizes = full_config(options), Architecture.of(options)
    kind = gguf.MODEL_ARCH[ARCHITECTURES[config["model_type"]]]
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[kind])
    writer.add_file_type(gguf.LlamaFileType.ALL_F32 if dtype == FULL else gguf.LlamaFileType.MOSTLY_F16)
    _write_sizes(writer, config, sizes)
    _write_tokenizer(writer, template, sizes.vocabulary)
    names = gguf.get_tensor_name_map(kind, sizes.layers)
    renamed = {names.get_name(name, (".weight", ".bias")): tensor for name, tensor in tensors.items()}
    if rope_of(config)["rope_type"] == "llama3":
        renamed["rope_freqs.weight"] = plain_frequencies(rope_of(config), sizes.head) / sizes.frequencies
    types = {name: np.dtype(dtype if tensor.shape[1:] else FULL) for name, tensor in renamed.items()}
    for name, tensor in renamed.items():
        writer.add_tensor_info(
            name, tensor.shape, types[name], int(np.prod(tensor.shape)) * types[name].itemsize
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, tensor in renamed.items():
        array = rounded(tensor, types[name].name)
        is_rotated = kind == gguf.MODEL_ARCH.LLAMA and (".attn_q." in name or ".attn_k." in name)
        writer.write_tensor_data(_interleaved(array, sizes.head) if is_rotated else array)
    writer.close()
