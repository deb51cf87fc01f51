# Written by `trainzoo port`, which replaces this file only while it is unedited: b18e302a1a78
"""fcn in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import ported_case
from trainzoo.networks.ported import tensorflow as ported


class Bottleneck(keras.Layer):
    def __init__(self, planes: int, stride: int = 1, padding: int = 1, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.conv2 = ported.Conv2D(
            planes, 3, strides=stride, padding=padding, dilation_rate=padding, use_bias=False
        )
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


class Trunk(keras.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(width, 7, strides=2, padding=3, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.relu = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            *[Bottleneck(planes=width, has_downsample=index == 0) for index in range(3)]
        )
        self.layer2 = ported.Sequential(
            *[
                Bottleneck(planes=width * 2, stride=2 if index == 0 else 1, has_downsample=index == 0)
                for index in range(4)
            ]
        )
        self.layer3 = ported.Sequential(
            *[
                Bottleneck(planes=width * 4, padding=1 if index == 0 else 2, has_downsample=index == 0)
                for index in range(6)
            ]
        )
        self.layer4 = ported.Sequential(
            *[
                Bottleneck(planes=width * 8, padding=2 if index == 0 else 4, has_downsample=index == 0)
                for index in range(3)
            ]
        )

    def call(self, images: tf.Tensor) -> tf.Tensor:
        images = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        first = self.layer1(images)
        second = self.layer2(first)
        third = self.layer3(second)
        return self.layer4(third)


class FCNHead(ported.Sequential):
    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__(
            ported.Conv2D(in_channels // 4, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            keras.layers.Dropout(0.1),
            ported.Conv2D(channels, 1),
        )


class Segmenter(keras.Model):
    def __init__(self, num_classes: int, width: int) -> None:
        super().__init__()
        self.backbone = Trunk(width)
        self.classifier = FCNHead(in_channels=width * 32, channels=num_classes)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(images)
        return ported.resize(self.classifier(self.backbone(images)), (height, width), "bilinear")


def build(config: ModelConfig) -> keras.Layer:
    ported_case(config, {"options.backbone_depth": 50})
    return Segmenter(config.num_classes, width=config.options["width"])
