# Written by `trainzoo port`, which replaces this file only while it is unedited: cf413f87ffe1
"""albert in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

import math

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import load_constants, ported_case
from trainzoo.networks.ported import mindspore as ported

CONSTANTS = load_constants(__file__, "constants_0cad016c.npz")


class Embedding(nn.Cell):
    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        super().__init__()
        self.weight = ported.parameter((num_embeddings, embedding_dim), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        embedding = ops.gather(self.weight, x, 0)
        return ported.where((x == 0)[:, :, None], ops.stop_gradient(embedding), embedding)


class AlbertEmbeddings(nn.Cell):
    def __init__(
        self, num_embeddings: int, embedding_dim: int, count: int, eps: float, p: float = 0.0
    ) -> None:
        super().__init__()
        self.position_ids = ported.constant(CONSTANTS["position_ids_12e913d6"])
        self.word_embeddings = Embedding(num_embeddings, embedding_dim)
        self.position_embeddings = nn.Embedding(512, embedding_dim)
        self.token_type_embeddings = nn.Embedding(count, embedding_dim)
        self.LayerNorm = nn.LayerNorm((embedding_dim,), epsilon=eps)
        self.dropout = nn.Dropout(p=p) if p > 0 else nn.Identity()

    def construct(self, input_ids: Tensor, token_type_ids: Tensor) -> Tensor:
        position_ids = self.position_ids[:, : input_ids.shape[1]]
        inputs_embeds = self.word_embeddings(input_ids)
        token_type_embeddings = self.token_type_embeddings(token_type_ids)
        embeddings = inputs_embeds + token_type_embeddings
        position_embeddings = self.position_embeddings(position_ids)
        embeddings = embeddings + position_embeddings
        embeddings = self.LayerNorm(embeddings)
        return self.dropout(embeddings)


class AlbertAttention(nn.Cell):
    def __init__(
        self, in_features: int, eps: float, attention_head_size: int, p: float = 0.0, attention_p: float = 0.0
    ) -> None:
        super().__init__()
        self.attention_head_size = attention_head_size
        self.constant = ported.constant(CONSTANTS["constant_40f94695"])
        self.output_dropout = nn.Dropout(p=p) if p > 0 else nn.Identity()
        self.query = nn.Dense(in_features, in_features)
        self.key = nn.Dense(in_features, in_features)
        self.value = nn.Dense(in_features, in_features)
        self.dense = nn.Dense(in_features, in_features)
        self.LayerNorm = nn.LayerNorm((in_features,), epsilon=eps)
        self.attention = ported.Attention(dropout=attention_p)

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
        attn_output = attn_output.reshape((batch, side, -1))
        attn_output = self.dense(attn_output)
        attn_output = self.output_dropout(attn_output)
        return self.LayerNorm(hidden_states + attn_output)


class NewGELUActivation(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        product = (x + x**3.0 * 0.044715) * 0.7978845608028654
        return x * 0.5 * (ops.tanh(product) + 1.0)


class AlbertLayer(nn.Cell):
    def __init__(
        self,
        width: int,
        eps: float,
        attention_head_size: int,
        out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
    ) -> None:
        super().__init__()
        self.full_layer_layer_norm = nn.LayerNorm((width,), epsilon=eps)
        self.attention = AlbertAttention(
            in_features=width, eps=eps, attention_head_size=attention_head_size, p=p, attention_p=attention_p
        )
        self.ffn = nn.Dense(width, out_features)
        self.ffn_output = nn.Dense(out_features, width)
        self.activation = NewGELUActivation()

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        hidden_states = self.attention(hidden_states, attention_mask)
        ffn_output = self.ffn(hidden_states)
        ffn_output = self.activation(ffn_output)
        ffn_output = self.ffn_output(ffn_output)
        return self.full_layer_layer_norm(ffn_output + hidden_states)


class AlbertLayerGroup(nn.Cell):
    def __init__(
        self,
        width: int,
        eps: float,
        attention_head_size: int,
        out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
        depth: int = 1,
    ) -> None:
        super().__init__()
        self.albert_layers = nn.CellList(
            [AlbertLayer(width, eps, attention_head_size, out_features, p, attention_p) for _ in range(depth)]
        )

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        for block in self.albert_layers:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class AlbertTransformer(nn.Cell):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        eps: float,
        attention_head_size: int,
        albert_layer_groups_out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
        depth: int = 1,
    ) -> None:
        super().__init__()
        self.embedding_hidden_mapping_in = nn.Dense(in_features, out_features)
        self.albert_layer_groups = nn.CellList(
            [
                AlbertLayerGroup(
                    width=out_features,
                    eps=eps,
                    attention_head_size=attention_head_size,
                    out_features=albert_layer_groups_out_features,
                    p=p,
                    attention_p=attention_p,
                    depth=depth,
                )
            ]
        )

    def construct(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        hidden_states = self.embedding_hidden_mapping_in(hidden_states)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        for block in self.albert_layer_groups:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class AlbertModel(nn.Cell):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        count: int,
        eps: float,
        out_features: int,
        attention_head_size: int,
        albert_layer_groups_out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
        depth: int = 1,
    ) -> None:
        super().__init__()
        self.embeddings = AlbertEmbeddings(num_embeddings, embedding_dim, count, eps, p)
        self.encoder = AlbertTransformer(
            in_features=embedding_dim,
            out_features=out_features,
            eps=eps,
            attention_head_size=attention_head_size,
            albert_layer_groups_out_features=albert_layer_groups_out_features,
            p=p,
            attention_p=attention_p,
            depth=depth,
        )
        self.pooler = nn.Dense(out_features, out_features)


class Classifier(nn.Cell):
    def __init__(
        self,
        num_classes: int,
        vocab_size: int,
        embedding_size: int,
        hidden_size: int,
        num_attention_heads: int,
        intermediate_size: int,
        type_vocab_size: int,
        inner_group_num: int,
        layer_norm_eps: float,
        hidden_dropout_prob: float,
        attention_probs_dropout_prob: float,
        classifier_dropout_prob: float,
    ) -> None:
        super().__init__()
        self.albert = AlbertModel(
            num_embeddings=vocab_size,
            embedding_dim=embedding_size,
            count=type_vocab_size,
            eps=layer_norm_eps,
            out_features=hidden_size,
            attention_head_size=hidden_size // num_attention_heads,
            albert_layer_groups_out_features=intermediate_size,
            p=hidden_dropout_prob,
            attention_p=attention_probs_dropout_prob,
            depth=inner_group_num,
        )
        self.dropout = nn.Dropout(p=classifier_dropout_prob)
        self.classifier = nn.Dense(hidden_size, num_classes)

    def construct(self, tokens: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        states = self.albert.embeddings(tokens, token_type_ids)
        gt = attention_mask[:, None, None] > 0
        batch, side, _, side2 = gt.shape
        states = self.albert.encoder(
            states, ops.broadcast_to(gt, (batch, side, attention_mask.shape[1], side2))
        )
        states = self.dropout(ops.tanh(self.albert.pooler(states[:, 0])))
        return self.classifier(states)


def build(config: ModelConfig) -> nn.Cell:
    ported_case(
        config,
        {
            "options.num_hidden_layers": 12,
            "options.max_position_embeddings": 512,
            "options.num_hidden_groups": 1,
            "options.hidden_act": "gelu_new",
        },
    )
    return Classifier(
        config.num_classes,
        vocab_size=config.options["vocab_size"],
        embedding_size=config.options["embedding_size"],
        hidden_size=config.options["hidden_size"],
        num_attention_heads=config.options["num_attention_heads"],
        intermediate_size=config.options["intermediate_size"],
        type_vocab_size=config.options["type_vocab_size"],
        inner_group_num=config.options["inner_group_num"],
        layer_norm_eps=config.options["layer_norm_eps"],
        hidden_dropout_prob=config.options["hidden_dropout_prob"],
        attention_probs_dropout_prob=config.options["attention_probs_dropout_prob"],
        classifier_dropout_prob=config.options["classifier_dropout_prob"],
    )
