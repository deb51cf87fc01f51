"""transformers' BERT, behind the arguments that the text tasks pass."""

import transformers
from torch import Tensor, nn

from trainzoo.checkpoints.encoders import config_of
from trainzoo.engine import ModelConfig
from trainzoo.networks.encoders import pytorch as encoders


class _Encoder(nn.Module):
    def __init__(self, config: ModelConfig, pooled: bool = False) -> None:
        super().__init__()
        stated = transformers.BertConfig(**config.options, attn_implementation="sdpa")
        self.bert = transformers.BertModel(stated, add_pooling_layer=pooled)

    def encode(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """Each position's state. BertModel's own forward reads the mask on the host, and so waits for the card."""
        states = self.bert.embeddings(input_ids=tokens, token_type_ids=token_type_ids)
        return self.bert.encoder(states, encoders.visible_keys(attention_mask))[0]


class MaskedLanguageModel(_Encoder):
    """It scores only the masked positions, which spares most of the largest matrix product."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.cls = transformers.models.bert.modeling_bert.BertOnlyMLMHead(self.bert.config)
        head = self.cls.predictions
        head.decoder.weight, head.decoder.bias = self.bert.embeddings.word_embeddings.weight, head.bias

    def forward(
        self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor, positions: Tensor
    ) -> Tensor:
        states = self.encode(tokens, attention_mask, token_type_ids)
        return self.cls(states.gather(1, positions[..., None].expand(-1, -1, states.shape[2])))


class Classifier(_Encoder):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, pooled=True)
        self.dropout = nn.Dropout(config.options["hidden_dropout_prob"])
        self.classifier = nn.Linear(config.options["hidden_size"], config.num_classes)

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        pooled = self.bert.pooler(self.encode(tokens, attention_mask, token_type_ids))
        return self.classifier(self.dropout(pooled))


class SpanFinder(_Encoder):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.qa_outputs = nn.Linear(config.options["hidden_size"], 2)

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        return self.qa_outputs(self.encode(tokens, attention_mask, token_type_ids))


class Tagger(_Encoder):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.dropout = nn.Dropout(config.options["hidden_dropout_prob"])
        self.classifier = nn.Linear(config.options["hidden_size"], config.num_classes)

    def forward(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        return self.classifier(self.dropout(self.encode(tokens, attention_mask, token_type_ids)))


def masked_language_model(config: ModelConfig) -> nn.Module:
    other = config_of(config.options)
    return encoders.MaskedLanguageModel(other) if other else MaskedLanguageModel(config)


def classifier(config: ModelConfig) -> nn.Module:
    other = config_of(config.options)
    return encoders.Classifier(other, config.num_classes) if other else Classifier(config)


def span_finder(config: ModelConfig) -> nn.Module:
    other = config_of(config.options)
    return encoders.SpanFinder(other) if other else SpanFinder(config)


def tagger(config: ModelConfig) -> nn.Module:
    other = config_of(config.options)
    return encoders.Tagger(other, config.num_classes) if other else Tagger(config)
