# Written by `trainzoo port`, which replaces this file only while it is unedited: a618199de3c5
"""wide_resnet in TensorFlow, ported from ../pytorch/model.py."""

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
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Bottleneck(keras.Layer):
    def __init__(self, planes: int, stride: int = 1, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes * 2, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.conv2 = ported.Conv2D(planes * 2, 3, strides=stride, padding=1, use_bias=False)
        self.bn2 = ported.BatchNorm()
        self.conv3 = ported.Conv2D(planes * 4, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.relu = keras.layers.Activation("relu")
        self.downsample = (
            ported.Sequential(
                ported.Conv2D(planes * 4, 1, strides=stride, use_bias=False), ported.BatchNorm()
            )
            if has_downsample
            else keras.layers.Identity()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.relu(out)
        out = self.conv2(out)
        out = self.bn2(out)
        out = self.relu(out)
        out = self.conv3(out)
        out = self.bn3(out)
        identity = self.downsample(x)
        out = out + identity
        return self.relu(out)


class ResNet(keras.Model):
    def __init__(self, num_classes: int, layers: tuple[Any, ...]) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(64, 7, strides=2, padding=3, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.relu = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            *[Bottleneck(planes=64, has_downsample=index == 0) for index in range(layers[0])]
        )
        self.layer2 = ported.Sequential(
            *[
                Bottleneck(planes=128, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(layers[1])
            ]
        )
        self.layer3 = ported.Sequential(
            *[
                Bottleneck(planes=256, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(layers[2])
            ]
        )
        self.layer4 = ported.Sequential(
            *[
                Bottleneck(planes=512, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(layers[0])
            ]
        )
        self.fc = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.relu(x)
        x = self.maxpool(x)
        x = self.layer1(x)
        x = self.layer2(x)
        x = self.layer3(x)
        x = self.layer4(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        return self.fc(x)


def build(config: ModelConfig) -> keras.Layer:
    return ResNet(config.num_classes, layers=(3, 4, 6, 3))
