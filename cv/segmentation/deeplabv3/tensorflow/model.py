# Written by `trainzoo port`, which replaces this file only while it is unedited: 8746669f5117
"""deeplabv3 in TensorFlow, ported from ../pytorch/model.py."""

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


class ASPPConv(ported.Sequential):
    def __init__(self, out_channels: int, dilation: int) -> None:
        super().__init__(
            ported.Conv2D(out_channels, 3, padding=dilation, dilation_rate=dilation, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
        )


class AdaptiveAvgPool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(x, (1, 2), keepdims=True)


class ASPP(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.convs = [
            ported.Sequential(
                ported.Conv2D(out_channels, 1, use_bias=False),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
            ASPPConv(out_channels, dilation=12),
            ASPPConv(out_channels, dilation=24),
            ASPPConv(out_channels, dilation=36),
            ported.Sequential(
                AdaptiveAvgPool2d(),
                ported.Conv2D(out_channels, 1, use_bias=False),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
        ]
        self.project = ported.Sequential(
            ported.Conv2D(out_channels, 1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            keras.layers.Dropout(0.5),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.convs[0](x)
        y2 = self.convs[1](x)
        _, height, width, _ = keras.ops.shape(x)
        y3 = self.convs[4](x)
        res = tf.concat(
            [y, y2, self.convs[2](x), self.convs[3](x), ported.resize(y3, (height, width), "bilinear")], 3
        )
        return self.project(res)


class DeepLabHead(ported.Sequential):
    def __init__(self, num_classes: int) -> None:
        super().__init__(
            ASPP(out_channels=256),
            ported.Conv2D(256, 3, padding=1, use_bias=False),
            ported.BatchNorm(),
            keras.layers.Activation("relu"),
            ported.Conv2D(num_classes, 1),
        )


class Segmenter(keras.Model):
    def __init__(self, num_classes: int, width: int) -> None:
        super().__init__()
        self.backbone = Trunk(width)
        self.classifier = DeepLabHead(num_classes)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(images)
        return ported.resize(self.classifier(self.backbone(images)), (height, width), "bilinear")


def build(config: ModelConfig) -> keras.Layer:
    ported_case(config, {"options.backbone_depth": 50})
    return Segmenter(config.num_classes, width=config.options["width"])
