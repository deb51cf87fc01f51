"""Any of transformers' encoders with its own head, behind the arguments that the text tasks pass."""

from __future__ import annotations

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from trainzoo.checkpoints.encoders import config_for
from trainzoo.engine import ModelConfig
from trainzoo.errors import Refusal


def visible_keys(attention_mask: Tensor) -> Tensor:
    """For each query: Ascend's fused attention takes no mask that leaves the queries' axis to broadcasting."""
    return (attention_mask[:, None, None, :] > 0).expand(-1, -1, attention_mask.shape[1], -1)


class SequenceClassifier(nn.Module):
    """The layers of one of transformers' classes, at the sizes of a card's options. A subclass runs them, since
    transformers' own forward reads the mask on the host, which waits for the card and has no port."""

    def __init__(self, kind: Any, config: ModelConfig) -> None:
        super().__init__()
        sizes = config_for(kind.config_class.model_type, config.options)
        stated = kind.config_class(**sizes, num_labels=config.num_classes, attn_implementation="sdpa")
        for name, layer in kind(stated).named_children():
            self.add_module(name, layer)


class _Encoder(nn.Module):
    auto_class: str

    def __init__(self, config: dict[str, Any], outputs: int = 2) -> None:
        super().__init__()
        try:
            own = transformers.AutoConfig.for_model(**config, num_labels=outputs)
            model = getattr(transformers, self.auto_class).from_config(own)
        except ValueError as error:
            raise Refusal(
                f"transformers {transformers.__version__} has no {self.auto_class} for these weights, "
                f"which are of a {config['model_type']}: {str(error).splitlines()[0][:200]}"
            ) from None
        # Its layers become ours, so that they keep the names that its files have.
        # The encoder comes first, since a tied weight goes by its first name.
        for name, layer in sorted(model.named_children(), key=lambda child: child[1] is not model.base_model):
            self.add_module(name, layer)
        for name, parameter in model.named_parameters(recurse=False):
            self.register_parameter(name, parameter)
        self.__dict__["whole"] = model
        self.has_segments = getattr(own, "type_vocab_size", 0) > 1

    def run(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Any:
        self.whole.training = self.training
        pair = {"token_type_ids": token_type_ids} if self.has_segments else {}
        return self.whole(input_ids=tokens, attention_mask=attention_mask, return_dict=True, **pair)


class MaskedLanguageModel(_Encoder):
    """Its head is given only the masked positions, which spares most of the largest matrix product."""

    auto_class = "AutoModelForMaskedLM"

    def forward(
        self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor, positions: Tensor
    ) -> Tensor:
        def keep_masked(layer: nn.Module, inputs: Any, outputs: Any) -> None:
            states = outputs.last_hidden_state
            outputs.last_hidden_state = states.gather(1, positions[..., None].expand(-1, -1, states.shape[2]))

        hook = self.whole.base_model.register_forward_hook(keep_masked)
        try:
            return self.run(tokens, attention_mask, token_type_ids).logits
        finally:
            hook.remove()


class Classifier(_Encoder):
    auto_class = "AutoModelForSequenceClassification"

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        return self.run(tokens, attention_mask, token_type_ids).logits


class Tagger(Classifier):
    auto_class = "AutoModelForTokenClassification"


class SpanFinder(_Encoder):
    auto_class = "AutoModelForQuestionAnswering"

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        found = self.run(tokens, attention_mask, token_type_ids)
        return torch.stack([found.start_logits, found.end_logits], 2)
