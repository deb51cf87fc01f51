# Written by `trainzoo port`, which replaces this file only while it is unedited: 483e39d4edde
"""xception in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.skip.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.pointwise.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class SeparableConv2d(keras.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(in_channels, 3, padding=1, groups=in_channels, use_bias=False)
        self.pointwise = ported.Conv2D(out_channels, 1, use_bias=False)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1(x)
        return self.pointwise(x)


class Block(keras.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.skip = ported.Conv2D(out_channels, 1, strides=2, use_bias=False)
        self.skipbn = ported.BatchNorm()
        self.rep = ported.Sequential(
            SeparableConv2d(in_channels, out_channels),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            SeparableConv2d(in_channels=out_channels, out_channels=out_channels),
            ported.BatchNorm(),
            ported.MaxPool2D(3, 2, padding=1),
        )

    def call(self, inp: tf.Tensor) -> tf.Tensor:
        x = self.rep(inp)
        skip = self.skip(inp)
        skip = self.skipbn(skip)
        return x + skip


class Block2(keras.Layer):
    def __init__(self, in_channels: int, out_channels: int, rep_out_channels: int) -> None:
        super().__init__()
        self.skip = ported.Conv2D(out_channels, 1, strides=2, use_bias=False)
        self.skipbn = ported.BatchNorm()
        self.rep = ported.Sequential(
            keras.layers.Activation("relu"),
            SeparableConv2d(in_channels, out_channels=rep_out_channels),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            SeparableConv2d(in_channels=rep_out_channels, out_channels=out_channels),
            ported.BatchNorm(),
            ported.MaxPool2D(3, 2, padding=1),
        )

    def call(self, inp: tf.Tensor) -> tf.Tensor:
        x = self.rep(inp)
        skip = self.skip(inp)
        skip = self.skipbn(skip)
        return x + skip


class Block3(keras.Layer):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.rep = ported.Sequential(
            keras.layers.Activation("relu"),
            SeparableConv2d(in_channels, out_channels=in_channels),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            SeparableConv2d(in_channels, out_channels=in_channels),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            SeparableConv2d(in_channels, out_channels=in_channels),
            ported.BatchNorm(),
        )

    def call(self, inp: tf.Tensor) -> tf.Tensor:
        x = self.rep(inp)
        return x + inp


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class Xception(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(32, 3, strides=2, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = ported.Conv2D(64, 3, use_bias=False)
        self.bn2 = ported.BatchNorm()
        self.act2 = keras.layers.Activation("relu")
        self.block1 = Block(in_channels=64, out_channels=128)
        self.block2 = Block2(in_channels=128, out_channels=256, rep_out_channels=256)
        self.block3 = Block2(in_channels=256, out_channels=728, rep_out_channels=728)
        self.block4 = Block3(in_channels=728)
        self.block5 = Block3(in_channels=728)
        self.block6 = Block3(in_channels=728)
        self.block7 = Block3(in_channels=728)
        self.block8 = Block3(in_channels=728)
        self.block9 = Block3(in_channels=728)
        self.block10 = Block3(in_channels=728)
        self.block11 = Block3(in_channels=728)
        self.block12 = Block2(in_channels=728, out_channels=1024, rep_out_channels=728)
        self.conv3 = SeparableConv2d(in_channels=1024, out_channels=1536)
        self.bn3 = ported.BatchNorm()
        self.act3 = keras.layers.Activation("relu")
        self.conv4 = SeparableConv2d(in_channels=1536, out_channels=2048)
        self.bn4 = ported.BatchNorm()
        self.act4 = keras.layers.Activation("relu")
        self.global_pool = SelectAdaptivePool2d()
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.conv2(x)
        x = self.bn2(x)
        x = self.act2(x)
        x = self.block1(x)
        x = self.block2(x)
        x = self.block3(x)
        x = self.block4(x)
        x = self.block5(x)
        x = self.block6(x)
        x = self.block7(x)
        x = self.block8(x)
        x = self.block9(x)
        x = self.block10(x)
        x = self.block11(x)
        x = self.block12(x)
        x = self.conv3(x)
        x = self.bn3(x)
        x = self.act3(x)
        x = self.conv4(x)
        x = self.bn4(x)
        x = self.act4(x)
        x = self.global_pool(x)
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return Xception(config.num_classes)
