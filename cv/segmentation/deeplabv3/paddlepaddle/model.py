# Written by `trainzoo port`, which replaces this file only while it is unedited: 4ec3770fbfef
"""deeplabv3 in PaddlePaddle, ported from ../pytorch/model.py."""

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


class ASPPConv(nn.Sequential):
    def __init__(self, in_channels: int, out_channels: int, dilation: int) -> None:
        super().__init__(
            nn.Conv2D(in_channels, out_channels, 3, padding=dilation, dilation=dilation, bias_attr=False),
            nn.BatchNorm2D(out_channels),
            nn.ReLU(),
        )


class AdaptiveAvgPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3), keepdim=True)


class ASPP(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.convs = nn.LayerList(
            [
                nn.Sequential(
                    nn.Conv2D(in_channels, out_channels, 1, bias_attr=False),
                    nn.BatchNorm2D(out_channels),
                    nn.ReLU(),
                ),
                ASPPConv(in_channels, out_channels, dilation=12),
                ASPPConv(in_channels, out_channels, dilation=24),
                ASPPConv(in_channels, out_channels, dilation=36),
                nn.Sequential(
                    AdaptiveAvgPool2d(),
                    nn.Conv2D(in_channels, out_channels, 1, bias_attr=False),
                    nn.BatchNorm2D(out_channels),
                    nn.ReLU(),
                ),
            ]
        )
        self.project = nn.Sequential(
            nn.Conv2D(1280, out_channels, 1, bias_attr=False),
            nn.BatchNorm2D(out_channels),
            nn.ReLU(),
            nn.Dropout(0.5),
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.convs[0](x)
        y2 = self.convs[1](x)
        _, _, height, width = x.shape
        y3 = self.convs[4](x)
        res = paddle.concat(
            [y, y2, self.convs[2](x), self.convs[3](x), ported.resize(y3, (height, width), "bilinear")], 1
        )
        return self.project(res)


class DeepLabHead(nn.Sequential):
    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__(
            ASPP(in_channels, out_channels=256),
            nn.Conv2D(256, 256, 3, padding=1, bias_attr=False),
            nn.BatchNorm2D(256),
            nn.ReLU(),
            nn.Conv2D(256, num_classes, 1),
        )


class Segmenter(nn.Layer):
    def __init__(self, num_classes: int, channels: int, width: int) -> None:
        super().__init__()
        self.backbone = Trunk(channels, width)
        self.classifier = DeepLabHead(in_channels=width * 32, num_classes=num_classes)

    def forward(self, images: Tensor) -> Tensor:
        _, _, height, width = images.shape
        return ported.resize(self.classifier(self.backbone(images)), (height, width), "bilinear")


def build(config: ModelConfig) -> nn.Layer:
    ported_case(config, {"options.backbone_depth": 50})
    return Segmenter(config.num_classes, config.channels, width=config.options["width"])
