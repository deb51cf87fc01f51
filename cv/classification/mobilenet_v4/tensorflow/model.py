# Written by `trainzoo port`, which replaces this file only while it is unedited: 004e3d8ba997
"""mobilenet_v4 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv_stem.weight": init.scaled_normal(2, "fan_out"),
    "*.0.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.1.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.dw_start.conv.weight": init.scaled_normal(2, "fan_in"),
    "*.pw_exp.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.dw_mid.conv.weight": init.scaled_normal(2, "fan_in"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "conv_head.weight": init.scaled_normal(2, "fan_out"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_out"),
    "*.bias": init.constant(0.0),
}


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__()
        self.act = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvBnAct(keras.Layer):
    def __init__(self, out_chs: int, kernel_size: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_chs, kernel_size, strides=stride, padding=kernel_size // 2, use_bias=False
        )
        self.bn1 = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn1(x)


class ConvNormAct(keras.Layer):
    def __init__(self, out_channels: int, kernel_size: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, kernel_size, padding=kernel_size // 2, groups=groups, use_bias=False
        )
        self.bn = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class ConvNormAct2(keras.Layer):
    def __init__(self, out_channels: int, kernel_size: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = ported.Conv2D(
            out_channels, kernel_size, strides=stride, padding=kernel_size // 2, groups=groups, use_bias=False
        )
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class UniversalInvertedResidual(keras.Layer):
    def __init__(self, in_chs: int, out_chs: int, dw_kernel_size_mid: int, exp_ratio: float) -> None:
        super().__init__()
        self.dw_start = ConvNormAct(out_channels=in_chs, kernel_size=dw_kernel_size_mid, groups=in_chs)
        self.pw_exp = ConvNormAct2(out_channels=int(in_chs * exp_ratio))
        self.dw_mid = ConvNormAct2(
            out_channels=int(in_chs * exp_ratio),
            kernel_size=dw_kernel_size_mid,
            stride=2,
            groups=int(in_chs * exp_ratio),
        )
        self.pw_proj = ConvNormAct(out_channels=out_chs)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.dw_start(x)
        x = self.pw_exp(x)
        x = self.dw_mid(x)
        return self.pw_proj(x)


class UniversalInvertedResidual2(keras.Layer):
    def __init__(
        self, out_chs: int, dw_kernel_size_mid: int, exp_ratio: float, dw_kernel_size_start: int = 0
    ) -> None:
        super().__init__()
        self.dw_start = (
            ConvNormAct(out_channels=out_chs, kernel_size=dw_kernel_size_start, groups=out_chs)
            if dw_kernel_size_start > 0
            else keras.layers.Identity()
        )
        self.pw_exp = ConvNormAct2(out_channels=int(out_chs * exp_ratio))
        self.dw_mid = (
            ConvNormAct2(
                out_channels=int(out_chs * exp_ratio),
                kernel_size=dw_kernel_size_mid,
                groups=int(out_chs * exp_ratio),
            )
            if dw_kernel_size_mid > 0
            else keras.layers.Identity()
        )
        self.pw_proj = ConvNormAct(out_channels=out_chs)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.dw_start(x)
        y = self.pw_exp(y)
        y = self.dw_mid(y)
        y = self.pw_proj(y)
        return y + x


class MobileNetV3(keras.Model):
    def __init__(self, num_classes: int, num_features: int) -> None:
        dw_kernel_size_mids = (3, 3, 3, 3, 0)
        exp_ratios = (2.0, 2.0, 2.0, 2.0, 4.0)
        dw_kernel_size_starts = (0, 0, 0, 0, 3)
        dw_kernel_size_mids2 = (5, 5, 5, 3, 3)
        exp_ratios2 = (4.0, 4.0, 3.0, 4.0, 4.0)
        super().__init__()
        self.conv_stem = ported.Conv2D(32, 3, strides=2, padding=1, use_bias=False)
        self.bn1 = BatchNormAct2d()
        self.blocks = ported.Sequential(
            ported.Sequential(ConvBnAct(out_chs=32, kernel_size=3, stride=2), ConvBnAct(out_chs=32)),
            ported.Sequential(ConvBnAct(out_chs=96, kernel_size=3, stride=2), ConvBnAct(out_chs=64)),
            ported.Sequential(
                UniversalInvertedResidual(in_chs=64, out_chs=96, dw_kernel_size_mid=5, exp_ratio=3.0),
                *[
                    UniversalInvertedResidual2(
                        out_chs=96,
                        dw_kernel_size_mid=dw_kernel_size_mids[index],
                        exp_ratio=exp_ratios[index],
                        dw_kernel_size_start=dw_kernel_size_starts[index],
                    )
                    for index in range(5)
                ],
            ),
            ported.Sequential(
                UniversalInvertedResidual(in_chs=96, out_chs=128, dw_kernel_size_mid=3, exp_ratio=6.0),
                *[
                    UniversalInvertedResidual2(
                        out_chs=128,
                        dw_kernel_size_mid=dw_kernel_size_mids2[index],
                        exp_ratio=exp_ratios2[index],
                        dw_kernel_size_start=5 if index == 0 else 0,
                    )
                    for index in range(5)
                ],
            ),
            ported.Sequential(ConvBnAct(out_chs=960)),
        )
        self.conv_head = ported.Conv2D(num_features, 1, use_bias=False)
        self.norm_head = BatchNormAct2d()
        self.classifier = keras.layers.Dense(num_classes)
        self.dropout = keras.layers.Dropout(0.3)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv_stem(x)
        x = self.bn1(x)
        x = self.blocks(x)
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        x = self.conv_head(x)
        x = self.norm_head(x)
        x = ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)
        x = self.dropout(x)
        return self.classifier(x)


def build(config: ModelConfig) -> keras.Layer:
    return MobileNetV3(config.num_classes, num_features=1280)
