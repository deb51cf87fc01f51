# Written by `trainzoo port`, which replaces this file only while it is unedited: c812139e01b0
"""retinanet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, ported_case
from trainzoo.networks.ported import mindspore as ported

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


class Bottleneck(nn.Cell):
    def __init__(
        self, inplanes: int, planes: int, eps: float, stride: int = 1, has_downsample: bool = False
    ) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inplanes, planes, 1, pad_mode="pad")
        self.bn1 = nn.BatchNorm2d(planes, eps=eps)
        self.conv2 = nn.Conv2d(planes, planes, 3, stride=stride, pad_mode="pad", padding=1)
        self.bn2 = nn.BatchNorm2d(planes, eps=eps)
        self.conv3 = nn.Conv2d(planes, planes * 4, 1, pad_mode="pad")
        self.bn3 = nn.BatchNorm2d(planes * 4, eps=eps)
        self.relu = nn.ReLU()
        self.downsample = (
            nn.SequentialCell(
                [
                    nn.Conv2d(inplanes, planes * 4, 1, stride=stride, pad_mode="pad"),
                    nn.BatchNorm2d(planes * 4, eps=eps),
                ]
            )
            if has_downsample
            else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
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


class IntermediateLayerGetter(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int, eps: float) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, out_channels, 7, stride=2, pad_mode="pad", padding=3)
        self.bn1 = nn.BatchNorm2d(out_channels, eps=eps)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.layer1 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=out_channels if index == 0 else out_channels * 4,
                    planes=out_channels,
                    eps=eps,
                    has_downsample=index == 0,
                )
                for index in range(3)
            ]
        )
        self.layer2 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=out_channels * 4 if index == 0 else out_channels * 8,
                    planes=out_channels * 2,
                    eps=eps,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(4)
            ]
        )
        self.layer3 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=out_channels * 8 if index == 0 else out_channels * 16,
                    planes=out_channels * 4,
                    eps=eps,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(6)
            ]
        )
        self.layer4 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=out_channels * 16 if index == 0 else out_channels * 32,
                    planes=out_channels * 8,
                    eps=eps,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(3)
            ]
        )

    def construct(self, x: Tensor) -> Any:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer2(self.layer1(x))
        layer3 = self.layer3(x)
        return x, layer3, self.layer4(layer3)


class Conv2dNormActivation(nn.SequentialCell):
    def __init__(self, in_channels: int, out_channels: int, kernel_size: int = 1) -> None:
        super().__init__(
            [
                nn.Conv2d(
                    in_channels,
                    out_channels,
                    kernel_size,
                    pad_mode="pad",
                    padding=kernel_size // 2,
                    has_bias=True,
                )
            ]
        )


class LastLevelP6P7(nn.Cell):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.p6 = nn.Conv2d(in_channels, in_channels, 3, stride=2, pad_mode="pad", padding=1, has_bias=True)
        self.p7 = nn.Conv2d(in_channels, in_channels, 3, stride=2, pad_mode="pad", padding=1, has_bias=True)

    def construct(self, p: Any) -> Any:
        item = p[2]
        p6 = self.p6(item)
        return p[0], p[1], item, p6, self.p7(ops.relu(p6))


class FeaturePyramidNetwork(nn.Cell):
    def __init__(self, in_channels_list: tuple[Any, ...], out_channels: int) -> None:
        super().__init__()
        self.inner_blocks = nn.CellList(
            [
                Conv2dNormActivation(in_channels=in_channels_list[0], out_channels=out_channels),
                Conv2dNormActivation(in_channels=in_channels_list[1], out_channels=out_channels),
                Conv2dNormActivation(in_channels=in_channels_list[2], out_channels=out_channels),
            ]
        )
        self.layer_blocks = nn.CellList(
            [
                Conv2dNormActivation(in_channels=out_channels, out_channels=out_channels, kernel_size=3)
                for _ in range(3)
            ]
        )
        self.extra_blocks = LastLevelP6P7(in_channels=out_channels)

    def construct(self, x_0: Tensor, x_1: Tensor, x_2: Tensor) -> Any:
        out = self.inner_blocks[2](x_2)
        out2 = self.layer_blocks[2](out)
        out3 = self.inner_blocks[1](x_1)
        _, _, height, width = out3.shape
        inner_top_down = ported.resize(out, (height, width), "nearest")
        last_inner = out3 + inner_top_down
        out = self.layer_blocks[1](last_inner)
        out3 = self.inner_blocks[0](x_0)
        _, _, height, width = out3.shape
        inner_top_down = ported.resize(last_inner, (height, width), "nearest")
        last_inner = out3 + inner_top_down
        out3 = self.layer_blocks[0](last_inner)
        out3, out, out2, extra_blocks, extra_blocks2 = self.extra_blocks([out3, out, out2])
        return out3, out, out2, extra_blocks, extra_blocks2


class BackboneWithFPN(nn.Cell):
    def __init__(
        self, in_channels_list: tuple[Any, ...], out_channels: int, in_channels: int, eps: float
    ) -> None:
        super().__init__()
        self.body = IntermediateLayerGetter(in_channels, out_channels=in_channels_list[0] // 8, eps=eps)
        self.fpn = FeaturePyramidNetwork(in_channels_list, out_channels)

    def construct(self, x: Tensor) -> Any:
        x, body, body2 = self.body(x)
        x, body, body2, fpn, fpn2 = self.fpn(x, body, body2)
        return x, body, body2, fpn, fpn2


class Conv2dNormActivation2(nn.SequentialCell):
    def __init__(self, in_channels: int) -> None:
        super().__init__(
            [nn.Conv2d(in_channels, in_channels, 3, pad_mode="pad", padding=1, has_bias=True), nn.ReLU()]
        )


class RetinaNetClassificationHead(nn.Cell):
    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.num_classes = num_classes
        self.conv = nn.SequentialCell([Conv2dNormActivation2(in_channels) for _ in range(4)])
        self.cls_logits = nn.Conv2d(in_channels, num_classes * 9, 3, pad_mode="pad", padding=1, has_bias=True)

    def construct(self, x: Any) -> Tensor:
        cls_logits = self.conv(x[0])
        cls_logits = self.cls_logits(cls_logits)
        N, _, H, W = cls_logits.shape
        cls_logits = cls_logits.reshape((N, -1, self.num_classes, H, W))
        cls_logits = cls_logits.transpose((0, 3, 4, 1, 2))
        cls_logits = cls_logits.reshape((N, -1, self.num_classes))
        cls_logits2 = self.conv(x[1])
        cls_logits2 = self.cls_logits(cls_logits2)
        N, _, H, W = cls_logits2.shape
        cls_logits2 = cls_logits2.reshape((N, -1, self.num_classes, H, W))
        cls_logits2 = cls_logits2.transpose((0, 3, 4, 1, 2))
        cls_logits2 = cls_logits2.reshape((N, -1, self.num_classes))
        cls_logits3 = self.conv(x[2])
        cls_logits3 = self.cls_logits(cls_logits3)
        N, _, H, W = cls_logits3.shape
        cls_logits3 = cls_logits3.reshape((N, -1, self.num_classes, H, W))
        cls_logits3 = cls_logits3.transpose((0, 3, 4, 1, 2))
        cls_logits3 = cls_logits3.reshape((N, -1, self.num_classes))
        cls_logits4 = self.conv(x[3])
        cls_logits4 = self.cls_logits(cls_logits4)
        N, _, H, W = cls_logits4.shape
        cls_logits4 = cls_logits4.reshape((N, -1, self.num_classes, H, W))
        cls_logits4 = cls_logits4.transpose((0, 3, 4, 1, 2))
        cls_logits4 = cls_logits4.reshape((N, -1, self.num_classes))
        cls_logits5 = self.conv(x[4])
        cls_logits5 = self.cls_logits(cls_logits5)
        N, _, H, W = cls_logits5.shape
        cls_logits5 = cls_logits5.reshape((N, -1, self.num_classes, H, W))
        cls_logits5 = cls_logits5.transpose((0, 3, 4, 1, 2))
        cls_logits5 = cls_logits5.reshape((N, -1, self.num_classes))
        return ops.cat([cls_logits, cls_logits2, cls_logits3, cls_logits4, cls_logits5], 1)


class RetinaNetRegressionHead(nn.Cell):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.conv = nn.SequentialCell([Conv2dNormActivation2(in_channels) for _ in range(4)])
        self.bbox_reg = nn.Conv2d(in_channels, 36, 3, pad_mode="pad", padding=1, has_bias=True)

    def construct(self, x: Any) -> Tensor:
        bbox_regression = self.conv(x[0])
        bbox_regression = self.bbox_reg(bbox_regression)
        N, _, H, W = bbox_regression.shape
        bbox_regression = bbox_regression.reshape((N, -1, 4, H, W))
        bbox_regression = bbox_regression.transpose((0, 3, 4, 1, 2))
        bbox_regression = bbox_regression.reshape((N, -1, 4))
        bbox_regression2 = self.conv(x[1])
        bbox_regression2 = self.bbox_reg(bbox_regression2)
        N, _, H, W = bbox_regression2.shape
        bbox_regression2 = bbox_regression2.reshape((N, -1, 4, H, W))
        bbox_regression2 = bbox_regression2.transpose((0, 3, 4, 1, 2))
        bbox_regression2 = bbox_regression2.reshape((N, -1, 4))
        bbox_regression3 = self.conv(x[2])
        bbox_regression3 = self.bbox_reg(bbox_regression3)
        N, _, H, W = bbox_regression3.shape
        bbox_regression3 = bbox_regression3.reshape((N, -1, 4, H, W))
        bbox_regression3 = bbox_regression3.transpose((0, 3, 4, 1, 2))
        bbox_regression3 = bbox_regression3.reshape((N, -1, 4))
        bbox_regression4 = self.conv(x[3])
        bbox_regression4 = self.bbox_reg(bbox_regression4)
        N, _, H, W = bbox_regression4.shape
        bbox_regression4 = bbox_regression4.reshape((N, -1, 4, H, W))
        bbox_regression4 = bbox_regression4.transpose((0, 3, 4, 1, 2))
        bbox_regression4 = bbox_regression4.reshape((N, -1, 4))
        bbox_regression5 = self.conv(x[4])
        bbox_regression5 = self.bbox_reg(bbox_regression5)
        N, _, H, W = bbox_regression5.shape
        bbox_regression5 = bbox_regression5.reshape((N, -1, 4, H, W))
        bbox_regression5 = bbox_regression5.transpose((0, 3, 4, 1, 2))
        bbox_regression5 = bbox_regression5.reshape((N, -1, 4))
        return ops.cat(
            [bbox_regression, bbox_regression2, bbox_regression3, bbox_regression4, bbox_regression5], 1
        )


class RetinaNetHead(nn.Cell):
    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.classification_head = RetinaNetClassificationHead(in_channels, num_classes)
        self.regression_head = RetinaNetRegressionHead(in_channels)

    def construct(self, x: Any) -> Any:
        return self.classification_head(x), self.regression_head(x)


class DenseDetector(nn.Cell):
    def __init__(
        self, num_classes: int, channels: int, backbone_width: int, norm_eps: float, fpn_width: int
    ) -> None:
        super().__init__()
        self.backbone = BackboneWithFPN(
            in_channels_list=(backbone_width * 8, backbone_width * 16, backbone_width * 32),
            out_channels=fpn_width,
            in_channels=channels,
            eps=norm_eps,
        )
        self.head = RetinaNetHead(in_channels=fpn_width, num_classes=num_classes)

    def construct(self, images: Tensor) -> Tensor:
        images, backbone, backbone2, backbone3, backbone4 = self.backbone(images)
        images, backbone = self.head([images, backbone, backbone2, backbone3, backbone4])
        return ops.cat([backbone, images], 2)


def build(config: ModelConfig) -> nn.Cell:
    ported_case(config, {"options.backbone_depth": 50})
    return DenseDetector(
        config.num_classes,
        config.channels,
        backbone_width=config.options["backbone_width"],
        norm_eps=config.options["norm_eps"],
        fpn_width=config.options["fpn_width"],
    )


def loss(outputs: Tensor, batch: Any) -> Any:
    label = batch["label"]
    box = batch["box"]
    valid = batch["valid"]
    positive = (label > 0).astype(ms.float32)
    box = ops.sum(ops.abs(outputs[:, :, :4] - box), 2)
    distance = box * positive
    by_image = outputs[:, :, 4:]
    truth = (label[:, :, None] == ops.arange(1, by_image.shape[2] + 1, 1, dtype=ms.int64)).astype(ms.float32)
    square = ops.square(ops.sigmoid(by_image) - truth)
    weights = (truth * -0.5 + 0.75) * square
    by_image = (ops.softplus(by_image) - by_image * truth) * weights
    by_image = ops.sum(by_image, 2) * (label >= 0).astype(ms.float32)
    by_image = ops.sum(by_image + distance, 1)
    by_image = by_image / ops.clamp(ops.sum(positive, 1), 1, None)
    return ops.sum(by_image * valid, 0), ops.sum(valid, 0)
