"""ResNet v1.5 and ResNeXt, under torchvision's names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Type, Union

from mindspore import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.mindspore.nets.convolutions import conv_norm, stem_pool


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Cell:
    same = stride == 1 and inputs == outputs
    return nn.Identity() if same else nn.SequentialCell(conv_norm(inputs, outputs, 1, stride))


class BasicBlock(nn.Cell):
    expansion = 1

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(inputs, outputs, 3, stride)
        self.conv2, self.bn2 = conv_norm(outputs, outputs, 3)
        self.relu = nn.ReLU()
        self.downsample = _shortcut(inputs, outputs, stride)

    def construct(self, features: Tensor) -> Tensor:
        branch = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(features)))))
        return self.relu(branch + self.downsample(features))


class Bottleneck(nn.Cell):
    expansion = 4
    groups, narrowing = 1, 4

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        width = outputs // self.narrowing
        self.conv1, self.bn1 = conv_norm(inputs, width, 1)
        self.conv2, self.bn2 = conv_norm(width, width, 3, stride, self.groups)
        self.conv3, self.bn3 = conv_norm(width, outputs, 1)
        self.relu = nn.ReLU()
        self.downsample = _shortcut(inputs, outputs, stride)

    def construct(self, features: Tensor) -> Tensor:
        branch = self.relu(self.bn1(self.conv1(features)))
        branch = self.relu(self.bn2(self.conv2(branch)))
        return self.relu(self.bn3(self.conv3(branch)) + self.downsample(features))


Block = Union[Type[BasicBlock], Type[Bottleneck]]


def _stage(block: Block, inputs: int, outputs: int, count: int, stride: int) -> nn.Cell:
    rest = [block(outputs, outputs, 1) for _ in range(count - 1)]
    return nn.SequentialCell(block(inputs, outputs, stride), *rest)


class ResNet(nn.Cell):
    def __init__(
        self, block: Block, counts: Sequence[int], config: ModelConfig, dropout: float = 0.0
    ) -> None:
        super().__init__()
        width = 64 * block.expansion
        self.conv1, self.bn1 = conv_norm(config.channels, 64, 7, 2)
        self.relu = nn.ReLU()
        self.maxpool = stem_pool()
        self.layer1 = _stage(block, 64, width, counts[0], 1)
        self.layer2 = _stage(block, width, 2 * width, counts[1], 2)
        self.layer3 = _stage(block, 2 * width, 4 * width, counts[2], 2)
        self.layer4 = _stage(block, 4 * width, 8 * width, counts[3], 2)
        self.dropout = nn.Dropout(p=dropout)
        self.fc = nn.Dense(8 * width, config.num_classes)

    def construct(self, images: Tensor) -> Tensor:
        features = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        features = self.layer4(self.layer3(self.layer2(self.layer1(features))))
        return self.fc(self.dropout(features.mean(axis=(2, 3))))
