# Written by `trainzoo port`, which replaces this file only while it is unedited: f9abff545db4
"""res2net50 in TensorFlow, ported from ../pytorch/model.py."""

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
    "*.downsample.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Bottle2neck(keras.Layer):
    def __init__(self, planes: int, stride: int, out_channels: int) -> None:
        super().__init__()
        self.width = out_channels // 4
        self.stride = stride
        self.conv1 = ported.Conv2D(out_channels, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.convs = [
            ported.Conv2D(out_channels // 4, 3, strides=stride, padding=1, use_bias=False) for _ in range(3)
        ]
        self.bns = [ported.BatchNorm() for _ in range(3)]
        self.conv3 = ported.Conv2D(planes * 4, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.relu = keras.layers.Activation("relu")
        self.downsample = ported.Sequential(
            ported.Conv2D(planes * 4, 1, strides=stride, use_bias=False), ported.BatchNorm()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.relu(out)
        out, split, split2, split3 = tf.split(out, [self.width, self.width, self.width, self.width], 3)
        sp = self.convs[0](out)
        sp = self.bns[0](sp)
        sp = self.relu(sp)
        sp2 = self.convs[1](split)
        sp2 = self.bns[1](sp2)
        sp2 = self.relu(sp2)
        sp3 = self.convs[2](split2)
        sp3 = self.bns[2](sp3)
        sp3 = self.relu(sp3)
        out = tf.concat([sp, sp2, sp3, ported.avg_pool2d(split3, 3, self.stride, 1)], 3)
        out = self.conv3(out)
        out = self.bn3(out)
        shortcut = self.downsample(x)
        out = out + shortcut
        return self.relu(out)


class Bottle2neck2(keras.Layer):
    def __init__(self, inplanes: int, out_channels: int) -> None:
        super().__init__()
        self.width = out_channels // 4
        self.conv1 = ported.Conv2D(out_channels, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.convs = [ported.Conv2D(out_channels // 4, 3, padding=1, use_bias=False) for _ in range(3)]
        self.bns = [ported.BatchNorm() for _ in range(3)]
        self.conv3 = ported.Conv2D(inplanes, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.relu = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        out = self.conv1(x)
        out = self.bn1(out)
        out = self.relu(out)
        out, split, split2, split3 = tf.split(out, [self.width, self.width, self.width, self.width], 3)
        sp = self.convs[0](out)
        sp = self.bns[0](sp)
        sp = self.relu(sp)
        sp2 = sp + split
        sp2 = self.convs[1](sp2)
        sp2 = self.bns[1](sp2)
        sp2 = self.relu(sp2)
        sp3 = sp2 + split2
        sp3 = self.convs[2](sp3)
        sp3 = self.bns[2](sp3)
        sp3 = self.relu(sp3)
        out = tf.concat([sp, sp2, sp3, split3], 3)
        out = self.conv3(out)
        out = self.bn3(out)
        out = out + x
        return self.relu(out)


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class ResNet(keras.Model):
    def __init__(self, num_classes: int, layers: tuple[Any, ...], base_width: int, stem_width: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(stem_width, 7, strides=2, padding=3, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            Bottle2neck(planes=stem_width, stride=1, out_channels=base_width * 4),
            Bottle2neck2(inplanes=stem_width * 4, out_channels=base_width * 4),
            Bottle2neck2(inplanes=stem_width * 4, out_channels=base_width * 4),
        )
        self.layer2 = ported.Sequential(
            Bottle2neck(planes=stem_width * 2, stride=2, out_channels=208),
            *[Bottle2neck2(inplanes=512, out_channels=208) for _ in range(layers[0])],
        )
        self.layer3 = ported.Sequential(
            Bottle2neck(planes=stem_width * 4, stride=2, out_channels=416),
            *[Bottle2neck2(inplanes=1024, out_channels=416) for _ in range(5)],
        )
        self.layer4 = ported.Sequential(
            Bottle2neck(planes=512, stride=2, out_channels=832),
            Bottle2neck2(inplanes=2048, out_channels=832),
            Bottle2neck2(inplanes=2048, out_channels=832),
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
    return ResNet(config.num_classes, layers=(3, 4, 6, 3), base_width=26, stem_width=64)
