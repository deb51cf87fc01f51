"""ShuffleNetV2 x1.0. The one in paddle.vision has other names than the checkpoints'."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.paddlepaddle import conv_norm


def separable(inputs: int, outputs: int, stride: int) -> list[nn.Layer]:
    return [*conv_norm(inputs, inputs, 3, stride, inputs), *conv_norm(inputs, outputs, 1), nn.ReLU()]


class Unit(nn.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        half, self.splits = outputs // 2, stride == 1
        self.branch1 = nn.Identity() if self.splits else nn.Sequential(*separable(inputs, half, stride))
        first = conv_norm(half if self.splits else inputs, half, 1)
        self.branch2 = nn.Sequential(*first, nn.ReLU(), *separable(half, half, stride))

    def forward(self, features: Tensor) -> Tensor:
        left, right = features.split(2, axis=1) if self.splits else (features, features)
        return paddle.stack([self.branch1(left), self.branch2(right)], 2).flatten(1, 2)  # interleaved


def stage(inputs: int, outputs: int, count: int) -> nn.Layer:
    return nn.Sequential(Unit(inputs, outputs, 2), *(Unit(outputs, outputs, 1) for _ in range(count - 1)))


class ShuffleNetV2(nn.Layer):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.conv1 = nn.Sequential(*conv_norm(config.channels, 24, 3, 2), nn.ReLU())
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.stage2, self.stage3, self.stage4 = stage(24, 116, 4), stage(116, 232, 8), stage(232, 464, 4)
        self.conv5 = nn.Sequential(*conv_norm(464, 1024, 1), nn.ReLU())
        self.fc = nn.Linear(1024, config.num_classes)

    def forward(self, images: Tensor) -> Tensor:
        features = self.stage4(self.stage3(self.stage2(self.maxpool(self.conv1(images)))))
        return self.fc(self.conv5(features).mean(axis=[2, 3]))


def build(config: ModelConfig) -> nn.Layer:
    return ShuffleNetV2(config)
