# Written by `trainzoo port`, which replaces this file only while it is unedited: 9740157413c1
"""albert in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import math

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import load_constants, ported_case, require
from trainzoo.networks.ported import tensorflow as ported

CONSTANTS = load_constants(__file__, "constants_0cad016c.npz")


class Embedding(keras.Layer):
    def __init__(self, num_embeddings: int, embedding_dim: int) -> None:
        super().__init__()
        self.weight = ported.parameter((num_embeddings, embedding_dim), 0.0)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        embedding = tf.gather(self.weight, x)
        return ported.where((x == 0)[:, :, None], tf.stop_gradient(embedding), embedding)


class AlbertEmbeddings(keras.Layer):
    def __init__(
        self, num_embeddings: int, embedding_dim: int, count: int, eps: float, p: float = 0.0
    ) -> None:
        super().__init__()
        self.position_ids = ported.constant(CONSTANTS["position_ids_12e913d6"])
        self.word_embeddings = Embedding(num_embeddings, embedding_dim)
        self.position_embeddings = keras.layers.Embedding(512, embedding_dim)
        self.token_type_embeddings = keras.layers.Embedding(count, embedding_dim)
        self.LayerNorm = keras.layers.LayerNormalization(epsilon=eps)
        self.dropout = keras.layers.Dropout(p) if p > 0 else keras.layers.Identity()

    def call(self, input_ids: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        position_ids = self.position_ids[:, : keras.ops.shape(input_ids)[1]]
        inputs_embeds = self.word_embeddings(input_ids)
        token_type_embeddings = self.token_type_embeddings(token_type_ids)
        embeddings = inputs_embeds + token_type_embeddings
        position_embeddings = self.position_embeddings(position_ids)
        embeddings = embeddings + position_embeddings
        embeddings = self.LayerNorm(embeddings)
        return self.dropout(embeddings)


class AlbertAttention(keras.Layer):
    def __init__(
        self,
        out_features: int,
        eps: float,
        attention_head_size: int,
        p: float = 0.0,
        attention_p: float = 0.0,
    ) -> None:
        super().__init__()
        self.attention_head_size = attention_head_size
        self.constant = ported.constant(CONSTANTS["constant_40f94695"])
        self.output_dropout = keras.layers.Dropout(p) if p > 0 else keras.layers.Identity()
        self.query = keras.layers.Dense(out_features)
        self.key = keras.layers.Dense(out_features)
        self.value = keras.layers.Dense(out_features)
        self.dense = keras.layers.Dense(out_features)
        self.LayerNorm = keras.layers.LayerNormalization(epsilon=eps)
        self.attention = ported.Attention(dropout=attention_p)

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        batch, side, _ = keras.ops.shape(hidden_states)
        reshape = tf.reshape(self.query(hidden_states), (batch, side, -1, self.attention_head_size))
        reshape2 = tf.reshape(self.value(hidden_states), (batch, side, -1, self.attention_head_size))
        side2 = keras.ops.shape(reshape)[1]
        require(side2 > 1)
        permute = tf.transpose(
            tf.reshape(self.key(hidden_states), (batch, side, -1, self.attention_head_size)), (0, 2, 1, 3)
        )
        attn_output = self.attention(
            tf.transpose(reshape, (0, 2, 1, 3)),
            permute,
            tf.transpose(reshape2, (0, 2, 1, 3)),
            ported.where(attention_mask, self.constant, -math.inf),
        )
        attn_output = tf.reshape(
            attn_output, (keras.ops.shape(attn_output)[0], -1, side2, keras.ops.shape(reshape2)[3])
        )
        attn_output = tf.reshape(tf.transpose(attn_output, (0, 2, 1, 3)), (batch, side, -1))
        attn_output = self.dense(attn_output)
        attn_output = self.output_dropout(attn_output)
        return self.LayerNorm(hidden_states + attn_output)


class NewGELUActivation(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        product = (x + x**3.0 * 0.044715) * 0.7978845608028654
        return x * 0.5 * (tf.tanh(product) + 1.0)


class AlbertLayer(keras.Layer):
    def __init__(
        self,
        eps: float,
        out_features: int,
        attention_head_size: int,
        ffn_out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
    ) -> None:
        super().__init__()
        self.full_layer_layer_norm = keras.layers.LayerNormalization(epsilon=eps)
        self.attention = AlbertAttention(out_features, eps, attention_head_size, p, attention_p)
        self.ffn = keras.layers.Dense(ffn_out_features)
        self.ffn_output = keras.layers.Dense(out_features)
        self.activation = NewGELUActivation()

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        hidden_states = self.attention(hidden_states, attention_mask)
        ffn_output = self.ffn(hidden_states)
        ffn_output = self.activation(ffn_output)
        ffn_output = self.ffn_output(ffn_output)
        return self.full_layer_layer_norm(ffn_output + hidden_states)


class AlbertLayerGroup(keras.Layer):
    def __init__(
        self,
        eps: float,
        out_features: int,
        attention_head_size: int,
        ffn_out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
        depth: int = 1,
    ) -> None:
        super().__init__()
        self.albert_layers = [
            AlbertLayer(eps, out_features, attention_head_size, ffn_out_features, p, attention_p)
            for _ in range(depth)
        ]

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        for block in self.albert_layers:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class AlbertTransformer(keras.Layer):
    def __init__(
        self,
        out_features: int,
        eps: float,
        attention_head_size: int,
        ffn_out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
        depth: int = 1,
    ) -> None:
        super().__init__()
        self.embedding_hidden_mapping_in = keras.layers.Dense(out_features)
        self.albert_layer_groups = [
            AlbertLayerGroup(eps, out_features, attention_head_size, ffn_out_features, p, attention_p, depth)
        ]

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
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


class AlbertModel(keras.Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        count: int,
        eps: float,
        out_features: int,
        attention_head_size: int,
        ffn_out_features: int,
        p: float = 0.0,
        attention_p: float = 0.0,
        depth: int = 1,
    ) -> None:
        super().__init__()
        self.embeddings = AlbertEmbeddings(num_embeddings, embedding_dim, count, eps, p)
        self.encoder = AlbertTransformer(
            out_features, eps, attention_head_size, ffn_out_features, p, attention_p, depth
        )
        self.pooler = keras.layers.Dense(out_features)


class Classifier(keras.Model):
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
            ffn_out_features=intermediate_size,
            p=hidden_dropout_prob,
            attention_p=attention_probs_dropout_prob,
            depth=inner_group_num,
        )
        self.dropout = keras.layers.Dropout(classifier_dropout_prob)
        self.classifier = keras.layers.Dense(num_classes)

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        states = self.albert.embeddings(tokens, token_type_ids)
        gt = attention_mask[:, None, None] > 0
        batch, side, _, side2 = keras.ops.shape(gt)
        states = self.albert.encoder(
            states, tf.broadcast_to(gt, (batch, side, keras.ops.shape(attention_mask)[1], side2))
        )
        states = self.dropout(tf.tanh(self.albert.pooler(states[:, 0])))
        return self.classifier(states)


def build(config: ModelConfig) -> keras.Layer:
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
