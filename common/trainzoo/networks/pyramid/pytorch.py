"""One of torchvision's dense heads on its ResNet with a feature pyramid, under its names."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.pytorch.losses import sigmoid_cross_entropy
from trainzoo.networks.pyramid import FOCAL_ALPHA
from trainzoo.networks.resnet.pytorch import trunk


class DenseDetector(nn.Module):
    """It gives (rows, anchors, values): those of the head's outputs that `order` names, side by side."""

    def __init__(self, config: ModelConfig, head: nn.Module, order: Sequence[str]) -> None:
        super().__init__()
        options, width = config.options, config.options["fpn_width"]
        resnet = trunk(options["backbone_depth"], config.channels, options["backbone_width"])
        for layer in resnet.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eps = options["norm_eps"]
        stages = {f"layer{level + 2}": str(level) for level in range(3)}
        extra = LastLevelP6P7(width, width)
        self.backbone = BackboneWithFPN(resnet, stages, list(resnet.widths[1:]), width, extra)
        self.head, self.order = head, order

    def forward(self, images: Tensor) -> Tensor:
        found = self.head(list(self.backbone(images).values()))
        return torch.cat([found[name] for name in self.order], 2)


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Of each anchor, with a gamma of 2. A label is -1 to ignore it, 0 for the background, or the class plus 1."""
    truth = (labels[..., None] == torch.arange(1, logits.shape[2] + 1, device=labels.device)).float()
    weights = (1 - FOCAL_ALPHA + (2 * FOCAL_ALPHA - 1) * truth) * (logits.sigmoid() - truth).square()
    return (sigmoid_cross_entropy(logits, truth) * weights).sum(2) * (labels >= 0)
