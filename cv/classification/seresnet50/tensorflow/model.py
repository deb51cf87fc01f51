# Written by `trainzoo port`, which replaces this file only while it is unedited: 8e6295cb30a9
"""seresnet50 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.bn3.weight": init.constant(0.0),
    "*.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.fc*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class SEModule(keras.Layer):
    def __init__(self, channels: int, rd_ratio: float) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(int(channels * rd_ratio), 1)
        self.act = keras.layers.Activation("relu")
        self.fc2 = ported.Conv2D(channels, 1)
        self.gate = keras.layers.Activation("sigmoid")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x_se = tf.reduce_mean(x, (1, 2), keepdims=True)
        x_se = self.fc1(x_se)
        x_se = self.act(x_se)
        x_se = self.fc2(x_se)
        return x * self.gate(x_se)


class Bottleneck(keras.Layer):
    def __init__(self, planes: int, stride: int = 1, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = ported.Conv2D(planes, 3, strides=stride, padding=1, use_bias=False)
        self.bn2 = ported.BatchNorm()
        self.act2 = keras.layers.Activation("relu")
        self.conv3 = ported.Conv2D(planes * 4, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.se = SEModule(channels=planes * 4, rd_ratio=0.0625)
        self.act3 = keras.layers.Activation("relu")
        self.downsample = (
            ported.Sequential(
                ported.Conv2D(planes * 4, 1, strides=stride, use_bias=False), ported.BatchNorm()
            )
            if has_downsample
            else keras.layers.Identity()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv1(x)
        y = self.bn1(y)
        y = self.act1(y)
        y = self.conv2(y)
        y = self.bn2(y)
        y = self.act2(y)
        y = self.conv3(y)
        y = self.bn3(y)
        y = self.se(y)
        shortcut = self.downsample(x)
        x = y + shortcut
        return self.act3(x)


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class ResNet(keras.Model):
    def __init__(self, num_classes: int, layers: tuple[Any, ...], base_width: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(base_width, 7, strides=2, padding=3, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            *[Bottleneck(planes=base_width, has_downsample=index == 0) for index in range(layers[0])]
        )
        self.layer2 = ported.Sequential(
            *[
                Bottleneck(planes=base_width * 2, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(layers[1])
            ]
        )
        self.layer3 = ported.Sequential(
            *[
                Bottleneck(planes=base_width * 4, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(layers[2])
            ]
        )
        self.layer4 = ported.Sequential(
            *[
                Bottleneck(planes=512, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(layers[0])
            ]
        )
        self.global_pool = SelectAdaptivePool2d()
        self.fc = keras.layers.Dense(num_classes)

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
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return ResNet(config.num_classes, layers=(3, 4, 6, 3), base_width=64)
