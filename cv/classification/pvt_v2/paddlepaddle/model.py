# Written by `trainzoo port`, which replaces this file only while it is unedited: 19375e435832
"""pvt_v2 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import paddlepaddle as ported

NATIVE_INIT = {
    "patch_embed.proj.weight": init.scaled_normal(2, "fan_out"),
    "*.bias": init.constant(0.0),
    "*.q.weight": init.normal(0.02),
    "*.kv.weight": init.normal(0.02),
    "*.attn.proj.weight": init.normal(0.02),
    "*.sr.weight": init.scaled_normal(2, "fan_in"),
    "*.fc*.weight": init.normal(0.02),
    "*.dwconv.weight": init.scaled_normal(2, "fan_in"),
    "*.proj.weight": init.scaled_normal(2, "fan_out"),
    "head.weight": init.normal(0.02),
}


class OverlapPatchEmbed(nn.Layer):
    def __init__(self, patch_size: int, stride: int, in_chans: int, embed_dim: int, padding: int = 1) -> None:
        super().__init__()
        self.proj = nn.Conv2D(in_chans, embed_dim, patch_size, stride=stride, padding=padding)
        self.norm = nn.LayerNorm(embed_dim)

    def forward(self, x: Tensor) -> Tensor:
        x = self.proj(x)
        x = x.transpose((0, 2, 3, 1))
        return self.norm(x)


class Attention(nn.Layer):
    def __init__(self, dim: int, num_heads: int, sr_ratio: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = 32
        self.q = nn.Linear(dim, dim)
        self.kv = nn.Linear(dim, num_heads * 64)
        self.proj = nn.Linear(dim, dim)
        self.sr = nn.Conv2D(dim, dim, sr_ratio, stride=sr_ratio)
        self.norm = nn.LayerNorm(dim)
        self.attention = ported.Attention()

    def forward(self, x: Tensor, feat_size_0: Any, feat_size_1: Any) -> Tensor:
        B, N, C = x.shape
        q = self.q(x).reshape((B, N, self.num_heads, -1)).transpose((0, 2, 1, 3))
        x = x.transpose((0, 2, 1)).reshape((B, C, feat_size_0, feat_size_1))
        x = self.sr(x).reshape((B, C, -1)).transpose((0, 2, 1))
        x = self.norm(x)
        kv = self.kv(x).reshape((B, -1, 2, self.num_heads, self.head_dim)).transpose((2, 0, 3, 1, 4))
        k, v = kv.unbind(0)
        x = self.attention(q, k, v)
        x = x.transpose((0, 2, 1, 3)).reshape((B, N, C))
        return self.proj(x)


class MlpWithDepthwiseConv(nn.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(in_features, hidden_features)
        self.dwconv = nn.Conv2D(hidden_features, hidden_features, 3, padding=1, groups=hidden_features)
        self.act = nn.GELU()
        self.fc2 = nn.Linear(hidden_features, in_features)

    def forward(self, x: Tensor, feat_size_0: Any, feat_size_1: Any) -> Tensor:
        x = self.fc1(x)
        B, _, C = x.shape
        x = x.transpose((0, 2, 1)).reshape((B, C, feat_size_0, feat_size_1))
        x = self.dwconv(x)
        x = x.flatten(2, 3).transpose((0, 2, 1))
        x = self.act(x)
        return self.fc2(x)


class Block(nn.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float, sr_ratio: int, drop_path: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(dim, epsilon=1e-06)
        self.attn = Attention(dim, num_heads, sr_ratio)
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.norm2 = nn.LayerNorm(dim, epsilon=1e-06)
        self.mlp = MlpWithDepthwiseConv(in_features=dim, hidden_features=int(dim * mlp_ratio))
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def forward(self, x: Tensor, feat_size_0: Any, feat_size_1: Any) -> Tensor:
        x = x + self.drop_path1(self.attn(self.norm1(x), feat_size_0=feat_size_0, feat_size_1=feat_size_1))
        return x + self.drop_path2(self.mlp(self.norm2(x), feat_size_0=feat_size_0, feat_size_1=feat_size_1))


class PyramidVisionTransformerStage(nn.Layer):
    def __init__(
        self,
        dim: int,
        dim_out: int,
        num_heads: int,
        sr_ratio: int,
        mlp_ratio: float,
        drop_path: tuple[Any, ...],
        downsample: bool = True,
    ) -> None:
        super().__init__()
        self.downsample = (
            OverlapPatchEmbed(patch_size=3, stride=2, in_chans=dim, embed_dim=dim_out)
            if downsample
            else nn.Identity()
        )
        self.blocks = nn.LayerList(
            [
                Block(
                    dim=dim_out,
                    num_heads=num_heads,
                    mlp_ratio=mlp_ratio,
                    sr_ratio=sr_ratio,
                    drop_path=drop_path[0],
                ),
                Block(
                    dim=dim_out,
                    num_heads=num_heads,
                    mlp_ratio=mlp_ratio,
                    sr_ratio=sr_ratio,
                    drop_path=drop_path[1],
                ),
            ]
        )
        self.norm = nn.LayerNorm(dim_out, epsilon=1e-06)

    def forward(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        B, H, W, C = x.shape
        x = x.reshape((B, -1, C))
        for block in self.blocks:
            x = block(x, feat_size_0=H, feat_size_1=W)
        x = self.norm(x)
        return x.reshape((B, H, W, -1)).transpose((0, 3, 1, 2))


class Attention2(nn.Layer):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = dim // num_heads
        self.q = nn.Linear(dim, dim)
        self.kv = nn.Linear(dim, dim * 2)
        self.proj = nn.Linear(dim, dim)
        self.attention = ported.Attention()

    def forward(self, x: Tensor) -> Tensor:
        B, N, C = x.shape
        q = self.q(x).reshape((B, N, self.num_heads, -1)).transpose((0, 2, 1, 3))
        kv = self.kv(x).reshape((B, -1, 2, self.num_heads, self.head_dim)).transpose((2, 0, 3, 1, 4))
        k, v = kv.unbind(0)
        x = self.attention(q, k, v)
        x = x.transpose((0, 2, 1, 3)).reshape((B, N, C))
        return self.proj(x)


class Block2(nn.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float, drop_path: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(dim, epsilon=1e-06)
        self.attn = Attention2(dim, num_heads)
        self.drop_path1 = ported.DropPath(drop_path)
        self.norm2 = nn.LayerNorm(dim, epsilon=1e-06)
        self.mlp = MlpWithDepthwiseConv(in_features=dim, hidden_features=int(dim * mlp_ratio))
        self.drop_path2 = ported.DropPath(drop_path)

    def forward(self, x: Tensor, feat_size_0: Any, feat_size_1: Any) -> Tensor:
        x = x + self.drop_path1(self.attn(self.norm1(x)))
        return x + self.drop_path2(self.mlp(self.norm2(x), feat_size_0=feat_size_0, feat_size_1=feat_size_1))


class PyramidVisionTransformerStage2(nn.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float) -> None:
        super().__init__()
        self.downsample = OverlapPatchEmbed(patch_size=3, stride=2, in_chans=dim, embed_dim=256)
        self.blocks = nn.LayerList(
            [
                Block2(dim=256, num_heads=num_heads, mlp_ratio=mlp_ratio, drop_path=0.08571428805589676),
                Block2(dim=256, num_heads=num_heads, mlp_ratio=mlp_ratio, drop_path=0.10000000149011612),
            ]
        )
        self.norm = nn.LayerNorm(256, epsilon=1e-06)

    def forward(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        B, H, W, C = x.shape
        x = x.reshape((B, -1, C))
        for block in self.blocks:
            x = block(x, feat_size_0=H, feat_size_1=W)
        x = self.norm(x)
        return x.reshape((B, H, W, -1)).transpose((0, 3, 1, 2))


class PyramidVisionTransformerV2(nn.Layer):
    def __init__(self, num_classes: int, channels: int, embed_dims: tuple[Any, ...]) -> None:
        super().__init__()
        self.patch_embed = OverlapPatchEmbed(
            patch_size=7, stride=4, in_chans=channels, embed_dim=embed_dims[0], padding=3
        )
        self.stages = nn.Sequential(
            PyramidVisionTransformerStage(
                dim=embed_dims[0],
                dim_out=32,
                num_heads=1,
                sr_ratio=8,
                mlp_ratio=8.0,
                drop_path=(0.0, 0.014285714365541935),
                downsample=False,
            ),
            PyramidVisionTransformerStage(
                dim=embed_dims[0],
                dim_out=64,
                num_heads=2,
                sr_ratio=4,
                mlp_ratio=8.0,
                drop_path=(0.02857142873108387, 0.04285714402794838),
            ),
            PyramidVisionTransformerStage(
                dim=embed_dims[1],
                dim_out=160,
                num_heads=5,
                sr_ratio=2,
                mlp_ratio=4.0,
                drop_path=(0.05714285746216774, 0.0714285746216774),
            ),
            PyramidVisionTransformerStage2(dim=embed_dims[2], num_heads=8, mlp_ratio=4.0),
        )
        self.head = nn.Linear(embed_dims[3], num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.patch_embed(x)
        x = self.stages(x)
        x = x.mean((3, 2))
        return self.head(x)


def build(config: ModelConfig) -> nn.Layer:
    return PyramidVisionTransformerV2(config.num_classes, config.channels, embed_dims=(32, 64, 160, 256))
