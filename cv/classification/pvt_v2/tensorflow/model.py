# Written by `trainzoo port`, which replaces this file only while it is unedited: 6374576addfb
"""pvt_v2 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "patch_embed.proj.weight": init.scaled_normal(2, "fan_out"),
    "*.bias": init.constant(0.0),
    "*.q.weight": init.normal(0.02),
    "*.kv.weight": init.normal(0.02),
    "*.attn.proj.weight": init.normal(0.02),
    "*.sr.weight": init.scaled_normal(2, "fan_in"),
    "*.fc*.weight": init.normal(0.02),
    "*.dwconv.weight": init.scaled_normal(2, "fan_in"),
    "*.proj.weight": init.scaled_normal(2, "fan_out"),
    "head.weight": init.normal(0.02),
}


class OverlapPatchEmbed(keras.Layer):
    def __init__(self, patch_size: int, stride: int, embed_dim: int, padding: int = 1) -> None:
        super().__init__()
        self.proj = ported.Conv2D(embed_dim, patch_size, strides=stride, padding=padding)
        self.norm = keras.layers.LayerNormalization(epsilon=1e-05)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.proj(x)
        return self.norm(x)


class Attention(keras.Layer):
    def __init__(self, dim: int, num_heads: int, sr_ratio: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = 32
        self.q = keras.layers.Dense(dim)
        self.kv = keras.layers.Dense(num_heads * 64)
        self.proj = keras.layers.Dense(dim)
        self.sr = ported.Conv2D(dim, sr_ratio, strides=sr_ratio)
        self.norm = keras.layers.LayerNormalization(epsilon=1e-05)
        self.attention = ported.Attention()

    def call(self, x: tf.Tensor, feat_size_0: Any, feat_size_1: Any) -> tf.Tensor:
        B, N, C = keras.ops.shape(x)
        y = tf.reshape(tf.transpose(x, (0, 2, 1)), (B, C, feat_size_0, feat_size_1))
        y = tf.reshape(tf.transpose(self.sr(tf.transpose(y, (0, 2, 3, 1))), (0, 3, 1, 2)), (B, C, -1))
        y = self.norm(tf.transpose(y, (0, 2, 1)))
        k, v = tf.unstack(
            tf.transpose(tf.reshape(self.kv(y), (B, -1, 2, self.num_heads, self.head_dim)), (2, 0, 3, 1, 4)),
            axis=0,
        )
        x = self.attention(
            tf.transpose(tf.reshape(self.q(x), (B, N, self.num_heads, -1)), (0, 2, 1, 3)), k, v
        )
        x = tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (B, N, C))
        return self.proj(x)


class MlpWithDepthwiseConv(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = keras.layers.Dense(hidden_features)
        self.dwconv = ported.Conv2D(hidden_features, 3, padding=1, groups=hidden_features)
        self.act = keras.layers.Activation("gelu")
        self.fc2 = keras.layers.Dense(in_features)

    def call(self, x: tf.Tensor, feat_size_0: Any, feat_size_1: Any) -> tf.Tensor:
        x = self.fc1(x)
        B, _, C = keras.ops.shape(x)
        x = tf.reshape(tf.transpose(x, (0, 2, 1)), (B, C, feat_size_0, feat_size_1))
        x = self.dwconv(tf.transpose(x, (0, 2, 3, 1)))
        x = self.act(ported.flatten(x, 1, 2))
        return self.fc2(x)


class Block(keras.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float, sr_ratio: int, drop_path: float) -> None:
        super().__init__()
        self.norm1 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.attn = Attention(dim, num_heads, sr_ratio)
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()
        self.norm2 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.mlp = MlpWithDepthwiseConv(in_features=dim, hidden_features=int(dim * mlp_ratio))
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()

    def call(self, x: tf.Tensor, feat_size_0: Any, feat_size_1: Any) -> tf.Tensor:
        x = x + self.drop_path1(self.attn(self.norm1(x), feat_size_0=feat_size_0, feat_size_1=feat_size_1))
        return x + self.drop_path2(self.mlp(self.norm2(x), feat_size_0=feat_size_0, feat_size_1=feat_size_1))


class PyramidVisionTransformerStage(keras.Layer):
    def __init__(
        self,
        dim_out: int,
        num_heads: int,
        sr_ratio: int,
        mlp_ratio: float,
        drop_path: tuple[Any, ...],
        downsample: bool = True,
    ) -> None:
        super().__init__()
        self.downsample = (
            OverlapPatchEmbed(patch_size=3, stride=2, embed_dim=dim_out)
            if downsample
            else keras.layers.Identity()
        )
        self.blocks = [
            Block(
                dim=dim_out,
                num_heads=num_heads,
                mlp_ratio=mlp_ratio,
                sr_ratio=sr_ratio,
                drop_path=drop_path[0],
            ),
            Block(
                dim=dim_out,
                num_heads=num_heads,
                mlp_ratio=mlp_ratio,
                sr_ratio=sr_ratio,
                drop_path=drop_path[1],
            ),
        ]
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        B, H, W, C = keras.ops.shape(x)
        x = tf.reshape(x, (B, -1, C))
        for block in self.blocks:
            x = block(x, feat_size_0=H, feat_size_1=W)
        x = self.norm(x)
        return tf.reshape(x, (B, H, W, -1))


class Attention2(keras.Layer):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = dim // num_heads
        self.q = keras.layers.Dense(dim)
        self.kv = keras.layers.Dense(dim * 2)
        self.proj = keras.layers.Dense(dim)
        self.attention = ported.Attention()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        B, N, C = keras.ops.shape(x)
        k, v = tf.unstack(
            tf.transpose(tf.reshape(self.kv(x), (B, -1, 2, self.num_heads, self.head_dim)), (2, 0, 3, 1, 4)),
            axis=0,
        )
        x = self.attention(
            tf.transpose(tf.reshape(self.q(x), (B, N, self.num_heads, -1)), (0, 2, 1, 3)), k, v
        )
        x = tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (B, N, C))
        return self.proj(x)


class Block2(keras.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float, drop_path: float) -> None:
        super().__init__()
        self.norm1 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.attn = Attention2(dim, num_heads)
        self.drop_path1 = ported.DropPath(drop_path)
        self.norm2 = keras.layers.LayerNormalization(epsilon=1e-06)
        self.mlp = MlpWithDepthwiseConv(in_features=dim, hidden_features=int(dim * mlp_ratio))
        self.drop_path2 = ported.DropPath(drop_path)

    def call(self, x: tf.Tensor, feat_size_0: Any, feat_size_1: Any) -> tf.Tensor:
        x = x + self.drop_path1(self.attn(self.norm1(x)))
        return x + self.drop_path2(self.mlp(self.norm2(x), feat_size_0=feat_size_0, feat_size_1=feat_size_1))


class PyramidVisionTransformerStage2(keras.Layer):
    def __init__(self, num_heads: int, mlp_ratio: float) -> None:
        super().__init__()
        self.downsample = OverlapPatchEmbed(patch_size=3, stride=2, embed_dim=256)
        self.blocks = [
            Block2(dim=256, num_heads=num_heads, mlp_ratio=mlp_ratio, drop_path=0.08571428805589676),
            Block2(dim=256, num_heads=num_heads, mlp_ratio=mlp_ratio, drop_path=0.10000000149011612),
        ]
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        B, H, W, C = keras.ops.shape(x)
        x = tf.reshape(x, (B, -1, C))
        for block in self.blocks:
            x = block(x, feat_size_0=H, feat_size_1=W)
        x = self.norm(x)
        return tf.reshape(x, (B, H, W, -1))


class PyramidVisionTransformerV2(keras.Model):
    def __init__(self, num_classes: int, embed_dims: tuple[Any, ...]) -> None:
        super().__init__()
        self.patch_embed = OverlapPatchEmbed(patch_size=7, stride=4, embed_dim=embed_dims[0], padding=3)
        self.stages = ported.Sequential(
            PyramidVisionTransformerStage(
                dim_out=32,
                num_heads=1,
                sr_ratio=8,
                mlp_ratio=8.0,
                drop_path=(0.0, 0.014285714365541935),
                downsample=False,
            ),
            PyramidVisionTransformerStage(
                dim_out=64,
                num_heads=2,
                sr_ratio=4,
                mlp_ratio=8.0,
                drop_path=(0.02857142873108387, 0.04285714402794838),
            ),
            PyramidVisionTransformerStage(
                dim_out=160,
                num_heads=5,
                sr_ratio=2,
                mlp_ratio=4.0,
                drop_path=(0.05714285746216774, 0.0714285746216774),
            ),
            PyramidVisionTransformerStage2(num_heads=8, mlp_ratio=4.0),
        )
        self.head = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.patch_embed(x)
        x = self.stages(x)
        x = tf.reduce_mean(x, (2, 1))
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return PyramidVisionTransformerV2(config.num_classes, embed_dims=(32, 64, 160, 256))
