# Written by `trainzoo port`, which replaces this file only while it is unedited: 766b35f04326
"""roberta in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import math

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import load_constants, ported_case, require
from trainzoo.networks.ported import tensorflow as ported

CONSTANTS = load_constants(__file__, "constants_366ea719.npz")


class Embedding(keras.Layer):
    def __init__(self, num_embeddings: int, embedding_dim: int, padding_idx: int = 1) -> None:
        super().__init__()
        self.padding_idx = padding_idx
        self.weight = ported.parameter((num_embeddings, embedding_dim), 0.0)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        embedding = tf.gather(self.weight, x)
        return ported.where((x == self.padding_idx)[:, :, None], tf.stop_gradient(embedding), embedding)


class RobertaEmbeddings(keras.Layer):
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
        self.token_type_embeddings = keras.layers.Embedding(count, embedding_dim)
        self.LayerNorm = keras.layers.LayerNormalization(epsilon=eps)
        self.dropout = keras.layers.Dropout(p)
        self.position_embeddings = Embedding(
            num_embeddings=position_embeddings_num_embeddings,
            embedding_dim=embedding_dim,
            padding_idx=padding_idx,
        )

    def call(self, input_ids: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        given_mask = tf.cast(input_ids != self.padding_idx, "int32")
        total = tf.cast(tf.cumsum(tf.cast(given_mask, "int64"), 1), "int32") + 0
        incremental_indices = total * given_mask
        inputs_embeds = self.word_embeddings(input_ids)
        token_type_embeddings = self.token_type_embeddings(token_type_ids)
        embeddings = inputs_embeds + token_type_embeddings
        position_embeddings = self.position_embeddings(
            tf.cast(incremental_indices, "int64") + self.padding_idx
        )
        embeddings = embeddings + position_embeddings
        embeddings = self.LayerNorm(embeddings)
        return self.dropout(embeddings)


class RobertaSelfAttention(keras.Layer):
    def __init__(self, out_features: int, p: float, attention_head_size: int) -> None:
        super().__init__()
        self.attention_head_size = attention_head_size
        self.constant = ported.constant(CONSTANTS["constant_40f94695"])
        self.query = keras.layers.Dense(out_features)
        self.key = keras.layers.Dense(out_features)
        self.value = keras.layers.Dense(out_features)
        self.attention = ported.Attention(dropout=p)

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        batch, side, _ = keras.ops.shape(hidden_states)
        reshape = tf.reshape(self.query(hidden_states), (batch, side, -1, self.attention_head_size))
        reshape2 = tf.reshape(self.value(hidden_states), (batch, side, -1, self.attention_head_size))
        side2 = keras.ops.shape(reshape)[1]
        require(side2 > 1)
        hidden_states = tf.transpose(
            tf.reshape(self.key(hidden_states), (batch, side, -1, self.attention_head_size)), (0, 2, 1, 3)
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
        return tf.reshape(tf.transpose(attn_output, (0, 2, 1, 3)), (batch, side, -1))


class RobertaSelfOutput(keras.Layer):
    def __init__(self, out_features: int, eps: float, p: float) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(out_features)
        self.LayerNorm = keras.layers.LayerNormalization(epsilon=eps)
        self.dropout = keras.layers.Dropout(p)

    def call(self, hidden_states: tf.Tensor, input_tensor: tf.Tensor) -> tf.Tensor:
        hidden_states = self.dense(hidden_states)
        hidden_states = self.dropout(hidden_states)
        return self.LayerNorm(hidden_states + input_tensor)


class RobertaAttention(keras.Layer):
    def __init__(
        self, out_features: int, p: float, attention_head_size: int, eps: float, output_p: float
    ) -> None:
        super().__init__()
        self.self = RobertaSelfAttention(out_features, p, attention_head_size)
        self._output = RobertaSelfOutput(out_features, eps, p=output_p)

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        return self._output(self.self(hidden_states, attention_mask), hidden_states)


class RobertaIntermediate(keras.Layer):
    def __init__(self, out_features: int) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(out_features)
        self.intermediate_act_fn = keras.layers.Activation("gelu")

    def call(self, hidden_states: tf.Tensor) -> tf.Tensor:
        hidden_states = self.dense(hidden_states)
        return self.intermediate_act_fn(hidden_states)


class RobertaOutput(keras.Layer):
    def __init__(self, out_features: int, eps: float, p: float) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(out_features)
        self.LayerNorm = keras.layers.LayerNormalization(epsilon=eps)
        self.dropout = keras.layers.Dropout(p)

    def call(self, hidden_states: tf.Tensor, input_tensor: tf.Tensor) -> tf.Tensor:
        hidden_states = self.dense(hidden_states)
        hidden_states = self.dropout(hidden_states)
        return self.LayerNorm(hidden_states + input_tensor)


class RobertaLayer(keras.Layer):
    def __init__(
        self,
        out_features: int,
        p: float,
        attention_head_size: int,
        eps: float,
        output_p: float,
        intermediate_out_features: int,
    ) -> None:
        super().__init__()
        self.attention = RobertaAttention(out_features, p, attention_head_size, eps, output_p)
        self.intermediate = RobertaIntermediate(out_features=intermediate_out_features)
        self._output = RobertaOutput(out_features, eps, p=output_p)

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        hidden_states = self.attention(hidden_states, attention_mask)
        intermediate_output = self.intermediate(hidden_states)
        return self._output(intermediate_output, hidden_states)


class RobertaEncoder(keras.Layer):
    def __init__(
        self,
        out_features: int,
        p: float,
        attention_head_size: int,
        eps: float,
        output_p: float,
        intermediate_out_features: int,
        depth: int,
    ) -> None:
        super().__init__()
        self.layer = [
            RobertaLayer(out_features, p, attention_head_size, eps, output_p, intermediate_out_features)
            for _ in range(depth)
        ]

    def call(self, hidden_states: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        for block in self.layer:
            hidden_states = block(hidden_states, attention_mask)
        return hidden_states


class RobertaModel(keras.Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        eps: float,
        p: float,
        position_embeddings_num_embeddings: int,
        encoder_p: float,
        attention_head_size: int,
        intermediate_out_features: int,
        depth: int,
        padding_idx: int = 1,
        count: int = 1,
    ) -> None:
        super().__init__()
        self.embeddings = RobertaEmbeddings(
            num_embeddings, embedding_dim, eps, p, position_embeddings_num_embeddings, padding_idx, count
        )
        self.encoder = RobertaEncoder(
            out_features=embedding_dim,
            p=encoder_p,
            attention_head_size=attention_head_size,
            eps=eps,
            output_p=p,
            intermediate_out_features=intermediate_out_features,
            depth=depth,
        )


class RobertaClassificationHead(keras.Layer):
    def __init__(self, out_features: int, p: float, out_proj_out_features: int) -> None:
        super().__init__()
        self.dense = keras.layers.Dense(out_features)
        self.dropout = keras.layers.Dropout(p)
        self.out_proj = keras.layers.Dense(out_proj_out_features)

    def call(self, features: tf.Tensor) -> tf.Tensor:
        x = features[:, 0]
        x = self.dropout(x)
        x = self.dense(x)
        x = tf.tanh(x)
        x = self.dropout(x)
        return self.out_proj(x)


class Classifier(keras.Model):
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
            intermediate_out_features=intermediate_size,
            depth=num_hidden_layers,
            padding_idx=pad_token_id,
            count=type_vocab_size,
        )
        self.classifier = RobertaClassificationHead(
            out_features=hidden_size, p=hidden_dropout_prob, out_proj_out_features=num_classes
        )

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        states = self.roberta.embeddings(tokens, tokens * 0)
        gt = attention_mask[:, None, None] > 0
        batch, side, _, side2 = keras.ops.shape(gt)
        return self.classifier(
            self.roberta.encoder(
                states, tf.broadcast_to(gt, (batch, side, keras.ops.shape(attention_mask)[1], side2))
            )
        )


def build(config: ModelConfig) -> keras.Layer:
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
