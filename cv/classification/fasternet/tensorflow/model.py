# Written by `trainzoo port`, which replaces this file only while it is unedited: 05f2b64c9e50
"""fasternet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.proj.weight": init.normal(0.02),
    "*.0.weight": init.normal(0.02),
    "*.3.weight": init.normal(0.02),
    "*.partial_conv*.weight": init.normal(0.02),
    "*.reduction.weight": init.normal(0.02),
    "conv_head.weight": init.normal(0.02),
    "classifier.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
}


class PatchEmbed(keras.Layer):
    def __init__(self, embed_dim: int) -> None:
        super().__init__()
        self.proj = ported.Conv2D(embed_dim, 4, strides=4, use_bias=False)
        self.norm = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.norm(self.proj(x))


class Partial_conv3(keras.Layer):
    def __init__(self, dim: int, dim_untouched: int) -> None:
        super().__init__()
        self.dim_conv3 = dim // 4
        self.dim_untouched = dim_untouched
        self.partial_conv3 = ported.Conv2D(dim // 4, 3, padding=1, use_bias=False)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x1, x2 = tf.split(x, [self.dim_conv3, self.dim_untouched], 3)
        x1 = self.partial_conv3(x1)
        return tf.concat([x1, x2], 3)


class MLPBlock(keras.Layer):
    def __init__(self, dim: int, mlp_ratio: float, dim_untouched: int) -> None:
        super().__init__()
        self.mlp = ported.Sequential(
            ported.Conv2D(int(dim * mlp_ratio), 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("gelu"),
            ported.Conv2D(dim, 1, use_bias=False),
        )
        self.spatial_mixing = Partial_conv3(dim, dim_untouched)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.spatial_mixing(x)
        return x + self.mlp(y)


class PatchMerging(keras.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.reduction = ported.Conv2D(dim * 2, 2, strides=2, use_bias=False)
        self.norm = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.norm(self.reduction(x))


class Block(keras.Layer):
    def __init__(
        self, dim: int, depth: int, mlp_ratio: float, dim_untouched: int, use_merge: bool = True
    ) -> None:
        super().__init__()
        self.blocks = ported.Sequential(*[MLPBlock(dim, mlp_ratio, dim_untouched) for _ in range(depth)])
        self.downsample = PatchMerging(dim=dim // 2) if use_merge else keras.layers.Identity()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class FasterNet(keras.Model):
    def __init__(
        self, num_classes: int, embed_dim: int, depths: tuple[Any, ...], mlp_ratio: float, feature_dim: int
    ) -> None:
        super().__init__()
        self.patch_embed = PatchEmbed(embed_dim)
        self.stages = ported.Sequential(
            Block(dim=embed_dim, depth=depths[0], mlp_ratio=mlp_ratio, dim_untouched=30, use_merge=False),
            Block(dim=int(embed_dim * mlp_ratio), depth=depths[1], mlp_ratio=mlp_ratio, dim_untouched=60),
            Block(dim=embed_dim * 4, depth=depths[2], mlp_ratio=mlp_ratio, dim_untouched=120),
            Block(dim=320, depth=depths[3], mlp_ratio=mlp_ratio, dim_untouched=240),
        )
        self.conv_head = ported.Conv2D(feature_dim, 1, use_bias=False)
        self.act = keras.layers.Activation("gelu")
        self.classifier = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.patch_embed(x)
        x = self.stages(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = self.conv_head(x)
        x = self.act(x)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> keras.Layer:
    return FasterNet(config.num_classes, embed_dim=40, depths=(1, 2, 8, 2), mlp_ratio=2.0, feature_dim=1280)
