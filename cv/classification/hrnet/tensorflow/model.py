# Written by `trainzoo port`, which replaces this file only while it is unedited: e6e6df4e391d
"""hrnet in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.conv*.weight": init.scaled_normal(2, "fan_out"),
    "*.0.weight": init.scaled_normal(2, "fan_out"),
    "*.0.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class Bottleneck(keras.Layer):
    def __init__(self, planes: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = ported.Conv2D(planes, 3, padding=1, use_bias=False)
        self.bn2 = ported.BatchNorm()
        self.act2 = keras.layers.Activation("relu")
        self.conv3 = ported.Conv2D(planes * 4, 1, use_bias=False)
        self.bn3 = ported.BatchNorm()
        self.act3 = keras.layers.Activation("relu")
        self.downsample = ported.Sequential(ported.Conv2D(planes * 4, 1, use_bias=False), ported.BatchNorm())

    def call(self, x: tf.Tensor) -> tf.Tensor:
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


class BasicBlock(keras.Layer):
    def __init__(self, planes: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(planes, 3, padding=1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = ported.Conv2D(planes, 3, padding=1, use_bias=False)
        self.bn2 = ported.BatchNorm()
        self.act2 = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.conv1(x)
        y = self.bn1(y)
        y = self.act1(y)
        y = self.conv2(y)
        y = self.bn2(y)
        x = y + x
        return self.act2(x)


class Upsample(keras.Layer):
    def __init__(self, scale_factor: int) -> None:
        super().__init__()
        self.scale_factor = scale_factor

    def call(self, x: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(x)
        return ported.resize(x, (height * self.scale_factor, width * self.scale_factor), "nearest")


class HighResolutionModule(keras.Layer):
    def __init__(self, num_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.branches = [
            ported.Sequential(BasicBlock(planes=num_channels[0]), BasicBlock(planes=num_channels[0])),
            ported.Sequential(BasicBlock(planes=num_channels[1]), BasicBlock(planes=num_channels[1])),
        ]
        self.fuse_layers = [
            [
                keras.layers.Identity(),
                ported.Sequential(
                    ported.Conv2D(num_channels[0], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=2),
                ),
            ],
            [
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[1], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    )
                ),
                keras.layers.Identity(),
            ],
        ]
        self.fuse_act = keras.layers.Activation("relu")

    def call(self, x: Any) -> Any:
        y = self.branches[0](x[0])
        y2 = self.branches[1](x[1])
        y3 = self.fuse_layers[0][0](y)
        y3 = y3 + self.fuse_layers[0][1](y2)
        y = self.fuse_layers[1][0](y)
        y = y + self.fuse_layers[1][1](y2)
        return self.fuse_act(y3), self.fuse_act(y)


class HighResolutionModule2(keras.Layer):
    def __init__(self, num_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.branches = [
            ported.Sequential(BasicBlock(planes=num_channels[0]), BasicBlock(planes=num_channels[0])),
            ported.Sequential(BasicBlock(planes=num_channels[1]), BasicBlock(planes=num_channels[1])),
            ported.Sequential(BasicBlock(planes=num_channels[2]), BasicBlock(planes=num_channels[2])),
        ]
        self.fuse_layers = [
            [
                keras.layers.Identity(),
                ported.Sequential(
                    ported.Conv2D(num_channels[0], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=2),
                ),
                ported.Sequential(
                    ported.Conv2D(num_channels[0], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=4),
                ),
            ],
            [
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[1], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    )
                ),
                keras.layers.Identity(),
                ported.Sequential(
                    ported.Conv2D(num_channels[1], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=2),
                ),
            ],
            [
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[0], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    ),
                    ported.Sequential(
                        ported.Conv2D(num_channels[2], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    ),
                ),
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[2], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    )
                ),
                keras.layers.Identity(),
            ],
        ]
        self.fuse_act = keras.layers.Activation("relu")

    def call(self, x: Any) -> Any:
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


class HighResolutionModule3(keras.Layer):
    def __init__(self, num_channels: tuple[Any, ...]) -> None:
        super().__init__()
        self.branches = [
            ported.Sequential(BasicBlock(planes=num_channels[0]), BasicBlock(planes=num_channels[0])),
            ported.Sequential(BasicBlock(planes=num_channels[1]), BasicBlock(planes=num_channels[1])),
            ported.Sequential(BasicBlock(planes=num_channels[2]), BasicBlock(planes=num_channels[2])),
            ported.Sequential(BasicBlock(planes=num_channels[3]), BasicBlock(planes=num_channels[3])),
        ]
        self.fuse_layers = [
            [
                keras.layers.Identity(),
                ported.Sequential(
                    ported.Conv2D(num_channels[0], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=2),
                ),
                ported.Sequential(
                    ported.Conv2D(num_channels[0], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=4),
                ),
                ported.Sequential(
                    ported.Conv2D(num_channels[0], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=8),
                ),
            ],
            [
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[1], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    )
                ),
                keras.layers.Identity(),
                ported.Sequential(
                    ported.Conv2D(num_channels[1], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=2),
                ),
                ported.Sequential(
                    ported.Conv2D(num_channels[1], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=4),
                ),
            ],
            [
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[0], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    ),
                    ported.Sequential(
                        ported.Conv2D(num_channels[2], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    ),
                ),
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[2], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    )
                ),
                keras.layers.Identity(),
                ported.Sequential(
                    ported.Conv2D(num_channels[2], 1, use_bias=False),
                    ported.BatchNorm(),
                    Upsample(scale_factor=2),
                ),
            ],
            [
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[0], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    ),
                    ported.Sequential(
                        ported.Conv2D(num_channels[0], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    ),
                    ported.Sequential(
                        ported.Conv2D(num_channels[3], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    ),
                ),
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[1], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                        keras.layers.Activation("relu"),
                    ),
                    ported.Sequential(
                        ported.Conv2D(num_channels[3], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    ),
                ),
                ported.Sequential(
                    ported.Sequential(
                        ported.Conv2D(num_channels[3], 3, strides=2, padding=1, use_bias=False),
                        ported.BatchNorm(),
                    )
                ),
                keras.layers.Identity(),
            ],
        ]
        self.fuse_act = keras.layers.Activation("relu")

    def call(self, x: Any) -> Any:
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


class SelectAdaptivePool2d(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.reduce_mean(x, (1, 2), keepdims=True)
        return ported.flatten(tf.transpose(x, (0, 3, 1, 2)), 1, 3)


class HighResolutionNet(keras.Model):
    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(64, 3, strides=2, padding=1, use_bias=False)
        self.bn1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = ported.Conv2D(64, 3, strides=2, padding=1, use_bias=False)
        self.bn2 = ported.BatchNorm()
        self.act2 = keras.layers.Activation("relu")
        self.layer1 = ported.Sequential(Bottleneck(planes=32))
        self.transition1 = [
            ported.Sequential(
                ported.Conv2D(16, 3, padding=1, use_bias=False),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(32, 3, strides=2, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                )
            ),
        ]
        self.stage2 = [HighResolutionModule(num_channels=(16, 32))]
        self.transition2 = [
            keras.layers.Identity(),
            keras.layers.Identity(),
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(64, 3, strides=2, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                )
            ),
        ]
        self.stage3 = [HighResolutionModule2(num_channels=(16, 32, 64))]
        self.transition3 = [
            *[keras.layers.Identity() for _ in range(3)],
            ported.Sequential(
                ported.Sequential(
                    ported.Conv2D(128, 3, strides=2, padding=1, use_bias=False),
                    ported.BatchNorm(),
                    keras.layers.Activation("relu"),
                )
            ),
        ]
        self.stage4 = [HighResolutionModule3(num_channels=(16, 32, 64, 128))]
        self.incre_modules = [
            ported.Sequential(Bottleneck(planes=32)),
            ported.Sequential(Bottleneck(planes=64)),
            ported.Sequential(Bottleneck(planes=128)),
            ported.Sequential(Bottleneck(planes=256)),
        ]
        self.downsamp_modules = [
            ported.Sequential(
                ported.Conv2D(256, 3, strides=2, padding=1),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
            ported.Sequential(
                ported.Conv2D(512, 3, strides=2, padding=1),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
            ported.Sequential(
                ported.Conv2D(1024, 3, strides=2, padding=1),
                ported.BatchNorm(),
                keras.layers.Activation("relu"),
            ),
        ]
        self.final_layer = ported.Sequential(
            ported.Conv2D(2048, 1), ported.BatchNorm(), keras.layers.Activation("relu")
        )
        self.global_pool = SelectAdaptivePool2d()
        self.classifier = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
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


def build(config: ModelConfig) -> keras.Layer:
    return HighResolutionNet(config.num_classes)
