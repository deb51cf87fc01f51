"""LR-ASPP: torchvision's head on its dilated MobileNetV3-Large."""

from torch import Tensor, nn
from torchvision.models import mobilenet_v3_large
from torchvision.models.segmentation.lraspp import LRASPPHead

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged
from trainzoo.networks.stem.pytorch import with_channels

FINE = 4  # the block whose features, at a stride of 8, the head also takes
HEAD_WIDTH = 128
NORM_MOMENTUM = 0.1  # with torchvision's 0.01, a short run's running statistics lag far behind


class LRASPP(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.backbone = with_channels(mobilenet_v3_large(dilated=True).features, config.channels)
        for layer in self.backbone.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = NORM_MOMENTUM
        widths = self.backbone[FINE].out_channels, self.backbone[-1].out_channels
        self.classifier = LRASPPHead(*widths, config.num_classes, HEAD_WIDTH)

    def forward(self, images: Tensor) -> Tensor:
        features = [images]
        for block in self.backbone:
            features.append(block(features[-1]))
        return enlarged(self.classifier({"low": features[FINE + 1], "high": features[-1]}), images)


def build(config: ModelConfig) -> nn.Module:
    return LRASPP(config)
