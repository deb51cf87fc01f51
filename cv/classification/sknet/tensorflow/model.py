# Written by `trainzoo port`, which replaces this file only while it is unedited: 11f7c4f13024
"""sknet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.fc_reduce.weight": init.scaled_normal(2, "fan_out"),
    "*.fc_select.weight": init.scaled_normal(2, "fan_out"),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__()
        self.act = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvNormAct(keras.Layer):
    def __init__(self, out_channels: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, 3, strides=stride, padding=dilation, dilation_rate=dilation, use_bias=False
        )
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class SelectiveKernelAttn(keras.Layer):
    def __init__(self, channels: int, attn_channels: int) -> None:
        super().__init__()
        self.fc_reduce = ported.Conv2D(attn_channels, 1, use_bias=False)
        self.bn = ported.BatchNorm()
        self.act = keras.layers.Activation("relu")
        self.fc_select = ported.Conv2D(channels * 2, 1, use_bias=False)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(tf.reduce_sum(x, 1), (2, 3), keepdims=True)
        x = self.fc_reduce(tf.transpose(x, (0, 2, 3, 1)))
        x = self.bn(x)
        x = self.act(x)
        x = self.fc_select(x)
        B, H, W, C = keras.ops.shape(x)
        x = tf.reshape(tf.transpose(x, (0, 3, 1, 2)), (B, 2, C // 2, H, W))
        return tf.nn.softmax(x, 1)


class SelectiveKernel(keras.Layer):
    def __init__(self, in_channels: int, out_channels: int, attn_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.size = in_channels // 2
        self.paths = [ConvNormAct(out_channels, stride), ConvNormAct(out_channels, stride, dilation=2)]
        self.attn = SelectiveKernelAttn(channels=out_channels, attn_channels=attn_channels)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x, split = tf.split(x, [self.size, self.size], 3)
        x_paths = self.paths[1](split)
        x = tf.stack([tf.transpose(self.paths[0](x), (0, 3, 1, 2)), tf.transpose(x_paths, (0, 3, 1, 2))], 1)
        x_attn = self.attn(x)
        x = x * x_attn
        return tf.reduce_sum(x, 1)


class ConvNormAct2(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_channels, 3, padding=1, use_bias=False)
        self.bn = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class SelectiveKernelBasic(keras.Layer):
    def __init__(self, inplanes: int, planes: int, attn_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = SelectiveKernel(
            in_channels=inplanes, out_channels=planes, attn_channels=attn_channels, stride=stride
        )
        self.conv2 = ConvNormAct2(out_channels=planes)
        self.act = keras.layers.Activation("relu")
        self.downsample = (
            ported.Sequential(ported.Conv2D(planes, 1, strides=2, use_bias=False), ported.BatchNorm())
            if stride > 1
            else keras.layers.Identity()
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv1(x)
        y = self.conv2(tf.transpose(y, (0, 2, 3, 1)))
        shortcut = self.downsample(x)
        x = y + shortcut
        return self.act(x)


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class ResNet(keras.Model):
    def __init__(self, num_classes: int, base_width: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(base_width, 7, strides=2, padding=3, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            SelectiveKernelBasic(inplanes=base_width, planes=base_width, attn_channels=16),
            SelectiveKernelBasic(inplanes=base_width, planes=base_width, attn_channels=16),
        )
        self.layer2 = ported.Sequential(
            SelectiveKernelBasic(inplanes=base_width, planes=base_width * 2, attn_channels=16, stride=2),
            SelectiveKernelBasic(inplanes=base_width * 2, planes=base_width * 2, attn_channels=16),
        )
        self.layer3 = ported.Sequential(
            SelectiveKernelBasic(inplanes=base_width * 2, planes=base_width * 4, attn_channels=32, stride=2),
            SelectiveKernelBasic(inplanes=base_width * 4, planes=base_width * 4, attn_channels=32),
        )
        self.layer4 = ported.Sequential(
            SelectiveKernelBasic(inplanes=base_width * 4, planes=512, attn_channels=base_width, stride=2),
            SelectiveKernelBasic(inplanes=512, planes=512, attn_channels=base_width),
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
    return ResNet(config.num_classes, base_width=64)
