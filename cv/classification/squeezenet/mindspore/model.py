# Written by `trainzoo port`, which replaces this file only while it is unedited: ea8e279afeb8
"""squeezenet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "features.*.weight": init.scaled_uniform(2, "fan_in"),
    "*.bias": init.constant(0.0),
    "*.weight": init.normal(0.01),
}


class MaxPool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ported.max_pool2d(x, 3, 2, 0, ceil_mode=True)


class Fire(nn.Cell):
    def __init__(self, inplanes: int, squeeze_planes: int, expand1x1_planes: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(inplanes, squeeze_planes, 1, pad_mode="pad", has_bias=True)
        self.squeeze_activation = nn.ReLU()
        self.expand1x1 = nn.Conv2d(squeeze_planes, expand1x1_planes, 1, pad_mode="pad", has_bias=True)
        self.expand1x1_activation = nn.ReLU()
        self.expand3x3 = nn.Conv2d(
            squeeze_planes, expand1x1_planes, 3, pad_mode="pad", padding=1, has_bias=True
        )
        self.expand3x3_activation = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = self.squeeze_activation(self.squeeze(x))
        expand1x1_activation = self.expand1x1_activation(self.expand1x1(x))
        return ops.cat([expand1x1_activation, self.expand3x3_activation(self.expand3x3(x))], 1)


class AdaptiveAvgPool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ops.mean(x, (2, 3), keep_dims=True)


class SqueezeNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = nn.SequentialCell(
            [
                nn.Conv2d(channels, 64, 3, stride=2, pad_mode="pad", has_bias=True),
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
            ]
        )
        self.classifier = nn.SequentialCell(
            [
                nn.Dropout(p=0.5),
                nn.Conv2d(512, num_classes, 1, pad_mode="pad", has_bias=True),
                nn.ReLU(),
                AdaptiveAvgPool2d(),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = self.classifier(x)
        return ported.flatten(x, 1, 3)


def build(config: ModelConfig) -> nn.Cell:
    return SqueezeNet(config.num_classes, config.channels)
