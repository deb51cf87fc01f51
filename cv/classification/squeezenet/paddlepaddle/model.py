# Written by `trainzoo port`, which replaces this file only while it is unedited: 08de8fbf847a
"""squeezenet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "features.*.weight": init.scaled_uniform(2, "fan_in"),
    "*.bias": init.constant(0.0),
    "*.weight": init.normal(0.01),
}


class MaxPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)


class Fire(nn.Layer):
    def __init__(self, inplanes: int, squeeze_planes: int, expand1x1_planes: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2D(inplanes, squeeze_planes, 1)
        self.squeeze_activation = nn.ReLU()
        self.expand1x1 = nn.Conv2D(squeeze_planes, expand1x1_planes, 1)
        self.expand1x1_activation = nn.ReLU()
        self.expand3x3 = nn.Conv2D(squeeze_planes, expand1x1_planes, 3, padding=1)
        self.expand3x3_activation = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        x = self.squeeze_activation(self.squeeze(x))
        expand1x1_activation = self.expand1x1_activation(self.expand1x1(x))
        return paddle.concat([expand1x1_activation, self.expand3x3_activation(self.expand3x3(x))], 1)


class AdaptiveAvgPool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3), keepdim=True)


class SqueezeNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(channels, 64, 3, stride=2),
            nn.ReLU(),
            MaxPool2d(),
            Fire(inplanes=64, squeeze_planes=16, expand1x1_planes=64),
            Fire(inplanes=128, squeeze_planes=16, expand1x1_planes=64),
            MaxPool2d(),
            Fire(inplanes=128, squeeze_planes=32, expand1x1_planes=128),
            Fire(inplanes=256, squeeze_planes=32, expand1x1_planes=128),
            MaxPool2d(),
            Fire(inplanes=256, squeeze_planes=48, expand1x1_planes=192),
            Fire(inplanes=384, squeeze_planes=48, expand1x1_planes=192),
            Fire(inplanes=384, squeeze_planes=64, expand1x1_planes=256),
            Fire(inplanes=512, squeeze_planes=64, expand1x1_planes=256),
        )
        self.classifier = nn.Sequential(
            nn.Dropout(0.5), nn.Conv2D(512, num_classes, 1), nn.ReLU(), AdaptiveAvgPool2d()
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = self.classifier(x)
        return x.flatten(1, 3)


def build(config: ModelConfig) -> nn.Layer:
    return SqueezeNet(config.num_classes, config.channels)
