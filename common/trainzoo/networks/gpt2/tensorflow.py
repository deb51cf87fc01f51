"""GPT-2, under transformers' names."""

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.attention.tensorflow import Attention, layer_norm
from trainzoo.networks.bert.tensorflow import Embedding, Options


class Projection(keras.layers.Layer):
    """A linear layer whose weight is (in, out) in checkpoints too."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = self.add_weight(shape=(inputs, outputs), initializer="zeros")
        self.bias = self.add_weight(shape=(outputs,), initializer="zeros")

    def call(self, states: tf.Tensor) -> tf.Tensor:
        return tf.tensordot(states, self.weight, 1) + self.bias


class Block(keras.layers.Layer):
    def __init__(self, options: Options) -> None:
        super().__init__()
        width = options["n_embd"]
        self.ln_1, self.ln_2 = (layer_norm(options["layer_norm_epsilon"]) for _ in range(2))
        self.attn = {"c_attn": Projection(width, 3 * width), "c_proj": Projection(width, width)}
        self.mlp = {"c_fc": Projection(width, 4 * width), "c_proj": Projection(4 * width, width)}
        self.attend = Attention(options["n_head"], options["attn_pdrop"])
        self.dropout = keras.layers.Dropout(options["resid_pdrop"])

    def call(self, states: tf.Tensor, seen: tf.Tensor) -> tf.Tensor:
        mixed = self.attend(*tf.split(self.attn["c_attn"](self.ln_1(states)), 3, 2), seen)
        states += self.dropout(self.attn["c_proj"](mixed))
        inner = tf.nn.gelu(self.mlp["c_fc"](self.ln_2(states)), approximate=True)
        return states + self.dropout(self.mlp["c_proj"](inner))


class Transformer(keras.layers.Layer):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.wte = Embedding(options["vocab_size"], options["n_embd"])
        self.wpe = Embedding(options["n_positions"], options["n_embd"])
        self.drop = keras.layers.Dropout(options["embd_pdrop"])
        self.h = [Block(options) for _ in range(options["n_layer"])]
        self.ln_f = layer_norm(options["layer_norm_epsilon"])

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        places = tf.range(keras.ops.shape(tokens)[1])
        states = self.drop(self.wte(tokens) + self.wpe(places))
        for block in self.h:
            states = block(states, places[:, None] >= places)  # padding comes last, where no token looks
        return self.wte.scores(self.ln_f(states))


class GPT2(keras.Model):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.transformer = Transformer(config.options)

    def call(self, tokens: tf.Tensor, attention_mask: tf.Tensor) -> tf.Tensor:
        return self.transformer(tokens)
