# Written by `trainzoo port`, which replaces this file only while it is unedited: cffa008ff7ed
"""convnext_v2 in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "stem.0.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.conv_dw.weight": init.normal(0.02),
    "*.fc*.weight": init.normal(0.02),
    "*.downsample.1.weight": init.normal(0.02),
}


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


class GlobalResponseNorm(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.eps = 1e-06
        self.weight = ported.parameter((dim,), 0.0)
        self.bias = ported.parameter((dim,), 0.0)

    def construct(self, x: Tensor) -> Tensor:
        x_g = ops.sqrt(ops.clamp(ops.sum(ops.square(x), (1, 2), keepdim=True), 1e-30, None))
        x_n = x_g / (ops.mean(x_g, 3, keep_dims=True) + self.eps)
        x_n = self.weight.reshape((1, 1, 1, -1)) * (x * x_n)
        return x + (self.bias.reshape((1, 1, 1, -1)) + x_n)


class GlobalResponseNormMlp(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Dense(in_features, hidden_features)
        self.act = nn.GELU(approximate=False)
        self.grn = GlobalResponseNorm(dim=hidden_features)
        self.fc2 = nn.Dense(hidden_features, in_features)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        x = self.grn(x)
        return self.fc2(x)


class ConvNeXtBlock(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, mlp_ratio: int, drop_path: float) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(in_chs, out_chs, 7, pad_mode="pad", padding=3, group=out_chs, has_bias=True)
        self.norm = nn.LayerNorm((in_chs,), epsilon=1e-06)
        self.mlp = GlobalResponseNormMlp(in_features=in_chs, hidden_features=in_chs * mlp_ratio)
        self.drop_path = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv_dw(x)
        y = y.transpose((0, 2, 3, 1))
        y = self.norm(y)
        y = self.mlp(y)
        y = y.transpose((0, 3, 1, 2))
        return self.drop_path(y) + x


class ConvNeXtStage(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, depth: int, drop_path_rates: tuple[Any, ...]) -> None:
        super().__init__()
        self.downsample = (
            nn.SequentialCell(
                [
                    LayerNorm2d(num_channels=in_chs),
                    nn.Conv2d(in_chs, out_chs, 2, stride=2, pad_mode="pad", has_bias=True),
                ]
            )
            if drop_path_rates[0] > 0
            else nn.Identity()
        )
        self.blocks = nn.SequentialCell(
            [
                ConvNeXtBlock(in_chs=out_chs, out_chs=out_chs, mlp_ratio=4, drop_path=drop_path_rates[index])
                for index in range(depth)
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class NormMlpClassifierHead(nn.Cell):
    def __init__(self, in_features: int, num_classes: int) -> None:
        super().__init__()
        self.norm = LayerNorm2d(num_channels=in_features)
        self.fc = nn.Dense(in_features, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        x = self.norm(x)
        x = ported.flatten(x, 1, 3)
        return self.fc(x)


class ConvNeXt(nn.Cell):
    def __init__(
        self, num_classes: int, channels: int, depths: tuple[Any, ...], dims: tuple[Any, ...]
    ) -> None:
        super().__init__()
        self.stem = nn.SequentialCell(
            [
                nn.Conv2d(channels, dims[0], 4, stride=4, pad_mode="pad", has_bias=True),
                LayerNorm2d(num_channels=dims[0]),
            ]
        )
        self.stages = nn.SequentialCell(
            [
                ConvNeXtStage(
                    in_chs=dims[0],
                    out_chs=dims[0],
                    depth=depths[0],
                    drop_path_rates=(0.0, 0.0058823530562222, 0.0117647061124444),
                ),
                ConvNeXtStage(
                    in_chs=dims[0],
                    out_chs=dims[1],
                    depth=depths[1],
                    drop_path_rates=(0.01764705963432789, 0.0235294122248888, 0.029411764815449715),
                ),
                ConvNeXtStage(
                    in_chs=dims[1],
                    out_chs=dims[2],
                    depth=depths[2],
                    drop_path_rates=(
                        0.03529411926865578,
                        0.04117647185921669,
                        0.0470588244497776,
                        0.052941177040338516,
                        0.05882352963089943,
                        0.06470588594675064,
                        0.07058823853731155,
                        0.07647059112787247,
                        0.08235294371843338,
                    ),
                ),
                ConvNeXtStage(
                    in_chs=dims[2],
                    out_chs=dims[3],
                    depth=depths[3],
                    drop_path_rates=(0.0882352963089943, 0.0941176488995552, 0.10000000149011612),
                ),
            ]
        )
        self.head = NormMlpClassifierHead(in_features=dims[3], num_classes=num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        return self.head(x)


def build(config: ModelConfig) -> nn.Cell:
    return ConvNeXt(config.num_classes, config.channels, depths=(3, 3, 9, 3), dims=(96, 192, 384, 768))
