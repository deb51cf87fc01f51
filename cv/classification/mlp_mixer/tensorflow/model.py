# Written by `trainzoo port`, which replaces this file only while it is unedited: 2f8c15579823
"""mlp_mixer in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, require
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.proj.weight": init.scaled_normal(1, "fan_in"),
    "*.proj.bias": init.constant(0.0),
    "*.fc*.weight": init.scaled_uniform(1, "fan_avg"),
    "*.0.mlp_tokens.fc1.bias": init.normal(1.1e-06),
    "*.0.mlp_tokens.fc2.bias": init.normal(1.4e-06),
    "*.0.mlp_channels.fc1.bias": init.normal(9.9e-07),
    "*.0.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.1.mlp_tokens.fc1.bias": init.normal(1e-06),
    "*.1.mlp_tokens.fc2.bias": init.normal(9.5e-07),
    "*.1.mlp_channels.fc1.bias": init.normal(9.9e-07),
    "*.1.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.2.mlp_tokens.fc1.bias": init.normal(9.9e-07),
    "*.2.mlp_tokens.fc2.bias": init.normal(8.5e-07),
    "*.2.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.2.mlp_channels.fc2.bias": init.normal(9.6e-07),
    "*.3.mlp_tokens.fc1.bias": init.normal(1e-06),
    "*.3.mlp_tokens.fc2.bias": init.normal(1.2e-06),
    "*.3.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.3.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.4.mlp_tokens.fc1.bias": init.normal(9.6e-07),
    "*.4.mlp_tokens.fc2.bias": init.normal(7.1e-07),
    "*.4.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.4.mlp_channels.fc2.bias": init.normal(9.9e-07),
    "*.5.mlp_tokens.fc1.bias": init.normal(9.8e-07),
    "*.5.mlp_tokens.fc2.bias": init.normal(6e-07),
    "*.5.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.5.mlp_channels.fc2.bias": init.normal(9.9e-07),
    "*.6.mlp_tokens.fc1.bias": init.normal(1.1e-06),
    "*.6.mlp_tokens.fc2.bias": init.normal(9e-07),
    "*.6.mlp_channels.fc1.bias": init.normal(9.9e-07),
    "*.6.mlp_channels.fc2.bias": init.normal(9.9e-07),
    "*.7.mlp_tokens.fc1.bias": init.normal(1e-06),
    "*.7.mlp_tokens.fc2.bias": init.normal(7.8e-07),
    "*.7.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.7.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.8.mlp_tokens.fc1.bias": init.normal(9.9e-07),
    "*.8.mlp_tokens.fc2.bias": init.normal(1.5e-06),
    "*.8.mlp_channels.fc1.bias": init.normal(9.8e-07),
    "*.8.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.9.mlp_tokens.fc1.bias": init.normal(9.8e-07),
    "*.9.mlp_tokens.fc2.bias": init.normal(1e-06),
    "*.9.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.9.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.10.mlp_tokens.fc1.bias": init.normal(9.5e-07),
    "*.10.mlp_tokens.fc2.bias": init.normal(7.4e-07),
    "*.10.mlp_channels.fc1.bias": init.normal(9.8e-07),
    "*.10.mlp_channels.fc2.bias": init.normal(9.6e-07),
    "*.mlp_tokens.fc*.bias": init.normal(1e-06),
    "*.fc1.bias": init.normal(1e-06),
    "*.fc*.bias": init.normal(9.9e-07),
    "head.weight": init.constant(0.0),
    "*.bias": init.constant(0.0),
}


class PatchEmbed(keras.Layer):
    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.proj = ported.Conv2D(embed_dim, 16, strides=16)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.proj(x)
        return ported.flatten(x, 1, 2)


class Mlp(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = keras.layers.Dense(hidden_features)
        self.act = keras.layers.Activation("gelu")
        self.fc2 = keras.layers.Dense(in_features)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class MixerBlock(keras.Layer):
    def __init__(self, dim: int, seq_len: int, mlp_ratio: tuple[Any, ...]) -> None:
        super().__init__()
        self.norm1 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.mlp_tokens = Mlp(in_features=seq_len, hidden_features=int(dim * mlp_ratio[0]))
        self.drop_path = ported.DropPath(0.1)
        self.norm2 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.mlp_channels = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio[1]))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        drop_path = self.drop_path(self.mlp_tokens(tf.transpose(self.norm1(x), (0, 2, 1))))
        x = x + tf.transpose(drop_path, (0, 2, 1))
        return x + self.drop_path(self.mlp_channels(self.norm2(x)))


class MlpMixer(keras.Model):
    def __init__(
        self, num_classes: int, image_size: int, num_blocks: int, embed_dim: int, mlp_ratio: tuple[Any, ...]
    ) -> None:
        super().__init__()
        self.image_size = image_size
        self.stem = PatchEmbed(embed_dim)
        self.blocks = ported.Sequential(
            *[
                MixerBlock(dim=embed_dim, seq_len=(image_size // 16) ** 2, mlp_ratio=mlp_ratio)
                for _ in range(num_blocks)
            ]
        )
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)
        self.head = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(x)
        require(height == self.image_size)
        require(width == self.image_size)
        x = self.stem(x)
        x = self.blocks(x)
        x = self.norm(x)
        x = tf.reduce_mean(x, 1)
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return MlpMixer(config.num_classes, config.image_size, num_blocks=12, embed_dim=768, mlp_ratio=(0.5, 4.0))
