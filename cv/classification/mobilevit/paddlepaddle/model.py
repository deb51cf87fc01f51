# Written by `trainzoo port`, which replaces this file only while it is unedited: efe5a013e7a2
"""mobilevit in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, require
from trainzoo.networks.ported import paddlepaddle as ported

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


class BatchNormAct2d(nn.BatchNorm2D):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.Silu()

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return self.act(x)


class ConvNormAct(nn.Layer):
    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2D(
            in_channels,
            out_channels,
            kernel_size,
            stride=stride,
            padding=kernel_size // 2,
            groups=groups,
            bias_attr=False,
        )
        self.bn = BatchNormAct2d(num_features=out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class ConvNormAct2(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2D(in_channels, out_channels, 1, bias_attr=False)
        self.bn = nn.BatchNorm2D(out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class BottleneckBlock(nn.Layer):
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

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv1_1x1(x)
        y = self.conv2_kxk(y)
        y = self.conv3_1x1(y)
        return y + x


class BottleneckBlock2(nn.Layer):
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

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1_1x1(x)
        x = self.conv2_kxk(x)
        return self.conv3_1x1(x)


class Attention(nn.Layer):
    def __init__(self, dim: int, num_heads: int) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.head_dim = dim // num_heads
        self.attn_dim = dim
        self.qkv = nn.Linear(dim, dim * 3)
        self.proj = nn.Linear(dim, dim)
        self.attention = ported.Attention()

    def forward(self, x: Tensor) -> Tensor:
        B, N, _ = x.shape
        qkv = self.qkv(x).reshape((B, N, 3, self.num_heads, self.head_dim)).transpose((2, 0, 3, 1, 4))
        q, k, v = qkv.unbind(0)
        x = self.attention(q, k, v)
        x = x.transpose((0, 2, 1, 3)).reshape((B, N, self.attn_dim))
        return self.proj(x)


class Mlp(nn.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(in_features, hidden_features)
        self.act = nn.Silu()
        self.fc2 = nn.Linear(hidden_features, in_features)

    def forward(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class Block(nn.Layer):
    def __init__(self, dim: int, num_heads: int, mlp_ratio: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(dim)
        self.attn = Attention(dim, num_heads)
        self.norm2 = nn.LayerNorm(dim)
        self.mlp = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio))

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attn(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class MobileVitBlock(nn.Layer):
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
        self.conv_1x1 = nn.Conv2D(in_chs, transformer_dim, 1, bias_attr=False)
        self.transformer = nn.Sequential(
            *[
                Block(dim=transformer_dim, num_heads=num_heads, mlp_ratio=mlp_ratio)
                for _ in range(transformer_depth)
            ]
        )
        self.norm = nn.LayerNorm(transformer_dim)
        self.conv_proj = ConvNormAct(in_channels=transformer_dim, out_channels=out_chs, kernel_size=1)
        self.conv_fusion = ConvNormAct(
            in_channels=int(in_chs * mlp_ratio), out_channels=out_chs, kernel_size=3
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv_kxk(x)
        y = self.conv_1x1(y)
        B, C, H, W = y.shape
        size = int(-(-(H / 2) // 1)) * 2
        size2 = int(-(-(W / 2) // 1)) * 2
        size3 = size // 2
        size4 = size2 // 2
        num_patches = size3 * size4
        require(size == H)
        require(size2 == W)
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
        return self.conv_fusion(paddle.concat([x, y], 1))


class SelectAdaptivePool2d(nn.Layer):
    def forward(self, x: Tensor) -> Tensor:
        x = x.mean((2, 3), keepdim=True)
        return x.flatten(1, 3)


class ClassifierHead(nn.Layer):
    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Linear(in_features, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.global_pool(x)
        return self.fc(x)


class ByobNet(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.stem = ConvNormAct(in_channels=channels, out_channels=16, kernel_size=3, stride=2)
        self.stages = nn.Sequential(
            nn.Sequential(BottleneckBlock(in_chs=16, out_chs=16, bottle_ratio=2.0)),
            nn.Sequential(
                BottleneckBlock2(in_chs=16, out_chs=24, bottle_ratio=2.0),
                BottleneckBlock(in_chs=24, out_chs=24, bottle_ratio=2.0),
                BottleneckBlock(in_chs=24, out_chs=24, bottle_ratio=2.0),
            ),
            nn.Sequential(
                BottleneckBlock2(in_chs=24, out_chs=48, bottle_ratio=2.0),
                MobileVitBlock(
                    in_chs=48, out_chs=48, mlp_ratio=2.0, transformer_dim=64, transformer_depth=2, num_heads=4
                ),
            ),
            nn.Sequential(
                BottleneckBlock2(in_chs=48, out_chs=64, bottle_ratio=2.0),
                MobileVitBlock(
                    in_chs=64, out_chs=64, mlp_ratio=2.0, transformer_dim=80, transformer_depth=4, num_heads=4
                ),
            ),
            nn.Sequential(
                BottleneckBlock2(in_chs=64, out_chs=80, bottle_ratio=2.0),
                MobileVitBlock(
                    in_chs=80, out_chs=80, mlp_ratio=2.0, transformer_dim=96, transformer_depth=3, num_heads=4
                ),
            ),
        )
        self.final_conv = ConvNormAct(in_channels=80, out_channels=320, kernel_size=1)
        self.head = ClassifierHead(in_features=320, num_classes=num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = self.final_conv(x)
        return self.head(x)


def build(config: ModelConfig) -> nn.Layer:
    return ByobNet(config.num_classes, config.channels)
