# Written by `trainzoo port`, which replaces this file only while it is unedited: 6e19ca9449c7
"""fasternet in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init

NATIVE_INIT = {
    "*.proj.weight": init.normal(0.02),
    "*.0.weight": init.normal(0.02),
    "*.3.weight": init.normal(0.02),
    "*.partial_conv*.weight": init.normal(0.02),
    "*.reduction.weight": init.normal(0.02),
    "conv_head.weight": init.normal(0.02),
    "classifier.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
}


class PatchEmbed(nn.Layer):
    def __init__(self, in_chans: int, embed_dim: int) -> None:
        super().__init__()
        self.proj = nn.Conv2D(in_chans, embed_dim, 4, stride=4, bias_attr=False)
        self.norm = nn.BatchNorm2D(embed_dim)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.proj(x))


class Partial_conv3(nn.Layer):
    def __init__(self, dim: int, dim_untouched: int) -> None:
        super().__init__()
        self.dim_conv3 = dim // 4
        self.dim_untouched = dim_untouched
        self.partial_conv3 = nn.Conv2D(dim // 4, dim // 4, 3, padding=1, bias_attr=False)

    def forward(self, x: Tensor) -> Tensor:
        x1, x2 = paddle.split(x, [self.dim_conv3, self.dim_untouched], 1)
        x1 = self.partial_conv3(x1)
        return paddle.concat([x1, x2], 1)


class MLPBlock(nn.Layer):
    def __init__(self, dim: int, mlp_ratio: float, dim_untouched: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Conv2D(dim, int(dim * mlp_ratio), 1, bias_attr=False),
            nn.BatchNorm2D(int(dim * mlp_ratio)),
            nn.GELU(),
            nn.Conv2D(int(dim * mlp_ratio), dim, 1, bias_attr=False),
        )
        self.spatial_mixing = Partial_conv3(dim, dim_untouched)

    def forward(self, x: Tensor) -> Tensor:
        y = self.spatial_mixing(x)
        return x + self.mlp(y)


class PatchMerging(nn.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.reduction = nn.Conv2D(dim, dim * 2, 2, stride=2, bias_attr=False)
        self.norm = nn.BatchNorm2D(dim * 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.reduction(x))


class Block(nn.Layer):
    def __init__(
        self, dim: int, depth: int, mlp_ratio: float, dim_untouched: int, use_merge: bool = True
    ) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*[MLPBlock(dim, mlp_ratio, dim_untouched) for _ in range(depth)])
        self.downsample = PatchMerging(dim=dim // 2) if use_merge else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class FasterNet(nn.Layer):
    def __init__(
        self,
        num_classes: int,
        channels: int,
        embed_dim: int,
        depths: tuple[Any, ...],
        mlp_ratio: float,
        feature_dim: int,
    ) -> None:
        super().__init__()
        self.patch_embed = PatchEmbed(in_chans=channels, embed_dim=embed_dim)
        self.stages = nn.Sequential(
            Block(dim=embed_dim, depth=depths[0], mlp_ratio=mlp_ratio, dim_untouched=30, use_merge=False),
            Block(dim=int(embed_dim * mlp_ratio), depth=depths[1], mlp_ratio=mlp_ratio, dim_untouched=60),
            Block(dim=embed_dim * 4, depth=depths[2], mlp_ratio=mlp_ratio, dim_untouched=120),
            Block(dim=320, depth=depths[3], mlp_ratio=mlp_ratio, dim_untouched=240),
        )
        self.conv_head = nn.Conv2D(320, feature_dim, 1, bias_attr=False)
        self.act = nn.GELU()
        self.classifier = nn.Linear(feature_dim, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.patch_embed(x)
        x = self.stages(x)
        x = x.mean((2, 3), keepdim=True)
        x = self.conv_head(x)
        x = self.act(x)
        x = x.flatten(1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Layer:
    return FasterNet(
        config.num_classes,
        config.channels,
        embed_dim=40,
        depths=(1, 2, 8, 2),
        mlp_ratio=2.0,
        feature_dim=1280,
    )
