# Written by `trainzoo port`, which replaces this file only while it is unedited: de7f0a0adce3
"""retinanet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, ported_case
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.inner_blocks.*.*.weight": init.scaled_uniform(1, "fan_in"),
    "*.inner_blocks.*.*.bias": init.constant(0.0),
    "*.layer_blocks.*.*.weight": init.scaled_uniform(1, "fan_in"),
    "*.layer_blocks.*.*.bias": init.constant(0.0),
    "*.p*.weight": init.scaled_uniform(1, "fan_in"),
    "*.p*.bias": init.constant(0.0),
    "*.conv.*.*.bias": init.constant(0.0),
    "*.cls_logits.weight": init.normal(0.01),
    "*.cls_logits.bias": init.constant(-4.59512),
    "*.bbox_reg.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
}


class Bottleneck(keras.Layer):
    def __init__(self, planes: int, eps: float, stride: int = 1, has_downsample: bool = False) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 1, use_bias=False)
        self.bn1 = ported.BatchNorm(epsilon=eps)
        self.conv2 = ported.Conv2D(planes, 3, strides=stride, padding=1, use_bias=False)
        self.bn2 = ported.BatchNorm(epsilon=eps)
        self.conv3 = ported.Conv2D(planes * 4, 1, use_bias=False)
        self.bn3 = ported.BatchNorm(epsilon=eps)
        self.relu = keras.layers.Activation("relu")
        self.downsample = (
            ported.Sequential(
                ported.Conv2D(planes * 4, 1, strides=stride, use_bias=False), ported.BatchNorm(epsilon=eps)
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


class IntermediateLayerGetter(keras.Layer):
    def __init__(self, out_channels: int, eps: float) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(out_channels, 7, strides=2, padding=3, use_bias=False)
        self.bn1 = ported.BatchNorm(epsilon=eps)
        self.relu = keras.layers.Activation("relu")
        self.maxpool = ported.MaxPool2D(3, 2, padding=1)
        self.layer1 = ported.Sequential(
            *[Bottleneck(planes=out_channels, eps=eps, has_downsample=index == 0) for index in range(3)]
        )
        self.layer2 = ported.Sequential(
            *[
                Bottleneck(
                    planes=out_channels * 2, eps=eps, stride=2 if index == 0 else 1, has_downsample=index == 0
                )
                for index in range(4)
            ]
        )
        self.layer3 = ported.Sequential(
            *[
                Bottleneck(
                    planes=out_channels * 4, eps=eps, stride=2 if index == 0 else 1, has_downsample=index == 0
                )
                for index in range(6)
            ]
        )
        self.layer4 = ported.Sequential(
            *[
                Bottleneck(
                    planes=out_channels * 8, eps=eps, stride=2 if index == 0 else 1, has_downsample=index == 0
                )
                for index in range(3)
            ]
        )

    def call(self, x: tf.Tensor) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer2(self.layer1(x))
        layer3 = self.layer3(x)
        return x, layer3, self.layer4(layer3)


class Conv2dNormActivation(ported.Sequential):
    def __init__(self, out_channels: int, kernel_size: int = 1) -> None:
        super().__init__(ported.Conv2D(out_channels, kernel_size, padding=kernel_size // 2))


class LastLevelP6P7(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.p6 = ported.Conv2D(out_channels, 3, strides=2, padding=1)
        self.p7 = ported.Conv2D(out_channels, 3, strides=2, padding=1)

    def call(self, p: Any) -> Any:
        item = p[2]
        p6 = self.p6(item)
        return p[0], p[1], item, p6, self.p7(tf.nn.relu(p6))


class FeaturePyramidNetwork(keras.Layer):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.inner_blocks = [Conv2dNormActivation(out_channels) for _ in range(3)]
        self.layer_blocks = [Conv2dNormActivation(out_channels, kernel_size=3) for _ in range(3)]
        self.extra_blocks = LastLevelP6P7(out_channels)

    def call(self, x_0: tf.Tensor, x_1: tf.Tensor, x_2: tf.Tensor) -> Any:
        out = self.inner_blocks[2](x_2)
        out2 = self.layer_blocks[2](out)
        out3 = self.inner_blocks[1](x_1)
        _, height, width, _ = keras.ops.shape(out3)
        inner_top_down = ported.resize(out, (height, width), "nearest")
        last_inner = out3 + inner_top_down
        out = self.layer_blocks[1](last_inner)
        out3 = self.inner_blocks[0](x_0)
        _, height, width, _ = keras.ops.shape(out3)
        inner_top_down = ported.resize(last_inner, (height, width), "nearest")
        last_inner = out3 + inner_top_down
        out3 = self.layer_blocks[0](last_inner)
        out3, out, out2, extra_blocks, extra_blocks2 = self.extra_blocks([out3, out, out2])
        return out3, out, out2, extra_blocks, extra_blocks2


class BackboneWithFPN(keras.Layer):
    def __init__(self, in_channels_list: tuple[Any, ...], out_channels: int, eps: float) -> None:
        super().__init__()
        self.body = IntermediateLayerGetter(out_channels=in_channels_list[0] // 8, eps=eps)
        self.fpn = FeaturePyramidNetwork(out_channels)

    def call(self, x: tf.Tensor) -> Any:
        x, body, body2 = self.body(x)
        x, body, body2, fpn, fpn2 = self.fpn(x, body, body2)
        return x, body, body2, fpn, fpn2


class Conv2dNormActivation2(ported.Sequential):
    def __init__(self, out_channels: int) -> None:
        super().__init__(ported.Conv2D(out_channels, 3, padding=1), keras.layers.Activation("relu"))


class RetinaNetClassificationHead(keras.Layer):
    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.conv = ported.Sequential(*[Conv2dNormActivation2(out_channels=in_channels) for _ in range(4)])
        self.cls_logits = ported.Conv2D(num_classes * 9, 3, padding=1)

    def call(self, x: Any) -> tf.Tensor:
        cls_logits = self.conv(x[0])
        cls_logits = self.cls_logits(cls_logits)
        N, H, W, _ = keras.ops.shape(cls_logits)
        cls_logits = tf.reshape(tf.transpose(cls_logits, (0, 3, 1, 2)), (N, -1, self.num_classes, H, W))
        cls_logits = tf.reshape(tf.transpose(cls_logits, (0, 3, 4, 1, 2)), (N, -1, self.num_classes))
        cls_logits2 = self.conv(x[1])
        cls_logits2 = self.cls_logits(cls_logits2)
        N, H, W, _ = keras.ops.shape(cls_logits2)
        cls_logits2 = tf.reshape(tf.transpose(cls_logits2, (0, 3, 1, 2)), (N, -1, self.num_classes, H, W))
        cls_logits2 = tf.reshape(tf.transpose(cls_logits2, (0, 3, 4, 1, 2)), (N, -1, self.num_classes))
        cls_logits3 = self.conv(x[2])
        cls_logits3 = self.cls_logits(cls_logits3)
        N, H, W, _ = keras.ops.shape(cls_logits3)
        cls_logits3 = tf.reshape(tf.transpose(cls_logits3, (0, 3, 1, 2)), (N, -1, self.num_classes, H, W))
        cls_logits3 = tf.reshape(tf.transpose(cls_logits3, (0, 3, 4, 1, 2)), (N, -1, self.num_classes))
        cls_logits4 = self.conv(x[3])
        cls_logits4 = self.cls_logits(cls_logits4)
        N, H, W, _ = keras.ops.shape(cls_logits4)
        cls_logits4 = tf.reshape(tf.transpose(cls_logits4, (0, 3, 1, 2)), (N, -1, self.num_classes, H, W))
        cls_logits4 = tf.reshape(tf.transpose(cls_logits4, (0, 3, 4, 1, 2)), (N, -1, self.num_classes))
        cls_logits5 = self.conv(x[4])
        cls_logits5 = self.cls_logits(cls_logits5)
        N, H, W, _ = keras.ops.shape(cls_logits5)
        cls_logits5 = tf.reshape(tf.transpose(cls_logits5, (0, 3, 1, 2)), (N, -1, self.num_classes, H, W))
        cls_logits5 = tf.reshape(tf.transpose(cls_logits5, (0, 3, 4, 1, 2)), (N, -1, self.num_classes))
        return tf.concat([cls_logits, cls_logits2, cls_logits3, cls_logits4, cls_logits5], 1)


class RetinaNetRegressionHead(keras.Layer):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.conv = ported.Sequential(*[Conv2dNormActivation2(out_channels=in_channels) for _ in range(4)])
        self.bbox_reg = ported.Conv2D(36, 3, padding=1)

    def call(self, x: Any) -> tf.Tensor:
        bbox_regression = self.conv(x[0])
        bbox_regression = self.bbox_reg(bbox_regression)
        N, H, W, _ = keras.ops.shape(bbox_regression)
        bbox_regression = tf.reshape(tf.transpose(bbox_regression, (0, 3, 1, 2)), (N, -1, 4, H, W))
        bbox_regression = tf.reshape(tf.transpose(bbox_regression, (0, 3, 4, 1, 2)), (N, -1, 4))
        bbox_regression2 = self.conv(x[1])
        bbox_regression2 = self.bbox_reg(bbox_regression2)
        N, H, W, _ = keras.ops.shape(bbox_regression2)
        bbox_regression2 = tf.reshape(tf.transpose(bbox_regression2, (0, 3, 1, 2)), (N, -1, 4, H, W))
        bbox_regression2 = tf.reshape(tf.transpose(bbox_regression2, (0, 3, 4, 1, 2)), (N, -1, 4))
        bbox_regression3 = self.conv(x[2])
        bbox_regression3 = self.bbox_reg(bbox_regression3)
        N, H, W, _ = keras.ops.shape(bbox_regression3)
        bbox_regression3 = tf.reshape(tf.transpose(bbox_regression3, (0, 3, 1, 2)), (N, -1, 4, H, W))
        bbox_regression3 = tf.reshape(tf.transpose(bbox_regression3, (0, 3, 4, 1, 2)), (N, -1, 4))
        bbox_regression4 = self.conv(x[3])
        bbox_regression4 = self.bbox_reg(bbox_regression4)
        N, H, W, _ = keras.ops.shape(bbox_regression4)
        bbox_regression4 = tf.reshape(tf.transpose(bbox_regression4, (0, 3, 1, 2)), (N, -1, 4, H, W))
        bbox_regression4 = tf.reshape(tf.transpose(bbox_regression4, (0, 3, 4, 1, 2)), (N, -1, 4))
        bbox_regression5 = self.conv(x[4])
        bbox_regression5 = self.bbox_reg(bbox_regression5)
        N, H, W, _ = keras.ops.shape(bbox_regression5)
        bbox_regression5 = tf.reshape(tf.transpose(bbox_regression5, (0, 3, 1, 2)), (N, -1, 4, H, W))
        bbox_regression5 = tf.reshape(tf.transpose(bbox_regression5, (0, 3, 4, 1, 2)), (N, -1, 4))
        return tf.concat(
            [bbox_regression, bbox_regression2, bbox_regression3, bbox_regression4, bbox_regression5], 1
        )


class RetinaNetHead(keras.Layer):
    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.classification_head = RetinaNetClassificationHead(in_channels, num_classes)
        self.regression_head = RetinaNetRegressionHead(in_channels)

    def call(self, x: Any) -> Any:
        return self.classification_head(x), self.regression_head(x)


class DenseDetector(keras.Model):
    def __init__(self, num_classes: int, backbone_width: int, norm_eps: float, fpn_width: int) -> None:
        super().__init__()
        self.backbone = BackboneWithFPN(
            in_channels_list=(backbone_width * 8, backbone_width * 16, backbone_width * 32),
            out_channels=fpn_width,
            eps=norm_eps,
        )
        self.head = RetinaNetHead(in_channels=fpn_width, num_classes=num_classes)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        images, backbone, backbone2, backbone3, backbone4 = self.backbone(images)
        images, backbone = self.head([images, backbone, backbone2, backbone3, backbone4])
        return tf.concat([backbone, images], 2)


def build(config: ModelConfig) -> keras.Layer:
    ported_case(config, {"options.backbone_depth": 50})
    return DenseDetector(
        config.num_classes,
        backbone_width=config.options["backbone_width"],
        norm_eps=config.options["norm_eps"],
        fpn_width=config.options["fpn_width"],
    )


def loss(outputs: tf.Tensor, batch: Any) -> Any:
    label = batch["label"]
    box = batch["box"]
    valid = batch["valid"]
    positive = tf.cast(label > 0, tf.float32)
    box = tf.reduce_sum(tf.abs(outputs[:, :, :4] - box), 2)
    distance = box * positive
    by_image = outputs[:, :, 4:]
    truth = tf.cast(
        label[:, :, None] == tf.range(1, keras.ops.shape(by_image)[2] + 1, 1, dtype="int64"), tf.float32
    )
    square = tf.square(tf.sigmoid(by_image) - truth)
    weights = (truth * -0.5 + 0.75) * square
    by_image = (tf.nn.softplus(by_image) - by_image * truth) * weights
    by_image = tf.reduce_sum(by_image, 2) * tf.cast(label >= 0, tf.float32)
    by_image = tf.reduce_sum(by_image + distance, 1)
    by_image = by_image / ported.clip(tf.reduce_sum(positive, 1), 1, None)
    return tf.reduce_sum(by_image * valid, 0), tf.reduce_sum(valid, 0)
