"""transformers' RoBERTa, with its head over the first token. It has no segments."""

import transformers
from torch import Tensor, nn

from trainzoo.checkpoints.encoders import config_for
from trainzoo.engine import ModelConfig
from trainzoo.networks.encoders.pytorch import visible_keys


class Classifier(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stated = transformers.RobertaConfig(
            **config_for("roberta", config.options), num_labels=config.num_classes, attn_implementation="sdpa"
        )
        for name, layer in transformers.RobertaForSequenceClassification(stated).named_children():
            self.add_module(name, layer)

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.roberta.embeddings(input_ids=tokens, token_type_ids=tokens * 0)
        return self.classifier(self.roberta.encoder(states, visible_keys(attention_mask))[0])


def build(config: ModelConfig) -> nn.Module:
    return Classifier(config)
