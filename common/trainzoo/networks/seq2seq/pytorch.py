"""transformers' encoder-decoders, behind the arguments that the sequence-to-sequence tasks pass."""

from __future__ import annotations

import abc
import inspect
from typing import Any

import torch
import transformers
from torch import nn
from transformers.modeling_outputs import BaseModelOutput

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.pytorch.losses import Tensors
from trainzoo.frameworks.pytorch.precision import compute_type
from trainzoo.generation.pytorch.decoder import is_sharded
from trainzoo.generation.pytorch.seq2seq import SourceDecoder
from trainzoo.generation.pytorch.step import Step
from trainzoo.networks.seq2seq.options import FP16_HEADROOM, banned_tokens, is_tied, require_audio_window

BY_SOURCE_POSITION = ("tokens", "attention", "states")


class _EncoderDecoder(nn.Module, abc.ABC):
    input_name: str
    heads: int
    cached_width: int

    def __init__(self, model: Any, **generation: Any) -> None:
        super().__init__()
        for name, layer in model.named_children():  # they become ours, and keep the names that its files have
            self.add_module(name, layer)
        self.__dict__["whole"], self.generation = model, generation
        # Evaluation takes a batch's loss and then generates. The input and its states, so as to encode it once.
        self.evaluated: tuple[Any, Any] = (None, None)
        self.batch_size: int | None = None  # of `generate`, once the weights are final
        self.kept: SourceDecoder | None = None
        self.agrees: bool | None = None  # whether `decode` gives what this release of transformers does

    @abc.abstractmethod
    def encode(self, batch: Tensors) -> torch.Tensor: ...

    def states_of(self, batch: Tensors) -> torch.Tensor:
        return batch["states"] if "states" in batch else self.encode(batch)

    @abc.abstractmethod
    def source_lengths(self, batch: Tensors) -> list[int]:
        """How many of each row's states are not padding."""

    def rows_of(self, batch: Tensors, rows: Any) -> Tensors:
        """Without the padding that none of these rows needs."""
        part = {name: values[rows] for name, values in batch.items()}
        length = max(self.source_lengths(part))
        return {name: own[:, :length] if name in BY_SOURCE_POSITION else own for name, own in part.items()}

    @staticmethod
    def _attended(states: torch.Tensor, batch: Tensors) -> dict[str, Any]:
        mask = {"attention_mask": batch["attention"]} if "attention" in batch else {}
        return {"encoder_outputs": BaseModelOutput(last_hidden_state=states), **mask}

    def logits(self, batch: Tensors, decoder_tokens: torch.Tensor) -> torch.Tensor:
        states = self.states_of(batch)
        if not self.training:
            self.evaluated = batch[self.input_name], states
        attended = self._attended(states, batch)
        return self.whole(**attended, decoder_input_ids=decoder_tokens, use_cache=False).logits

    @abc.abstractmethod
    def source_projections(self) -> list[tuple[nn.Module, nn.Module]]:
        """For each decoder layer, those that make keys and values of the encoder's states."""

    @abc.abstractmethod
    def decode(self, step: Step) -> torch.Tensor:
        """transformers' decoder layers, over our cache. Its own forward can neither drop a sequence nor add one."""

    def keep_decoder(self, batch_size: int) -> None:
        """For weights that will not change again. `generate` then runs so many rows at a time, of any batch."""
        self.batch_size = batch_size

    def generate(self, batch: Tensors) -> torch.Tensor:
        """The tokens after the `prompt`, padded with `end`."""
        (given, states), self.evaluated = self.evaluated, (None, None)
        batch = {**batch, "states": states} if given is batch[self.input_name] else batch
        end, limit, lengths = int(batch["end"][0]), int(batch["limit"][0]), self.source_lengths(batch)
        found = batch["prompt"].new_full((len(lengths), limit), end)
        real = (row for row, valid in enumerate(batch["valid"].tolist()) if valid)  # padding might never end
        if rows := sorted(real, key=lambda row: -lengths[row]):
            texts = self._generated(self.rows_of(batch, rows), self.batch_size or len(rows))
            found[rows] = found.new_tensor([tokens + [end] * (limit - len(tokens)) for tokens in texts])
        self.evaluated = (None, None)
        return found

    def _generated(self, batch: Tensors, size: int) -> list[list[int]]:
        if self.generation["num_beams"] == 1 and self.agrees is not False and not is_sharded(self):
            decoder = self.kept or SourceDecoder(self, lasting=self.batch_size is not None)
            self.kept = decoder if self.batch_size else None
            if self.agrees is None:
                first = self.rows_of(batch, slice(1))
                self.agrees = decoder.agrees({**first, "states": self.states_of(first)})
            if self.agrees:
                return decoder.generate(batch, size, self.generation.get("begin_suppress_tokens") or ())
        parts = (self.rows_of(batch, slice(at, at + size)) for at in range(0, len(batch["valid"]), size))
        return [tokens for part in parts for tokens in self._by_transformers(part)]

    def _by_transformers(self, batch: Tensors) -> list[list[int]]:
        prompt, end, limit = batch["prompt"], int(batch["end"][0]), int(batch["limit"][0])
        marks = {"decoder_start_token_id": int(prompt[0, 0]), "eos_token_id": end, "pad_token_id": end}
        # Not Whisper's own `generate`, which would choose the prompt itself.
        return transformers.GenerationMixin.generate(
            self.whole,
            generation_config=transformers.GenerationConfig(**self.generation, **marks, max_length=limit),
            decoder_input_ids=prompt,
            **self._attended(self.states_of(batch), batch),
        )[:, prompt.shape[1] :].tolist()

    def _in_heads(self, step: Step, states: torch.Tensor, *layers: nn.Module) -> list[torch.Tensor]:
        return [part.view(part.shape[0], self.heads, -1) for part in step.project(states, *layers)]


