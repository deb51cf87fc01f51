# Written by `trainzoo port`, which replaces this file only while it is unedited: c3df317dffa6
"""ghostnet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv_stem.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_dw.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_reduce.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_reduce.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_expand.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_expand.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "conv_head.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "conv_head.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class GhostModule(keras.Layer):
    def __init__(self, out_chs: int, ratio: int) -> None:
        super().__init__()
        self.out_chs = out_chs
        self.primary_conv = ported.Sequential(
            ported.Conv2D(out_chs // ratio, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )
        self.cheap_operation = ported.Sequential(
            ported.Conv2D(out_chs // ratio, 3, padding=1, groups=out_chs // ratio, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x1 = self.primary_conv(x)
        x2 = self.cheap_operation(x1)
        out = tf.concat([x1, x2], 3)
        return out[..., : self.out_chs]


class SqueezeExcite(keras.Layer):
    def __init__(self, in_chs: int, out_channels: int) -> None:
        super().__init__()
        self.conv_reduce = ported.Conv2D(out_channels, 1)
        self.act1 = keras.layers.Activation("relu")
        self.conv_expand = ported.Conv2D(in_chs, 1)
        self.gate = keras.layers.Activation("hard_sigmoid")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x_se = tf.reduce_mean(x, (1, 2), keepdims=True)
        x_se = self.conv_reduce(x_se)
        x_se = self.act1(x_se)
        x_se = self.conv_expand(x_se)
        return x * self.gate(x_se)


class GhostModule2(keras.Layer):
    def __init__(self, out_chs: int, ratio: int) -> None:
        super().__init__()
        self.out_chs = out_chs
        self.primary_conv = ported.Sequential(
            ported.Conv2D(out_chs // ratio, 1, use_bias=False), ported.BatchNorm(), keras.layers.Identity()
        )
        self.cheap_operation = ported.Sequential(
            ported.Conv2D(out_chs // ratio, 3, padding=1, groups=out_chs // ratio, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Identity(),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x1 = self.primary_conv(x)
        x2 = self.cheap_operation(x1)
        out = tf.concat([x1, x2], 3)
        return out[..., : self.out_chs]


class GhostBottleneck(keras.Layer):
    def __init__(
        self,
        in_chs: int,
        mid_chs: int,
        out_chs: int,
        dw_kernel_size: int,
        stride: int = 1,
        out_channels: int = 0,
    ) -> None:
        super().__init__()
        self.ghost1 = GhostModule(out_chs=mid_chs, ratio=2)
        self.conv_dw = (
            ported.Conv2D(
                mid_chs,
                dw_kernel_size,
                strides=2,
                padding=dw_kernel_size // 2,
                groups=mid_chs,
                use_bias=False,
            )
            if stride > 1
            else keras.layers.Identity()
        )
        self.bn_dw = ported.BatchNorm() if stride > 1 else keras.layers.Identity()
        self.se = (
            SqueezeExcite(in_chs=mid_chs, out_channels=out_channels)
            if out_channels > 0
            else keras.layers.Identity()
        )
        self.ghost2 = GhostModule2(out_chs, ratio=2)
        self.shortcut = (
            ported.Sequential(
                ported.Conv2D(
                    in_chs,
                    dw_kernel_size,
                    strides=stride,
                    padding=dw_kernel_size // 2,
                    groups=in_chs,
                    use_bias=False,
                ),
                ported.BatchNorm(),
                ported.Conv2D(out_chs, 1, use_bias=False),
                ported.BatchNorm(),
            )
            if out_chs != in_chs
            else keras.layers.Identity()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.ghost1(x)
        y = self.conv_dw(y)
        y = self.bn_dw(y)
        y = self.se(y)
        y = self.ghost2(y)
        return y + self.shortcut(x)


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__()
        self.act = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvBnAct(keras.Layer):
    def __init__(self, out_chs: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_chs, 1, use_bias=False)
        self.bn1 = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn1(x)


class GhostNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        in_chs = (
            (16,),
            (16,),
            (24,),
            (24,),
            (40,),
            (40,),
            (80, 80, 80, 80, 112),
            (112,),
            (160, 160, 160, 160),
        )
        mid_chs = (
            (16,),
            (48,),
            (72,),
            (72,),
            (120,),
            (240,),
            (200, 184, 184, 480, 672),
            (672,),
            (960, 960, 960, 960),
        )
        out_chs = (
            (16,),
            (24,),
            (24,),
            (40,),
            (40,),
            (80,),
            (80, 80, 80, 112, 112),
            (160,),
            (160, 160, 160, 160),
        )
        dw_kernel_sizes = (3, 3, 3, 5, 5, 3, 3, 5, 5)
        out_channels = ((0,), (0,), (0,), (20,), (32,), (0,), (0, 0, 0, 120, 168), (168,), (0, 240, 0, 240))
        depths = (1, 1, 1, 1, 1, 1, 5, 1, 4)
        super().__init__()
        self.conv_stem = ported.Conv2D(16, 3, strides=2, padding=1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.blocks = ported.Sequential(
            *[
                ported.Sequential(
                    *[
                        GhostBottleneck(
                            in_chs=in_chs[index][index2],
                            mid_chs=mid_chs[index][index2],
                            out_chs=out_chs[index][index2],
                            dw_kernel_size=dw_kernel_sizes[index],
                            stride=1 if index % 2 == 0 else 2,
                            out_channels=out_channels[index][index2],
                        )
                        for index2 in range(depths[index])
                    ]
                )
                for index in range(9)
            ],
            ported.Sequential(ConvBnAct(out_chs=960)),
        )
        self.conv_head = ported.Conv2D(1280, 1)
        self.act2 = keras.layers.Activation("relu")
        self.classifier = keras.layers.Dense(num_classes)
        self.dropout = keras.layers.Dropout(0.2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv_stem(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.blocks(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = self.conv_head(x)
        x = self.act2(x)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        x = self.dropout(x)
        return self.classifier(x)


def build(config: ModelConfig) -> keras.Layer:
    return GhostNet(config.num_classes)
