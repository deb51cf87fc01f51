"""transformers' DistilBERT, with its head over the first token. It has no segments."""

import transformers
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.encoders.pytorch import visible_keys


class Classifier(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        stated = transformers.DistilBertConfig(
            **config.options, num_labels=config.num_classes, attn_implementation="sdpa"
        )
        for name, layer in transformers.DistilBertForSequenceClassification(stated).named_children():
            self.add_module(name, layer)

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.distilbert.transformer(
            self.distilbert.embeddings(tokens), visible_keys(attention_mask)
        )[0]
        return self.classifier(self.dropout(self.pre_classifier(states[:, 0]).relu()))


def build(config: ModelConfig) -> nn.Module:
    return Classifier(config)