class _LargeOutput(nn.Linear):
    def forward(self, states: torch.Tensor) -> torch.Tensor:
        if compute_type(states) != torch.float16:
            return super().forward(states)
        return super().forward(states / FP16_HEADROOM).float() * FP16_HEADROOM  # it has no bias


class T5(_EncoderDecoder):
    input_name = "tokens"

    def __init__(self, config: ModelConfig) -> None:
        options, tied = dict(config.options), is_tied(config.options)
        options.pop("scale_decoder_outputs", None)
        stated = transformers.T5Config(**{**options, "tie_word_embeddings": tied})
        model = transformers.T5ForConditionalGeneration(stated)
        if not tied:
            model.lm_head = nn.Linear(stated.d_model, stated.vocab_size, bias=False)
        for name, layer in model.named_modules():
            if name.endswith("DenseReluDense.wo"):
                layer.__class__ = _LargeOutput
        super().__init__(model, num_beams=config.settings["num_beams"])
        self.heads, self.output_scale = stated.num_heads, stated.d_model**-0.5 if tied else 1.0
        self.cached_width = 2 * stated.num_decoder_layers * stated.num_heads * stated.d_kv

    def source_lengths(self, batch: Tensors) -> list[int]:
        return batch["attention"].sum(1).tolist()

    def source_projections(self) -> list[tuple[nn.Module, nn.Module]]:
        layers = (block.layer[1].EncDecAttention for block in self.whole.decoder.block)
        return [(layer.k, layer.v) for layer in layers]

    def decode(self, step: Step) -> torch.Tensor:
        decoder, project = self.whole.decoder, step.project
        step.bias = decoder.block[0].layer[0].SelfAttention.compute_bias(step.cache.capacity, 1)[0, :, :, 0]
        states = decoder.embed_tokens(step.tokens)
        for number, (own, source, last) in enumerate(block.layer for block in decoder.block):
            layer = own.SelfAttention
            heads = self._in_heads(step, own.layer_norm(states), layer.q, layer.k, layer.v)
            states = states + project(step.attend(number, *heads, scale=1.0), layer.o)[0]
            layer = source.EncDecAttention
            (query,) = self._in_heads(step, source.layer_norm(states), layer.q)
            states = states + project(step.attend_source(number, query, scale=1.0), layer.o)[0]
            layer = last.DenseReluDense
            widening = [layer.wi] if hasattr(layer, "wi") else [layer.wi_0, layer.wi_1]
            gate, *linear = project(last.layer_norm(states), *widening)
            states = states + project(layer.act(gate) * linear[0] if linear else layer.act(gate), layer.wo)[0]
        return project(decoder.final_layer_norm(states[step.scored]) * self.output_scale, self.whole.lm_head)[
            0
        ]

    def encode(self, batch: Tensors) -> torch.Tensor:
        return self.whole.encoder(input_ids=batch["tokens"], attention_mask=batch["attention"])[0]

    def forward(
        self, tokens: torch.Tensor, attention_mask: torch.Tensor, decoder_tokens: torch.Tensor
    ) -> torch.Tensor:
        return self.logits({"tokens": tokens, "attention": attention_mask}, decoder_tokens)


