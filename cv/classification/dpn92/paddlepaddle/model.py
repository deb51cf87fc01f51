# Written by `trainzoo port`, which replaces this file only while it is unedited: 0a557e42dfca
"""dpn92 in PaddlePaddle, ported from ../pytorch/model.py."""

from __future__ import annotations

import paddle
from paddle import Tensor, nn

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init

NATIVE_INIT = {
    "*.conv.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "classifier.bias": init.scaled_uniform(1 / 3, "fan_in"),
}


class BatchNormAct2d(nn.BatchNorm2D):
    def __init__(self, num_features: int) -> None:
        super().__init__(num_features, epsilon=0.001)
        self.act = nn.ReLU()

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        return self.act(x)


class ConvNormAct(nn.Layer):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2D(in_channels, out_channels, 7, stride=2, padding=3, bias_attr=False)
        self.bn = BatchNormAct2d(num_features=out_channels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.bn(x)


class BnActConv2d(nn.Layer):
    def __init__(
        self, in_chs: int, out_chs: int, kernel_size: int = 1, stride: int = 1, groups: int = 1
    ) -> None:
        super().__init__()
        self.bn = BatchNormAct2d(num_features=in_chs)
        self.conv = nn.Conv2D(
            in_chs,
            out_chs,
            kernel_size,
            stride=stride,
            padding=kernel_size // 2,
            groups=groups,
            bias_attr=False,
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(self.bn(x))


class DualPathBlock(nn.Layer):
    def __init__(
        self, in_chs: int, num_1x1_a: int, num_1x1_c: int, inc: int, has_c1x1_w_s1: bool = False
    ) -> None:
        super().__init__()
        self.num_1x1_c = num_1x1_c
        self.c1x1_w_s1 = BnActConv2d(in_chs, out_chs=288) if has_c1x1_w_s1 else nn.Identity()
        self.c1x1_a = BnActConv2d(in_chs, out_chs=num_1x1_a)
        self.c3x3_b = BnActConv2d(in_chs=num_1x1_a, out_chs=num_1x1_a, kernel_size=3, groups=32)
        self.c1x1_c = BnActConv2d(in_chs=num_1x1_a, out_chs=num_1x1_c + inc)

    def forward(self, x: Tensor) -> Tensor:
        x_s = self.c1x1_w_s1(x)
        x_s1 = x_s[:, : self.num_1x1_c]
        x_s2 = x_s[:, self.num_1x1_c :]
        x = self.c1x1_a(x)
        x = self.c3x3_b(x)
        x = self.c1x1_c(x)
        out1 = x[:, : self.num_1x1_c]
        out2 = x[:, self.num_1x1_c :]
        return paddle.concat([x_s1 + out1, x_s2, out2], 1)


class DualPathBlock2(nn.Layer):
    def __init__(self, in_chs: int, num_1x1_a: int, num_1x1_c: int, inc: int, out_chs: int) -> None:
        super().__init__()
        self.num_1x1_c = num_1x1_c
        self.c1x1_w_s2 = BnActConv2d(in_chs, out_chs, stride=2)
        self.c1x1_a = BnActConv2d(in_chs, out_chs=num_1x1_a)
        self.c3x3_b = BnActConv2d(in_chs=num_1x1_a, out_chs=num_1x1_a, kernel_size=3, stride=2, groups=32)
        self.c1x1_c = BnActConv2d(in_chs=num_1x1_a, out_chs=out_chs - inc)

    def forward(self, x: Tensor) -> Tensor:
        x_s = self.c1x1_w_s2(x)
        x_s1 = x_s[:, : self.num_1x1_c]
        x_s2 = x_s[:, self.num_1x1_c :]
        x = self.c1x1_a(x)
        x = self.c3x3_b(x)
        x = self.c1x1_c(x)
        out1 = x[:, : self.num_1x1_c]
        out2 = x[:, self.num_1x1_c :]
        return paddle.concat([x_s1 + out1, x_s2, out2], 1)


class BnAct(nn.Layer):
    def __init__(self, in_chs: int) -> None:
        super().__init__()
        self.bn = BatchNormAct2d(num_features=in_chs)

    def forward(self, x: Tensor) -> Tensor:
        return self.bn(x)


class Features(nn.Layer):
    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.conv1_1 = ConvNormAct(in_channels, out_channels=64)
        self.conv1_pool = nn.MaxPool2D(3, 2, padding=1)
        self.conv2_1 = DualPathBlock(in_chs=64, num_1x1_a=96, num_1x1_c=256, inc=16, has_c1x1_w_s1=True)
        self.conv2_2 = DualPathBlock(in_chs=304, num_1x1_a=96, num_1x1_c=256, inc=16)
        self.conv2_3 = DualPathBlock(in_chs=320, num_1x1_a=96, num_1x1_c=256, inc=16)
        self.conv3_1 = DualPathBlock2(in_chs=336, num_1x1_a=192, num_1x1_c=512, inc=32, out_chs=576)
        self.conv3_2 = DualPathBlock(in_chs=608, num_1x1_a=192, num_1x1_c=512, inc=32)
        self.conv3_3 = DualPathBlock(in_chs=640, num_1x1_a=192, num_1x1_c=512, inc=32)
        self.conv3_4 = DualPathBlock(in_chs=672, num_1x1_a=192, num_1x1_c=512, inc=32)
        self.conv4_1 = DualPathBlock2(in_chs=704, num_1x1_a=384, num_1x1_c=1024, inc=24, out_chs=1072)
        self.conv4_2 = DualPathBlock(in_chs=1096, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_3 = DualPathBlock(in_chs=1120, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_4 = DualPathBlock(in_chs=1144, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_5 = DualPathBlock(in_chs=1168, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_6 = DualPathBlock(in_chs=1192, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_7 = DualPathBlock(in_chs=1216, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_8 = DualPathBlock(in_chs=1240, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_9 = DualPathBlock(in_chs=1264, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_10 = DualPathBlock(in_chs=1288, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_11 = DualPathBlock(in_chs=1312, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_12 = DualPathBlock(in_chs=1336, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_13 = DualPathBlock(in_chs=1360, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_14 = DualPathBlock(in_chs=1384, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_15 = DualPathBlock(in_chs=1408, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_16 = DualPathBlock(in_chs=1432, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_17 = DualPathBlock(in_chs=1456, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_18 = DualPathBlock(in_chs=1480, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_19 = DualPathBlock(in_chs=1504, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv4_20 = DualPathBlock(in_chs=1528, num_1x1_a=384, num_1x1_c=1024, inc=24)
        self.conv5_1 = DualPathBlock2(in_chs=1552, num_1x1_a=768, num_1x1_c=2048, inc=128, out_chs=2304)
        self.conv5_2 = DualPathBlock(in_chs=2432, num_1x1_a=768, num_1x1_c=2048, inc=128)
        self.conv5_3 = DualPathBlock(in_chs=2560, num_1x1_a=768, num_1x1_c=2048, inc=128)
        self.conv5_bn_ac = BnAct(in_chs=2688)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv2_2(self.conv2_1(self.conv1_pool(self.conv1_1(x))))
        x = self.conv3_3(self.conv3_2(self.conv3_1(self.conv2_3(x))))
        x = self.conv4_3(self.conv4_2(self.conv4_1(self.conv3_4(x))))
        x = self.conv4_7(self.conv4_6(self.conv4_5(self.conv4_4(x))))
        x = self.conv4_11(self.conv4_10(self.conv4_9(self.conv4_8(x))))
        x = self.conv4_15(self.conv4_14(self.conv4_13(self.conv4_12(x))))
        x = self.conv4_19(self.conv4_18(self.conv4_17(self.conv4_16(x))))
        x = self.conv5_3(self.conv5_2(self.conv5_1(self.conv4_20(x))))
        return self.conv5_bn_ac(x)


class DPN(nn.Layer):
    def __init__(self, num_classes: int, channels: int) -> None:
        super().__init__()
        self.features = Features(in_channels=channels)
        self.classifier = nn.Conv2D(2688, num_classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x).mean((2, 3), keepdim=True)
        x = self.classifier(x)
        return x.flatten(1, 3)


def build(config: ModelConfig) -> nn.Layer:
    return DPN(config.num_classes, config.channels)
