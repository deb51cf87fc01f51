"""DeepLabV3+ on a ResNet."""

import torch
from torch import nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged, unit
from trainzoo.networks.resnet.pytorch import trunk

from .. import layout


class ASPP(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            unit(inputs, width, size, dilation=apart) for size, apart in layout.BRANCHES
        )
        self.pooled = nn.Conv2d(inputs, width, 1)
        self.project = unit((len(layout.BRANCHES) + 1) * width, width, 1)
        self.dropout = nn.Dropout(layout.DROPOUT)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        found = [branch(features) for branch in self.branches]
        pooled = self.pooled(features.mean((2, 3), keepdim=True)).relu()
        return self.dropout(self.project(torch.cat([*found, pooled.expand_as(found[0])], 1)))


class DeepLabV3Plus(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        options, (width, skip_width) = config.options, layout.widths(config)
        self.backbone = trunk(options["backbone_depth"], config.channels, options["width"], dilated=True)
        self.aspp = ASPP(self.backbone.widths[-1], width)
        self.skip = unit(self.backbone.widths[0], skip_width, 1)
        self.decoder = nn.Sequential(unit(skip_width + width, width, 3), unit(width, width, 3))
        self.head = nn.Conv2d(width, config.num_classes, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        fine, _, _, coarse = self.backbone(images)
        features = torch.cat([self.skip(fine), enlarged(self.aspp(coarse), fine)], 1)
        return enlarged(self.head(self.decoder(features)), images)


def build(config: ModelConfig) -> nn.Module:
    return DeepLabV3Plus(config)
