# Written by `trainzoo port`, which replaces this file only while it is unedited: 3e70910922c6
"""pspnet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import paddlepaddle as ported
from trainzoo.networks.ported import ported_case


class Bottleneck(nn.Layer):
    def __init__(
        self, inplanes: int, planes: int, stride: int = 1, padding: int = 1, has_downsample: bool = False
    ) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(inplanes, planes, 1, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(planes)
        self.conv2 = nn.Conv2D(
            planes, planes, 3, stride=stride, padding=padding, dilation=padding, bias_attr=False
        )
        self.bn2 = nn.BatchNorm2D(planes)
        self.conv3 = nn.Conv2D(planes, planes * 4, 1, bias_attr=False)
        self.bn3 = nn.BatchNorm2D(planes * 4)
        self.relu = nn.ReLU()
        self.downsample = (
            nn.Sequential(
                nn.Conv2D(inplanes, planes * 4, 1, stride=stride, bias_attr=False), nn.BatchNorm2D(planes * 4)
            )
            if has_downsample
            else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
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


class Trunk(nn.Layer):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2D(channels, width, 7, stride=2, padding=3, bias_attr=False)
        self.bn1 = nn.BatchNorm2D(width)
        self.relu = nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, padding=1)
        self.layer1 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=width if index == 0 else width * 4, planes=width, has_downsample=index == 0
                )
                for index in range(3)
            ]
        )
        self.layer2 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=width * 4 if index == 0 else width * 8,
                    planes=width * 2,
                    stride=2 if index == 0 else 1,
                    has_downsample=index == 0,
                )
                for index in range(4)
            ]
        )
        self.layer3 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=width * 8 if index == 0 else width * 16,
                    planes=width * 4,
                    padding=1 if index == 0 else 2,
                    has_downsample=index == 0,
                )
                for index in range(6)
            ]
        )
        self.layer4 = nn.Sequential(
            *[
                Bottleneck(
                    inplanes=width * 16 if index == 0 else width * 32,
                    planes=width * 8,
                    padding=2 if index == 0 else 4,
                    has_downsample=index == 0,
                )
                for index in range(3)
            ]
        )

    def forward(self, images: Tensor) -> Tensor:
        images = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        first = self.layer1(images)
        second = self.layer2(first)
        third = self.layer3(second)
        return self.layer4(third)


class Level(nn.Layer):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(
            nn.Conv2D(inputs, width, 1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )

    def forward(self, features: Tensor) -> Tensor:
        _, _, height, width = features.shape
        return ported.resize(self.narrow(features.mean((2, 3), keepdim=True)), (height, width), "bilinear")


class Level2(nn.Layer):
    def __init__(self, inputs: int, width: int, bins: int) -> None:
        super().__init__()
        self.bins = bins
        self.narrow = nn.Sequential(
            nn.Conv2D(inputs, width, 1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU()
        )

    def forward(self, features: Tensor) -> Tensor:
        _, _, height, width = features.shape
        return ported.resize(
            self.narrow(ported.resize(features, (self.bins, self.bins), "area")), (height, width), "bilinear"
        )


class PyramidPooling(nn.Layer):
    def __init__(self, inputs: int, num_classes: int) -> None:
        super().__init__()
        self.levels = nn.LayerList(
            [
                Level(inputs, width=inputs // 4),
                Level2(inputs, width=inputs // 4, bins=2),
                Level2(inputs, width=inputs // 4, bins=3),
                Level2(inputs, width=inputs // 4, bins=6),
            ]
        )
        self.fuse = nn.Sequential(
            nn.Conv2D(inputs * 2, inputs // 4, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(inputs // 4),
            nn.ReLU(),
        )
        self.dropout = nn.Dropout2D(0.1)
        self.score = nn.Conv2D(inputs // 4, num_classes, 1)

    def forward(self, features: Tensor) -> Tensor:
        x = self.levels[0](features)
        pyramid = paddle.concat(
            [features, x, self.levels[1](features), self.levels[2](features), self.levels[3](features)], 1
        )
        return self.score(self.dropout(self.fuse(pyramid)))


class Segmenter(nn.Layer):
    def __init__(self, num_classes: int, channels: int, width: int) -> None:
        super().__init__()
        self.backbone = Trunk(channels, width)
        self.classifier = PyramidPooling(inputs=width * 32, num_classes=num_classes)

    def forward(self, images: Tensor) -> Tensor:
        _, _, height, width = images.shape
        return ported.resize(self.classifier(self.backbone(images)), (height, width), "bilinear")


def build(config: ModelConfig) -> nn.Layer:
    ported_case(config, {"options.backbone_depth": 50})
    return Segmenter(config.num_classes, config.channels, width=config.options["width"])
