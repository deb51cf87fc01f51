"""BERT, under transformers' names."""

from typing import Any, Mapping

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.attention.tensorflow import Attention, dense, layer_norm

Options = Mapping[str, Any]


class Embedding(keras.layers.Layer):
    """It also scores states against its rows."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.weight = self.add_weight(shape=(count, width), initializer="zeros")  # the loop draws the weights

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.convert_to_tensor(self.weight), ids)

    def scores(self, states: tf.Tensor) -> tf.Tensor:
        _, length, width = keras.ops.shape(states)
        table = tf.cast(self.weight.value, states.dtype)
        flat = tf.matmul(tf.reshape(states, (-1, width)), table, transpose_b=True)
        return tf.reshape(flat, (-1, length, self.weight.shape[0]))


class AddAndNorm(keras.layers.Layer):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.dense, self.LayerNorm = dense(options["hidden_size"]), layer_norm(options["layer_norm_eps"])
        self.dropout = keras.layers.Dropout(options["hidden_dropout_prob"])

    def call(self, branch: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
        return self.LayerNorm(states + self.dropout(self.dense(branch)))


class Block(keras.layers.Layer):
    def __init__(self, options: Options) -> None:
        super().__init__()
        projections = {name: dense(options["hidden_size"]) for name in ("query", "key", "value")}
        self.attention = {"self": projections, "output": AddAndNorm(options)}
        self.attend = Attention(options["num_attention_heads"], options["attention_probs_dropout_prob"])
        self.intermediate = {"dense": dense(options["intermediate_size"])}
        self._output = AddAndNorm(options)  # Keras has taken the plain name; checkpoints drop the underscore

    def call(self, states: tf.Tensor, seen: tf.Tensor) -> tf.Tensor:
        attention: Any = self.attention
        mixed = self.attend(*(attention["self"][name](states) for name in ("query", "key", "value")), seen)
        states = attention["output"](mixed, states)
        return self._output(tf.nn.gelu(self.intermediate["dense"](states)), states)


class Bert(keras.layers.Layer):
    def __init__(self, options: Options, pooled: bool = False) -> None:
        super().__init__()
        width = options["hidden_size"]
        self.embeddings = {
            "word_embeddings": Embedding(options["vocab_size"], width),
            "position_embeddings": Embedding(options["max_position_embeddings"], width),
            "token_type_embeddings": Embedding(options["type_vocab_size"], width),
            "LayerNorm": layer_norm(options["layer_norm_eps"]),
            "dropout": keras.layers.Dropout(options["hidden_dropout_prob"]),
        }
        self.encoder = {"layer": [Block(options) for _ in range(options["num_hidden_layers"])]}
        self.pooler = {"dense": dense(width)} if pooled else {}

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        parts = self.embeddings
        states = parts["word_embeddings"](tokens) + parts["token_type_embeddings"](token_type_ids)
        states += parts["position_embeddings"](tf.range(keras.ops.shape(tokens)[1]))
        states = parts["dropout"](parts["LayerNorm"](states))
        for block in self.encoder["layer"]:
            states = block(states, attention_mask[:, None, None])
        return tf.tanh(self.pooler["dense"](states[:, 0])) if self.pooler else states


class Predictions(keras.layers.Layer):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.bias = self.add_weight(shape=(options["vocab_size"],), initializer="zeros")
        self.transform = {
            "dense": dense(options["hidden_size"]),
            "LayerNorm": layer_norm(options["layer_norm_eps"]),
        }

    def call(self, states: tf.Tensor, words: Embedding) -> tf.Tensor:
        states = self.transform["LayerNorm"](tf.nn.gelu(self.transform["dense"](states)))
        return words.scores(states) + self.bias


class MaskedLanguageModel(keras.Model):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.bert = Bert(config.options)
        self.cls = {"predictions": Predictions(config.options)}

    def call(
        self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor, positions: tf.Tensor
    ) -> tf.Tensor:
        chosen = tf.gather(self.bert(tokens, attention_mask, token_type_ids), positions, batch_dims=1)
        return self.cls["predictions"](chosen, words=self.bert.embeddings["word_embeddings"])


class Classifier(keras.Model):
    pooled = True

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.bert = Bert(config.options, self.pooled)
        self.dropout = keras.layers.Dropout(config.options["hidden_dropout_prob"])
        self.classifier = dense(config.num_classes)

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        return self.classifier(self.dropout(self.bert(tokens, attention_mask, token_type_ids)))


class SpanFinder(keras.Model):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.bert = Bert(config.options)
        self.qa_outputs = dense(2)

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor, token_type_ids: tf.Tensor) -> tf.Tensor:
        return self.qa_outputs(self.bert(tokens, attention_mask, token_type_ids))


class Tagger(Classifier):
    pooled = False
