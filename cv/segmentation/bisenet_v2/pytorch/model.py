"""BiSeNetV2, without its booster heads."""

import torch
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged, unit

EXPANSION = 6
DROPOUT = 0.1


def depthwise(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return unit(inputs, outputs, 3, stride, groups=inputs, activation=None)


class Stem(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.first = unit(channels, width, 3, 2)
        self.narrow, self.halve = unit(width, width // 2, 1), unit(width // 2, width, 3, 2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.fuse = unit(2 * width, width, 3)

    def forward(self, images: Tensor) -> Tensor:
        features = self.first(images)
        return self.fuse(torch.cat([self.halve(self.narrow(features)), self.pool(features)], 1))


class GatherExpand(nn.Module):
    """It halves the map if it widens it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        wide, halves = EXPANSION * inputs, inputs != outputs
        self.gather = unit(inputs, inputs, 3)
        steps = [depthwise(inputs, wide, 2)] if halves else []
        self.expand = nn.Sequential(
            *steps, unit(wide if halves else inputs, wide, 3, groups=wide if halves else inputs)
        )
        self.project = unit(wide, outputs, 1, activation=None)
        shortcut = [depthwise(inputs, inputs, 2), unit(inputs, outputs, 1, activation=None)] if halves else []
        self.shortcut = nn.Sequential(*shortcut) if halves else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return (self.project(self.expand(self.gather(features))) + self.shortcut(features)).relu()


class ContextEmbedding(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.embed, self.fuse = nn.BatchNorm2d(width), unit(width, width, 1), unit(width, width, 3)

    def forward(self, features: Tensor) -> Tensor:
        return self.fuse(features + self.embed(self.norm(features.mean((2, 3), keepdim=True))))


class GuidedAggregation(nn.Module):
    """The semantic branch gates the detail branch, at the scale of each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(depthwise(width, width), nn.Conv2d(width, width, 1))
        self.fine_gate = unit(width, width, 3, activation=None)
        self.coarse = nn.Sequential(unit(width, width, 3, 2, activation=None), nn.AvgPool2d(3, 2, 1))
        self.coarse_gate = nn.Sequential(depthwise(width, width), nn.Conv2d(width, width, 1))
        self.fuse = unit(width, width, 3)

    def forward(self, detail: Tensor, semantics: Tensor) -> Tensor:
        fine = self.fine(detail) * enlarged(self.fine_gate(semantics), detail).sigmoid()
        coarse = self.coarse(detail) * self.coarse_gate(semantics).sigmoid()
        return self.fuse(fine + enlarged(coarse, detail))


def detail_stage(inputs: int, width: int, count: int) -> nn.Module:
    return nn.Sequential(unit(inputs, width, 3, 2), *(unit(width, width, 3) for _ in range(count - 1)))


def semantic_stage(inputs: int, count: int) -> nn.Module:
    width = 2 * inputs
    return nn.Sequential(GatherExpand(inputs, width), *(GatherExpand(width, width) for _ in range(count - 1)))


class BiSeNetV2(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            detail_stage(config.channels, 64, 2), detail_stage(64, 64, 3), detail_stage(64, 128, 3)
        )
        self.stem = Stem(config.channels, 16)
        self.semantic = nn.Sequential(semantic_stage(16, 2), semantic_stage(32, 2), semantic_stage(64, 4))
        self.context, self.aggregation = ContextEmbedding(128), GuidedAggregation(128)
        self.widen, self.dropout = unit(128, 1024, 3), nn.Dropout2d(DROPOUT)
        self.head = nn.Conv2d(1024, config.num_classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        features = self.aggregation(self.detail(images), self.context(self.semantic(self.stem(images))))
        return enlarged(self.head(self.dropout(self.widen(features))), images)


def build(config: ModelConfig) -> nn.Module:
    return BiSeNetV2(config)
