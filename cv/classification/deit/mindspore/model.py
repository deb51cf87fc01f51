# Written by `trainzoo port`, which replaces this file only while it is unedited: 95c7ca8a560b
"""deit in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "cls_token": init.normal(9.7e-07),
    "pos_embed": init.normal(0.02),
    "patch_embed.proj.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "patch_embed.proj.bias": init.normal(0.02),
    "*.qkv.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.proj.weight": init.normal(0.02),
    "*.fc*.weight": init.normal(0.02),
    "head.weight": init.normal(0.02),
}


class PatchEmbed(nn.Cell):
    def __init__(self, in_chans: int, embed_dim: int) -> None:
        super().__init__()
        self.proj = nn.Conv2d(in_chans, embed_dim, 16, stride=16, pad_mode="pad", has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        x = self.proj(x)
        return ported.flatten(x, 2, 3).transpose((0, 2, 1))


class Attention(nn.Cell):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.head_dim = dim // num_heads
        self.attn_dim = dim
        self.qkv = nn.Dense(dim, dim * 3)
        self.proj = nn.Dense(dim, dim)
        self.attention = ported.Attention()

    def construct(self, x: Tensor) -> Tensor:
        B, N, _ = x.shape
        qkv = self.qkv(x).reshape((B, N, 3, 3, self.head_dim)).transpose((2, 0, 3, 1, 4))
        q, k, v = ops.unstack(qkv, 0)
        x = self.attention(q, k, v)
        x = x.transpose((0, 2, 1, 3)).reshape((B, N, self.attn_dim))
        return self.proj(x)


class Mlp(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Dense(in_features, hidden_features)
        self.act = nn.GELU(approximate=False)
        self.fc2 = nn.Dense(hidden_features, in_features)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class Block(nn.Cell):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float, drop_path: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm((dim,), epsilon=1e-06)
        self.attn = Attention(dim, num_heads)
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.norm2 = nn.LayerNorm((dim,), epsilon=1e-06)
        self.mlp = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio))
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        x = x + self.drop_path1(self.attn(self.norm1(x)))
        return x + self.drop_path2(self.mlp(self.norm2(x)))


class VisionTransformer(nn.Cell):
    def __init__(
        self,
        num_classes: int,
        channels: int,
        image_size: int,
        embed_dim: int,
        depth: int,
        num_heads: int,
        mlp_ratio: float,
    ) -> None:
        drop_paths = (
            0.0,
            0.00909090880304575,
            0.0181818176060915,
            0.027272727340459824,
            0.036363635212183,
            0.045454543083906174,
            0.054545458406209946,
            0.06363636255264282,
            0.0727272778749466,
            0.08181818574666977,
            0.09090909361839294,
            0.10000000149011612,
        )
        super().__init__()
        self.image_size = image_size
        self.cls_token = ported.parameter((1, 1, embed_dim), 0.0)
        self.pos_embed = ported.parameter((1, (image_size // 16) ** 2 + 1, embed_dim), 0.0)
        self.patch_embed = PatchEmbed(in_chans=channels, embed_dim=embed_dim)
        self.blocks = nn.SequentialCell(
            [
                Block(dim=embed_dim, num_heads=num_heads, mlp_ratio=mlp_ratio, drop_path=drop_paths[index])
                for index in range(depth)
            ]
        )
        self.norm = nn.LayerNorm((embed_dim,), epsilon=1e-06)
        self.head = nn.Dense(embed_dim, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        ported.require(height == self.image_size)
        ported.require(width == self.image_size)
        x = self.patch_embed(x)
        x = ops.cat([ops.broadcast_to(self.cls_token, (x.shape[0], 1, 192)), x], 1)
        x = x + self.pos_embed
        x = self.blocks(x)
        x = self.norm(x)
        x = x[:, 0]
        return self.head(x)


def build(config: ModelConfig) -> nn.Cell:
    return VisionTransformer(
        config.num_classes,
        config.channels,
        config.image_size,
        embed_dim=192,
        depth=12,
        num_heads=3,
        mlp_ratio=4.0,
    )
