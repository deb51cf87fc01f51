# Written by `trainzoo port`, which replaces this file only while it is unedited: 0c96d06bdf4e
"""ghostnet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "conv_stem.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_dw.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_reduce.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_reduce.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_expand.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv_expand.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "conv_head.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "conv_head.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class GhostModule(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, ratio: int) -> None:
        super().__init__()
        self.out_chs = out_chs
        self.primary_conv = nn.SequentialCell(
            [
                nn.Conv2d(in_chs, out_chs // ratio, 1, pad_mode="pad"),
                nn.BatchNorm2d(out_chs // ratio),
                nn.ReLU(),
            ]
        )
        self.cheap_operation = nn.SequentialCell(
            [
                nn.Conv2d(
                    out_chs // ratio, out_chs // ratio, 3, pad_mode="pad", padding=1, group=out_chs // ratio
                ),
                nn.BatchNorm2d(out_chs // ratio),
                nn.ReLU(),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x1 = self.primary_conv(x)
        x2 = self.cheap_operation(x1)
        out = ops.cat([x1, x2], 1)
        return out[:, : self.out_chs]


class SqueezeExcite(nn.Cell):
    def __init__(self, in_chs: int, out_channels: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(in_chs, out_channels, 1, pad_mode="pad", has_bias=True)
        self.act1 = nn.ReLU()
        self.conv_expand = nn.Conv2d(out_channels, in_chs, 1, pad_mode="pad", has_bias=True)
        self.gate = nn.HSigmoid()

    def construct(self, x: Tensor) -> Tensor:
        x_se = ops.mean(x, (2, 3), keep_dims=True)
        x_se = self.conv_reduce(x_se)
        x_se = self.act1(x_se)
        x_se = self.conv_expand(x_se)
        return x * self.gate(x_se)


class GhostModule2(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int, ratio: int) -> None:
        super().__init__()
        self.out_chs = out_chs
        self.primary_conv = nn.SequentialCell(
            [
                nn.Conv2d(in_chs, out_chs // ratio, 1, pad_mode="pad"),
                nn.BatchNorm2d(out_chs // ratio),
                nn.Identity(),
            ]
        )
        self.cheap_operation = nn.SequentialCell(
            [
                nn.Conv2d(
                    out_chs // ratio, out_chs // ratio, 3, pad_mode="pad", padding=1, group=out_chs // ratio
                ),
                nn.BatchNorm2d(out_chs // ratio),
                nn.Identity(),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x1 = self.primary_conv(x)
        x2 = self.cheap_operation(x1)
        out = ops.cat([x1, x2], 1)
        return out[:, : self.out_chs]


class GhostBottleneck(nn.Cell):
    def __init__(
        self,
        in_chs: int,
        mid_chs: int,
        out_chs: int,
        dw_kernel_size: int,
        stride: int = 1,
        out_channels: int = 0,
    ) -> None:
        super().__init__()
        self.ghost1 = GhostModule(in_chs, out_chs=mid_chs, ratio=2)
        self.conv_dw = (
            nn.Conv2d(
                mid_chs,
                mid_chs,
                dw_kernel_size,
                stride=2,
                pad_mode="pad",
                padding=dw_kernel_size // 2,
                group=mid_chs,
            )
            if stride > 1
            else nn.Identity()
        )
        self.bn_dw = nn.BatchNorm2d(mid_chs) if stride > 1 else nn.Identity()
        self.se = (
            SqueezeExcite(in_chs=mid_chs, out_channels=out_channels) if out_channels > 0 else nn.Identity()
        )
        self.ghost2 = GhostModule2(in_chs=mid_chs, out_chs=out_chs, ratio=2)
        self.shortcut = (
            nn.SequentialCell(
                [
                    nn.Conv2d(
                        in_chs,
                        in_chs,
                        dw_kernel_size,
                        stride=stride,
                        pad_mode="pad",
                        padding=dw_kernel_size // 2,
                        group=in_chs,
                    ),
                    nn.BatchNorm2d(in_chs),
                    nn.Conv2d(in_chs, out_chs, 1, pad_mode="pad"),
                    nn.BatchNorm2d(out_chs),
                ]
            )
            if out_chs != in_chs
            else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
        y = self.ghost1(x)
        y = self.conv_dw(y)
        y = self.bn_dw(y)
        y = self.se(y)
        y = self.ghost2(y)
        return y + self.shortcut(x)


class BatchNormAct2d(nn.BatchNorm2d):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = super().construct(x)
        return self.act(x)


class ConvBnAct(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_chs, out_chs, 1, pad_mode="pad")
        self.bn1 = BatchNormAct2d(num_features=out_chs)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn1(x)


class GhostNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        in_chs = (
            (16,),
            (16,),
            (24,),
            (24,),
            (40,),
            (40,),
            (80, 80, 80, 80, 112),
            (112,),
            (160, 160, 160, 160),
        )
        mid_chs = (
            (16,),
            (48,),
            (72,),
            (72,),
            (120,),
            (240,),
            (200, 184, 184, 480, 672),
            (672,),
            (960, 960, 960, 960),
        )
        out_chs = (
            (16,),
            (24,),
            (24,),
            (40,),
            (40,),
            (80,),
            (80, 80, 80, 112, 112),
            (160,),
            (160, 160, 160, 160),
        )
        dw_kernel_sizes = (3, 3, 3, 5, 5, 3, 3, 5, 5)
        out_channels = ((0,), (0,), (0,), (20,), (32,), (0,), (0, 0, 0, 120, 168), (168,), (0, 240, 0, 240))
        depths = (1, 1, 1, 1, 1, 1, 5, 1, 4)
        super().__init__()
        self.conv_stem = nn.Conv2d(channels, 16, 3, stride=2, pad_mode="pad", padding=1)
        self.bn1 = nn.BatchNorm2d(16)
        self.act1 = nn.ReLU()
        self.blocks = nn.SequentialCell(
            [
                *[
                    nn.SequentialCell(
                        [
                            GhostBottleneck(
                                in_chs=in_chs[index][index2],
                                mid_chs=mid_chs[index][index2],
                                out_chs=out_chs[index][index2],
                                dw_kernel_size=dw_kernel_sizes[index],
                                stride=1 if index % 2 == 0 else 2,
                                out_channels=out_channels[index][index2],
                            )
                            for index2 in range(depths[index])
                        ]
                    )
                    for index in range(9)
                ],
                nn.SequentialCell([ConvBnAct(in_chs=160, out_chs=960)]),
            ]
        )
        self.conv_head = nn.Conv2d(960, 1280, 1, pad_mode="pad", has_bias=True)
        self.act2 = nn.ReLU()
        self.classifier = nn.Dense(1280, num_classes)
        self.dropout = nn.Dropout(p=0.2)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv_stem(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.blocks(x)
        x = ops.mean(x, (2, 3), keep_dims=True)
        x = self.conv_head(x)
        x = self.act2(x)
        x = ported.flatten(x, 1, 3)
        x = self.dropout(x)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Cell:
    return GhostNet(config.num_classes, config.channels)
