"""A head on a ResNet of output stride 8, under torchvision's names."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged
from trainzoo.networks.resnet.pytorch import trunk


class Segmenter(nn.Module):
    """`head` takes the channels of the backbone's last stage and the number of classes."""

    def __init__(self, config: ModelConfig, head: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        self.backbone = trunk(config.options["backbone_depth"], config.channels, config.options["width"], 2)
        self.classifier = head(self.backbone.widths[-1], config.num_classes)

    def forward(self, images: Tensor) -> Tensor:
        return enlarged(self.classifier(self.backbone(images)[-1]), images)
