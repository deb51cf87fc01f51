# Written by `trainzoo port`, which replaces this file only while it is unedited: 2944647d9c37
"""fcn in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import mindspore as ported
from trainzoo.networks.ported import ported_case


class Bottleneck(nn.Cell):
    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, margin: int = 1, has_downsample: bool = False
    ) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inplanes, planes, 1, pad_mode="pad")
        self.bn1 = nn.BatchNorm2d(planes)
        self.conv2 = nn.Conv2d(
            planes, planes, 3, stride=stride, pad_mode="pad", padding=margin, dilation=margin
        )
        self.bn2 = nn.BatchNorm2d(planes)
        self.conv3 = nn.Conv2d(planes, planes * 4, 1, pad_mode="pad")
        self.bn3 = nn.BatchNorm2d(planes * 4)
        self.relu = nn.ReLU()
        self.downsample = (
            nn.SequentialCell(
                [
                    nn.Conv2d(inplanes, planes * 4, 1, stride=stride, pad_mode="pad"),
                    nn.BatchNorm2d(planes * 4),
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


class Trunk(nn.Cell):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, width, 7, stride=2, pad_mode="pad", padding=3)
        self.bn1 = nn.BatchNorm2d(width)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.layer1 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=width if index == 0 else width * 4, planes=width, has_downsample=index == 0
                )
                for index in range(3)
            ]
        )
        self.layer2 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=width * 4 if index == 0 else width * 8,
                    planes=width * 2,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(4)
            ]
        )
        self.layer3 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=width * 8 if index == 0 else width * 16,
                    planes=width * 4,
                    margin=1 if index == 0 else 2,
                    has_downsample=index == 0,
                )
                for index in range(6)
            ]
        )
        self.layer4 = nn.SequentialCell(
            [
                Bottleneck(
                    inplanes=width * 16 if index == 0 else width * 32,
                    planes=width * 8,
                    margin=2 if index == 0 else 4,
                    has_downsample=index == 0,
                )
                for index in range(3)
            ]
        )

    def construct(self, images: Tensor) -> Tensor:
        images = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        first = self.layer1(images)
        second = self.layer2(first)
        third = self.layer3(second)
        return self.layer4(third)


class FCNHead(nn.SequentialCell):
    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__(
            [
                nn.Conv2d(in_channels, in_channels // 4, 3, pad_mode="pad", padding=1),
                nn.BatchNorm2d(in_channels // 4),
                nn.ReLU(),
                nn.Dropout(p=0.1),
                nn.Conv2d(in_channels // 4, channels, 1, pad_mode="pad", has_bias=True),
            ]
        )


class Segmenter(nn.Cell):
    def __init__(self, num_classes: int, channels: int, width: int) -> None:
        super().__init__()
        self.backbone = Trunk(channels, width)
        self.classifier = FCNHead(in_channels=width * 32, channels=num_classes)

    def construct(self, images: Tensor) -> Tensor:
        _, _, height, width = images.shape
        return ported.resize(self.classifier(self.backbone(images)), (height, width), "bilinear")


def build(config: ModelConfig) -> nn.Cell:
    ported_case(config, {"options.backbone_depth": 50})
    return Segmenter(config.num_classes, config.channels, width=config.options["width"])
