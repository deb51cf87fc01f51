"""ShuffleNetV2 x1.0."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.mindspore import conv_norm, stem_pool


def separable(inputs: int, outputs: int, stride: int) -> list[nn.Cell]:
    return [*conv_norm(inputs, inputs, 3, stride, inputs), *conv_norm(inputs, outputs, 1), nn.ReLU()]


class Unit(nn.Cell):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        half, self.splits = outputs // 2, stride == 1
        self.branch1 = nn.Identity() if self.splits else nn.SequentialCell(separable(inputs, half, stride))
        first = conv_norm(half if self.splits else inputs, half, 1)
        self.branch2 = nn.SequentialCell(*first, nn.ReLU(), *separable(half, half, stride))
        self.halves = ops.Split(1, 2)

    def construct(self, features: Tensor) -> Tensor:
        left, right = self.halves(features) if self.splits else (features, features)
        pairs = ops.stack([self.branch1(left), self.branch2(right)], 2)
        _, half, _, height, width = pairs.shape
        return pairs.reshape(-1, 2 * half, height, width)  # the two halves, interleaved


def stage(inputs: int, outputs: int, count: int) -> nn.Cell:
    return nn.SequentialCell(Unit(inputs, outputs, 2), *(Unit(outputs, outputs, 1) for _ in range(count - 1)))


class ShuffleNetV2(nn.Cell):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.conv1 = nn.SequentialCell(*conv_norm(config.channels, 24, 3, 2), nn.ReLU())
        self.maxpool = stem_pool()
        self.stage2, self.stage3, self.stage4 = stage(24, 116, 4), stage(116, 232, 8), stage(232, 464, 4)
        self.conv5 = nn.SequentialCell(*conv_norm(464, 1024, 1), nn.ReLU())
        self.fc = nn.Dense(1024, config.num_classes)

    def construct(self, images: Tensor) -> Tensor:
        features = self.stage4(self.stage3(self.stage2(self.maxpool(self.conv1(images)))))
        return self.fc(self.conv5(features).mean(axis=(2, 3)))


def build(config: ModelConfig) -> nn.Cell:
    return ShuffleNetV2(config)
