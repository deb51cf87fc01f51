# Written by `trainzoo port`, which replaces this file only while it is unedited: 0ef156af8b0c
"""alexnet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "*.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class AlexNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2D(channels, 64, 11, stride=4, padding=2),
            nn.ReLU(),
            nn.MaxPool2D(3, 2),
            nn.Conv2D(64, 192, 5, padding=2),
            nn.ReLU(),
            nn.MaxPool2D(3, 2),
            nn.Conv2D(192, 384, 3, padding=1),
            nn.ReLU(),
            nn.Conv2D(384, 256, 3, padding=1),
            nn.ReLU(),
            nn.Conv2D(256, 256, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2D(3, 2),
        )
        self.classifier = nn.Sequential(
            nn.Dropout(0.5),
            nn.Linear(9216, 4096),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(4096, 4096),
            nn.ReLU(),
            nn.Linear(4096, num_classes),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = ported.resize(x, (6, 6), "area")
        x = x.flatten(1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Layer:
    return AlexNet(config.num_classes, config.channels)
