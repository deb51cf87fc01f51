"""transformers' DistilBERT, with its head over the first token. It has no segments."""

import transformers
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.encoders.pytorch import SequenceClassifier, visible_keys


class Classifier(SequenceClassifier):
    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.distilbert.transformer(
            self.distilbert.embeddings(tokens), visible_keys(attention_mask)
        )[0]
        return self.classifier(self.dropout(self.pre_classifier(states[:, 0]).relu()))


def build(config: ModelConfig) -> nn.Module:
    return Classifier(transformers.DistilBertForSequenceClassification, config)
