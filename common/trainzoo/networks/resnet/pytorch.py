"""A ResNet without its classifier, from torchvision's blocks and under its names."""

from __future__ import annotations

import torch
from torch import nn
from torchvision.models.resnet import BasicBlock, Bottleneck

from trainzoo.networks.resnet import layout

STRIDES_AND_DILATIONS = ((2, 1), (2, 1), (1, 2), (1, 4))


def stage(block: type, inputs: int, outputs: int, count: int, stride: int, dilation: int = 1) -> nn.Module:
    shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
    width = outputs // (4 if block is Bottleneck else 1)
    first = block(inputs, width, stride, None if stride == 1 and inputs == outputs else shortcut)
    blocks = nn.Sequential(first, *(block(outputs, width) for _ in range(count - 1)))
    # torchvision's BasicBlock takes no dilation. The first window is the one that would have strided.
    windows = [layer for layer in blocks.modules() if getattr(layer, "kernel_size", 0) == (3, 3)]
    for window, apart in zip(windows, [max(dilation // 2, 1), *[dilation] * len(windows)]):
        window.dilation = window.padding = (apart, apart)
    return blocks


class Trunk(nn.Module):
    """It gives each stage's features, of `widths` channels. The last `dilated` stages do not stride."""

    def __init__(self, depth: int, channels: int, width: int = 64, dilated: int = 0) -> None:
        super().__init__()
        has_bottlenecks, counts = layout(depth)
        block = Bottleneck if has_bottlenecks else BasicBlock
        self.widths = widths = tuple(width * block.expansion * 2**level for level in range(4))
        third, fourth = STRIDES_AND_DILATIONS[dilated : dilated + 2]
        self.conv1 = nn.Conv2d(channels, width, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1 = stage(block, width, widths[0], counts[0], 1)
        self.layer2 = stage(block, widths[0], widths[1], counts[1], 2)
        self.layer3 = stage(block, widths[1], widths[2], counts[2], *third)
        self.layer4 = stage(block, widths[2], widths[3], counts[3], *fourth)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        first = self.layer1(self.maxpool(self.relu(self.bn1(self.conv1(images)))))
        second = self.layer2(first)
        third = self.layer3(second)
        return first, second, third, self.layer4(third)


trunk = Trunk
