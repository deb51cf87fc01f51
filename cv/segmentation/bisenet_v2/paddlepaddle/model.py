# Written by `trainzoo port`, which replaces this file only while it is unedited: f0aabdefa957
"""bisenet_v2 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import paddlepaddle as ported


class Stem(nn.Layer):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.first = nn.Sequential(
            nn.Conv2D(channels, width, 3, stride=2, padding=1, bias_attr=False),
            nn.BatchNorm2D(width),
            nn.ReLU(),
        )
        self.narrow = nn.Sequential(nn.Conv2D(width, 8, 1, bias_attr=False), nn.BatchNorm2D(8), nn.ReLU())
        self.halve = nn.Sequential(
            nn.Conv2D(8, width, 3, stride=2, padding=1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )
        self.pool = nn.MaxPool2D(3, 2, padding=1)
        self.fuse = nn.Sequential(
            nn.Conv2D(width * 2, width, 3, padding=1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )

    def forward(self, images: Tensor) -> Tensor:
        features = self.first(images)
        features = paddle.concat([self.halve(self.narrow(features)), self.pool(features)], 1)
        return self.fuse(features)


class GatherExpand(nn.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gather = nn.Sequential(
            nn.Conv2D(inputs, inputs, 3, padding=1, bias_attr=False), nn.BatchNorm2D(inputs), nn.ReLU()
        )
        self.expand = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(inputs, inputs * 6, 3, stride=2, padding=1, groups=inputs, bias_attr=False),
                nn.BatchNorm2D(inputs * 6),
            ),
            nn.Sequential(
                nn.Conv2D(inputs * 6, inputs * 6, 3, padding=1, groups=outputs * 3, bias_attr=False),
                nn.BatchNorm2D(inputs * 6),
                nn.ReLU(),
            ),
        )
        self.project = nn.Sequential(
            nn.Conv2D(inputs * 6, outputs, 1, bias_attr=False), nn.BatchNorm2D(outputs)
        )
        self.shortcut = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(inputs, inputs, 3, stride=2, padding=1, groups=inputs, bias_attr=False),
                nn.BatchNorm2D(inputs),
            ),
            nn.Sequential(nn.Conv2D(inputs, outputs, 1, bias_attr=False), nn.BatchNorm2D(outputs)),
        )

    def forward(self, features: Tensor) -> Tensor:
        project = self.project(self.expand(self.gather(features)))
        return F.relu(project + self.shortcut(features))


class GatherExpand2(nn.Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gather = nn.Sequential(
            nn.Conv2D(inputs, inputs, 3, padding=1, bias_attr=False), nn.BatchNorm2D(inputs), nn.ReLU()
        )
        self.expand = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(inputs, inputs * 6, 3, padding=1, groups=outputs, bias_attr=False),
                nn.BatchNorm2D(inputs * 6),
                nn.ReLU(),
            )
        )
        self.project = nn.Sequential(
            nn.Conv2D(inputs * 6, outputs, 1, bias_attr=False), nn.BatchNorm2D(inputs)
        )

    def forward(self, features: Tensor) -> Tensor:
        features = self.project(self.expand(self.gather(features))) + features
        return F.relu(features)


class ContextEmbedding(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2D(width)
        self.embed = nn.Sequential(
            nn.Conv2D(width, width, 1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )
        self.fuse = nn.Sequential(
            nn.Conv2D(width, width, 3, padding=1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.embed(self.norm(features.mean((2, 3), keepdim=True)))
        return self.fuse(features)


class AvgPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return ported.avg_pool2d(x, 3, 2, 1)


class GuidedAggregation(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, groups=128, bias_attr=False), nn.BatchNorm2D(width)
            ),
            nn.Conv2D(width, width, 1),
        )
        self.fine_gate = nn.Sequential(
            nn.Conv2D(width, width, 3, padding=1, bias_attr=False), nn.BatchNorm2D(width)
        )
        self.coarse = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width, width, 3, stride=2, padding=1, bias_attr=False), nn.BatchNorm2D(width)
            ),
            AvgPool2d(),
        )
        self.coarse_gate = nn.Sequential(
            nn.Sequential(
                nn.Conv2D(width, width, 3, padding=1, groups=128, bias_attr=False), nn.BatchNorm2D(width)
            ),
            nn.Conv2D(width, width, 1),
        )
        self.fuse = nn.Sequential(
            nn.Conv2D(width, width, 3, padding=1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )

    def forward(self, detail: Tensor, semantics: Tensor) -> Tensor:
        fine = self.fine_gate(semantics)
        _, _, height, width = detail.shape
        fine = self.fine(detail) * F.sigmoid(ported.resize(fine, (height, width), "bilinear"))
        coarse = self.coarse(detail) * F.sigmoid(self.coarse_gate(semantics))
        return self.fuse(fine + ported.resize(coarse, (height, width), "bilinear"))


class BiSeNetV2(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            nn.Sequential(
                nn.Sequential(
                    nn.Conv2D(channels, 64, 3, stride=2, padding=1, bias_attr=False),
                    nn.BatchNorm2D(64),
                    nn.ReLU(),
                ),
                nn.Sequential(
                    nn.Conv2D(64, 64, 3, padding=1, bias_attr=False), nn.BatchNorm2D(64), nn.ReLU()
                ),
            ),
            nn.Sequential(
                *[
                    nn.Sequential(
                        nn.Conv2D(64, 64, 3, stride=2 if index == 0 else 1, padding=1, bias_attr=False),
                        nn.BatchNorm2D(64),
                        nn.ReLU(),
                    )
                    for index in range(3)
                ]
            ),
            nn.Sequential(
                *[
                    nn.Sequential(
                        nn.Conv2D(
                            64 if index == 0 else 128,
                            128,
                            3,
                            stride=2 if index == 0 else 1,
                            padding=1,
                            bias_attr=False,
                        ),
                        nn.BatchNorm2D(128),
                        nn.ReLU(),
                    )
                    for index in range(3)
                ]
            ),
        )
        self.stem = Stem(channels, width=16)
        self.semantic = nn.Sequential(
            nn.Sequential(GatherExpand(inputs=16, outputs=32), GatherExpand2(inputs=32, outputs=32)),
            nn.Sequential(GatherExpand(inputs=32, outputs=64), GatherExpand2(inputs=64, outputs=64)),
            nn.Sequential(
                GatherExpand(inputs=64, outputs=128),
                *[GatherExpand2(inputs=128, outputs=128) for _ in range(3)],
            ),
        )
        self.context = ContextEmbedding(width=128)
        self.aggregation = GuidedAggregation(width=128)
        self.widen = nn.Sequential(
            nn.Conv2D(128, 1024, 3, padding=1, bias_attr=False), nn.BatchNorm2D(1024), nn.ReLU()
        )
        self.dropout = nn.Dropout2D(0.1)
        self.head = nn.Conv2D(1024, num_classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        context = self.context(self.semantic(self.stem(images)))
        features = self.aggregation(self.detail(images), context)
        _, _, height, width = images.shape
        return ported.resize(self.head(self.dropout(self.widen(features))), (height, width), "bilinear")


def build(config: ModelConfig) -> nn.Layer:
    return BiSeNetV2(config.num_classes, config.channels)
