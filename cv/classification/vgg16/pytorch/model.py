"""VGG16, under torchvision's names. Its own has a fixed width."""

import torch
from torch import nn

from trainzoo.engine import ModelConfig

from .. import layout


class VGG(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        layers = []
        for stage in layout.stages(config):
            for inputs, outputs in stage:
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)]
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers)
        hidden = config.options["hidden"]
        self.classifier = nn.Sequential(
            *(nn.Linear(layout.flat_features(config), hidden), nn.ReLU(), nn.Dropout(layout.DROPOUT)),
            *(nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout(layout.DROPOUT)),
            nn.Linear(hidden, config.num_classes),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.features(images).flatten(1))


def build(config: ModelConfig) -> nn.Module:
    return VGG(config)
