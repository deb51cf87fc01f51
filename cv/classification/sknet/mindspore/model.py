# Written by `trainzoo port`, which replaces this file only while it is unedited: 5e4417c4b90c
"""sknet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv.weight": init.scaled_normal(2, "fan_out"),
    "*.fc_reduce.weight": init.scaled_normal(2, "fan_out"),
    "*.fc_select.weight": init.scaled_normal(2, "fan_out"),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "fc.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "fc.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(nn.BatchNorm2d):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features)
        self.act = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = super().construct(x)
        return self.act(x)


class ConvNormAct(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            in_channels, out_channels, 3, stride=stride, pad_mode="pad", padding=dilation, dilation=dilation
        )
        self.bn = BatchNormAct2d(num_features=out_channels)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class SelectiveKernelAttn(nn.Cell):
    def __init__(self, channels: int, attn_channels: int) -> None:
        super().__init__()
        self.fc_reduce = nn.Conv2d(channels, attn_channels, 1, pad_mode="pad")
        self.bn = nn.BatchNorm2d(attn_channels)
        self.act = nn.ReLU()
        self.fc_select = nn.Conv2d(attn_channels, channels * 2, 1, pad_mode="pad")

    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(ops.sum(x, 1), (2, 3), keep_dims=True)
        x = self.fc_reduce(x)
        x = self.bn(x)
        x = self.act(x)
        x = self.fc_select(x)
        B, C, H, W = x.shape
        x = x.reshape((B, 2, C // 2, H, W))
        return ops.softmax(x, 1)


class SelectiveKernel(nn.Cell):
    def __init__(self, in_channels: int, out_channels: int, attn_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.size = in_channels // 2
        self.paths = nn.CellList(
            [
                ConvNormAct(in_channels=in_channels // 2, out_channels=out_channels, stride=stride),
                ConvNormAct(
                    in_channels=in_channels // 2, out_channels=out_channels, stride=stride, dilation=2
                ),
            ]
        )
        self.attn = SelectiveKernelAttn(channels=out_channels, attn_channels=attn_channels)

    def construct(self, x: Tensor) -> Tensor:
        x, split = ops.split(x, [self.size, self.size], 1)
        x_paths = self.paths[1](split)
        x = ops.stack([self.paths[0](x), x_paths], 1)
        x_attn = self.attn(x)
        x = x * x_attn
        return ops.sum(x, 1)


class ConvNormAct2(nn.Cell):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_channels, in_channels, 3, pad_mode="pad", padding=1)
        self.bn = nn.BatchNorm2d(in_channels)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class SelectiveKernelBasic(nn.Cell):
    def __init__(self, inplanes: int, planes: int, attn_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = SelectiveKernel(
            in_channels=inplanes, out_channels=planes, attn_channels=attn_channels, stride=stride
        )
        self.conv2 = ConvNormAct2(in_channels=planes)
        self.act = nn.ReLU()
        self.downsample = (
            nn.SequentialCell(
                [nn.Conv2d(inplanes, planes, 1, stride=2, pad_mode="pad"), nn.BatchNorm2d(planes)]
            )
            if stride > 1
            else nn.Identity()
        )

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv1(x)
        y = self.conv2(y)
        shortcut = self.downsample(x)
        x = y + shortcut
        return self.act(x)


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class ResNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int, base_width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, base_width, 7, stride=2, pad_mode="pad", padding=3)
        self.bn1 = nn.BatchNorm2d(base_width)
        self.act1 = nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, 2, pad_mode="pad", padding=1)
        self.layer1 = nn.SequentialCell(
            [
                SelectiveKernelBasic(inplanes=base_width, planes=base_width, attn_channels=16),
                SelectiveKernelBasic(inplanes=base_width, planes=base_width, attn_channels=16),
            ]
        )
        self.layer2 = nn.SequentialCell(
            [
                SelectiveKernelBasic(inplanes=base_width, planes=base_width * 2, attn_channels=16, stride=2),
                SelectiveKernelBasic(inplanes=base_width * 2, planes=base_width * 2, attn_channels=16),
            ]
        )
        self.layer3 = nn.SequentialCell(
            [
                SelectiveKernelBasic(
                    inplanes=base_width * 2, planes=base_width * 4, attn_channels=32, stride=2
                ),
                SelectiveKernelBasic(inplanes=base_width * 4, planes=base_width * 4, attn_channels=32),
            ]
        )
        self.layer4 = nn.SequentialCell(
            [
                SelectiveKernelBasic(inplanes=base_width * 4, planes=512, attn_channels=base_width, stride=2),
                SelectiveKernelBasic(inplanes=512, planes=512, attn_channels=base_width),
            ]
        )
        self.global_pool = SelectAdaptivePool2d()
        self.fc = nn.Dense(512, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.maxpool(x)
        x = self.layer1(x)
        x = self.layer2(x)
        x = self.layer3(x)
        x = self.layer4(x)
        x = self.global_pool(x)
        return self.fc(x)


def build(config: ModelConfig) -> nn.Cell:
    return ResNet(config.num_classes, config.channels, base_width=64)
