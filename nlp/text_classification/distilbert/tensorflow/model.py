# Written by `trainzoo port`, which replaces this file only while it is unedited: be3d5480d012
"""distilbert in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import math

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import load_constants, ported_case, require
from trainzoo.networks.ported import tensorflow as ported

CONSTANTS = load_constants(__file__, "constants_0cad016c.npz")


class Embedding(keras.Layer):
    def __init__(self, num_embeddings: int, embedding_dim: int, padding_idx: int = 0) -> None:
        super().__init__()
        self.padding_idx = padding_idx
        self.weight = ported.parameter((num_embeddings, embedding_dim), 0.0)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        embedding = tf.gather(self.weight, x)
        return ported.where((x == self.padding_idx)[:, :, None], tf.stop_gradient(embedding), embedding)


class Embeddings(keras.Layer):
    def __init__(self, num_embeddings: int, embedding_dim: int, p: float, padding_idx: int = 0) -> None:
        super().__init__()
        self.position_ids = ported.constant(CONSTANTS["position_ids_12e913d6"])
        self.word_embeddings = Embedding(num_embeddings, embedding_dim, padding_idx)
        self.position_embeddings = keras.layers.Embedding(512, embedding_dim)
        self.LayerNorm = keras.layers.LayerNormalization(epsilon=1e-12)
        self.dropout = keras.layers.Dropout(p)

    def call(self, input_ids: tf.Tensor) -> tf.Tensor:
        inputs_embeds = self.word_embeddings(input_ids)
        position_ids = self.position_ids[:, : keras.ops.shape(inputs_embeds)[1]]
        position_embeddings = self.position_embeddings(position_ids)
        embeddings = inputs_embeds + position_embeddings
        embeddings = self.LayerNorm(embeddings)
        return self.dropout(embeddings)


class DistilBertSelfAttention(keras.Layer):
    def __init__(self, out_features: int, p: float, attention_head_size: int) -> None:
        super().__init__()
        self.attention_head_size = attention_head_size
        self.constant = ported.constant(CONSTANTS["constant_40f94695"])
        self.q_lin = keras.layers.Dense(out_features)
        self.k_lin = keras.layers.Dense(out_features)
        self.v_lin = keras.layers.Dense(out_features)
        self.out_lin = keras.layers.Dense(out_features)
        self.attention = ported.Attention(dropout=p)

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        batch, side, _ = keras.ops.shape(hidden_states)
        reshape = tf.reshape(self.q_lin(hidden_states), (batch, side, -1, self.attention_head_size))
        reshape2 = tf.reshape(self.v_lin(hidden_states), (batch, side, -1, self.attention_head_size))
        side2 = keras.ops.shape(reshape)[1]
        require(side2 > 1)
        hidden_states = tf.transpose(
            tf.reshape(self.k_lin(hidden_states), (batch, side, -1, self.attention_head_size)), (0, 2, 1, 3)
        )
        attn_output = self.attention(
            tf.transpose(reshape, (0, 2, 1, 3)),
            hidden_states,
            tf.transpose(reshape2, (0, 2, 1, 3)),
            ported.where(attention_mask, self.constant, -math.inf),
        )
        attn_output = tf.reshape(
            attn_output, (keras.ops.shape(attn_output)[0], -1, side2, keras.ops.shape(reshape2)[3])
        )
        attn_output = tf.reshape(tf.transpose(attn_output, (0, 2, 1, 3)), (batch, side, -1))
        return self.out_lin(attn_output)


class FFN(keras.Layer):
    def __init__(self, p: float, out_features: int, lin2_out_features: int) -> None:
        super().__init__()
        self.dropout = keras.layers.Dropout(p)
        self.lin1 = keras.layers.Dense(out_features)
        self.lin2 = keras.layers.Dense(lin2_out_features)
        self.activation = keras.layers.Activation("gelu")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.lin1(x)
        x = self.activation(x)
        x = self.lin2(x)
        return self.dropout(x)


class TransformerBlock(keras.Layer):
    def __init__(
        self, out_features: int, p: float, attention_head_size: int, ffn_p: float, ffn_out_features: int
    ) -> None:
        super().__init__()
        self.attention = DistilBertSelfAttention(out_features, p, attention_head_size)
        self.sa_layer_norm = keras.layers.LayerNormalization(epsilon=1e-12)
        self.ffn = FFN(p=ffn_p, out_features=ffn_out_features, lin2_out_features=out_features)
        self.output_layer_norm = keras.layers.LayerNormalization(epsilon=1e-12)

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        attention_output = self.sa_layer_norm(self.attention(hidden_states, attention_mask) + hidden_states)
        ffn_output = self.ffn(attention_output)
        return self.output_layer_norm(ffn_output + attention_output)


class Transformer(keras.Layer):
    def __init__(
        self,
        out_features: int,
        p: float,
        attention_head_size: int,
        ffn_p: float,
        ffn_out_features: int,
        depth: int,
    ) -> None:
        super().__init__()
        self.layer = [
            TransformerBlock(out_features, p, attention_head_size, ffn_p, ffn_out_features)
            for _ in range(depth)
        ]

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        for block in self.layer:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class DistilBertModel(keras.Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        p: float,
        transformer_p: float,
        attention_head_size: int,
        ffn_out_features: int,
        depth: int,
        padding_idx: int = 0,
    ) -> None:
        super().__init__()
        self.embeddings = Embeddings(num_embeddings, embedding_dim, p, padding_idx)
        self.transformer = Transformer(
            out_features=embedding_dim,
            p=transformer_p,
            attention_head_size=attention_head_size,
            ffn_p=p,
            ffn_out_features=ffn_out_features,
            depth=depth,
        )


class Classifier(keras.Model):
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
            ffn_out_features=hidden_dim,
            depth=n_layers,
            padding_idx=pad_token_id,
        )
        self.pre_classifier = keras.layers.Dense(dim)
        self.classifier = keras.layers.Dense(num_classes)
        self.dropout = keras.layers.Dropout(seq_classif_dropout)

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        gt = attention_mask[:, None, None] > 0
        batch, side, _, side2 = keras.ops.shape(gt)
        states = self.distilbert.transformer(
            self.distilbert.embeddings(tokens),
            tf.broadcast_to(gt, (batch, side, keras.ops.shape(attention_mask)[1], side2)),
        )
        states = self.dropout(tf.nn.relu(self.pre_classifier(states[:, 0])))
        return self.classifier(states)


def build(config: ModelConfig) -> keras.Layer:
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
