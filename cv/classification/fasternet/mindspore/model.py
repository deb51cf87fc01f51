# Written by `trainzoo port`, which replaces this file only while it is unedited: ad9fd0cc7082
"""fasternet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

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


class PatchEmbed(nn.Cell):
    def __init__(self, in_chans: int, embed_dim: int) -> None:
        super().__init__()
        self.proj = nn.Conv2d(in_chans, embed_dim, 4, stride=4, pad_mode="pad")
        self.norm = nn.BatchNorm2d(embed_dim)

    def construct(self, x: Tensor) -> Tensor:
        return self.norm(self.proj(x))


class Partial_conv3(nn.Cell):
    def __init__(self, dim: int, dim_untouched: int) -> None:
        super().__init__()
        self.dim_conv3 = dim // 4
        self.dim_untouched = dim_untouched
        self.partial_conv3 = nn.Conv2d(dim // 4, dim // 4, 3, pad_mode="pad", padding=1)

    def construct(self, x: Tensor) -> Tensor:
        x1, x2 = ops.split(x, [self.dim_conv3, self.dim_untouched], 1)
        x1 = self.partial_conv3(x1)
        return ops.cat([x1, x2], 1)


class MLPBlock(nn.Cell):
    def __init__(self, dim: int, mlp_ratio: float, dim_untouched: int) -> None:
        super().__init__()
        self.mlp = nn.SequentialCell(
            [
                nn.Conv2d(dim, int(dim * mlp_ratio), 1, pad_mode="pad"),
                nn.BatchNorm2d(int(dim * mlp_ratio)),
                nn.GELU(approximate=False),
                nn.Conv2d(int(dim * mlp_ratio), dim, 1, pad_mode="pad"),
            ]
        )
        self.spatial_mixing = Partial_conv3(dim, dim_untouched)

    def construct(self, x: Tensor) -> Tensor:
        y = self.spatial_mixing(x)
        return x + self.mlp(y)


class PatchMerging(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.reduction = nn.Conv2d(dim, dim * 2, 2, stride=2, pad_mode="pad")
        self.norm = nn.BatchNorm2d(dim * 2)

    def construct(self, x: Tensor) -> Tensor:
        return self.norm(self.reduction(x))


class Block(nn.Cell):
    def __init__(
        self, dim: int, depth: int, mlp_ratio: float, dim_untouched: int, use_merge: bool = True
    ) -> None:
        super().__init__()
        self.blocks = nn.SequentialCell([MLPBlock(dim, mlp_ratio, dim_untouched) for _ in range(depth)])
        self.downsample = PatchMerging(dim=dim // 2) if use_merge else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class FasterNet(nn.Cell):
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
        self.stages = nn.SequentialCell(
            [
                Block(dim=embed_dim, depth=depths[0], mlp_ratio=mlp_ratio, dim_untouched=30, use_merge=False),
                Block(dim=int(embed_dim * mlp_ratio), depth=depths[1], mlp_ratio=mlp_ratio, dim_untouched=60),
                Block(dim=embed_dim * 4, depth=depths[2], mlp_ratio=mlp_ratio, dim_untouched=120),
                Block(dim=320, depth=depths[3], mlp_ratio=mlp_ratio, dim_untouched=240),
            ]
        )
        self.conv_head = nn.Conv2d(320, feature_dim, 1, pad_mode="pad")
        self.act = nn.GELU(approximate=False)
        self.classifier = nn.Dense(feature_dim, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.patch_embed(x)
        x = self.stages(x)
        x = ops.mean(x, (2, 3), keep_dims=True)
        x = self.conv_head(x)
        x = self.act(x)
        x = ported.flatten(x, 1, 3)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Cell:
    return FasterNet(
        config.num_classes,
        config.channels,
        embed_dim=40,
        depths=(1, 2, 8, 2),
        mlp_ratio=2.0,
        feature_dim=1280,
    )
