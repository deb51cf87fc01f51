# Written by `trainzoo port`, which replaces this file only while it is unedited: ecd1f297c01b
"""poolformer in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.conv.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.fc*.weight": init.normal(0.02),
}


class Stem(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_channels, 7, strides=4, padding=2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.conv(x)


class Downsampling(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_channels, 3, strides=2, padding=1)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.conv(x)


class Pooling(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = ported.avg_pool2d(x, 3, 1, 1, count_padding=False)
        return y - x


class Scale(keras.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.scale = ported.parameter((dim,), 1e-05)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x * tf.reshape(self.scale, (1, 1, 1, self.dim))


class Mlp(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(hidden_features, 1)
        self.act = keras.layers.Activation("gelu")
        self.fc2 = ported.Conv2D(in_features, 1)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class MetaFormerBlock(keras.Layer):
    def __init__(self, dim: int, drop_path: float) -> None:
        super().__init__()
        self.norm1 = keras.layers.GroupNormalization(1, epsilon=1e-05)
        self.token_mixer = Pooling()
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()
        self.layer_scale1 = Scale(dim)
        self.norm2 = keras.layers.GroupNormalization(1, epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=dim * 4)
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()
        self.layer_scale2 = Scale(dim)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        layer_scale1 = self.layer_scale1(self.drop_path1(self.token_mixer(self.norm1(x))))
        x = x + layer_scale1
        layer_scale2 = self.layer_scale2(self.drop_path2(self.mlp(self.norm2(x))))
        return x + layer_scale2


class MetaFormerStage(keras.Layer):
    def __init__(self, out_chs: int, depth: int, dp_rates: tuple[Any, ...]) -> None:
        super().__init__()
        self.downsample = Downsampling(out_channels=out_chs) if dp_rates[0] > 0 else keras.layers.Identity()
        self.blocks = ported.Sequential(
            *[MetaFormerBlock(dim=out_chs, drop_path=dp_rates[index]) for index in range(depth)]
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class Head(keras.Layer):
    def __init__(self, out_features: int) -> None:
        super().__init__()
        self.norm = keras.layers.LayerNormalization(epsilon=1e-06)
        self.fc = keras.layers.Dense(out_features)


class MetaFormer(keras.Model):
    def __init__(self, num_classes: int, depths: tuple[Any, ...], dims: tuple[Any, ...]) -> None:
        super().__init__()
        self.stem = Stem(out_channels=dims[0])
        self.stages = ported.Sequential(
            MetaFormerStage(out_chs=dims[0], depth=depths[0], dp_rates=(0.0, 0.00909090880304575)),
            MetaFormerStage(
                out_chs=dims[1], depth=depths[1], dp_rates=(0.0181818176060915, 0.027272727340459824)
            ),
            MetaFormerStage(
                out_chs=dims[2],
                depth=depths[2],
                dp_rates=(
                    0.036363635212183,
                    0.045454543083906174,
                    0.054545458406209946,
                    0.06363636255264282,
                    0.0727272778749466,
                    0.08181818574666977,
                ),
            ),
            MetaFormerStage(
                out_chs=dims[3], depth=depths[3], dp_rates=(0.09090909361839294, 0.10000000149011612)
            ),
        )
        self.head = Head(out_features=num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = self.head.norm(x)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.head.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return MetaFormer(config.num_classes, depths=(2, 2, 6, 2), dims=(64, 128, 320, 512))
