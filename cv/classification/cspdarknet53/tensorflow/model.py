# Written by `trainzoo port`, which replaces this file only while it is unedited: 3b9ed0411dde
"""cspdarknet53 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.conv2.bn.weight": init.constant(0.0),
    "*.fc.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
}


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__()
        self.act = keras.layers.LeakyReLU(0.01)

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvNormAct(keras.Layer):
    def __init__(self, out_channels: int, kernel_size: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, kernel_size, strides=stride, padding=kernel_size // 2, use_bias=False
        )
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class DarkBlock(keras.Layer):
    def __init__(self, out_chs: int, bottle_ratio: float = 1.0) -> None:
        super().__init__()
        self.conv1 = ConvNormAct(out_channels=int(out_chs * bottle_ratio))
        self.conv2 = ConvNormAct(out_channels=out_chs, kernel_size=3)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv1(x)
        y = self.conv2(y)
        return y + x


class CrossStage(keras.Layer):
    def __init__(
        self, in_chs: int, out_chs: int, depth: int, bottle_ratio: float = 1.0, expand_ratio: float = 1.0
    ) -> None:
        super().__init__()
        self.size = int(in_chs * expand_ratio)
        self.conv_down = ConvNormAct(out_channels=out_chs, kernel_size=3, stride=2)
        self.conv_exp = ConvNormAct(out_channels=int(out_chs * expand_ratio))
        self.blocks = ported.Sequential(
            *[DarkBlock(out_chs=int(in_chs * expand_ratio), bottle_ratio=bottle_ratio) for _ in range(depth)]
        )
        self.conv_transition_b = ConvNormAct(out_channels=int(in_chs * expand_ratio))
        self.conv_transition = ConvNormAct(out_channels=out_chs)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv_down(x)
        x = self.conv_exp(x)
        xs, xb = tf.split(x, [self.size, self.size], 3)
        xb = self.blocks(xb)
        xb = self.conv_transition_b(xb)
        return self.conv_transition(tf.concat([xs, xb], 3))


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


class CspNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        in_chs = (32, 64, 128, 256, 512)
        out_chs = (64, 128, 256, 512, 1024)
        depths = (1, 2, 8, 8, 4)
        super().__init__()
        self.stem = ported.Numbered("conv", 1, ConvNormAct(out_channels=32, kernel_size=3))
        self.stages = ported.Sequential(
            *[
                CrossStage(
                    in_chs=in_chs[index],
                    out_chs=out_chs[index],
                    depth=depths[index],
                    bottle_ratio=0.5 if index == 0 else 1.0,
                    expand_ratio=2.0 if index == 0 else 1.0,
                )
                for index in range(5)
            ]
        )
        self.head = ClassifierHead(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.stages(x)
        return self.head(x)


def build(config: ModelConfig) -> keras.Layer:
    return CspNet(config.num_classes)
