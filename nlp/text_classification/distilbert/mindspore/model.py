# Written by `trainzoo port`, which replaces this file only while it is unedited: c864f33a21d0
"""distilbert in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

import math

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import load_constants, ported_case
from trainzoo.networks.ported import mindspore as ported

CONSTANTS = load_constants(__file__, "constants_0cad016c.npz")


class Embedding(nn.Cell):
    def __init__(self, num_embeddings: int, embedding_dim: int, padding_idx: int = 0) -> None:
        super().__init__()
        self.padding_idx = padding_idx
        self.weight = ported.parameter((num_embeddings, embedding_dim), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        embedding = ops.gather(self.weight, x, 0)
        return ported.where((x == self.padding_idx)[:, :, None], ops.stop_gradient(embedding), embedding)


class Embeddings(nn.Cell):
    def __init__(self, num_embeddings: int, embedding_dim: int, p: float, padding_idx: int = 0) -> None:
        super().__init__()
        self.position_ids = ported.constant(CONSTANTS["position_ids_12e913d6"])
        self.word_embeddings = Embedding(num_embeddings, embedding_dim, padding_idx)
        self.position_embeddings = nn.Embedding(512, embedding_dim)
        self.LayerNorm = nn.LayerNorm((embedding_dim,), epsilon=1e-12)
        self.dropout = nn.Dropout(p=p)

    def construct(self, input_ids: Tensor) -> Tensor:
        inputs_embeds = self.word_embeddings(input_ids)
        position_ids = self.position_ids[:, : inputs_embeds.shape[1]]
        position_embeddings = self.position_embeddings(position_ids)
        embeddings = inputs_embeds + position_embeddings
        embeddings = self.LayerNorm(embeddings)
        return self.dropout(embeddings)


class DistilBertSelfAttention(nn.Cell):
    def __init__(self, in_features: int, p: float, attention_head_size: int) -> None:
        super().__init__()
        self.attention_head_size = attention_head_size
        self.constant = ported.constant(CONSTANTS["constant_40f94695"])
        self.q_lin = nn.Dense(in_features, in_features)
        self.k_lin = nn.Dense(in_features, in_features)
        self.v_lin = nn.Dense(in_features, in_features)
        self.out_lin = nn.Dense(in_features, in_features)
        self.attention = ported.Attention(dropout=p)

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        batch, side, _ = hidden_states.shape
        query_layer = (
            self.q_lin(hidden_states)
            .reshape((batch, side, -1, self.attention_head_size))
            .transpose((0, 2, 1, 3))
        )
        key_layer = (
            self.k_lin(hidden_states)
            .reshape((batch, side, -1, self.attention_head_size))
            .transpose((0, 2, 1, 3))
        )
        value_layer = (
            self.v_lin(hidden_states)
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
        attn_output = attn_output.reshape((batch, side, -1))
        return self.out_lin(attn_output)


class FFN(nn.Cell):
    def __init__(self, p: float, in_features: int, out_features: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(p=p)
        self.lin1 = nn.Dense(in_features, out_features)
        self.lin2 = nn.Dense(out_features, in_features)
        self.activation = nn.GELU(approximate=False)

    def construct(self, x: Tensor) -> Tensor:
        x = self.lin1(x)
        x = self.activation(x)
        x = self.lin2(x)
        return self.dropout(x)


class TransformerBlock(nn.Cell):
    def __init__(
        self, in_features: int, p: float, attention_head_size: int, ffn_p: float, out_features: int
    ) -> None:
        super().__init__()
        self.attention = DistilBertSelfAttention(in_features, p, attention_head_size)
        self.sa_layer_norm = nn.LayerNorm((in_features,), epsilon=1e-12)
        self.ffn = FFN(p=ffn_p, in_features=in_features, out_features=out_features)
        self.output_layer_norm = nn.LayerNorm((in_features,), epsilon=1e-12)

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        attention_output = self.sa_layer_norm(self.attention(hidden_states, attention_mask) + hidden_states)
        ffn_output = self.ffn(attention_output)
        return self.output_layer_norm(ffn_output + attention_output)


class Transformer(nn.Cell):
    def __init__(
        self,
        in_features: int,
        p: float,
        attention_head_size: int,
        ffn_p: float,
        out_features: int,
        depth: int,
    ) -> None:
        super().__init__()
        self.layer = nn.CellList(
            [TransformerBlock(in_features, p, attention_head_size, ffn_p, out_features) for _ in range(depth)]
        )

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        for block in self.layer:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class DistilBertModel(nn.Cell):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        p: float,
        transformer_p: float,
        attention_head_size: int,
        out_features: int,
        depth: int,
        padding_idx: int = 0,
    ) -> None:
        super().__init__()
        self.embeddings = Embeddings(num_embeddings, embedding_dim, p, padding_idx)
        self.transformer = Transformer(
            in_features=embedding_dim,
            p=transformer_p,
            attention_head_size=attention_head_size,
            ffn_p=p,
            out_features=out_features,
            depth=depth,
        )


class Classifier(nn.Cell):
    def __init__(
        self,
        num_classes: int,
        vocab_size: int,
        dim: int,
        n_layers: int,
        n_heads: int,
        hidden_dim: int,
        pad_token_id: int,
        dropout: float,
        attention_dropout: float,
        seq_classif_dropout: float,
    ) -> None:
        super().__init__()
        self.distilbert = DistilBertModel(
            num_embeddings=vocab_size,
            embedding_dim=dim,
            p=dropout,
            transformer_p=attention_dropout,
            attention_head_size=dim // n_heads,
            out_features=hidden_dim,
            depth=n_layers,
            padding_idx=pad_token_id,
        )
        self.pre_classifier = nn.Dense(dim, dim)
        self.classifier = nn.Dense(dim, num_classes)
        self.dropout = nn.Dropout(p=seq_classif_dropout)

    def construct(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        gt = attention_mask[:, None, None] > 0
        batch, side, _, side2 = gt.shape
        states = self.distilbert.transformer(
            self.distilbert.embeddings(tokens),
            ops.broadcast_to(gt, (batch, side, attention_mask.shape[1], side2)),
        )
        states = self.dropout(ops.relu(self.pre_classifier(states[:, 0])))
        return self.classifier(states)


def build(config: ModelConfig) -> nn.Cell:
    ported_case(config, {"options.max_position_embeddings": 512, "options.activation": "gelu"})
    return Classifier(
        config.num_classes,
        vocab_size=config.options["vocab_size"],
        dim=config.options["dim"],
        n_layers=config.options["n_layers"],
        n_heads=config.options["n_heads"],
        hidden_dim=config.options["hidden_dim"],
        pad_token_id=config.options["pad_token_id"],
        dropout=config.options["dropout"],
        attention_dropout=config.options["attention_dropout"],
        seq_classif_dropout=config.options["seq_classif_dropout"],
    )
