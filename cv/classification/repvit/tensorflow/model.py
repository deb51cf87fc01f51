# Written by `trainzoo port`, which replaces this file only while it is unedited: 30eb0ac60dfe
"""repvit in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.c.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.fc*.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.channel_mixer.conv2.bn.weight": init.constant(0.0),
    "*.ffn.conv2.bn.weight": init.constant(0.0),
    "*.l.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
}


class ConvNorm(keras.Layer):
    def __init__(self, out_dim: int, ks: int = 1, stride: int = 1, pad: int = 0, groups: int = 1) -> None:
        super().__init__()
        self.c = ported.Conv2D(out_dim, ks, strides=stride, padding=pad, groups=groups, use_bias=False)
        self.bn = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.bn(self.c(x))


class RepVitStem(keras.Layer):
    def __init__(self, out_chs: int) -> None:
        super().__init__()
        self.conv1 = ConvNorm(out_dim=24, ks=3, stride=2, pad=1)
        self.act1 = keras.layers.Activation("gelu")
        self.conv2 = ConvNorm(out_dim=out_chs, ks=3, stride=2, pad=1)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.conv2(self.act1(self.conv1(x)))


class RepVggDw(keras.Layer):
    def __init__(self, ed: int) -> None:
        super().__init__()
        self.conv = ConvNorm(out_dim=ed, ks=3, pad=1, groups=ed)
        self.conv1 = ported.Conv2D(ed, 1, groups=ed)
        self.bn = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x) + self.conv1(x) + x
        return self.bn(x)


class SEModule(keras.Layer):
    def __init__(self, channels: int, out_channels: int) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(out_channels, 1)
        self.act = keras.layers.Activation("relu")
        self.fc2 = ported.Conv2D(channels, 1)
        self.gate = keras.layers.Activation("sigmoid")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x_se = tf.reduce_mean(x, (1, 2), keepdims=True)
        x_se = self.fc1(x_se)
        x_se = self.act(x_se)
        x_se = self.fc2(x_se)
        return x * self.gate(x_se)


class RepVitMlp(keras.Layer):
    def __init__(self, in_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.conv1 = ConvNorm(out_dim=hidden_dim)
        self.act = keras.layers.Activation("gelu")
        self.conv2 = ConvNorm(out_dim=in_dim)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.conv2(self.act(self.conv1(x)))


class RepViTBlock(keras.Layer):
    def __init__(self, in_dim: int, mlp_ratio: int, use_se: bool = False, out_channels: int = 0) -> None:
        super().__init__()
        self.token_mixer = RepVggDw(ed=in_dim)
        self.se = SEModule(channels=in_dim, out_channels=out_channels) if use_se else keras.layers.Identity()
        self.channel_mixer = RepVitMlp(in_dim, hidden_dim=in_dim * mlp_ratio)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.token_mixer(x)
        x = self.se(x)
        y = self.channel_mixer(x)
        return x + y


class RepVitDownsample(keras.Layer):
    def __init__(self, in_dim: int, mlp_ratio: int, out_dim: int) -> None:
        super().__init__()
        self.pre_block = RepViTBlock(in_dim, mlp_ratio)
        self.spatial_downsample = ConvNorm(out_dim=in_dim, ks=3, stride=2, pad=1, groups=in_dim)
        self.channel_downsample = ConvNorm(out_dim)
        self.ffn = RepVitMlp(in_dim=out_dim, hidden_dim=out_dim * mlp_ratio)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.pre_block(x)
        x = self.spatial_downsample(x)
        x = self.channel_downsample(x)
        y = self.ffn(x)
        return y + x


class RepVitStage(keras.Layer):
    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        depth: int,
        mlp_ratio: int,
        out_channels: int,
        downsample: bool = True,
    ) -> None:
        super().__init__()
        self.downsample = (
            RepVitDownsample(in_dim, mlp_ratio, out_dim) if downsample else keras.layers.Identity()
        )
        self.blocks = ported.Sequential(
            *[
                RepViTBlock(
                    in_dim=out_dim,
                    mlp_ratio=mlp_ratio,
                    use_se=index % 2 == 0,
                    out_channels=out_channels if index % 2 == 0 else 0,
                )
                for index in range(depth)
            ]
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class NormLinear(keras.Layer):
    def __init__(self, out_dim: int) -> None:
        super().__init__()
        self.bn = ported.BatchNorm()
        self.l = keras.layers.Dense(out_dim)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.l(self.bn(x))


class RepVitClassifier(keras.Layer):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.head = NormLinear(out_dim=num_classes)
        self.head_dist = NormLinear(out_dim=num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return (self.head(x) + self.head_dist(x)) / 2


class RepVit(keras.Model):
    def __init__(
        self, num_classes: int, embed_dim: tuple[Any, ...], depth: tuple[Any, ...], mlp_ratio: int
    ) -> None:
        super().__init__()
        self.stem = RepVitStem(out_chs=embed_dim[0])
        self.stages = ported.Sequential(
            RepVitStage(
                in_dim=embed_dim[0],
                out_dim=embed_dim[0],
                depth=depth[0],
                mlp_ratio=mlp_ratio,
                out_channels=16,
                downsample=False,
            ),
            RepVitStage(
                in_dim=embed_dim[0],
                out_dim=embed_dim[1],
                depth=depth[1],
                mlp_ratio=mlp_ratio,
                out_channels=24,
            ),
            RepVitStage(
                in_dim=embed_dim[1],
                out_dim=embed_dim[2],
                depth=depth[2],
                mlp_ratio=mlp_ratio,
                out_channels=embed_dim[0],
            ),
            RepVitStage(
                in_dim=embed_dim[2],
                out_dim=embed_dim[3],
                depth=depth[3],
                mlp_ratio=mlp_ratio,
                out_channels=embed_dim[1],
            ),
        )
        self.head = RepVitClassifier(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = tf.reduce_mean(x, (1, 2))
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return RepVit(config.num_classes, embed_dim=(48, 96, 192, 384), depth=(2, 2, 14, 2), mlp_ratio=2)
