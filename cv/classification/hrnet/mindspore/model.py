# Written by `trainzoo port`, which replaces this file only while it is unedited: feae4b61e1c6
"""hrnet in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.0.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Bottleneck(nn.Cell):
    def __init__(self, inplanes: int, planes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inplanes, planes, 1, pad_mode="pad")
        self.bn1 = nn.BatchNorm2d(planes)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(planes, planes, 3, pad_mode="pad", padding=1)
        self.bn2 = nn.BatchNorm2d(planes)
        self.act2 = nn.ReLU()
        self.conv3 = nn.Conv2d(planes, planes * 4, 1, pad_mode="pad")
        self.bn3 = nn.BatchNorm2d(planes * 4)
        self.act3 = nn.ReLU()
        self.downsample = nn.SequentialCell(
            [nn.Conv2d(inplanes, planes * 4, 1, pad_mode="pad"), nn.BatchNorm2d(planes * 4)]
        )

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv1(x)
        y = self.bn1(y)
        y = self.act1(y)
        y = self.conv2(y)
        y = self.bn2(y)
        y = self.act2(y)
        y = self.conv3(y)
        y = self.bn3(y)
        shortcut = self.downsample(x)
        x = y + shortcut
        return self.act3(x)


class BasicBlock(nn.Cell):
    def __init__(self, inplanes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inplanes, inplanes, 3, pad_mode="pad", padding=1)
        self.bn1 = nn.BatchNorm2d(inplanes)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(inplanes, inplanes, 3, pad_mode="pad", padding=1)
        self.bn2 = nn.BatchNorm2d(inplanes)
        self.act2 = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        y = self.conv1(x)
        y = self.bn1(y)
        y = self.act1(y)
        y = self.conv2(y)
        y = self.bn2(y)
        x = y + x
        return self.act2(x)


class Upsample(nn.Cell):
    def __init__(self, scale_factor: int) -> None:
        super().__init__()
        self.scale_factor = scale_factor

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        return ported.resize(x, (height * self.scale_factor, width * self.scale_factor), "nearest")


class HighResolutionModule(nn.Cell):
    def __init__(self, num_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.branches = nn.CellList(
            [
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[0]), BasicBlock(inplanes=num_channels[0])]
                ),
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[1]), BasicBlock(inplanes=num_channels[1])]
                ),
            ]
        )
        self.fuse_layers = nn.CellList(
            [
                nn.CellList(
                    [
                        nn.Identity(),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[1], num_channels[0], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[0]),
                                Upsample(scale_factor=2),
                            ]
                        ),
                    ]
                ),
                nn.CellList(
                    [
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[1],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[1]),
                                    ]
                                )
                            ]
                        ),
                        nn.Identity(),
                    ]
                ),
            ]
        )
        self.fuse_act = nn.ReLU()

    def construct(self, x: Any) -> Any:
        y = self.branches[0](x[0])
        y2 = self.branches[1](x[1])
        y3 = self.fuse_layers[0][0](y)
        y3 = y3 + self.fuse_layers[0][1](y2)
        y = self.fuse_layers[1][0](y)
        y = y + self.fuse_layers[1][1](y2)
        return self.fuse_act(y3), self.fuse_act(y)


class HighResolutionModule2(nn.Cell):
    def __init__(self, num_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.branches = nn.CellList(
            [
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[0]), BasicBlock(inplanes=num_channels[0])]
                ),
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[1]), BasicBlock(inplanes=num_channels[1])]
                ),
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[2]), BasicBlock(inplanes=num_channels[2])]
                ),
            ]
        )
        self.fuse_layers = nn.CellList(
            [
                nn.CellList(
                    [
                        nn.Identity(),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[1], num_channels[0], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[0]),
                                Upsample(scale_factor=2),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[2], num_channels[0], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[0]),
                                Upsample(scale_factor=4),
                            ]
                        ),
                    ]
                ),
                nn.CellList(
                    [
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[1],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[1]),
                                    ]
                                )
                            ]
                        ),
                        nn.Identity(),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[2], num_channels[1], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[1]),
                                Upsample(scale_factor=2),
                            ]
                        ),
                    ]
                ),
                nn.CellList(
                    [
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[0],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[0]),
                                        nn.ReLU(),
                                    ]
                                ),
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[2],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[2]),
                                    ]
                                ),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[1],
                                            num_channels[2],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[2]),
                                    ]
                                )
                            ]
                        ),
                        nn.Identity(),
                    ]
                ),
            ]
        )
        self.fuse_act = nn.ReLU()

    def construct(self, x: Any) -> Any:
        y = self.branches[0](x[0])
        y2 = self.branches[1](x[1])
        y3 = self.branches[2](x[2])
        y4 = self.fuse_layers[0][0](y)
        y4 = y4 + self.fuse_layers[0][1](y2) + self.fuse_layers[0][2](y3)
        y5 = self.fuse_layers[1][0](y)
        y5 = y5 + self.fuse_layers[1][1](y2) + self.fuse_layers[1][2](y3)
        y = self.fuse_layers[2][0](y)
        y = y + self.fuse_layers[2][1](y2) + self.fuse_layers[2][2](y3)
        return self.fuse_act(y4), self.fuse_act(y5), self.fuse_act(y)


class HighResolutionModule3(nn.Cell):
    def __init__(self, num_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.branches = nn.CellList(
            [
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[0]), BasicBlock(inplanes=num_channels[0])]
                ),
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[1]), BasicBlock(inplanes=num_channels[1])]
                ),
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[2]), BasicBlock(inplanes=num_channels[2])]
                ),
                nn.SequentialCell(
                    [BasicBlock(inplanes=num_channels[3]), BasicBlock(inplanes=num_channels[3])]
                ),
            ]
        )
        self.fuse_layers = nn.CellList(
            [
                nn.CellList(
                    [
                        nn.Identity(),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[1], num_channels[0], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[0]),
                                Upsample(scale_factor=2),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[2], num_channels[0], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[0]),
                                Upsample(scale_factor=4),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[3], num_channels[0], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[0]),
                                Upsample(scale_factor=8),
                            ]
                        ),
                    ]
                ),
                nn.CellList(
                    [
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[1],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[1]),
                                    ]
                                )
                            ]
                        ),
                        nn.Identity(),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[2], num_channels[1], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[1]),
                                Upsample(scale_factor=2),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[3], num_channels[1], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[1]),
                                Upsample(scale_factor=4),
                            ]
                        ),
                    ]
                ),
                nn.CellList(
                    [
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[0],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[0]),
                                        nn.ReLU(),
                                    ]
                                ),
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[2],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[2]),
                                    ]
                                ),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[1],
                                            num_channels[2],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[2]),
                                    ]
                                )
                            ]
                        ),
                        nn.Identity(),
                        nn.SequentialCell(
                            [
                                nn.Conv2d(num_channels[3], num_channels[2], 1, pad_mode="pad"),
                                nn.BatchNorm2d(num_channels[2]),
                                Upsample(scale_factor=2),
                            ]
                        ),
                    ]
                ),
                nn.CellList(
                    [
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[0],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[0]),
                                        nn.ReLU(),
                                    ]
                                ),
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[0],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[0]),
                                        nn.ReLU(),
                                    ]
                                ),
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[0],
                                            num_channels[3],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[3]),
                                    ]
                                ),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[1],
                                            num_channels[1],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[1]),
                                        nn.ReLU(),
                                    ]
                                ),
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[1],
                                            num_channels[3],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[3]),
                                    ]
                                ),
                            ]
                        ),
                        nn.SequentialCell(
                            [
                                nn.SequentialCell(
                                    [
                                        nn.Conv2d(
                                            num_channels[2],
                                            num_channels[3],
                                            3,
                                            stride=2,
                                            pad_mode="pad",
                                            padding=1,
                                        ),
                                        nn.BatchNorm2d(num_channels[3]),
                                    ]
                                )
                            ]
                        ),
                        nn.Identity(),
                    ]
                ),
            ]
        )
        self.fuse_act = nn.ReLU()

    def construct(self, x: Any) -> Any:
        y = self.branches[0](x[0])
        y2 = self.branches[1](x[1])
        y3 = self.branches[2](x[2])
        y4 = self.branches[3](x[3])
        y5 = self.fuse_layers[0][0](y)
        y5 = y5 + self.fuse_layers[0][1](y2) + self.fuse_layers[0][2](y3)
        y5 = y5 + self.fuse_layers[0][3](y4)
        y6 = self.fuse_layers[1][0](y)
        y6 = y6 + self.fuse_layers[1][1](y2) + self.fuse_layers[1][2](y3)
        y6 = y6 + self.fuse_layers[1][3](y4)
        y7 = self.fuse_layers[2][0](y)
        y7 = y7 + self.fuse_layers[2][1](y2) + self.fuse_layers[2][2](y3)
        y7 = y7 + self.fuse_layers[2][3](y4)
        y = self.fuse_layers[3][0](y)
        y = y + self.fuse_layers[3][1](y2) + self.fuse_layers[3][2](y3)
        y = y + self.fuse_layers[3][3](y4)
        return self.fuse_act(y5), self.fuse_act(y6), self.fuse_act(y7), self.fuse_act(y)


class SelectAdaptivePool2d(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        x = ops.mean(x, (2, 3), keep_dims=True)
        return ported.flatten(x, 1, 3)


class HighResolutionNet(nn.Cell):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(channels, 64, 3, stride=2, pad_mode="pad", padding=1)
        self.bn1 = nn.BatchNorm2d(64)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(64, 64, 3, stride=2, pad_mode="pad", padding=1)
        self.bn2 = nn.BatchNorm2d(64)
        self.act2 = nn.ReLU()
        self.layer1 = nn.SequentialCell([Bottleneck(inplanes=64, planes=32)])
        self.transition1 = nn.CellList(
            [
                nn.SequentialCell(
                    [nn.Conv2d(128, 16, 3, pad_mode="pad", padding=1), nn.BatchNorm2d(16), nn.ReLU()]
                ),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(128, 32, 3, stride=2, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(32),
                                nn.ReLU(),
                            ]
                        )
                    ]
                ),
            ]
        )
        self.stage2 = nn.CellList([HighResolutionModule(num_channels=(16, 32))])
        self.transition2 = nn.CellList(
            [
                nn.Identity(),
                nn.Identity(),
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(32, 64, 3, stride=2, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(64),
                                nn.ReLU(),
                            ]
                        )
                    ]
                ),
            ]
        )
        self.stage3 = nn.CellList([HighResolutionModule2(num_channels=(16, 32, 64))])
        self.transition3 = nn.CellList(
            [
                *[nn.Identity() for _ in range(3)],
                nn.SequentialCell(
                    [
                        nn.SequentialCell(
                            [
                                nn.Conv2d(64, 128, 3, stride=2, pad_mode="pad", padding=1),
                                nn.BatchNorm2d(128),
                                nn.ReLU(),
                            ]
                        )
                    ]
                ),
            ]
        )
        self.stage4 = nn.CellList([HighResolutionModule3(num_channels=(16, 32, 64, 128))])
        self.incre_modules = nn.CellList(
            [
                nn.SequentialCell([Bottleneck(inplanes=16, planes=32)]),
                nn.SequentialCell([Bottleneck(inplanes=32, planes=64)]),
                nn.SequentialCell([Bottleneck(inplanes=64, planes=128)]),
                nn.SequentialCell([Bottleneck(inplanes=128, planes=256)]),
            ]
        )
        self.downsamp_modules = nn.CellList(
            [
                nn.SequentialCell(
                    [
                        nn.Conv2d(128, 256, 3, stride=2, pad_mode="pad", padding=1, has_bias=True),
                        nn.BatchNorm2d(256),
                        nn.ReLU(),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.Conv2d(256, 512, 3, stride=2, pad_mode="pad", padding=1, has_bias=True),
                        nn.BatchNorm2d(512),
                        nn.ReLU(),
                    ]
                ),
                nn.SequentialCell(
                    [
                        nn.Conv2d(512, 1024, 3, stride=2, pad_mode="pad", padding=1, has_bias=True),
                        nn.BatchNorm2d(1024),
                        nn.ReLU(),
                    ]
                ),
            ]
        )
        self.final_layer = nn.SequentialCell(
            [nn.Conv2d(1024, 2048, 1, pad_mode="pad", has_bias=True), nn.BatchNorm2d(2048), nn.ReLU()]
        )
        self.global_pool = SelectAdaptivePool2d()
        self.classifier = nn.Dense(2048, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.act1(x)
        x = self.conv2(x)
        x = self.bn2(x)
        x = self.act2(x)
        x = self.layer1(x)
        xl = self.transition1[1](x)
        x, xl = self.stage2[0]([self.transition1[0](x), xl])
        xl2 = self.transition2[2](xl)
        x, xl, xl2 = self.stage3[0]([x, xl, xl2])
        xl3 = self.transition3[3](xl2)
        x, xl, xl2, xl3 = self.stage4[0]([x, xl, xl2, xl3])
        y = self.incre_modules[0](x)
        xl = self.downsamp_modules[1](self.incre_modules[1](xl) + self.downsamp_modules[0](y))
        xl2 = self.downsamp_modules[2](self.incre_modules[2](xl2) + xl)
        y = self.incre_modules[3](xl3) + xl2
        y = self.final_layer(y)
        x = self.global_pool(y)
        return self.classifier(x)


def build(config: ModelConfig) -> nn.Cell:
    return HighResolutionNet(config.num_classes, config.channels)
