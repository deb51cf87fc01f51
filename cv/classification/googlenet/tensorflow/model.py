# Written by `trainzoo port`, which replaces this file only while it is unedited: 6ada1d8c48ba
"""googlenet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.conv.weight": init.normal(0.01),
    "fc.weight": init.normal(0.01),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BasicConv2d(keras.Layer):
    def __init__(self, out_channels: int, kernel_size: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, kernel_size, strides=stride, padding=kernel_size // 2, use_bias=False
        )
        self.bn = ported.BatchNorm(epsilon=0.001)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        x = self.bn(x)
        return tf.nn.relu(x)


class MaxPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.max_pool2d(x, 3, 1, 1, ceil_mode=True)


class Inception(keras.Layer):
    def __init__(
        self, ch1x1: int, ch3x3red: int, ch3x3: int, ch5x5red: int, ch5x5: int, pool_proj: int
    ) -> None:
        super().__init__()
        self.branch1 = BasicConv2d(out_channels=ch1x1)
        self.branch2 = ported.Sequential(
            BasicConv2d(out_channels=ch3x3red), BasicConv2d(out_channels=ch3x3, kernel_size=3)
        )
        self.branch3 = ported.Sequential(
            BasicConv2d(out_channels=ch5x5red), BasicConv2d(out_channels=ch5x5, kernel_size=3)
        )
        self.branch4 = ported.Sequential(MaxPool2d(), BasicConv2d(out_channels=pool_proj))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        branch1 = self.branch1(x)
        branch2 = self.branch2(x)
        branch3 = self.branch3(x)
        branch4 = self.branch4(x)
        return tf.concat([branch1, branch2, branch3, branch4], 3)


class GoogLeNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.conv1 = BasicConv2d(out_channels=64, kernel_size=7, stride=2)
        self.conv2 = BasicConv2d(out_channels=64)
        self.conv3 = BasicConv2d(out_channels=192, kernel_size=3)
        self.inception3a = Inception(ch1x1=64, ch3x3red=96, ch3x3=128, ch5x5red=16, ch5x5=32, pool_proj=32)
        self.inception3b = Inception(ch1x1=128, ch3x3red=128, ch3x3=192, ch5x5red=32, ch5x5=96, pool_proj=64)
        self.inception4a = Inception(ch1x1=192, ch3x3red=96, ch3x3=208, ch5x5red=16, ch5x5=48, pool_proj=64)
        self.inception4b = Inception(ch1x1=160, ch3x3red=112, ch3x3=224, ch5x5red=24, ch5x5=64, pool_proj=64)
        self.inception4c = Inception(ch1x1=128, ch3x3red=128, ch3x3=256, ch5x5red=24, ch5x5=64, pool_proj=64)
        self.inception4d = Inception(ch1x1=112, ch3x3red=144, ch3x3=288, ch5x5red=32, ch5x5=64, pool_proj=64)
        self.inception4e = Inception(
            ch1x1=256, ch3x3red=160, ch3x3=320, ch5x5red=32, ch5x5=128, pool_proj=128
        )
        self.inception5a = Inception(
            ch1x1=256, ch3x3red=160, ch3x3=320, ch5x5red=32, ch5x5=128, pool_proj=128
        )
        self.inception5b = Inception(
            ch1x1=384, ch3x3red=192, ch3x3=384, ch5x5red=48, ch5x5=128, pool_proj=128
        )
        self.dropout = keras.layers.Dropout(0.2)
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1(x)
        x = ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)
        x = self.conv2(x)
        x = self.conv3(x)
        x = ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)
        x = self.inception3a(x)
        x = self.inception3b(x)
        x = ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)
        x = self.inception4a(x)
        x = self.inception4b(x)
        x = self.inception4c(x)
        x = self.inception4d(x)
        x = self.inception4e(x)
        x = ported.max_pool2d(x, 2, 2, 0, ceil_mode=True)
        x = self.inception5a(x)
        x = self.inception5b(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        x = self.dropout(x)
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return GoogLeNet(config.num_classes)
