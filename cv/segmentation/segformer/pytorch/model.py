"""SegFormer: transformers', with logits of the image's own size."""

import transformers
from torch import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions.pytorch import enlarged


class SegFormer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        sizes = {"num_labels": config.num_classes, "num_channels": config.channels, **config.options}
        whole = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(**sizes))
        self.segformer, self.decode_head = whole.segformer, whole.decode_head

    def forward(self, images: Tensor) -> Tensor:
        features = [images]
        for stage in self.segformer.stages:
            features.append(stage(features[-1]))
        return enlarged(self.decode_head(features[1:]), images)


def build(config: ModelConfig) -> nn.Module:
    return SegFormer(config)
