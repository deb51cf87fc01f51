# Written by `trainzoo port`, which replaces this file only while it is unedited: 123676cdfd63
"""mnasnet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv_stem.weight": init.scaled_normal(2, "fan_out"),
    "*.conv_dw.weight": init.scaled_normal(2, "fan_in"),
    "*.conv_pw.weight": init.scaled_normal(2, "fan_out"),
    "*.conv_pwl.weight": init.scaled_normal(2, "fan_out"),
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


class DepthwiseSeparableConv(keras.Layer):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv_dw = ported.Conv2D(in_chs, 3, padding=1, groups=32, use_bias=False)
        self.bn1 = BatchNormAct2d()
        self.conv_pw = ported.Conv2D(out_chs, 1, use_bias=False)
        self.bn2 = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv_dw(x)
        x = self.bn1(x)
        x = self.conv_pw(x)
        return self.bn2(x)


class InvertedResidual(keras.Layer):
    def __init__(self, in_chs: int, out_chs: int, dw_kernel_size: int, stride: int, exp_ratio: float) -> None:
        super().__init__()
        self.conv_pw = ported.Conv2D(int(in_chs * exp_ratio), 1, use_bias=False)
        self.bn1 = BatchNormAct2d()
        self.conv_dw = ported.Conv2D(
            int(in_chs * exp_ratio),
            dw_kernel_size,
            strides=stride,
            padding=dw_kernel_size // 2,
            groups=int(in_chs * exp_ratio),
            use_bias=False,
        )
        self.bn2 = BatchNormAct2d()
        self.conv_pwl = ported.Conv2D(out_chs, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv_pw(x)
        x = self.bn1(x)
        x = self.conv_dw(x)
        x = self.bn2(x)
        x = self.conv_pwl(x)
        return self.bn3(x)


class InvertedResidual2(keras.Layer):
    def __init__(self, out_chs: int, dw_kernel_size: int, exp_ratio: float) -> None:
        super().__init__()
        self.conv_pw = ported.Conv2D(int(out_chs * exp_ratio), 1, use_bias=False)
        self.bn1 = BatchNormAct2d()
        self.conv_dw = ported.Conv2D(
            int(out_chs * exp_ratio),
            dw_kernel_size,
            padding=dw_kernel_size // 2,
            groups=int(out_chs * exp_ratio),
            use_bias=False,
        )
        self.bn2 = BatchNormAct2d()
        self.conv_pwl = ported.Conv2D(out_chs, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv_pw(x)
        y = self.bn1(y)
        y = self.conv_dw(y)
        y = self.bn2(y)
        y = self.conv_pwl(y)
        y = self.bn3(y)
        return y + x


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class EfficientNet(keras.Model):
    def __init__(self, num_classes: int, num_features: int) -> None:
        in_chs = (16, 24, 40, 80, 96)
        out_chs = (24, 40, 80, 96, 192)
        dw_kernel_sizes = (3, 5, 5, 3, 5)
        strides = (2, 2, 2, 1, 2)
        exp_ratios = (3.0, 3.0, 6.0, 6.0, 6.0)
        depths = (2, 2, 2, 1, 3)
        super().__init__()
        self.conv_stem = ported.Conv2D(32, 3, strides=2, padding=1, use_bias=False)
        self.bn1 = BatchNormAct2d()
        self.blocks = ported.Sequential(
            ported.Sequential(DepthwiseSeparableConv(in_chs=32, out_chs=16)),
            *[
                ported.Sequential(
                    InvertedResidual(
                        in_chs=in_chs[index],
                        out_chs=out_chs[index],
                        dw_kernel_size=dw_kernel_sizes[index],
                        stride=strides[index],
                        exp_ratio=exp_ratios[index],
                    ),
                    *[
                        InvertedResidual2(
                            out_chs=out_chs[index],
                            dw_kernel_size=dw_kernel_sizes[index],
                            exp_ratio=exp_ratios[index],
                        )
                        for _ in range(depths[index])
                    ],
                )
                for index in range(5)
            ],
            ported.Sequential(
                InvertedResidual(in_chs=192, out_chs=320, dw_kernel_size=3, stride=1, exp_ratio=6.0)
            ),
        )
        self.conv_head = ported.Conv2D(num_features, 1, use_bias=False)
        self.bn2 = BatchNormAct2d()
        self.global_pool = SelectAdaptivePool2d()
        self.classifier = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv_stem(x)
        x = self.bn1(x)
        x = self.blocks(x)
        x = self.conv_head(x)
        x = self.bn2(x)
        x = self.global_pool(x)
        return self.classifier(x)


def build(config: ModelConfig) -> keras.Layer:
    return EfficientNet(config.num_classes, num_features=1280)
