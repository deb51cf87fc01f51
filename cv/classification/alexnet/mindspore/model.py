# Written by `trainzoo port`, which replaces this file only while it is unedited: bb3005eeb5b9
"""alexnet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "*.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class AlexNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = nn.SequentialCell(
            [
                nn.Conv2d(channels, 64, 11, stride=4, pad_mode="pad", padding=2, has_bias=True),
                nn.ReLU(),
                nn.MaxPool2d(3, 2),
                nn.Conv2d(64, 192, 5, pad_mode="pad", padding=2, has_bias=True),
                nn.ReLU(),
                nn.MaxPool2d(3, 2),
                nn.Conv2d(192, 384, 3, pad_mode="pad", padding=1, has_bias=True),
                nn.ReLU(),
                nn.Conv2d(384, 256, 3, pad_mode="pad", padding=1, has_bias=True),
                nn.ReLU(),
                nn.Conv2d(256, 256, 3, pad_mode="pad", padding=1, has_bias=True),
                nn.ReLU(),
                nn.MaxPool2d(3, 2),
            ]
        )
        self.classifier = nn.SequentialCell(
            [
                nn.Dropout(p=0.5),
                nn.Dense(9216, 4096),
                nn.ReLU(),
                nn.Dropout(p=0.5),
                nn.Dense(4096, 4096),
                nn.ReLU(),
                nn.Dense(4096, num_classes),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = ported.resize(x, (6, 6), "area")
        x = ported.flatten(x, 1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Cell:
    return AlexNet(config.num_classes, config.channels)
