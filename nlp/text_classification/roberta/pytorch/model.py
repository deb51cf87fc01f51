"""transformers' RoBERTa, with its head over the first token. It has no segments."""

import transformers
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.encoders.pytorch import SequenceClassifier, visible_keys


class Classifier(SequenceClassifier):
    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.roberta.embeddings(input_ids=tokens, token_type_ids=tokens * 0)
        return self.classifier(self.roberta.encoder(states, visible_keys(attention_mask))[0])


def build(config: ModelConfig) -> nn.Module:
    return Classifier(transformers.RobertaForSequenceClassification, config)
