# Written by `trainzoo port`, which replaces this file only while it is unedited: ab4cb27e33e6
"""yolox in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import mindspore as ported


class Focus(nn.Cell):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv = nn.SequentialCell(
            [
                nn.Conv2d(channels * 4, width, 3, pad_mode="pad", padding=1),
                nn.BatchNorm2d(width, eps=0.001),
                nn.SiLU(),
            ]
        )

    def construct(self, images: Tensor) -> Tensor:
        images = ops.flip(images, (1,))
        index = images[:, :, 0::2, 0::2]
        index = ops.cat(
            [index, images[:, :, 1::2, 0::2], images[:, :, 0::2, 1::2], images[:, :, 1::2, 1::2]], 1
        )
        return self.conv(index)


class Bottleneck(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.SequentialCell(
            [nn.Conv2d(width, width, 1, pad_mode="pad"), nn.BatchNorm2d(width, eps=0.001), nn.SiLU()]
        )
        self.conv2 = nn.SequentialCell(
            [
                nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                nn.BatchNorm2d(width, eps=0.001),
                nn.SiLU(),
            ]
        )

    def construct(self, features: Tensor) -> Tensor:
        found = self.conv2(self.conv1(features))
        return found + features


class CrossStage(nn.Cell):
    def __init__(self, inputs: int, depth: int) -> None:
        super().__init__()
        self.conv1 = nn.SequentialCell(
            [
                nn.Conv2d(inputs, inputs // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(inputs // 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.conv2 = nn.SequentialCell(
            [
                nn.Conv2d(inputs, inputs // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(inputs // 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.m = nn.SequentialCell([Bottleneck(width=inputs // 2) for _ in range(depth)])
        self.conv3 = nn.SequentialCell(
            [nn.Conv2d(inputs, inputs, 1, pad_mode="pad"), nn.BatchNorm2d(inputs, eps=0.001), nn.SiLU()]
        )

    def construct(self, features: Tensor) -> Tensor:
        features = ops.cat([self.m(self.conv1(features)), self.conv2(features)], 1)
        return self.conv3(features)


class PyramidPooling(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1 = nn.SequentialCell(
            [
                nn.Conv2d(width, width // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(width // 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.conv2 = nn.SequentialCell(
            [nn.Conv2d(width * 2, width, 1, pad_mode="pad"), nn.BatchNorm2d(width, eps=0.001), nn.SiLU()]
        )

    def construct(self, features: Tensor) -> Tensor:
        features = self.conv1(features)
        pooled = ported.max_pool2d(features, 13, 1, 6)
        return self.conv2(
            ops.cat(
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
            nn.SequentialCell(
                [nn.Conv2d(width, width, 1, pad_mode="pad"), nn.BatchNorm2d(width, eps=0.001), nn.SiLU()]
            ),
            nn.SequentialCell(
                [
                    nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                    nn.BatchNorm2d(width, eps=0.001),
                    nn.SiLU(),
                ]
            ),
        )


class CrossStage2(nn.Cell):
    def __init__(self, inputs: int, outputs: int, depth: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.SequentialCell(
            [
                nn.Conv2d(inputs, outputs // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(outputs // 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.conv2 = nn.SequentialCell(
            [
                nn.Conv2d(inputs, outputs // 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(outputs // 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.m = nn.SequentialCell([Bottleneck2(width=outputs // 2) for _ in range(depth)])
        self.conv3 = nn.SequentialCell(
            [nn.Conv2d(outputs, outputs, 1, pad_mode="pad"), nn.BatchNorm2d(outputs, eps=0.001), nn.SiLU()]
        )

    def construct(self, features: Tensor) -> Tensor:
        features = ops.cat([self.m(self.conv1(features)), self.conv2(features)], 1)
        return self.conv3(features)


class Darknet(nn.Cell):
    def __init__(self, channels: int, width: int, depth: int = 1) -> None:
        super().__init__()
        self.stem = Focus(channels, width)
        self.dark2 = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(width, width * 2, 3, stride=2, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width * 2, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
                CrossStage(inputs=width * 2, depth=depth),
            ]
        )
        self.dark3 = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(width * 2, width * 4, 3, stride=2, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width * 4, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
                CrossStage(inputs=width * 4, depth=depth * 3),
            ]
        )
        self.dark4 = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(width * 4, width * 8, 3, stride=2, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width * 8, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
                CrossStage(inputs=width * 8, depth=depth * 3),
            ]
        )
        self.dark5 = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(width * 8, width * 16, 3, stride=2, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width * 16, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
                PyramidPooling(width=width * 16),
                CrossStage2(inputs=width * 16, outputs=width * 16, depth=depth),
            ]
        )

    def construct(self, images: Tensor) -> Any:
        fine = self.dark3(self.dark2(self.stem(images)))
        middle = self.dark4(fine)
        return fine, middle, self.dark5(middle)


class Neck(nn.Cell):
    def __init__(self, width: int, depth: int = 1) -> None:
        super().__init__()
        self.narrow5 = nn.SequentialCell(
            [
                nn.Conv2d(width * 4, width * 2, 1, pad_mode="pad"),
                nn.BatchNorm2d(width * 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.narrow4 = nn.SequentialCell(
            [nn.Conv2d(width * 2, width, 1, pad_mode="pad"), nn.BatchNorm2d(width, eps=0.001), nn.SiLU()]
        )
        self.down4 = CrossStage2(inputs=width * 4, outputs=width * 2, depth=depth)
        self.down3 = CrossStage2(inputs=width * 2, outputs=width, depth=depth)
        self.halve3 = nn.SequentialCell(
            [
                nn.Conv2d(width, width, 3, stride=2, pad_mode="pad", padding=1),
                nn.BatchNorm2d(width, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.halve4 = nn.SequentialCell(
            [
                nn.Conv2d(width * 2, width * 2, 3, stride=2, pad_mode="pad", padding=1),
                nn.BatchNorm2d(width * 2, eps=0.001),
                nn.SiLU(),
            ]
        )
        self.up4 = CrossStage2(inputs=width * 2, outputs=width * 2, depth=depth)
        self.up5 = CrossStage2(inputs=width * 4, outputs=width * 4, depth=depth)

    def construct(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Any:
        coarse = self.narrow5(coarse)
        _, _, height, width = middle.shape
        middle = self.narrow4(
            self.down4(ops.cat([ported.resize(coarse, (height, width), "nearest"), middle], 1))
        )
        _, _, height, width = fine.shape
        fine = self.down3(ops.cat([ported.resize(middle, (height, width), "nearest"), fine], 1))
        middle = self.up4(ops.cat([self.halve3(fine), middle], 1))
        return fine, middle, self.up5(ops.cat([self.halve4(middle), coarse], 1))


class Head(nn.Cell):
    def __init__(self, inputs: int, width: int, num_classes: int) -> None:
        super().__init__()
        self.stem = nn.SequentialCell(
            [nn.Conv2d(inputs, width, 1, pad_mode="pad"), nn.BatchNorm2d(width, eps=0.001), nn.SiLU()]
        )
        self.what = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
            ]
        )
        self.where = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.Conv2d(width, width, 3, pad_mode="pad", padding=1),
                        nn.BatchNorm2d(width, eps=0.001),
                        nn.SiLU(),
                    ]
                ),
            ]
        )
        self.box = nn.Conv2d(width, 4, 1, pad_mode="pad", has_bias=True)
        self.objectness = nn.Conv2d(width, 1, 1, pad_mode="pad", has_bias=True)
        self.score = nn.Conv2d(width, num_classes, 1, pad_mode="pad", has_bias=True)

    def construct(self, features: Tensor) -> Tensor:
        features = self.stem(features)
        where = self.where(features)
        features = self.score(self.what(features))
        found = ops.cat([self.box(where), self.objectness(where), features], 1)
        return ported.flatten(found.transpose((0, 2, 3, 1)), 1, 2)


class YOLOX(nn.Cell):
    def __init__(self, num_classes: int, channels: int, width: int, depth: int) -> None:
        super().__init__()
        self.backbone = Darknet(channels, width, depth)
        self.neck = Neck(width=width * 4, depth=depth)
        self.heads = nn.CellList(
            [
                Head(inputs=width * 4, width=width * 4, num_classes=num_classes),
                Head(inputs=width * 8, width=width * 4, num_classes=num_classes),
                Head(inputs=width * 16, width=width * 4, num_classes=num_classes),
            ]
        )

    def construct(self, images: Tensor) -> Tensor:
        images, backbone, backbone2 = self.backbone(images)
        images, backbone, backbone2 = self.neck(images, backbone, backbone2)
        return ops.cat([self.heads[0](images), self.heads[1](backbone), self.heads[2](backbone2)], 1)


def build(config: ModelConfig) -> nn.Cell:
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
    exp = ops.exp(ops.clamp(outputs[:, :, 2:4], None, 10))
    sizes = exp * cell[:, :, 2:]
    product = outputs[:, :, :2] * cell[:, :, 2:]
    boxes = ops.cat([cell[:, :, :2] + product, sizes], 2)
    classes = (label[:, :, None] == ops.arange(0, outputs.shape[2] - 5, 1, dtype=ms.int64)).astype(ms.float32)
    detach = ops.stop_gradient(outputs)
    owners = ops.stop_gradient(boxes)
    cell = cell[:, None]
    index = box[:, :, None]
    total = cell[..., :2] + cell[..., 2:] / 2
    distance = ops.amax(ops.abs(total - index[..., :2]), 3)
    distance = (distance < cell[..., 2] * 1.5).astype(ms.float32)
    near = distance * ops.sum(classes, 2, keepdim=True)
    ious = owners[:, None]
    difference = index[..., :2] - index[..., 2:] / 2
    difference2 = ious[..., :2] - ious[..., 2:] / 2
    low = ops.maximum(difference, difference2)
    total = index[..., :2] + index[..., 2:] / 2
    total2 = ious[..., :2] + ious[..., 2:] / 2
    high = ops.minimum(total, total2)
    sides = ops.clamp(high - low, 0, None)
    shared = sides[..., 0] * sides[..., 1]
    index = index[..., 2] * index[..., 3]
    index = index + ious[..., 2] * ious[..., 3]
    shared = shared / (index - shared + 1e-16)
    ious = shared * ops.amax(near, 1, keepdims=True)
    costs = near > 0
    neg = -ops.softplus(-detach[:, :, 4:5])
    detach = -ops.softplus(-detach[:, :, 5:])
    present = (neg + detach) / 2
    absent = ops.log(ops.clamp(1 - ops.exp(present), 1e-07, None))
    present = ported.matmul(classes, (absent - present).transpose((0, 2, 1)))
    present = present - ops.sum(absent, 2)[:, None]
    present = present - ops.log(ious + 1e-08) * 3
    costs = ported.where(costs, present, 1000000.0)
    count = ops.clamp(ops.floor(ops.sum(ops.topk(ious, 10)[0], 2, keepdim=True)), 1, None)
    neg = -ops.topk(-costs, 10)[0]
    ranks = ops.cumsum(neg * 0 + 1, 2)
    neg = ops.sum(neg * (ranks == count).astype(ms.float32), 2, keepdim=True)
    taken = near * (costs <= neg).astype(ms.float32)
    costs = (costs == ops.amin(costs, 1, keepdims=True)).astype(ms.float32)
    taken = ported.where(ops.sum(taken, 1, keepdim=True) > 1, costs, taken)
    owners = (taken / ops.clamp(ops.sum(taken, 1, keepdim=True), 1, None)).transpose((0, 2, 1))
    sum = ops.sum(owners, 2)
    box = ported.matmul(owners, box)
    difference = boxes[:, :, :2] - boxes[:, :, 2:] / 2
    difference2 = box[:, :, :2] - box[:, :, 2:] / 2
    low = ops.maximum(difference, difference2)
    total = boxes[:, :, :2] + boxes[:, :, 2:] / 2
    total2 = box[:, :, :2] + box[:, :, 2:] / 2
    high = ops.minimum(total, total2)
    sides = ops.clamp(high - low, 0, None)
    shared = sides[:, :, 0] * sides[:, :, 1]
    boxes = boxes[:, :, 2] * boxes[:, :, 3]
    boxes = boxes + box[:, :, 2] * box[:, :, 3]
    shared = shared / (boxes - shared + 1e-16)
    index = outputs[:, :, 5:]
    scores = ported.matmul(owners, classes) * ops.stop_gradient(shared)[:, :, None]
    scores = ops.sum(ops.softplus(index) - index * scores, 2)
    objectness = outputs[:, :, 4]
    objectness = ops.softplus(objectness) - objectness * sum
    objectness = objectness * ops.maximum(sum, is_known)
    shared = (1 - ops.square(shared)) * 5 + scores
    losses = shared * sum + objectness
    return ops.sum(losses * valid, (0, 1)), ops.sum(sum * valid, (0, 1))
