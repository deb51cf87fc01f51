# Written by `trainzoo port`, which replaces this file only while it is unedited: 1d69ce675646
"""poolformer in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "*.conv.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.fc*.weight": init.normal(0.02),
}


class Stem(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels, out_channels, 7, stride=4, pad_mode="pad", padding=2, has_bias=True
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.conv(x)


class Downsampling(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels, out_channels, 3, stride=2, pad_mode="pad", padding=1, has_bias=True
        )

    def construct(self, x: Tensor) -> Tensor:
        return self.conv(x)


class Pooling(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        y = ported.avg_pool2d(x, 3, 1, 1, count_padding=False)
        return y - x


class Scale(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.scale = ported.parameter((dim,), 1e-05)

    def construct(self, x: Tensor) -> Tensor:
        return x * self.scale.reshape((self.dim, 1, 1))


class Mlp(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(in_features, hidden_features, 1, pad_mode="pad", has_bias=True)
        self.act = nn.GELU(approximate=False)
        self.fc2 = nn.Conv2d(hidden_features, in_features, 1, pad_mode="pad", has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class MetaFormerBlock(nn.Cell):
    def __init__(self, dim: int, drop_path: float) -> None:
        super().__init__()
        self.norm1 = nn.GroupNorm(1, dim)
        self.token_mixer = Pooling()
        self.drop_path1 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.layer_scale1 = Scale(dim)
        self.norm2 = nn.GroupNorm(1, dim)
        self.mlp = Mlp(in_features=dim, hidden_features=dim * 4)
        self.drop_path2 = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.layer_scale2 = Scale(dim)

    def construct(self, x: Tensor) -> Tensor:
        layer_scale1 = self.layer_scale1(self.drop_path1(self.token_mixer(self.norm1(x))))
        x = x + layer_scale1
        layer_scale2 = self.layer_scale2(self.drop_path2(self.mlp(self.norm2(x))))
        return x + layer_scale2


class MetaFormerStage(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, depth: int, dp_rates: tuple[Any, ...]) -> None:
        super().__init__()
        self.downsample = (
            Downsampling(in_channels=in_chs, out_channels=out_chs) if dp_rates[0] > 0 else nn.Identity()
        )
        self.blocks = nn.SequentialCell(
            [MetaFormerBlock(dim=out_chs, drop_path=dp_rates[index]) for index in range(depth)]
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class LayerNorm2d(nn.Cell):
    def __init__(self, num_channels: int) -> None:
        super().__init__()
        self.eps = 1e-06
        self.weight = ported.parameter((num_channels,), 1.0)
        self.bias = ported.parameter((num_channels,), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        x = x.transpose((0, 2, 3, 1))
        x = ported.layer_norm(x, self.weight, self.bias, self.eps)
        return x.transpose((0, 3, 1, 2))


class Head(nn.Cell):
    def __init__(self, out_features: int) -> None:
        super().__init__()
        self.norm = LayerNorm2d(num_channels=512)
        self.fc = nn.Dense(512, out_features)


class MetaFormer(nn.Cell):
    def __init__(
        self, num_classes: int, channels: int, depths: tuple[Any, ...], dims: tuple[Any, ...]
    ) -> None:
        super().__init__()
        self.stem = Stem(in_channels=channels, out_channels=dims[0])
        self.stages = nn.SequentialCell(
            [
                MetaFormerStage(
                    in_chs=dims[0], out_chs=dims[0], depth=depths[0], dp_rates=(0.0, 0.00909090880304575)
                ),
                MetaFormerStage(
                    in_chs=dims[0],
                    out_chs=dims[1],
                    depth=depths[1],
                    dp_rates=(0.0181818176060915, 0.027272727340459824),
                ),
                MetaFormerStage(
                    in_chs=dims[1],
                    out_chs=dims[2],
                    depth=depths[2],
                    dp_rates=(
                        0.036363635212183,
                        0.045454543083906174,
                        0.054545458406209946,
                        0.06363636255264282,
                        0.0727272778749466,
                        0.08181818574666977,
                    ),
                ),
                MetaFormerStage(
                    in_chs=dims[2],
                    out_chs=dims[3],
                    depth=depths[3],
                    dp_rates=(0.09090909361839294, 0.10000000149011612),
                ),
            ]
        )
        self.head = Head(out_features=num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = ops.mean(x, (2, 3), keep_dims=True)
        x = self.head.norm(x)
        x = ported.flatten(x, 1, 3)
        return self.head.fc(x)


def build(config: ModelConfig) -> nn.Cell:
    return MetaFormer(config.num_classes, config.channels, depths=(2, 2, 6, 2), dims=(64, 128, 320, 512))
