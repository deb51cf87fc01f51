# Written by `trainzoo port`, which replaces this file only while it is unedited: eac5fa0aa944
"""convnext_v2 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "stem.0.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.conv_dw.weight": init.normal(0.02),
    "*.fc*.weight": init.normal(0.02),
    "*.downsample.1.weight": init.normal(0.02),
}


class GlobalResponseNorm(keras.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.eps = 1e-06
        self.weight = ported.parameter((dim,), 0.0)
        self.bias = ported.parameter((dim,), 0.0)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x_g = tf.sqrt(ported.clip(tf.reduce_sum(tf.square(x), (1, 2), keepdims=True), 1e-30, None))
        x_n = x_g / (tf.reduce_mean(x_g, 3, keepdims=True) + self.eps)
        x_n = tf.reshape(self.weight, (1, 1, 1, -1)) * (x * x_n)
        return x + (tf.reshape(self.bias, (1, 1, 1, -1)) + x_n)


class GlobalResponseNormMlp(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = keras.layers.Dense(hidden_features)
        self.act = keras.layers.Activation("gelu")
        self.grn = GlobalResponseNorm(dim=hidden_features)
        self.fc2 = keras.layers.Dense(in_features)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.fc1(x)
        x = self.act(x)
        x = self.grn(x)
        return self.fc2(x)


class ConvNeXtBlock(keras.Layer):
    def __init__(self, out_chs: int, mlp_ratio: int, drop_path: float) -> None:
        super().__init__()
        self.conv_dw = ported.Conv2D(out_chs, 7, padding=3, groups=out_chs)
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)
        self.mlp = GlobalResponseNormMlp(in_features=out_chs, hidden_features=out_chs * mlp_ratio)
        self.drop_path = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv_dw(x)
        y = self.norm(y)
        y = self.mlp(y)
        return self.drop_path(y) + x


class ConvNeXtStage(keras.Layer):
    def __init__(self, out_chs: int, depth: int, drop_path_rates: tuple[Any, ...]) -> None:
        super().__init__()
        self.downsample = (
            ported.Sequential(
                keras.layers.LayerNormalization(epsilon=1e-06), ported.Conv2D(out_chs, 2, strides=2)
            )
            if drop_path_rates[0] > 0
            else keras.layers.Identity()
        )
        self.blocks = ported.Sequential(
            *[ConvNeXtBlock(out_chs, mlp_ratio=4, drop_path=drop_path_rates[index]) for index in range(depth)]
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class NormMlpClassifierHead(keras.Layer):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = self.norm(x)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.fc(x)


class ConvNeXt(keras.Model):
    def __init__(self, num_classes: int, depths: tuple[Any, ...], dims: tuple[Any, ...]) -> None:
        super().__init__()
        self.stem = ported.Sequential(
            ported.Conv2D(dims[0], 4, strides=4), keras.layers.LayerNormalization(epsilon=1e-06)
        )
        self.stages = ported.Sequential(
            ConvNeXtStage(
                out_chs=dims[0],
                depth=depths[0],
                drop_path_rates=(0.0, 0.0058823530562222, 0.0117647061124444),
            ),
            ConvNeXtStage(
                out_chs=dims[1],
                depth=depths[1],
                drop_path_rates=(0.01764705963432789, 0.0235294122248888, 0.029411764815449715),
            ),
            ConvNeXtStage(
                out_chs=dims[2],
                depth=depths[2],
                drop_path_rates=(
                    0.03529411926865578,
                    0.04117647185921669,
                    0.0470588244497776,
                    0.052941177040338516,
                    0.05882352963089943,
                    0.06470588594675064,
                    0.07058823853731155,
                    0.07647059112787247,
                    0.08235294371843338,
                ),
            ),
            ConvNeXtStage(
                out_chs=dims[3],
                depth=depths[3],
                drop_path_rates=(0.0882352963089943, 0.0941176488995552, 0.10000000149011612),
            ),
        )
        self.head = NormMlpClassifierHead(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.stages(x)
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return ConvNeXt(config.num_classes, depths=(3, 3, 9, 3), dims=(96, 192, 384, 768))
