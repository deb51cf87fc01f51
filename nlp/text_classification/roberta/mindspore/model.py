# Written by `trainzoo port`, which replaces this file only while it is unedited: 00f93d47d7ca
"""roberta in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

import math

import mindspore as ms
from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import load_constants, ported_case
from trainzoo.networks.ported import mindspore as ported

CONSTANTS = load_constants(__file__, "constants_366ea719.npz")


class Embedding(nn.Cell):
    def __init__(self, num_embeddings: int, embedding_dim: int, padding_idx: int = 1) -> None:
        super().__init__()
        self.padding_idx = padding_idx
        self.weight = ported.parameter((num_embeddings, embedding_dim), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        embedding = ops.gather(self.weight, x, 0)
        return ported.where((x == self.padding_idx)[:, :, None], ops.stop_gradient(embedding), embedding)


class RobertaEmbeddings(nn.Cell):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        eps: float,
        p: float,
        position_embeddings_num_embeddings: int,
        padding_idx: int = 1,
        count: int = 1,
    ) -> None:
        super().__init__()
        self.padding_idx = padding_idx
        self.word_embeddings = Embedding(num_embeddings, embedding_dim, padding_idx)
        self.token_type_embeddings = nn.Embedding(count, embedding_dim)
        self.LayerNorm = nn.LayerNorm((embedding_dim,), epsilon=eps)
        self.dropout = nn.Dropout(p=p)
        self.position_embeddings = Embedding(
            num_embeddings=position_embeddings_num_embeddings,
            embedding_dim=embedding_dim,
            padding_idx=padding_idx,
        )

    def construct(self, input_ids: Tensor, token_type_ids: Tensor) -> Tensor:
        given_mask = (input_ids != self.padding_idx).astype(ms.int32)
        total = ops.cumsum(given_mask.astype(ms.int64), 1).astype(ms.int32) + 0
        incremental_indices = total * given_mask
        inputs_embeds = self.word_embeddings(input_ids)
        token_type_embeddings = self.token_type_embeddings(token_type_ids)
        embeddings = inputs_embeds + token_type_embeddings
        position_embeddings = self.position_embeddings(
            incremental_indices.astype(ms.int64) + self.padding_idx
        )
        embeddings = embeddings + position_embeddings
        embeddings = self.LayerNorm(embeddings)
        return self.dropout(embeddings)


class RobertaSelfAttention(nn.Cell):
    def __init__(self, in_features: int, p: float, attention_head_size: int) -> None:
        super().__init__()
        self.attention_head_size = attention_head_size
        self.constant = ported.constant(CONSTANTS["constant_40f94695"])
        self.query = nn.Dense(in_features, in_features)
        self.key = nn.Dense(in_features, in_features)
        self.value = nn.Dense(in_features, in_features)
        self.attention = ported.Attention(dropout=p)

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        batch, side, _ = hidden_states.shape
        query_layer = (
            self.query(hidden_states)
            .reshape((batch, side, -1, self.attention_head_size))
            .transpose((0, 2, 1, 3))
        )
        key_layer = (
            self.key(hidden_states)
            .reshape((batch, side, -1, self.attention_head_size))
            .transpose((0, 2, 1, 3))
        )
        value_layer = (
            self.value(hidden_states)
            .reshape((batch, side, -1, self.attention_head_size))
            .transpose((0, 2, 1, 3))
        )
        side2 = query_layer.shape[2]
        ported.require(side2 > 1)
        attn_output = self.attention(
            query_layer, key_layer, value_layer, ported.where(attention_mask, self.constant, -math.inf)
        )
        attn_output = attn_output.reshape((attn_output.shape[0], -1, side2, value_layer.shape[3]))
        attn_output = attn_output.transpose((0, 2, 1, 3))
        return attn_output.reshape((batch, side, -1))


class RobertaSelfOutput(nn.Cell):
    def __init__(self, in_features: int, eps: float, p: float) -> None:
        super().__init__()
        self.dense = nn.Dense(in_features, in_features)
        self.LayerNorm = nn.LayerNorm((in_features,), epsilon=eps)
        self.dropout = nn.Dropout(p=p)

    def construct(self, hidden_states: Tensor, input_tensor: Tensor) -> Tensor:
        hidden_states = self.dense(hidden_states)
        hidden_states = self.dropout(hidden_states)
        return self.LayerNorm(hidden_states + input_tensor)


class RobertaAttention(nn.Cell):
    def __init__(
        self, in_features: int, p: float, attention_head_size: int, eps: float, output_p: float
    ) -> None:
        super().__init__()
        self.self = RobertaSelfAttention(in_features, p, attention_head_size)
        self.output = RobertaSelfOutput(in_features, eps, p=output_p)

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        return self.output(self.self(hidden_states, attention_mask), hidden_states)


class RobertaIntermediate(nn.Cell):
    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.dense = nn.Dense(in_features, out_features)
        self.intermediate_act_fn = nn.GELU(approximate=False)

    def construct(self, hidden_states: Tensor) -> Tensor:
        hidden_states = self.dense(hidden_states)
        return self.intermediate_act_fn(hidden_states)


class RobertaOutput(nn.Cell):
    def __init__(self, in_features: int, out_features: int, eps: float, p: float) -> None:
        super().__init__()
        self.dense = nn.Dense(in_features, out_features)
        self.LayerNorm = nn.LayerNorm((out_features,), epsilon=eps)
        self.dropout = nn.Dropout(p=p)

    def construct(self, hidden_states: Tensor, input_tensor: Tensor) -> Tensor:
        hidden_states = self.dense(hidden_states)
        hidden_states = self.dropout(hidden_states)
        return self.LayerNorm(hidden_states + input_tensor)


class RobertaLayer(nn.Cell):
    def __init__(
        self,
        in_features: int,
        p: float,
        attention_head_size: int,
        eps: float,
        output_p: float,
        out_features: int,
    ) -> None:
        super().__init__()
        self.attention = RobertaAttention(in_features, p, attention_head_size, eps, output_p)
        self.intermediate = RobertaIntermediate(in_features, out_features)
        self.output = RobertaOutput(in_features=out_features, out_features=in_features, eps=eps, p=output_p)

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        hidden_states = self.attention(hidden_states, attention_mask)
        intermediate_output = self.intermediate(hidden_states)
        return self.output(intermediate_output, hidden_states)


class RobertaEncoder(nn.Cell):
    def __init__(
        self,
        in_features: int,
        p: float,
        attention_head_size: int,
        eps: float,
        output_p: float,
        out_features: int,
        depth: int,
    ) -> None:
        super().__init__()
        self.layer = nn.CellList(
            [
                RobertaLayer(in_features, p, attention_head_size, eps, output_p, out_features)
                for _ in range(depth)
            ]
        )

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        for block in self.layer:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class RobertaModel(nn.Cell):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        eps: float,
        p: float,
        position_embeddings_num_embeddings: int,
        encoder_p: float,
        attention_head_size: int,
        out_features: int,
        depth: int,
        padding_idx: int = 1,
        count: int = 1,
    ) -> None:
        super().__init__()
        self.embeddings = RobertaEmbeddings(
            num_embeddings, embedding_dim, eps, p, position_embeddings_num_embeddings, padding_idx, count
        )
        self.encoder = RobertaEncoder(
            in_features=embedding_dim,
            p=encoder_p,
            attention_head_size=attention_head_size,
            eps=eps,
            output_p=p,
            out_features=out_features,
            depth=depth,
        )


class RobertaClassificationHead(nn.Cell):
    def __init__(self, in_features: int, p: float, out_features: int) -> None:
        super().__init__()
        self.dense = nn.Dense(in_features, in_features)
        self.dropout = nn.Dropout(p=p)
        self.out_proj = nn.Dense(in_features, out_features)

    def construct(self, features: Tensor) -> Tensor:
        x = features[:, 0]
        x = self.dropout(x)
        x = self.dense(x)
        x = ops.tanh(x)
        x = self.dropout(x)
        return self.out_proj(x)


class Classifier(nn.Cell):
    def __init__(
        self,
        num_classes: int,
        vocab_size: int,
        hidden_size: int,
        num_hidden_layers: int,
        num_attention_heads: int,
        intermediate_size: int,
        max_position_embeddings: int,
        type_vocab_size: int,
        pad_token_id: int,
        layer_norm_eps: float,
        hidden_dropout_prob: float,
        attention_probs_dropout_prob: float,
    ) -> None:
        super().__init__()
        self.roberta = RobertaModel(
            num_embeddings=vocab_size,
            embedding_dim=hidden_size,
            eps=layer_norm_eps,
            p=hidden_dropout_prob,
            position_embeddings_num_embeddings=max_position_embeddings + 2,
            encoder_p=attention_probs_dropout_prob,
            attention_head_size=hidden_size // num_attention_heads,
            out_features=intermediate_size,
            depth=num_hidden_layers,
            padding_idx=pad_token_id,
            count=type_vocab_size,
        )
        self.classifier = RobertaClassificationHead(
            in_features=hidden_size, p=hidden_dropout_prob, out_features=num_classes
        )

    def construct(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.roberta.embeddings(tokens, tokens * 0)
        gt = attention_mask[:, None, None] > 0
        batch, side, _, side2 = gt.shape
        return self.classifier(
            self.roberta.encoder(states, ops.broadcast_to(gt, (batch, side, attention_mask.shape[1], side2)))
        )


def build(config: ModelConfig) -> nn.Cell:
    ported_case(config, {"options.hidden_act": "gelu"})
    return Classifier(
        config.num_classes,
        vocab_size=config.options["vocab_size"],
        hidden_size=config.options["hidden_size"],
        num_hidden_layers=config.options["num_hidden_layers"],
        num_attention_heads=config.options["num_attention_heads"],
        intermediate_size=config.options["intermediate_size"],
        max_position_embeddings=config.options["max_position_embeddings"],
        type_vocab_size=config.options["type_vocab_size"],
        pad_token_id=config.options["pad_token_id"],
        layer_norm_eps=config.options["layer_norm_eps"],
        hidden_dropout_prob=config.options["hidden_dropout_prob"],
        attention_probs_dropout_prob=config.options["attention_probs_dropout_prob"],
    )
