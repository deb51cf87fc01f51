"""EfficientFormer-L1: timm's, with an attention that is made for the image's size."""

import math

import timm
from timm.models.efficientformer import Attention
from torch import nn

from trainzoo.engine import ModelConfig

STRIDE = 32


def build(config: ModelConfig) -> nn.Module:
    network = timm.create_model(
        "efficientformer_l1", num_classes=config.num_classes, in_chans=config.channels
    )
    attention = Attention(network.num_features, resolution=math.ceil(config.image_size / STRIDE))
    network.stages[-1].blocks[-1].token_mixer = attention.apply(network._init_weights)
    return network
