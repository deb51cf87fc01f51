# Written by `trainzoo port`, which replaces this file only while it is unedited: 8343a51c7e3c
"""deit in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, require
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "cls_token": init.normal(9.7e-07),
    "pos_embed": init.normal(0.02),
    "patch_embed.proj.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "patch_embed.proj.bias": init.normal(0.02),
    "*.qkv.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.proj.weight": init.normal(0.02),
    "*.fc*.weight": init.normal(0.02),
    "head.weight": init.normal(0.02),
}


class PatchEmbed(keras.Layer):
    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.proj = ported.Conv2D(embed_dim, 16, strides=16)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.proj(x)
        return ported.flatten(x, 1, 2)


class Attention(keras.Layer):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.head_dim = dim // num_heads
        self.attn_dim = dim
        self.qkv = keras.layers.Dense(dim * 3)
        self.proj = keras.layers.Dense(dim)
        self.attention = ported.Attention()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        B, N, _ = keras.ops.shape(x)
        q, k, v = tf.unstack(
            tf.transpose(tf.reshape(self.qkv(x), (B, N, 3, 3, self.head_dim)), (2, 0, 3, 1, 4)), axis=0
        )
        x = self.attention(q, k, v)
        x = tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (B, N, self.attn_dim))
        return self.proj(x)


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


class Block(keras.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float, drop_path: float) -> None:
        super().__init__()
        self.norm1 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.attn = Attention(dim, num_heads)
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()
        self.norm2 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.mlp = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio))
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = x + self.drop_path1(self.attn(self.norm1(x)))
        return x + self.drop_path2(self.mlp(self.norm2(x)))


class VisionTransformer(keras.Model):
    def __init__(
        self, num_classes: int, image_size: int, embed_dim: int, depth: int, num_heads: int, mlp_ratio: float
    ) -> None:
        drop_paths = (
            0.0,
            0.00909090880304575,
            0.0181818176060915,
            0.027272727340459824,
            0.036363635212183,
            0.045454543083906174,
            0.054545458406209946,
            0.06363636255264282,
            0.0727272778749466,
            0.08181818574666977,
            0.09090909361839294,
            0.10000000149011612,
        )
        super().__init__()
        self.image_size = image_size
        self.cls_token = ported.parameter((1, 1, embed_dim), 0.0)
        self.pos_embed = ported.parameter((1, (image_size // 16) ** 2 + 1, embed_dim), 0.0)
        self.patch_embed = PatchEmbed(embed_dim)
        self.blocks = ported.Sequential(
            *[
                Block(dim=embed_dim, num_heads=num_heads, mlp_ratio=mlp_ratio, drop_path=drop_paths[index])
                for index in range(depth)
            ]
        )
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)
        self.head = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(x)
        require(height == self.image_size)
        require(width == self.image_size)
        x = self.patch_embed(x)
        x = tf.concat([tf.broadcast_to(self.cls_token, (keras.ops.shape(x)[0], 1, 192)), x], 1)
        x = x + self.pos_embed
        x = self.blocks(x)
        x = self.norm(x)
        x = x[:, 0]
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return VisionTransformer(
        config.num_classes, config.image_size, embed_dim=192, depth=12, num_heads=3, mlp_ratio=4.0
    )
