# Written by `trainzoo port`, which replaces this file only while it is unedited: cf437cab179b
"""bisenet_v2 in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import mindspore as ported


class Stem(nn.Cell):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.first = nn.SequentialCell(
            [
                nn.Conv2d(channels, width, 3, stride=2, pad_mode="pad", padding=1),
                nn.BatchNorm2d(width),
                nn.ReLU(),
            ]
        )
        self.narrow = nn.SequentialCell(
            [nn.Conv2d(width, 8, 1, pad_mode="pad"), nn.BatchNorm2d(8), nn.ReLU()]
        )
        self.halve = nn.SequentialCell(
            [nn.Conv2d(8, width, 3, stride=2, pad_mode="pad", padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        )
        self.pool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.fuse = nn.SequentialCell(
            [nn.Conv2d(width * 2, width, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        )

    def construct(self, images: Tensor) -> Tensor:
        features = self.first(images)
        features = ops.cat([self.halve(self.narrow(features)), self.pool(features)], 1)
        return self.fuse(features)


class GatherExpand(nn.Cell):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gather = nn.SequentialCell(
            [nn.Conv2d(inputs, inputs, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(inputs), nn.ReLU()]
        )
        self.expand = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(inputs, inputs * 6, 3, stride=2, pad_mode="pad", padding=1, group=inputs),
                        nn.BatchNorm2d(inputs * 6),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.Conv2d(inputs * 6, inputs * 6, 3, pad_mode="pad", padding=1, group=outputs * 3),
                        nn.BatchNorm2d(inputs * 6),
                        nn.ReLU(),
                    ]
                ),
            ]
        )
        self.project = nn.SequentialCell(
            [nn.Conv2d(inputs * 6, outputs, 1, pad_mode="pad"), nn.BatchNorm2d(outputs)]
        )
        self.shortcut = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(inputs, inputs, 3, stride=2, pad_mode="pad", padding=1, group=inputs),
                        nn.BatchNorm2d(inputs),
                    ]
                ),
                nn.SequentialCell([nn.Conv2d(inputs, outputs, 1, pad_mode="pad"), nn.BatchNorm2d(outputs)]),
            ]
        )

    def construct(self, features: Tensor) -> Tensor:
        project = self.project(self.expand(self.gather(features)))
        return ops.relu(project + self.shortcut(features))


class GatherExpand2(nn.Cell):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gather = nn.SequentialCell(
            [nn.Conv2d(inputs, inputs, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(inputs), nn.ReLU()]
        )
        self.expand = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(inputs, inputs * 6, 3, pad_mode="pad", padding=1, group=outputs),
                        nn.BatchNorm2d(inputs * 6),
                        nn.ReLU(),
                    ]
                )
            ]
        )
        self.project = nn.SequentialCell(
            [nn.Conv2d(inputs * 6, outputs, 1, pad_mode="pad"), nn.BatchNorm2d(inputs)]
        )

    def construct(self, features: Tensor) -> Tensor:
        features = self.project(self.expand(self.gather(features))) + features
        return ops.relu(features)


class ContextEmbedding(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(width)
        self.embed = nn.SequentialCell(
            [nn.Conv2d(width, width, 1, pad_mode="pad"), nn.BatchNorm2d(width), nn.ReLU()]
        )
        self.fuse = nn.SequentialCell(
            [nn.Conv2d(width, width, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        )

    def construct(self, features: Tensor) -> Tensor:
        features = features + self.embed(self.norm(ops.mean(features, (2, 3), keep_dims=True)))
        return self.fuse(features)


class AvgPool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ported.avg_pool2d(x, 3, 2, 1)


class GuidedAggregation(nn.Cell):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [nn.Conv2d(width, width, 3, pad_mode="pad", padding=1, group=128), nn.BatchNorm2d(width)]
                ),
                nn.Conv2d(width, width, 1, pad_mode="pad", has_bias=True),
            ]
        )
        self.fine_gate = nn.SequentialCell(
            [nn.Conv2d(width, width, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(width)]
        )
        self.coarse = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [nn.Conv2d(width, width, 3, stride=2, pad_mode="pad", padding=1), nn.BatchNorm2d(width)]
                ),
                AvgPool2d(),
            ]
        )
        self.coarse_gate = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [nn.Conv2d(width, width, 3, pad_mode="pad", padding=1, group=128), nn.BatchNorm2d(width)]
                ),
                nn.Conv2d(width, width, 1, pad_mode="pad", has_bias=True),
            ]
        )
        self.fuse = nn.SequentialCell(
            [nn.Conv2d(width, width, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(width), nn.ReLU()]
        )

    def construct(self, detail: Tensor, semantics: Tensor) -> Tensor:
        fine = self.fine_gate(semantics)
        _, _, height, width = detail.shape
        fine = self.fine(detail) * ops.sigmoid(ported.resize(fine, (height, width), "bilinear"))
        coarse = self.coarse(detail) * ops.sigmoid(self.coarse_gate(semantics))
        return self.fuse(fine + ported.resize(coarse, (height, width), "bilinear"))


class BiSeNetV2(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.detail = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(channels, 64, 3, stride=2, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(64),
                                nn.ReLU(),
                            ]
                        ),
                        nn.SequentialCell(
                            [nn.Conv2d(64, 64, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(64), nn.ReLU()]
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(
                                    64, 64, 3, stride=2 if index == 0 else 1, pad_mode="pad", padding=1
                                ),
                                nn.BatchNorm2d(64),
                                nn.ReLU(),
                            ]
                        )
                        for index in range(3)
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(
                                    64 if index == 0 else 128,
                                    128,
                                    3,
                                    stride=2 if index == 0 else 1,
                                    pad_mode="pad",
                                    padding=1,
                                ),
                                nn.BatchNorm2d(128),
                                nn.ReLU(),
                            ]
                        )
                        for index in range(3)
                    ]
                ),
            ]
        )
        self.stem = Stem(channels, width=16)
        self.semantic = nn.SequentialCell(
            [
                nn.SequentialCell(
                    [GatherExpand(inputs=16, outputs=32), GatherExpand2(inputs=32, outputs=32)]
                ),
                nn.SequentialCell(
                    [GatherExpand(inputs=32, outputs=64), GatherExpand2(inputs=64, outputs=64)]
                ),
                nn.SequentialCell(
                    [
                        GatherExpand(inputs=64, outputs=128),
                        *[GatherExpand2(inputs=128, outputs=128) for _ in range(3)],
                    ]
                ),
            ]
        )
        self.context = ContextEmbedding(width=128)
        self.aggregation = GuidedAggregation(width=128)
        self.widen = nn.SequentialCell(
            [nn.Conv2d(128, 1024, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(1024), nn.ReLU()]
        )
        self.dropout = nn.Dropout2d(p=0.1)
        self.head = nn.Conv2d(1024, num_classes, 1, pad_mode="pad", has_bias=True)

    def construct(self, images: Tensor) -> Tensor:
        context = self.context(self.semantic(self.stem(images)))
        features = self.aggregation(self.detail(images), context)
        _, _, height, width = images.shape
        return ported.resize(self.head(self.dropout(self.widen(features))), (height, width), "bilinear")


def build(config: ModelConfig) -> nn.Cell:
    return BiSeNetV2(config.num_classes, config.channels)
