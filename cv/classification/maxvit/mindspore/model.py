# Written by `trainzoo port`, which replaces this file only while it is unedited: a34dd3b17f11
"""maxvit in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, load_constants, ported_case
from trainzoo.networks.ported import mindspore as ported

CONSTANTS = load_constants(__file__, "constants_8ef8ee8a.npz")
NATIVE_INIT = {
    "stem.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.bias": init.constant(0.0),
    "*.conv1_1x1.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*_kxk.weight": init.scaled_normal(2, "fan_in"),
    "*.se.fc*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*_*x*.weight": init.scaled_normal(2, "fan_out"),
    "*.qkv.weight": init.scaled_uniform(1, "fan_avg"),
    "*.qkv.bias": init.constant(0.0),
    "*.relative_position_bias_table": init.normal(0.02),
    "*.proj.weight": init.scaled_uniform(1, "fan_avg"),
    "*.proj.bias": init.constant(0.0),
    "*.mlp.fc*.weight": init.scaled_uniform(1, "fan_avg"),
    "*.0.blocks.0.attn_block.mlp.fc1.bias": init.normal(9.4e-07),
    "*.0.blocks.0.attn_block.mlp.fc2.bias": init.normal(1e-06),
    "*.0.blocks.0.attn_grid.mlp.fc1.bias": init.normal(9.3e-07),
    "*.0.blocks.0.attn_grid.mlp.fc2.bias": init.normal(9.6e-07),
    "*.0.blocks.1.attn_block.mlp.fc1.bias": init.normal(1.1e-06),
    "*.0.blocks.1.attn_block.mlp.fc2.bias": init.normal(8.6e-07),
    "*.0.blocks.1.attn_grid.mlp.fc1.bias": init.normal(1e-06),
    "*.0.blocks.1.attn_grid.mlp.fc2.bias": init.normal(1.1e-06),
    "*.expand.weight": init.scaled_normal(2, "fan_out"),
    "*.1.blocks.0.attn_block.mlp.fc1.bias": init.normal(9.9e-07),
    "*.1.blocks.0.attn_block.mlp.fc2.bias": init.normal(9.4e-07),
    "*.1.blocks.0.attn_grid.mlp.fc1.bias": init.normal(9.6e-07),
    "*.1.blocks.0.attn_grid.mlp.fc2.bias": init.normal(1.1e-06),
    "*.1.blocks.1.attn_block.mlp.fc1.bias": init.normal(9.9e-07),
    "*.1.blocks.1.attn_block.mlp.fc2.bias": init.normal(9.8e-07),
    "*.1.blocks.1.attn_grid.mlp.fc1.bias": init.normal(9.8e-07),
    "*.1.blocks.1.attn_grid.mlp.fc2.bias": init.normal(1.1e-06),
    "*.2.blocks.0.attn_block.mlp.fc1.bias": init.normal(9.8e-07),
    "*.2.blocks.0.attn_block.mlp.fc2.bias": init.normal(9.8e-07),
    "*.2.blocks.0.attn_grid.mlp.fc1.bias": init.normal(1e-06),
    "*.2.blocks.0.attn_grid.mlp.fc2.bias": init.normal(1e-06),
    "*.1.attn_block.mlp.fc1.bias": init.normal(1e-06),
    "*.2.blocks.1.attn_block.mlp.fc2.bias": init.normal(1.1e-06),
    "*.2.blocks.1.attn_grid.mlp.fc1.bias": init.normal(1.1e-06),
    "*.2.blocks.1.attn_grid.mlp.fc2.bias": init.normal(1e-06),
    "*.2.attn_block.mlp.fc1.bias": init.normal(1e-06),
    "*.2.attn_block.mlp.fc2.bias": init.normal(1e-06),
    "*.2.attn_grid.mlp.fc1.bias": init.normal(9.9e-07),
    "*.2.attn_grid.mlp.fc2.bias": init.normal(1.1e-06),
    "*.3.attn_block.mlp.fc1.bias": init.normal(9.9e-07),
    "*.3.attn_block.mlp.fc2.bias": init.normal(9.7e-07),
    "*.3.attn_grid.mlp.fc1.bias": init.normal(9.7e-07),
    "*.3.attn_grid.mlp.fc2.bias": init.normal(9.9e-07),
    "*.attn_block.mlp.fc1.bias": init.normal(1e-06),
    "*.4.attn_block.mlp.fc2.bias": init.normal(1e-06),
    "*.4.attn_grid.mlp.fc1.bias": init.normal(1e-06),
    "*.4.attn_grid.mlp.fc2.bias": init.normal(1e-06),
    "*.0.attn_block.mlp.fc2.bias": init.normal(9.7e-07),
    "*.0.attn_grid.mlp.fc1.bias": init.normal(9.8e-07),
    "*.0.attn_grid.mlp.fc2.bias": init.normal(9.7e-07),
    "*.attn_block.mlp.fc*.bias": init.normal(1e-06),
    "*.mlp.fc*.bias": init.normal(9.9e-07),
    "*.fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Conv2dSame(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.weight = ported.parameter((out_channels, in_channels, 3, 3), 0.0)
        self.bias = ported.parameter((out_channels,), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        size = (int(-(-(height / 2) // 1)) - 1) * 2 + 2 + 1 - height
        ported.require(size >= 0)
        size2 = (int(-(-(width / 2) // 1)) - 1) * 2 + 2 + 1 - width
        ported.require(size2 >= 0)
        size3 = size2 // 2
        size4 = size // 2
        x = ported.pad(x, [(0, 0), (0, 0), (size4, size - size4), (size3, size2 - size3)], 0)
        return ported.conv2d(x, self.weight, self.bias, 2, 0, 1, 1)


class BatchNormAct2d(nn.BatchNorm2d):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features, eps=0.001)
        self.act = nn.GELU(approximate=True)

    def construct(self, x: Tensor) -> Tensor:
        x = super().construct(x)
        return self.act(x)


class Stem(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv1 = Conv2dSame(in_channels=in_chs, out_channels=out_chs)
        self.norm1 = BatchNormAct2d(num_features=out_chs)
        self.conv2 = nn.Conv2d(out_chs, out_chs, 3, pad_mode="pad", padding=1, has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.norm1(x)
        return self.conv2(x)


class AvgPool2dSame(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        size = (int(-(-(height / 2) // 1)) - 1) * 2 + 1 + 1 - height
        ported.require(size >= 0)
        size2 = (int(-(-(width / 2) // 1)) - 1) * 2 + 1 + 1 - width
        ported.require(size2 >= 0)
        size3 = size2 // 2
        size4 = size // 2
        x = ported.pad(x, [(0, 0), (0, 0), (size4, size - size4), (size3, size2 - size3)], 0)
        return ported.avg_pool2d(x, 2, 2, 0)


class Downsample2d(nn.Cell):
    def __init__(self, dim: int, dim_out: int, has_expand: bool = True) -> None:
        super().__init__()
        self.pool = AvgPool2dSame()
        self.expand = (
            nn.Conv2d(dim, dim_out, 1, pad_mode="pad", has_bias=True) if has_expand else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.pool(x)
        return self.expand(x)


class Conv2dSame2(nn.Cell):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.weight = ported.parameter((in_channels, 1, 3, 3), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        size = (int(-(-(height / 2) // 1)) - 1) * 2 + 2 + 1 - height
        ported.require(size >= 0)
        size2 = (int(-(-(width / 2) // 1)) - 1) * 2 + 2 + 1 - width
        ported.require(size2 >= 0)
        size3 = size2 // 2
        size4 = size // 2
        x = ported.pad(x, [(0, 0), (0, 0), (size4, size - size4), (size3, size2 - size3)], 0)
        return ported.conv2d(x, self.weight, None, 2, 0, 1, self.in_channels)


class SEModule(nn.Cell):
    def __init__(self, channels: int, rd_channels: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(channels, rd_channels, 1, pad_mode="pad", has_bias=True)
        self.act = nn.SiLU()
        self.fc2 = nn.Conv2d(rd_channels, channels, 1, pad_mode="pad", has_bias=True)
        self.gate = nn.Sigmoid()

    def construct(self, x: Tensor) -> Tensor:
        x_se = ops.mean(x, (2, 3), keep_dims=True)
        x_se = self.fc1(x_se)
        x_se = self.act(x_se)
        x_se = self.fc2(x_se)
        return x * self.gate(x_se)


class MbConvBlock(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, drop_path: float) -> None:
        super().__init__()
        self.shortcut = Downsample2d(dim=in_chs, dim_out=out_chs, has_expand=drop_path > 0)
        self.pre_norm = nn.BatchNorm2d(in_chs, eps=0.001)
        self.conv1_1x1 = nn.Conv2d(in_chs, out_chs * 4, 1, pad_mode="pad")
        self.norm1 = BatchNormAct2d(num_features=out_chs * 4)
        self.conv2_kxk = Conv2dSame2(in_channels=out_chs * 4)
        self.norm2 = BatchNormAct2d(num_features=out_chs * 4)
        self.se = SEModule(channels=out_chs * 4, rd_channels=out_chs // 4)
        self.conv3_1x1 = nn.Conv2d(out_chs * 4, out_chs, 1, pad_mode="pad", has_bias=True)
        self.drop_path = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        shortcut = self.shortcut(x)
        x = self.pre_norm(x)
        x = self.conv1_1x1(x)
        x = self.norm1(x)
        x = self.conv2_kxk(x)
        x = self.norm2(x)
        x = self.se(x)
        x = self.conv3_1x1(x)
        return self.drop_path(x) + shortcut


class RelPosBiasTf(nn.Cell):
    def __init__(self, num_heads: int, width: int) -> None:
        super().__init__()
        self.relative_position_bias_table = ported.parameter((num_heads, width, width), 0.0)


class AttentionCl(nn.Cell):
    def __init__(self, dim_out: int, key: str, width_lookup_key: str, width: int) -> None:
        super().__init__()
        self.num_heads = dim_out // 32
        self.dim_head = 32
        self.size = ((width + 1) // 2) ** 2
        self.height_lookup = ported.constant(CONSTANTS[key])
        self.width_lookup = ported.constant(CONSTANTS[width_lookup_key])
        self.qkv = nn.Dense(dim_out, dim_out * 3)
        self.rel_pos = RelPosBiasTf(num_heads=dim_out // 32, width=width)
        self.proj = nn.Dense(dim_out, dim_out)
        self.attention = ported.Attention()

    def construct(self, x: Tensor) -> Tensor:
        batch, side, side2, _ = x.shape
        q, k, v = ops.unstack(
            self.qkv(x).reshape((batch, -1, 3, self.num_heads, self.dim_head)).transpose((0, 3, 2, 1, 4)), 2
        )
        reindexed_tensor = ported.einsum(
            "nhw,ixh->nixw", self.rel_pos.relative_position_bias_table, self.height_lookup
        )
        reindexed_tensor = ported.einsum("nixw,jyw->nijxy", reindexed_tensor, self.width_lookup)
        x = self.attention(q, k, v, reindexed_tensor.reshape((self.num_heads, self.size, self.size)))
        x = x.transpose((0, 2, 1, 3)).reshape((batch, side, side2, -1))
        return self.proj(x)


class Mlp(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Dense(in_features, hidden_features)
        self.act = nn.GELU(approximate=True)
        self.fc2 = nn.Dense(hidden_features, in_features)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class PartitionAttentionCl(nn.Cell):
    def __init__(self, dim: int, drop_path: float, key: str, width_lookup_key: str, width: int) -> None:
        super().__init__()
        self.size = (width + 1) // 2
        self.norm1 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.attn = AttentionCl(dim_out=dim, key=key, width_lookup_key=width_lookup_key, width=width)
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.norm2 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=dim * 4)
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        y = self.norm1(x)
        batch, side, side2, side3 = y.shape
        size = side // self.size
        size2 = side2 // self.size
        y = y.reshape((batch, size, self.size, size2, self.size, side3))
        windows = y.transpose((0, 1, 3, 2, 4, 5)).reshape((-1, self.size, self.size, side3))
        partitioned = self.attn(windows)
        side3 = partitioned.shape[3]
        y = partitioned.reshape((-1, size, size2, self.size, self.size, side3))
        y = y.transpose((0, 1, 3, 2, 4, 5)).reshape((-1, side, side2, side3))
        x = x + self.drop_path1(y)
        return x + self.drop_path2(self.mlp(self.norm2(x)))


class PartitionAttentionCl2(nn.Cell):
    def __init__(self, dim: int, drop_path: float, key: str, width_lookup_key: str, width: int) -> None:
        super().__init__()
        self.size = (width + 1) // 2
        self.norm1 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.attn = AttentionCl(dim_out=dim, key=key, width_lookup_key=width_lookup_key, width=width)
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.norm2 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=dim * 4)
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        y = self.norm1(x)
        batch, side, side2, side3 = y.shape
        size = side // self.size
        size2 = side2 // self.size
        y = y.reshape((batch, self.size, size, self.size, size2, side3))
        windows = y.transpose((0, 2, 4, 1, 3, 5)).reshape((-1, self.size, self.size, side3))
        partitioned = self.attn(windows)
        side3 = partitioned.shape[3]
        y = partitioned.reshape((-1, size, size2, self.size, self.size, side3))
        y = y.transpose((0, 3, 1, 4, 2, 5)).reshape((-1, side, side2, side3))
        x = x + self.drop_path1(y)
        return x + self.drop_path2(self.mlp(self.norm2(x)))


class MaxxVitBlock(nn.Cell):
    def __init__(
        self, dim: int, dim_out: int, drop_path: float, key: str, width_lookup_key: str, width: int
    ) -> None:
        super().__init__()
        self.conv = MbConvBlock(in_chs=dim, out_chs=dim_out, drop_path=drop_path)
        self.attn_block = PartitionAttentionCl(
            dim=dim_out, drop_path=drop_path, key=key, width_lookup_key=width_lookup_key, width=width
        )
        self.attn_grid = PartitionAttentionCl2(
            dim=dim_out, drop_path=drop_path, key=key, width_lookup_key=width_lookup_key, width=width
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        x = x.transpose((0, 2, 3, 1))
        x = self.attn_block(x)
        x = self.attn_grid(x)
        return x.transpose((0, 3, 1, 2))


class MbConvBlock2(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, drop_path: float) -> None:
        super().__init__()
        self.pre_norm = nn.BatchNorm2d(in_chs, eps=0.001)
        self.conv1_1x1 = nn.Conv2d(in_chs, out_chs * 4, 1, pad_mode="pad")
        self.norm1 = BatchNormAct2d(num_features=in_chs * 4)
        self.conv2_kxk = nn.Conv2d(in_chs * 4, out_chs * 4, 3, pad_mode="pad", padding=1, group=out_chs * 4)
        self.norm2 = BatchNormAct2d(num_features=in_chs * 4)
        self.se = SEModule(channels=in_chs * 4, rd_channels=in_chs // 4)
        self.conv3_1x1 = nn.Conv2d(in_chs * 4, out_chs, 1, pad_mode="pad", has_bias=True)
        self.drop_path = ported.DropPath(drop_path)

    def construct(self, x: Tensor) -> Tensor:
        y = self.pre_norm(x)
        y = self.conv1_1x1(y)
        y = self.norm1(y)
        y = self.conv2_kxk(y)
        y = self.norm2(y)
        y = self.se(y)
        y = self.conv3_1x1(y)
        return self.drop_path(y) + x


class MaxxVitBlock2(nn.Cell):
    def __init__(
        self, dim: int, dim_out: int, drop_path: float, key: str, width_lookup_key: str, width: int
    ) -> None:
        super().__init__()
        self.conv = MbConvBlock2(in_chs=dim_out, out_chs=dim_out, drop_path=drop_path)
        self.attn_block = PartitionAttentionCl(dim, drop_path, key, width_lookup_key, width)
        self.attn_grid = PartitionAttentionCl2(dim, drop_path, key, width_lookup_key, width)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        x = x.transpose((0, 2, 3, 1))
        x = self.attn_block(x)
        x = self.attn_grid(x)
        return x.transpose((0, 3, 1, 2))


class MaxxVitStage(nn.Cell):
    def __init__(
        self,
        in_chs: int,
        out_chs: int,
        depth: int,
        drop_path: tuple[Any, ...],
        key: str,
        width_lookup_key: str,
        width: int,
        drop_paths: tuple[Any, ...],
    ) -> None:
        super().__init__()
        self.blocks = nn.SequentialCell(
            [
                MaxxVitBlock(
                    dim=in_chs,
                    dim_out=out_chs,
                    drop_path=drop_path[0],
                    key=key,
                    width_lookup_key=width_lookup_key,
                    width=width,
                ),
                *[
                    MaxxVitBlock2(
                        dim=out_chs,
                        dim_out=out_chs,
                        drop_path=drop_paths[index],
                        key=key,
                        width_lookup_key=width_lookup_key,
                        width=width,
                    )
                    for index in range(depth - 1)
                ],
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.blocks(x)


class LayerNorm2d(nn.Cell):
    def __init__(self, num_channels: int) -> None:
        super().__init__()
        self.eps = 1e-05
        self.weight = ported.parameter((num_channels,), 1.0)
        self.bias = ported.parameter((num_channels,), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        x = x.transpose((0, 2, 3, 1))
        x = ported.layer_norm(x, self.weight, self.bias, self.eps)
        return x.transpose((0, 3, 1, 2))


class PreLogits(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.fc = nn.Dense(512, 512)
        self.act = nn.Tanh()

    def construct(self, x: Tensor) -> Tensor:
        return self.act(self.fc(x))


class NormMlpClassifierHead(nn.Cell):
    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.norm = LayerNorm2d(num_channels=in_features)
        self.pre_logits = PreLogits()
        self.fc = nn.Dense(in_features, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        x = self.norm(x)
        x = ported.flatten(x, 1, 3)
        x = self.pre_logits(x)
        return self.fc(x)


class MaxxVit(nn.Cell):
    def __init__(
        self, num_classes: int, channels: int, img_size: int, key: str, width_lookup_key: str
    ) -> None:
        super().__init__()
        self.stem = Stem(in_chs=channels, out_chs=64)
        self.stages = nn.SequentialCell(
            [
                MaxxVitStage(
                    in_chs=64,
                    out_chs=64,
                    depth=2,
                    drop_path=(0.0, 0.019999999552965164),
                    key=key,
                    width_lookup_key=width_lookup_key,
                    width=img_size // 21,
                    drop_paths=(0.019999999552965164,),
                ),
                MaxxVitStage(
                    in_chs=64,
                    out_chs=128,
                    depth=2,
                    drop_path=(0.03999999910593033, 0.05999999865889549),
                    key=key,
                    width_lookup_key=width_lookup_key,
                    width=img_size // 21,
                    drop_paths=(0.05999999865889549,),
                ),
                MaxxVitStage(
                    in_chs=128,
                    out_chs=256,
                    depth=5,
                    drop_path=(
                        0.07999999821186066,
                        0.10000000894069672,
                        0.12000000476837158,
                        0.14000000059604645,
                        0.1599999964237213,
                    ),
                    key=key,
                    width_lookup_key=width_lookup_key,
                    width=img_size // 21,
                    drop_paths=(
                        0.10000000894069672,
                        0.12000000476837158,
                        0.14000000059604645,
                        0.1599999964237213,
                    ),
                ),
                MaxxVitStage(
                    in_chs=256,
                    out_chs=512,
                    depth=2,
                    drop_path=(0.18000000715255737, 0.20000000298023224),
                    key=key,
                    width_lookup_key=width_lookup_key,
                    width=img_size // 21,
                    drop_paths=(0.20000000298023224,),
                ),
            ]
        )
        self.head = NormMlpClassifierHead(in_features=512, num_classes=num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        return self.head(x)


class Conv2dSame3(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.weight = ported.parameter((out_channels, in_channels, 3, 3), 0.0)
        self.bias = ported.parameter((out_channels,), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        size = (int(-(-(height / 2) // 1)) - 1) * 2 + 2 + 1 - height
        size2 = (int(-(-(width / 2) // 1)) - 1) * 2 + 2 + 1 - width
        size3 = size2 // 2
        size4 = size // 2
        x = ported.pad(x, [(0, 0), (0, 0), (size4, size - size4), (size3, size2 - size3)], 0)
        return ported.conv2d(x, self.weight, self.bias, 2, 0, 1, 1)


class Stem2(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv1 = Conv2dSame3(in_channels=in_chs, out_channels=out_chs)
        self.norm1 = BatchNormAct2d(num_features=out_chs)
        self.conv2 = nn.Conv2d(out_chs, out_chs, 3, pad_mode="pad", padding=1, has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.norm1(x)
        return self.conv2(x)


class AvgPool2dSame2(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        size = (int(-(-(height / 2) // 1)) - 1) * 2 + 1 + 1 - height
        size2 = (int(-(-(width / 2) // 1)) - 1) * 2 + 1 + 1 - width
        size3 = size2 // 2
        size4 = size // 2
        x = ported.pad(x, [(0, 0), (0, 0), (size4, size - size4), (size3, size2 - size3)], 0)
        return ported.avg_pool2d(x, 2, 2, 0)


class Downsample2d2(nn.Cell):
    def __init__(self, dim: int, dim_out: int, has_expand: bool = True) -> None:
        super().__init__()
        self.pool = AvgPool2dSame2()
        self.expand = (
            nn.Conv2d(dim, dim_out, 1, pad_mode="pad", has_bias=True) if has_expand else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.pool(x)
        return self.expand(x)


class Conv2dSame4(nn.Cell):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.weight = ported.parameter((in_channels, 1, 3, 3), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        size = (int(-(-(height / 2) // 1)) - 1) * 2 + 2 + 1 - height
        size2 = (int(-(-(width / 2) // 1)) - 1) * 2 + 2 + 1 - width
        size3 = size2 // 2
        size4 = size // 2
        x = ported.pad(x, [(0, 0), (0, 0), (size4, size - size4), (size3, size2 - size3)], 0)
        return ported.conv2d(x, self.weight, None, 2, 0, 1, self.in_channels)


class MbConvBlock3(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, drop_path: float) -> None:
        super().__init__()
        self.shortcut = Downsample2d2(dim=in_chs, dim_out=out_chs, has_expand=drop_path > 0)
        self.pre_norm = nn.BatchNorm2d(in_chs, eps=0.001)
        self.conv1_1x1 = nn.Conv2d(in_chs, out_chs * 4, 1, pad_mode="pad")
        self.norm1 = BatchNormAct2d(num_features=out_chs * 4)
        self.conv2_kxk = Conv2dSame4(in_channels=out_chs * 4)
        self.norm2 = BatchNormAct2d(num_features=out_chs * 4)
        self.se = SEModule(channels=out_chs * 4, rd_channels=out_chs // 4)
        self.conv3_1x1 = nn.Conv2d(out_chs * 4, out_chs, 1, pad_mode="pad", has_bias=True)
        self.drop_path = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        shortcut = self.shortcut(x)
        x = self.pre_norm(x)
        x = self.conv1_1x1(x)
        x = self.norm1(x)
        x = self.conv2_kxk(x)
        x = self.norm2(x)
        x = self.se(x)
        x = self.conv3_1x1(x)
        return self.drop_path(x) + shortcut


class MaxxVitBlock3(nn.Cell):
    def __init__(self, dim: int, dim_out: int, drop_path: float) -> None:
        super().__init__()
        self.conv = MbConvBlock3(in_chs=dim, out_chs=dim_out, drop_path=drop_path)
        self.attn_block = PartitionAttentionCl(
            dim=dim_out,
            drop_path=drop_path,
            key="height_lookup_4f9e512b",
            width_lookup_key="width_lookup_4f9e512b",
            width=13,
        )
        self.attn_grid = PartitionAttentionCl2(
            dim=dim_out,
            drop_path=drop_path,
            key="height_lookup_4f9e512b",
            width_lookup_key="width_lookup_4f9e512b",
            width=13,
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        x = x.transpose((0, 2, 3, 1))
        x = self.attn_block(x)
        x = self.attn_grid(x)
        return x.transpose((0, 3, 1, 2))


class MaxxVitStage2(nn.Cell):
    def __init__(
        self, in_chs: int, out_chs: int, depth: int, drop_path: tuple[Any, ...], drop_paths: tuple[Any, ...]
    ) -> None:
        super().__init__()
        self.blocks = nn.SequentialCell(
            [
                MaxxVitBlock3(dim=in_chs, dim_out=out_chs, drop_path=drop_path[0]),
                *[
                    MaxxVitBlock2(
                        dim=out_chs,
                        dim_out=out_chs,
                        drop_path=drop_paths[index],
                        key="height_lookup_4f9e512b",
                        width_lookup_key="width_lookup_4f9e512b",
                        width=13,
                    )
                    for index in range(depth - 1)
                ],
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.blocks(x)


class MaxxVit2(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.stem = Stem2(in_chs=channels, out_chs=64)
        self.stages = nn.SequentialCell(
            [
                MaxxVitStage2(
                    in_chs=64,
                    out_chs=64,
                    depth=2,
                    drop_path=(0.0, 0.019999999552965164),
                    drop_paths=(0.019999999552965164,),
                ),
                MaxxVitStage2(
                    in_chs=64,
                    out_chs=128,
                    depth=2,
                    drop_path=(0.03999999910593033, 0.05999999865889549),
                    drop_paths=(0.05999999865889549,),
                ),
                MaxxVitStage2(
                    in_chs=128,
                    out_chs=256,
                    depth=5,
                    drop_path=(
                        0.07999999821186066,
                        0.10000000894069672,
                        0.12000000476837158,
                        0.14000000059604645,
                        0.1599999964237213,
                    ),
                    drop_paths=(
                        0.10000000894069672,
                        0.12000000476837158,
                        0.14000000059604645,
                        0.1599999964237213,
                    ),
                ),
                MaxxVitStage2(
                    in_chs=256,
                    out_chs=512,
                    depth=2,
                    drop_path=(0.18000000715255737, 0.20000000298023224),
                    drop_paths=(0.20000000298023224,),
                ),
            ]
        )
        self.head = NormMlpClassifierHead(in_features=512, num_classes=num_classes)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        ported.require(height == 224)
        ported.require(width == 224)
        x = self.stem(x)
        x = self.stages(x)
        return self.head(x)


def build(config: ModelConfig) -> nn.Cell:
    case = ported_case(config, {"image_size": 64}, {"image_size": 32}, {"image_size": 224})
    if case == 0:
        return MaxxVit(
            config.num_classes,
            config.channels,
            img_size=64,
            key="height_lookup_adb4c312",
            width_lookup_key="width_lookup_adb4c312",
        )
    if case == 1:
        return MaxxVit(
            config.num_classes,
            config.channels,
            img_size=32,
            key="height_lookup_7bc18bb1",
            width_lookup_key="width_lookup_7bc18bb1",
        )
    return MaxxVit2(config.num_classes, config.channels)
