"""transformers' ALBERT, with a linear layer over its pooled first token."""

import transformers
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.encoders.pytorch import SequenceClassifier, visible_keys


class Classifier(SequenceClassifier):
    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.albert.embeddings(tokens, token_type_ids=token_type_ids)
        states = self.albert.encoder(states, visible_keys(attention_mask))[0]
        return self.classifier(self.dropout(self.albert.pooler(states[:, 0]).tanh()))


def build(config: ModelConfig) -> nn.Module:
    return Classifier(transformers.AlbertForSequenceClassification, config)