class Whisper(_EncoderDecoder):
    input_name = "mel"

    def __init__(self, config: ModelConfig) -> None:
        require_audio_window(config)
        options = {name: value for name, value in config.options.items() if name != "config"}
        # The defaults are ids of the published vocabulary, which another may not reach.
        unmarked = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "begin_suppress_tokens"))
        stated = transformers.WhisperConfig(**options, **unmarked, decoder_start_token_id=0)
        model = transformers.WhisperForConditionalGeneration(stated)
        banned = {name: tokens or None for name, tokens in banned_tokens(config.options).items()}
        super().__init__(model, num_beams=config.settings["num_beams"], **banned)
        arguments = inspect.signature(self.whole.model.encoder.layers[0].forward).parameters
        self.no_masks = dict.fromkeys({"attention_mask", "layer_head_mask"} & set(arguments))
        self.heads, self.cached_width = (
            stated.decoder_attention_heads,
            2 * stated.decoder_layers * stated.d_model,
        )
        self.suppressed = torch.tensor(banned["suppress_tokens"] or [], dtype=torch.int64)

    def source_lengths(self, batch: Tensors) -> list[int]:
        return [(batch["mel"].shape[2] + 1) // 2] * len(batch["mel"])

    def source_projections(self) -> list[tuple[nn.Module, nn.Module]]:
        return [(own.encoder_attn.k_proj, own.encoder_attn.v_proj) for own in self.whole.model.decoder.layers]

    def decode(self, step: Step) -> torch.Tensor:
        decoder, project = self.whole.model.decoder, step.project
        # A captured step's idle rows lie beyond the table.
        table = decoder.embed_positions.weight
        states = decoder.embed_tokens(step.tokens) + table[step.positions.clamp(max=len(table) - 1)]
        for number, block in enumerate(decoder.layers):
            layer = block.self_attn
            heads = self._in_heads(
                step, block.self_attn_layer_norm(states), layer.q_proj, layer.k_proj, layer.v_proj
            )
            states = states + project(step.attend(number, *heads), layer.out_proj)[0]
            layer = block.encoder_attn
            (query,) = self._in_heads(step, block.encoder_attn_layer_norm(states), layer.q_proj)
            states = states + project(step.attend_source(number, query), layer.out_proj)[0]
            (inner,) = project(block.final_layer_norm(states), block.fc1)
            states = states + project(block.activation_fn(inner), block.fc2)[0]
        logits = project(decoder.layer_norm(states[step.scored]), self.whole.proj_out)[0]
        self.suppressed = self.suppressed.to(logits.device)
        return logits.index_fill_(1, self.suppressed, -torch.inf)

    def encode(self, batch: Tensors) -> torch.Tensor:
        """The encoder's own forward takes only its whole window."""
        encoder, functional = self.whole.model.encoder, nn.functional
        states = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(batch["mel"])))).transpose(1, 2)
        states = states + encoder.embed_positions(torch.arange(states.shape[1], device=states.device))
        states = functional.dropout(states, encoder.dropout, self.training)
        for layer in encoder.layers:
            states = layer(states, **self.no_masks)
            states = states[0] if isinstance(states, tuple) else states  # before transformers 5
        return encoder.layer_norm(states)

    def forward(self, mel: torch.Tensor, decoder_tokens: torch.Tensor) -> torch.Tensor:
        return self.logits({"mel": mel}, decoder_tokens)
