"""A large language model for tuning: our packed decoder where it fits, and else transformers' own network."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal
from trainzoo.frameworks.pytorch.losses import Tensors
from trainzoo.generation.decoder import Decoder, OneAtATime
from trainzoo.generation.pytorch.decoder import CachedDecoder
from trainzoo.networks.causal_attention import pytorch as causal_attention
from trainzoo.networks.llama.architecture import Architecture, full_config, obstacle
from trainzoo.networks.llama.pytorch import Llama
from trainzoo.networks.lora import lora_settings, matrix_type
from trainzoo.networks.lora import pytorch as lora

CACHE_NAMES = ("past_key_values", "cache", "cache_params")  # by release and architecture


def _adopt(parent: nn.Module, network: nn.Module) -> tuple[Any]:
    """Its layers become the parent's under their own names. In a tuple, it is no child itself."""
    for name, child in network.named_children():
        parent.add_module(name, child)
    return (network,)


class AnyCausalLM(nn.Module):
    """It is given padded sequences, and makes all logits: only it knows its masks and how it scales them."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        import transformers

        kind = config.get("model_type")
        is_known = kind in transformers.CONFIG_MAPPING
        if not is_known or config.get("quantization_config"):
            cause = "is quantized" if is_known else "needs code of its own, or a later one"
            raise Refusal(f"transformers {transformers.__version__} cannot train this {kind}: it {cause}.")
        in_fp32 = {**config, "dtype": "float32", "torch_dtype": "float32"}
        stated = transformers.CONFIG_MAPPING[kind].from_dict(in_fp32)
        if type(stated) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            raise Refusal(f"A {kind} is no causal language model.")
        causal_attention.use_in_transformers(transformers)
        self.native = _adopt(self, transformers.AutoModelForCausalLM.from_config(stated).float())

    def train(self, mode: bool = True) -> AnyCausalLM:
        self.native[0].train(mode)
        return super().train(mode)

    @property
    def output_layer(self) -> nn.Module:
        return self.native[0].get_output_embeddings()

    def forward(self, tokens: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.native[0](input_ids=tokens, attention_mask=attention_mask, use_cache=False).logits

    def logprobs(self, batch: Tensors) -> torch.Tensor:
        logits = self(batch["tokens"].flatten(0, -2), batch["attention"].flatten(0, -2)).flatten(0, 1)
        scored = logits[batch["packed"].flatten()[batch["scored"].flatten()]]
        return -nn.functional.cross_entropy(scored.float(), batch["label"].flatten(), reduction="none")

    @torch.no_grad()
    def next_logits(self, tokens: Sequence[int], cache: dict[str, Any]) -> np.ndarray:
        given = torch.tensor([tokens], device=next(self.parameters()).device)
        outputs = self.native[0](input_ids=given, use_cache=True, **cache)
        cache.update({name: outputs[name] for name in outputs if name in CACHE_NAMES})
        if not cache:
            raise Refusal("This network keeps no cache for generating. Export it, and use transformers.")
        return outputs.logits[0, -1].float().cpu().numpy()


class CausalLM(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.lora_rank, stated = lora_settings(config).lora_rank, full_config(config.options)
        table_type = getattr(torch, matrix_type(config))
        network: Any = (
            AnyCausalLM(stated)
            if obstacle(stated)
            else Llama(Architecture.of(config.options, True), table_type)
        )
        if self.lora_rank:
            lora.add_adapters(network, network.output_layer, config)
        self.native = _adopt(self, network)
        self.experts = network.sizes.experts if isinstance(network, Llama) else None
        self.has_dynamic_step = bool(self.experts)  # each expert gets another number of tokens

    def train(self, mode: bool = True) -> CausalLM:
        self.native[0].train(mode)
        self.training = mode
        return self

    def frozen_copy(self) -> nn.Module | None:
        return lora.OtherAdapters(self) if self.lora_rank else None

    def forward(self, tokens: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.native[0](tokens, attention_mask)

    def logprobs(self, batch: Tensors) -> torch.Tensor:
        """Of each `label`, flattened."""
        return self.native[0].logprobs(batch)

    def routed(self, batch: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        return self.native[0].routed(batch)

    @contextlib.contextmanager
    def generating(self, lasting: bool = True) -> Iterator[Decoder]:
        network = self.eval().native[0]
        if isinstance(network, Llama):
            decoder = CachedDecoder(network, lasting)
            decoder.captures &= not self.has_dynamic_step
            yield decoder
        else:
            with lora.merged_on_cpu(self):
                yield OneAtATime(network.next_logits)
