# Written by `trainzoo port`, which replaces this file only while it is unedited: 4bc6507bcdcb
"""mobilevit in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "stem.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.conv1_1x1.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*_kxk.conv.weight": init.scaled_normal(2, "fan_in"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.0.0.conv3_1x1.bn.weight": init.constant(0.0),
    "*.1.conv3_1x1.bn.weight": init.constant(0.0),
    "*.2.conv3_1x1.bn.weight": init.constant(0.0),
    "*.conv_1x1.weight": init.scaled_normal(2, "fan_out"),
    "*.qkv.weight": init.normal(0.01),
    "*.bias": init.constant(0.0),
    "*.proj.weight": init.normal(0.01),
    "*.fc*.weight": init.normal(0.01),
}


class BatchNormAct2d(nn.BatchNorm2d):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.SiLU()

    def construct(self, x: Tensor) -> Tensor:
        x = super().construct(x)
        return self.act(x)


class ConvNormAct(nn.Cell):
    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels,
            out_channels,
            kernel_size,
            stride=stride,
            pad_mode="pad",
            padding=kernel_size // 2,
            group=groups,
        )
        self.bn = BatchNormAct2d(num_features=out_channels)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class ConvNormAct2(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, out_channels, 1, pad_mode="pad")
        self.bn = nn.BatchNorm2d(out_channels)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class BottleneckBlock(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, bottle_ratio: float) -> None:
        super().__init__()
        self.conv1_1x1 = ConvNormAct(
            in_channels=in_chs, out_channels=int(out_chs * bottle_ratio), kernel_size=1
        )
        self.conv2_kxk = ConvNormAct(
            in_channels=int(in_chs * bottle_ratio),
            out_channels=int(out_chs * bottle_ratio),
            kernel_size=3,
            groups=int(out_chs * bottle_ratio),
        )
        self.conv3_1x1 = ConvNormAct2(in_channels=int(in_chs * bottle_ratio), out_channels=out_chs)

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv1_1x1(x)
        y = self.conv2_kxk(y)
        y = self.conv3_1x1(y)
        return y + x


class BottleneckBlock2(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, bottle_ratio: float) -> None:
        super().__init__()
        self.conv1_1x1 = ConvNormAct(
            in_channels=in_chs, out_channels=int(in_chs * bottle_ratio), kernel_size=1
        )
        self.conv2_kxk = ConvNormAct(
            in_channels=int(in_chs * bottle_ratio),
            out_channels=int(in_chs * bottle_ratio),
            kernel_size=3,
            stride=2,
            groups=int(in_chs * bottle_ratio),
        )
        self.conv3_1x1 = ConvNormAct2(in_channels=int(in_chs * bottle_ratio), out_channels=out_chs)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1_1x1(x)
        x = self.conv2_kxk(x)
        return self.conv3_1x1(x)


class Attention(nn.Cell):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = dim // num_heads
        self.attn_dim = dim
        self.qkv = nn.Dense(dim, dim * 3)
        self.proj = nn.Dense(dim, dim)
        self.attention = ported.Attention()

    def construct(self, x: Tensor) -> Tensor:
        B, N, _ = x.shape
        qkv = self.qkv(x).reshape((B, N, 3, self.num_heads, self.head_dim)).transpose((2, 0, 3, 1, 4))
        q, k, v = ops.unstack(qkv, 0)
        x = self.attention(q, k, v)
        x = x.transpose((0, 2, 1, 3)).reshape((B, N, self.attn_dim))
        return self.proj(x)


class Mlp(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Dense(in_features, hidden_features)
        self.act = nn.SiLU()
        self.fc2 = nn.Dense(hidden_features, in_features)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class Block(nn.Cell):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.attn = Attention(dim, num_heads)
        self.norm2 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio))

    def construct(self, x: Tensor) -> Tensor:
        x = x + self.attn(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class MobileVitBlock(nn.Cell):
    def __init__(
        self,
        in_chs: int,
        out_chs: int,
        mlp_ratio: float,
        transformer_dim: int,
        transformer_depth: int,
        num_heads: int,
    ) -> None:
        super().__init__()
        self.patch_area = 4
        self.conv_kxk = ConvNormAct(in_channels=in_chs, out_channels=out_chs, kernel_size=3)
        self.conv_1x1 = nn.Conv2d(in_chs, transformer_dim, 1, pad_mode="pad")
        self.transformer = nn.SequentialCell(
            [
                Block(dim=transformer_dim, num_heads=num_heads, mlp_ratio=mlp_ratio)
                for _ in range(transformer_depth)
            ]
        )
        self.norm = nn.LayerNorm((transformer_dim,), epsilon=1e-05)
        self.conv_proj = ConvNormAct(in_channels=transformer_dim, out_channels=out_chs, kernel_size=1)
        self.conv_fusion = ConvNormAct(
            in_channels=int(in_chs * mlp_ratio), out_channels=out_chs, kernel_size=3
        )

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv_kxk(x)
        y = self.conv_1x1(y)
        B, C, H, W = y.shape
        size = int(-(-(H / 2) // 1)) * 2
        size2 = int(-(-(W / 2) // 1)) * 2
        size3 = size // 2
        size4 = size2 // 2
        num_patches = size3 * size4
        ported.require(size == H)
        ported.require(size2 == W)
        size = B * C * size3
        y = y.reshape((size, 2, size4, 2)).transpose((0, 2, 1, 3))
        y = (
            y.reshape((B, C, num_patches, self.patch_area))
            .transpose((0, 3, 2, 1))
            .reshape((B * self.patch_area, num_patches, -1))
        )
        y = self.transformer(y)
        y = self.norm(y)
        y = y.reshape((B, self.patch_area, num_patches, -1))
        y = y.transpose((0, 3, 2, 1)).reshape((size, size4, 2, 2))
        y = y.transpose((0, 2, 1, 3)).reshape((B, C, size3 * 2, size4 * 2))
        y = self.conv_proj(y)
        return self.conv_fusion(ops.cat([x, y], 1))


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class ClassifierHead(nn.Cell):
    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Dense(in_features, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.global_pool(x)
        return self.fc(x)


class ByobNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.stem = ConvNormAct(in_channels=channels, out_channels=16, kernel_size=3, stride=2)
        self.stages = nn.SequentialCell(
            [
                nn.SequentialCell([BottleneckBlock(in_chs=16, out_chs=16, bottle_ratio=2.0)]),
                nn.SequentialCell(
                    [
                        BottleneckBlock2(in_chs=16, out_chs=24, bottle_ratio=2.0),
                        BottleneckBlock(in_chs=24, out_chs=24, bottle_ratio=2.0),
                        BottleneckBlock(in_chs=24, out_chs=24, bottle_ratio=2.0),
                    ]
                ),
                nn.SequentialCell(
                    [
                        BottleneckBlock2(in_chs=24, out_chs=48, bottle_ratio=2.0),
                        MobileVitBlock(
                            in_chs=48,
                            out_chs=48,
                            mlp_ratio=2.0,
                            transformer_dim=64,
                            transformer_depth=2,
                            num_heads=4,
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        BottleneckBlock2(in_chs=48, out_chs=64, bottle_ratio=2.0),
                        MobileVitBlock(
                            in_chs=64,
                            out_chs=64,
                            mlp_ratio=2.0,
                            transformer_dim=80,
                            transformer_depth=4,
                            num_heads=4,
                        ),
                    ]
                ),
                nn.SequentialCell(
                    [
                        BottleneckBlock2(in_chs=64, out_chs=80, bottle_ratio=2.0),
                        MobileVitBlock(
                            in_chs=80,
                            out_chs=80,
                            mlp_ratio=2.0,
                            transformer_dim=96,
                            transformer_depth=3,
                            num_heads=4,
                        ),
                    ]
                ),
            ]
        )
        self.final_conv = ConvNormAct(in_channels=80, out_channels=320, kernel_size=1)
        self.head = ClassifierHead(in_features=320, num_classes=num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = self.final_conv(x)
        return self.head(x)


def build(config: ModelConfig) -> nn.Cell:
    return ByobNet(config.num_classes, config.channels)
