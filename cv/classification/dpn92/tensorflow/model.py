# Written by `trainzoo port`, which replaces this file only while it is unedited: 752e17964a47
"""dpn92 in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(ported.BatchNorm):
    def __init__(self) -> None:
        super().__init__(epsilon=0.001)
        self.act = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = super().call(x, training)
        return self.act(x)


class ConvNormAct(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_channels, 7, strides=2, padding=3, use_bias=False)
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.bn(x)


class BnActConv2d(keras.Layer):
    def __init__(self, out_chs: int, kernel_size: int = 1, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.bn = BatchNormAct2d()
        self.conv = ported.Conv2D(
            out_chs, kernel_size, strides=stride, padding=kernel_size // 2, groups=groups, use_bias=False
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.conv(self.bn(x))


class DualPathBlock(keras.Layer):
    def __init__(self, num_1x1_a: int, num_1x1_c: int, inc: int, has_c1x1_w_s1: bool = False) -> None:
        super().__init__()
        self.num_1x1_c = num_1x1_c
        self.c1x1_w_s1 = BnActConv2d(out_chs=288) if has_c1x1_w_s1 else keras.layers.Identity()
        self.c1x1_a = BnActConv2d(out_chs=num_1x1_a)
        self.c3x3_b = BnActConv2d(out_chs=num_1x1_a, kernel_size=3, groups=32)
        self.c1x1_c = BnActConv2d(out_chs=num_1x1_c + inc)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x_s = self.c1x1_w_s1(x)
        x_s1 = x_s[..., : self.num_1x1_c]
        x_s2 = x_s[..., self.num_1x1_c :]
        x = self.c1x1_a(x)
        x = self.c3x3_b(x)
        x = self.c1x1_c(x)
        out1 = x[..., : self.num_1x1_c]
        out2 = x[..., self.num_1x1_c :]
        return tf.concat([x_s1 + out1, x_s2, out2], 3)


class DualPathBlock2(keras.Layer):
    def __init__(self, num_1x1_a: int, num_1x1_c: int, inc: int, out_chs: int) -> None:
        super().__init__()
        self.num_1x1_c = num_1x1_c
        self.c1x1_w_s2 = BnActConv2d(out_chs, stride=2)
        self.c1x1_a = BnActConv2d(out_chs=num_1x1_a)
        self.c3x3_b = BnActConv2d(out_chs=num_1x1_a, kernel_size=3, stride=2, groups=32)
        self.c1x1_c = BnActConv2d(out_chs=out_chs - inc)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x_s = self.c1x1_w_s2(x)
        x_s1 = x_s[..., : self.num_1x1_c]
        x_s2 = x_s[..., self.num_1x1_c :]
        x = self.c1x1_a(x)
        x = self.c3x3_b(x)
        x = self.c1x1_c(x)
        out1 = x[..., : self.num_1x1_c]
        out2 = x[..., self.num_1x1_c :]
        return tf.concat([x_s1 + out1, x_s2, out2], 3)


class BnAct(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.bn = BatchNormAct2d()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.bn(x)


class Features(keras.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.conv1_1 = ConvNormAct(out_channels=64)
        self.conv1_pool = ported.MaxPool2D(3, 2, padding=1)
        self.conv2_1 = DualPathBlock(num_1x1_a=96, num_1x1_c=256, inc=16, has_c1x1_w_s1=True)
        self.conv2_2 = DualPathBlock(num_1x1_a=96, num_1x1_c=256, inc=16)
        self.conv2_3 = DualPathBlock(num_1x1_a=96, num_1x1_c=256, inc=16)
        self.conv3_1 = DualPathBlock2(num_1x1_a=192, num_1x1_c=512, inc=32, out_chs=576)
        self.conv3_2 = DualPathBlock(num_1x1_a=192, num_1x1_c=512, inc=32)
        self.conv3_3 = DualPathBlock(num_1x1_a=192, num_1x1_c=512, inc=32)
        self.conv3_4 = DualPathBlock(num_1x1_a=192, num_1x1_c=512, inc=32)
        self.conv4_1 = DualPathBlock2(num_1x1_a=384, num_1x1_c=1024, inc=24, out_chs=1072)
        self.conv4_2 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_3 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_4 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_5 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_6 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_7 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_8 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_9 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_10 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_11 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_12 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_13 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_14 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_15 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_16 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_17 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_18 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_19 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_20 = DualPathBlock(num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv5_1 = DualPathBlock2(num_1x1_a=768, num_1x1_c=2048, inc=128, out_chs=2304)
        self.conv5_2 = DualPathBlock(num_1x1_a=768, num_1x1_c=2048, inc=128)
        self.conv5_3 = DualPathBlock(num_1x1_a=768, num_1x1_c=2048, inc=128)
        self.conv5_bn_ac = BnAct()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv2_2(self.conv2_1(self.conv1_pool(self.conv1_1(x))))
        x = self.conv3_3(self.conv3_2(self.conv3_1(self.conv2_3(x))))
        x = self.conv4_3(self.conv4_2(self.conv4_1(self.conv3_4(x))))
        x = self.conv4_7(self.conv4_6(self.conv4_5(self.conv4_4(x))))
        x = self.conv4_11(self.conv4_10(self.conv4_9(self.conv4_8(x))))
        x = self.conv4_15(self.conv4_14(self.conv4_13(self.conv4_12(x))))
        x = self.conv4_19(self.conv4_18(self.conv4_17(self.conv4_16(x))))
        x = self.conv5_3(self.conv5_2(self.conv5_1(self.conv4_20(x))))
        return self.conv5_bn_ac(x)


class DPN(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.features = Features()
        self.classifier = ported.Conv2D(num_classes, 1)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(self.features(x), (1, 2), keepdims=True)
        x = self.classifier(x)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


def build(config: ModelConfig) -> keras.Layer:
    return DPN(config.num_classes)
