# Written by `trainzoo port`, which replaces this file only while it is unedited: 83d3d35e731e
"""yolox in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import paddlepaddle as ported


class Focus(nn.Layer):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv = nn.Sequential(
            nn.Conv2D(channels * 4, width, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(width, epsilon=0.001),
            nn.Silu(),
        )

    def forward(self, images: Tensor) -> Tensor:
        images = paddle.flip(images, (1,))
        index = images[:, :, 0::2, 0::2]
        index = paddle.concat(
            [index, images[:, :, 1::2, 0::2], images[:, :, 0::2, 1::2], images[:, :, 1::2, 1::2]], 1
        )
        return self.conv(index)


class Bottleneck(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(
            nn.Conv2D(width, width, 1, bias_attr=False), nn.BatchNorm2D(width, epsilon=0.001), nn.Silu()
        )
        self.conv2 = nn.Sequential(
            nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(width, epsilon=0.001),
            nn.Silu(),
        )

    def forward(self, features: Tensor) -> Tensor:
        found = self.conv2(self.conv1(features))
        return found + features


class CrossStage(nn.Layer):
    def __init__(self, inputs: int, depth: int) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(
            nn.Conv2D(inputs, inputs // 2, 1, bias_attr=False),
            nn.BatchNorm2D(inputs // 2, epsilon=0.001),
            nn.Silu(),
        )
        self.conv2 = nn.Sequential(
            nn.Conv2D(inputs, inputs // 2, 1, bias_attr=False),
            nn.BatchNorm2D(inputs // 2, epsilon=0.001),
            nn.Silu(),
        )
        self.m = nn.Sequential(*[Bottleneck(width=inputs // 2) for _ in range(depth)])
        self.conv3 = nn.Sequential(
            nn.Conv2D(inputs, inputs, 1, bias_attr=False), nn.BatchNorm2D(inputs, epsilon=0.001), nn.Silu()
        )

    def forward(self, features: Tensor) -> Tensor:
        features = paddle.concat([self.m(self.conv1(features)), self.conv2(features)], 1)
        return self.conv3(features)


class PyramidPooling(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(
            nn.Conv2D(width, width // 2, 1, bias_attr=False),
            nn.BatchNorm2D(width // 2, epsilon=0.001),
            nn.Silu(),
        )
        self.conv2 = nn.Sequential(
            nn.Conv2D(width * 2, width, 1, bias_attr=False), nn.BatchNorm2D(width, epsilon=0.001), nn.Silu()
        )

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv1(features)
        pooled = ported.max_pool2d(features, 13, 1, 6)
        return self.conv2(
            paddle.concat(
                [
                    features,
                    ported.max_pool2d(features, 5, 1, 2),
                    ported.max_pool2d(features, 9, 1, 4),
                    pooled,
                ],
                1,
            )
        )


class Bottleneck2(ported.Numbered):
    def __init__(self, width: int) -> None:
        super().__init__(
            "conv",
            1,
            nn.Sequential(
                nn.Conv2D(width, width, 1, bias_attr=False), nn.BatchNorm2D(width, epsilon=0.001), nn.Silu()
            ),
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                nn.BatchNorm2D(width, epsilon=0.001),
                nn.Silu(),
            ),
        )


class CrossStage2(nn.Layer):
    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(
            nn.Conv2D(inputs, outputs // 2, 1, bias_attr=False),
            nn.BatchNorm2D(outputs // 2, epsilon=0.001),
            nn.Silu(),
        )
        self.conv2 = nn.Sequential(
            nn.Conv2D(inputs, outputs // 2, 1, bias_attr=False),
            nn.BatchNorm2D(outputs // 2, epsilon=0.001),
            nn.Silu(),
        )
        self.m = nn.Sequential(*[Bottleneck2(width=outputs // 2) for _ in range(depth)])
        self.conv3 = nn.Sequential(
            nn.Conv2D(outputs, outputs, 1, bias_attr=False), nn.BatchNorm2D(outputs, epsilon=0.001), nn.Silu()
        )

    def forward(self, features: Tensor) -> Tensor:
        features = paddle.concat([self.m(self.conv1(features)), self.conv2(features)], 1)
        return self.conv3(features)


class Darknet(nn.Layer):
    def __init__(self, channels: int, width: int, depth: int = 1) -> None:
        super().__init__()
        self.stem = Focus(channels, width)
        self.dark2 = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width, width * 2, 3, stride=2, padding=1, bias_attr=False),
                nn.BatchNorm2D(width * 2, epsilon=0.001),
                nn.Silu(),
            ),
            CrossStage(inputs=width * 2, depth=depth),
        )
        self.dark3 = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width * 2, width * 4, 3, stride=2, padding=1, bias_attr=False),
                nn.BatchNorm2D(width * 4, epsilon=0.001),
                nn.Silu(),
            ),
            CrossStage(inputs=width * 4, depth=depth * 3),
        )
        self.dark4 = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width * 4, width * 8, 3, stride=2, padding=1, bias_attr=False),
                nn.BatchNorm2D(width * 8, epsilon=0.001),
                nn.Silu(),
            ),
            CrossStage(inputs=width * 8, depth=depth * 3),
        )
        self.dark5 = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width * 8, width * 16, 3, stride=2, padding=1, bias_attr=False),
                nn.BatchNorm2D(width * 16, epsilon=0.001),
                nn.Silu(),
            ),
            PyramidPooling(width=width * 16),
            CrossStage2(inputs=width * 16, outputs=width * 16, depth=depth),
        )

    def forward(self, images: Tensor) -> Any:
        fine = self.dark3(self.dark2(self.stem(images)))
        middle = self.dark4(fine)
        return fine, middle, self.dark5(middle)


class Neck(nn.Layer):
    def __init__(self, width: int, depth: int = 1) -> None:
        super().__init__()
        self.narrow5 = nn.Sequential(
            nn.Conv2D(width * 4, width * 2, 1, bias_attr=False),
            nn.BatchNorm2D(width * 2, epsilon=0.001),
            nn.Silu(),
        )
        self.narrow4 = nn.Sequential(
            nn.Conv2D(width * 2, width, 1, bias_attr=False), nn.BatchNorm2D(width, epsilon=0.001), nn.Silu()
        )
        self.down4 = CrossStage2(inputs=width * 4, outputs=width * 2, depth=depth)
        self.down3 = CrossStage2(inputs=width * 2, outputs=width, depth=depth)
        self.halve3 = nn.Sequential(
            nn.Conv2D(width, width, 3, stride=2, padding=1, bias_attr=False),
            nn.BatchNorm2D(width, epsilon=0.001),
            nn.Silu(),
        )
        self.halve4 = nn.Sequential(
            nn.Conv2D(width * 2, width * 2, 3, stride=2, padding=1, bias_attr=False),
            nn.BatchNorm2D(width * 2, epsilon=0.001),
            nn.Silu(),
        )
        self.up4 = CrossStage2(inputs=width * 2, outputs=width * 2, depth=depth)
        self.up5 = CrossStage2(inputs=width * 4, outputs=width * 4, depth=depth)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Any:
        coarse = self.narrow5(coarse)
        _, _, height, width = middle.shape
        middle = self.narrow4(
            self.down4(paddle.concat([ported.resize(coarse, (height, width), "nearest"), middle], 1))
        )
        _, _, height, width = fine.shape
        fine = self.down3(paddle.concat([ported.resize(middle, (height, width), "nearest"), fine], 1))
        middle = self.up4(paddle.concat([self.halve3(fine), middle], 1))
        return fine, middle, self.up5(paddle.concat([self.halve4(middle), coarse], 1))


class Head(nn.Layer):
    def __init__(self, inputs: int, width: int, num_classes: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2D(inputs, width, 1, bias_attr=False), nn.BatchNorm2D(width, epsilon=0.001), nn.Silu()
        )
        self.what = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                nn.BatchNorm2D(width, epsilon=0.001),
                nn.Silu(),
            ),
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                nn.BatchNorm2D(width, epsilon=0.001),
                nn.Silu(),
            ),
        )
        self.where = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                nn.BatchNorm2D(width, epsilon=0.001),
                nn.Silu(),
            ),
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, bias_attr=False),
                nn.BatchNorm2D(width, epsilon=0.001),
                nn.Silu(),
            ),
        )
        self.box = nn.Conv2D(width, 4, 1)
        self.objectness = nn.Conv2D(width, 1, 1)
        self.score = nn.Conv2D(width, num_classes, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.stem(features)
        where = self.where(features)
        features = self.score(self.what(features))
        found = paddle.concat([self.box(where), self.objectness(where), features], 1)
        return found.transpose((0, 2, 3, 1)).flatten(1, 2)


class YOLOX(nn.Layer):
    def __init__(self, num_classes: int, channels: int, width: int, depth: int) -> None:
        super().__init__()
        self.backbone = Darknet(channels, width, depth)
        self.neck = Neck(width=width * 4, depth=depth)
        self.heads = nn.LayerList(
            [
                Head(inputs=width * 4, width=width * 4, num_classes=num_classes),
                Head(inputs=width * 8, width=width * 4, num_classes=num_classes),
                Head(inputs=width * 16, width=width * 4, num_classes=num_classes),
            ]
        )

    def forward(self, images: Tensor) -> Tensor:
        images, backbone, backbone2 = self.backbone(images)
        images, backbone, backbone2 = self.neck(images, backbone, backbone2)
        return paddle.concat([self.heads[0](images), self.heads[1](backbone), self.heads[2](backbone2)], 1)


def build(config: ModelConfig) -> nn.Layer:
    return YOLOX(
        config.num_classes, config.channels, width=config.options["width"], depth=config.options["depth"]
    )


def loss(outputs: Tensor, batch: Any) -> Any:
    cell = batch["cell"]
    valid = batch["valid"]
    label = batch["label"]
    box = batch["box"]
    is_known = batch["is_known"]
    valid = valid[:, None]
    exp = paddle.exp(outputs[:, :, 2:4].clip(None, 10))
    sizes = exp * cell[:, :, 2:]
    product = outputs[:, :, :2] * cell[:, :, 2:]
    boxes = paddle.concat([cell[:, :, :2] + product, sizes], 2)
    classes = (label[:, :, None] == paddle.arange(0, outputs.shape[2] - 5, 1, dtype="int64")).astype(
        "float32"
    )
    detach = outputs.detach()
    owners = boxes.detach()
    cell = cell[:, None]
    index = box[:, :, None]
    total = cell[..., :2] + cell[..., 2:] / 2
    distance = paddle.abs(total - index[..., :2]).amax(3)
    distance = (distance < cell[..., 2] * 1.5).astype("float32")
    near = distance * classes.sum(2, keepdim=True)
    ious = owners[:, None]
    difference = index[..., :2] - index[..., 2:] / 2
    difference2 = ious[..., :2] - ious[..., 2:] / 2
    low = paddle.maximum(difference, difference2)
    total = index[..., :2] + index[..., 2:] / 2
    total2 = ious[..., :2] + ious[..., 2:] / 2
    high = paddle.minimum(total, total2)
    sides = (high - low).clip(0, None)
    shared = sides[..., 0] * sides[..., 1]
    index = index[..., 2] * index[..., 3]
    index = index + ious[..., 2] * ious[..., 3]
    shared = shared / (index - shared + 1e-16)
    ious = shared * near.amax(1, keepdim=True)
    costs = near > 0
    neg = -F.softplus(-detach[:, :, 4:5])
    detach = -F.softplus(-detach[:, :, 5:])
    present = (neg + detach) / 2
    absent = paddle.log((1 - paddle.exp(present)).clip(1e-07, None))
    present = classes @ (absent - present).transpose((0, 2, 1))
    present = present - absent.sum(2)[:, None]
    present = present - paddle.log(ious + 1e-08) * 3
    costs = ported.where(costs, present, 1000000.0)
    count = paddle.floor(paddle.topk(ious, 10)[0].sum(2, keepdim=True)).clip(1, None)
    neg = -paddle.topk(-costs, 10)[0]
    ranks = paddle.cumsum(neg * 0 + 1, 2)
    neg = (neg * (ranks == count).astype("float32")).sum(2, keepdim=True)
    taken = near * (costs <= neg).astype("float32")
    costs = (costs == costs.amin(1, keepdim=True)).astype("float32")
    taken = ported.where(taken.sum(1, keepdim=True) > 1, costs, taken)
    owners = (taken / taken.sum(1, keepdim=True).clip(1, None)).transpose((0, 2, 1))
    sum = owners.sum(2)
    box = owners @ box
    difference = boxes[:, :, :2] - boxes[:, :, 2:] / 2
    difference2 = box[:, :, :2] - box[:, :, 2:] / 2
    low = paddle.maximum(difference, difference2)
    total = boxes[:, :, :2] + boxes[:, :, 2:] / 2
    total2 = box[:, :, :2] + box[:, :, 2:] / 2
    high = paddle.minimum(total, total2)
    sides = (high - low).clip(0, None)
    shared = sides[:, :, 0] * sides[:, :, 1]
    boxes = boxes[:, :, 2] * boxes[:, :, 3]
    boxes = boxes + box[:, :, 2] * box[:, :, 3]
    shared = shared / (boxes - shared + 1e-16)
    index = outputs[:, :, 5:]
    scores = owners @ classes * shared.detach()[:, :, None]
    scores = (F.softplus(index) - index * scores).sum(2)
    objectness = outputs[:, :, 4]
    objectness = F.softplus(objectness) - objectness * sum
    objectness = objectness * paddle.maximum(sum, is_known)
    shared = (1 - paddle.square(shared)) * 5 + scores
    losses = shared * sum + objectness
    return (losses * valid).sum((0, 1)), (sum * valid).sum((0, 1))
