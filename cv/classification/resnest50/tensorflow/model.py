# Written by `trainzoo port`, which replaces this file only while it is unedited: 8e57ae6964dc
"""resnest50 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.3.weight": init.scaled_normal(2, "fan_out"),
    "*.6.weight": init.scaled_normal(2, "fan_out"),
    "*.conv1.weight": init.scaled_normal(2, "fan_out"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv3.weight": init.scaled_normal(2, "fan_out"),
    "*.bn3.weight": init.constant(0.0),
    "*.downsample.1.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class RadixSoftmax(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        batch = keras.ops.shape(x)[0]
        x = tf.nn.softmax(tf.reshape(tf.transpose(x, (0, 3, 1, 2)), (batch, 1, 2, -1)), 2)
        return tf.reshape(tf.transpose(x, (0, 2, 1, 3)), (batch, -1))


class SplitAttn(keras.Layer):
    def __init__(self, out_channels: int, radix: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_channels * radix, 3, padding=1, groups=2, use_bias=False)
        self.bn0 = ported.BatchNorm()
        self.act0 = keras.layers.Activation("relu")
        self.fc1 = ported.Conv2D(out_channels // radix, 1)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.fc2 = ported.Conv2D(out_channels * radix, 1)
        self.rsoftmax = RadixSoftmax()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        x = self.bn0(x)
        x = self.act0(x)
        B, H, W, RC = keras.ops.shape(x)
        size = RC // 2
        x = tf.reshape(tf.transpose(x, (0, 3, 1, 2)), (B, 2, size, H, W))
        x_gap = tf.reduce_sum(x, 1)
        x_gap = tf.reduce_mean(x_gap, (2, 3), keepdims=True)
        x_gap = self.fc1(tf.transpose(x_gap, (0, 2, 3, 1)))
        x_gap = self.bn1(x_gap)
        x_gap = self.act1(x_gap)
        x_attn = self.fc2(x_gap)
        x_attn = tf.reshape(self.rsoftmax(x_attn), (B, -1, 1, 1))
        return tf.reduce_sum(x * tf.reshape(x_attn, (B, 2, size, 1, 1)), 1)


class ResNestBottleneck(keras.Layer):
    def __init__(self, planes: int, radix: int, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = SplitAttn(out_channels=planes, radix=radix)
        self.conv3 = ported.Conv2D(planes * 4, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.act3 = keras.layers.Activation("relu")
        self.downsample = (
            ported.Sequential(
                keras.layers.Identity(), ported.Conv2D(planes * 4, 1, use_bias=False), ported.BatchNorm()
            )
            if has_downsample
            else keras.layers.Identity()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.act1(out)
        out = self.conv2(out)
        out = self.conv3(tf.transpose(out, (0, 2, 3, 1)))
        out = self.bn3(out)
        shortcut = self.downsample(x)
        out = out + shortcut
        return self.act3(out)


class AvgPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.avg_pool2d(x, 2, 2, 0, ceil_mode=True, count_padding=False)


class ResNestBottleneck2(keras.Layer):
    def __init__(self, inplanes: int, planes: int, radix: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = SplitAttn(out_channels=planes, radix=radix)
        self.conv3 = ported.Conv2D(inplanes * radix, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.act3 = keras.layers.Activation("relu")
        self.downsample = ported.Sequential(
            AvgPool2d(), ported.Conv2D(inplanes * radix, 1, use_bias=False), ported.BatchNorm()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.act1(out)
        out = self.conv2(out)
        out = ported.avg_pool2d(tf.transpose(out, (0, 2, 3, 1)), 3, 2, 1)
        out = self.conv3(out)
        out = self.bn3(out)
        shortcut = self.downsample(x)
        out = out + shortcut
        return self.act3(out)


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class ResNet(keras.Model):
    def __init__(self, num_classes: int, layers: tuple[Any, ...], base_width: int, stem_width: int) -> None:
        super().__init__()
        self.conv1 = ported.Sequential(
            ported.Conv2D(stem_width, 3, strides=2, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            ported.Conv2D(stem_width, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            ported.Conv2D(base_width, 3, padding=1, use_bias=False),
        )
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            *[
                ResNestBottleneck(planes=base_width, radix=2, has_downsample=index == 0)
                for index in range(layers[0])
            ]
        )
        self.layer2 = ported.Sequential(
            ResNestBottleneck2(inplanes=base_width * 4, planes=base_width * 2, radix=2),
            *[ResNestBottleneck(planes=base_width * 2, radix=2) for _ in range(layers[0])],
        )
        self.layer3 = ported.Sequential(
            ResNestBottleneck2(inplanes=512, planes=base_width * 4, radix=2),
            *[ResNestBottleneck(planes=base_width * 4, radix=2) for _ in range(5)],
        )
        self.layer4 = ported.Sequential(
            ResNestBottleneck2(inplanes=1024, planes=512, radix=2),
            ResNestBottleneck(planes=512, radix=2),
            ResNestBottleneck(planes=512, radix=2),
        )
        self.global_pool = SelectAdaptivePool2d()
        self.fc = keras.layers.Dense(num_classes)
        self.dropout = keras.layers.Dropout(0.2)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.maxpool(x)
        x = self.layer1(x)
        x = self.layer2(x)
        x = self.layer3(x)
        x = self.layer4(x)
        x = self.global_pool(x)
        x = self.dropout(x)
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return ResNet(config.num_classes, layers=(3, 4, 6, 3), base_width=64, stem_width=32)
