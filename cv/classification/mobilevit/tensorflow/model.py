# Written by `trainzoo port`, which replaces this file only while it is unedited: 1d7c6d1e75d0
"""mobilevit in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, require
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "stem.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.conv1_1x1.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*_kxk.conv.weight": init.scaled_normal(2, "fan_in"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.0.0.conv3_1x1.bn.weight": init.constant(0.0),
    "*.1.conv3_1x1.bn.weight": init.constant(0.0),
    "*.2.conv3_1x1.bn.weight": init.constant(0.0),
    "*.conv_1x1.weight": init.scaled_normal(2, "fan_out"),
    "*.qkv.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
    "*.proj.weight": init.normal(0.01),
    "*.fc*.weight": init.normal(0.01),
}


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__()
        self.act = keras.layers.Activation("silu")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvNormAct(keras.Layer):
    def __init__(self, out_channels: int, kernel_size: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, kernel_size, strides=stride, padding=kernel_size // 2, groups=groups, use_bias=False
        )
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class ConvNormAct2(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_channels, 1, use_bias=False)
        self.bn = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class BottleneckBlock(keras.Layer):
    def __init__(self, out_chs: int, bottle_ratio: float) -> None:
        super().__init__()
        self.conv1_1x1 = ConvNormAct(out_channels=int(out_chs * bottle_ratio), kernel_size=1)
        self.conv2_kxk = ConvNormAct(
            out_channels=int(out_chs * bottle_ratio), kernel_size=3, groups=int(out_chs * bottle_ratio)
        )
        self.conv3_1x1 = ConvNormAct2(out_channels=out_chs)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv1_1x1(x)
        y = self.conv2_kxk(y)
        y = self.conv3_1x1(y)
        return y + x


class BottleneckBlock2(keras.Layer):
    def __init__(self, in_chs: int, out_chs: int, bottle_ratio: float) -> None:
        super().__init__()
        self.conv1_1x1 = ConvNormAct(out_channels=int(in_chs * bottle_ratio), kernel_size=1)
        self.conv2_kxk = ConvNormAct(
            out_channels=int(in_chs * bottle_ratio),
            kernel_size=3,
            stride=2,
            groups=int(in_chs * bottle_ratio),
        )
        self.conv3_1x1 = ConvNormAct2(out_channels=out_chs)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1_1x1(x)
        x = self.conv2_kxk(x)
        return self.conv3_1x1(x)


class Attention(keras.Layer):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = dim // num_heads
        self.attn_dim = dim
        self.qkv = keras.layers.Dense(dim * 3)
        self.proj = keras.layers.Dense(dim)
        self.attention = ported.Attention()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        B, N, _ = keras.ops.shape(x)
        q, k, v = tf.unstack(
            tf.transpose(tf.reshape(self.qkv(x), (B, N, 3, self.num_heads, self.head_dim)), (2, 0, 3, 1, 4)),
            axis=0,
        )
        x = self.attention(q, k, v)
        x = tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (B, N, self.attn_dim))
        return self.proj(x)


class Mlp(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = keras.layers.Dense(hidden_features)
        self.act = keras.layers.Activation("silu")
        self.fc2 = keras.layers.Dense(in_features)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class Block(keras.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float) -> None:
        super().__init__()
        self.norm1 = keras.layers.LayerNormalization(epsilon=1e-05)
        self.attn = Attention(dim, num_heads)
        self.norm2 = keras.layers.LayerNormalization(epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = x + self.attn(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class MobileVitBlock(keras.Layer):
    def __init__(
        self, out_chs: int, mlp_ratio: float, transformer_dim: int, transformer_depth: int, num_heads: int
    ) -> None:
        super().__init__()
        self.patch_area = 4
        self.conv_kxk = ConvNormAct(out_channels=out_chs, kernel_size=3)
        self.conv_1x1 = ported.Conv2D(transformer_dim, 1, use_bias=False)
        self.transformer = ported.Sequential(
            *[
                Block(dim=transformer_dim, num_heads=num_heads, mlp_ratio=mlp_ratio)
                for _ in range(transformer_depth)
            ]
        )
        self.norm = keras.layers.LayerNormalization(epsilon=1e-05)
        self.conv_proj = ConvNormAct(out_channels=out_chs, kernel_size=1)
        self.conv_fusion = ConvNormAct(out_channels=out_chs, kernel_size=3)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv_kxk(x)
        y = self.conv_1x1(y)
        B, H, W, C = keras.ops.shape(y)
        size = int(-(-(H / 2) // 1)) * 2
        size2 = int(-(-(W / 2) // 1)) * 2
        size3 = size // 2
        size4 = size2 // 2
        num_patches = size3 * size4
        require(size == H)
        require(size2 == W)
        size = B * C * size3
        y = tf.reshape(
            tf.transpose(tf.reshape(tf.transpose(y, (0, 3, 1, 2)), (size, 2, size4, 2)), (0, 2, 1, 3)),
            (B, C, num_patches, self.patch_area),
        )
        y = tf.reshape(tf.transpose(y, (0, 3, 2, 1)), (B * self.patch_area, num_patches, -1))
        y = self.transformer(y)
        y = self.norm(y)
        y = tf.reshape(y, (B, self.patch_area, num_patches, -1))
        y = tf.reshape(tf.transpose(y, (0, 3, 2, 1)), (size, size4, 2, 2))
        y = tf.reshape(tf.transpose(y, (0, 2, 1, 3)), (B, C, size3 * 2, size4 * 2))
        y = self.conv_proj(tf.transpose(y, (0, 2, 3, 1)))
        return self.conv_fusion(tf.concat([x, y], 3))


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class ClassifierHead(keras.Layer):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.global_pool = SelectAdaptivePool2d()
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.global_pool(x)
        return self.fc(x)


class ByobNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.stem = ConvNormAct(out_channels=16, kernel_size=3, stride=2)
        self.stages = ported.Sequential(
            ported.Sequential(BottleneckBlock(out_chs=16, bottle_ratio=2.0)),
            ported.Sequential(
                BottleneckBlock2(in_chs=16, out_chs=24, bottle_ratio=2.0),
                BottleneckBlock(out_chs=24, bottle_ratio=2.0),
                BottleneckBlock(out_chs=24, bottle_ratio=2.0),
            ),
            ported.Sequential(
                BottleneckBlock2(in_chs=24, out_chs=48, bottle_ratio=2.0),
                MobileVitBlock(
                    out_chs=48, mlp_ratio=2.0, transformer_dim=64, transformer_depth=2, num_heads=4
                ),
            ),
            ported.Sequential(
                BottleneckBlock2(in_chs=48, out_chs=64, bottle_ratio=2.0),
                MobileVitBlock(
                    out_chs=64, mlp_ratio=2.0, transformer_dim=80, transformer_depth=4, num_heads=4
                ),
            ),
            ported.Sequential(
                BottleneckBlock2(in_chs=64, out_chs=80, bottle_ratio=2.0),
                MobileVitBlock(
                    out_chs=80, mlp_ratio=2.0, transformer_dim=96, transformer_depth=3, num_heads=4
                ),
            ),
        )
        self.final_conv = ConvNormAct(out_channels=320, kernel_size=1)
        self.head = ClassifierHead(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = self.final_conv(x)
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return ByobNet(config.num_classes)
