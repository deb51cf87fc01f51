# Written by `trainzoo port`, which replaces this file only while it is unedited: ce617b8536fd
"""efficientformer in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, load_constants, ported_case
from trainzoo.networks.ported import mindspore as ported

CONSTANTS = load_constants(__file__, "constants_347162ef.npz")
NATIVE_INIT = {
    "*.conv*.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.conv*.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.mlp.fc1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.mlp.fc1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.mlp.fc2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.0.mlp.fc2.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.1.mlp.fc1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.1.mlp.fc1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.1.mlp.fc2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.1.mlp.fc2.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.mlp.fc1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.mlp.fc1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.mlp.fc2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.mlp.fc2.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.3.mlp.fc1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.3.mlp.fc1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.3.mlp.fc2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.3.mlp.fc2.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.blocks.4.mlp.fc1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.blocks.4.mlp.fc1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.blocks.4.mlp.fc2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.2.blocks.4.mlp.fc2.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.5.mlp.fc1.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.5.mlp.fc1.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.5.mlp.fc2.weight": init.scaled_uniform(1 / 3, "fan_in"),
    "*.5.mlp.fc2.bias": init.scaled_uniform(1 / 3, "fan_in"),
    "*.qkv.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.proj.weight": init.normal(0.02),
    "*.fc*.weight": init.normal(0.02),
    "head.weight": init.normal(0.02),
    "head_dist.weight": init.normal(0.02),
}


class Stem4(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_chs, 24, 3, stride=2, pad_mode="pad", padding=1, has_bias=True)
        self.norm1 = nn.BatchNorm2d(24)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(24, out_chs, 3, stride=2, pad_mode="pad", padding=1, has_bias=True)
        self.norm2 = nn.BatchNorm2d(out_chs)
        self.act2 = nn.ReLU()

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv2(self.act1(self.norm1(self.conv1(x))))
        return self.act2(self.norm2(x))


class Downsample(nn.Cell):
    def __init__(self, in_chs: int, out_chs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(in_chs, out_chs, 3, stride=2, pad_mode="pad", padding=1, has_bias=True)
        self.norm = nn.BatchNorm2d(out_chs)

    def construct(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return self.norm(x)


class Pooling(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ported.avg_pool2d(x, 3, 1, 1, count_padding=False) - x


class LayerScale2d(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.gamma = ported.parameter((dim,), 1e-05)

    def construct(self, x: Tensor) -> Tensor:
        gamma = self.gamma.reshape((1, -1, 1, 1))
        return x * gamma


class ConvMlpWithNorm(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(in_features, hidden_features, 1, pad_mode="pad", has_bias=True)
        self.norm1 = nn.BatchNorm2d(hidden_features)
        self.act = nn.GELU(approximate=False)
        self.fc2 = nn.Conv2d(hidden_features, in_features, 1, pad_mode="pad", has_bias=True)
        self.norm2 = nn.BatchNorm2d(in_features)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.norm1(x)
        x = self.act(x)
        x = self.fc2(x)
        return self.norm2(x)


class MetaBlock2d(nn.Cell):
    def __init__(self, dim: int, mlp_ratio: int) -> None:
        super().__init__()
        self.token_mixer = Pooling()
        self.ls1 = LayerScale2d(dim)
        self.mlp = ConvMlpWithNorm(in_features=dim, hidden_features=dim * mlp_ratio)
        self.ls2 = LayerScale2d(dim)

    def construct(self, x: Tensor) -> Tensor:
        x = x + self.ls1(self.token_mixer(x))
        return x + self.ls2(self.mlp(x))


class EfficientFormerStage(nn.Cell):
    def __init__(self, dim: int, dim_out: int, depth: int, mlp_ratio: int, downsample: bool = True) -> None:
        super().__init__()
        self.downsample = Downsample(in_chs=dim, out_chs=dim_out) if downsample else nn.Identity()
        self.blocks = nn.SequentialCell([MetaBlock2d(dim=dim_out, mlp_ratio=mlp_ratio) for _ in range(depth)])

    def construct(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class Flat(nn.Cell):
    def construct(self, x: Tensor) -> Tensor:
        return ported.flatten(x, 2, 3).transpose((0, 2, 1))


class Attention(nn.Cell):
    def __init__(
        self, dim: int, key_dim: int, num_heads: int, attn_ratio: int, resolution: int, key: str
    ) -> None:
        super().__init__()
        self.num_heads = num_heads
        self.key_dim = key_dim
        self.val_dim = key_dim * attn_ratio
        self.scale = key_dim**-0.5
        self.size = resolution * resolution
        self.val_attn_dim = 1024
        self.attention_biases = ported.parameter((key_dim // attn_ratio, resolution * resolution), 0.0)
        self.attention_bias_idxs = ported.buffer(
            (resolution * resolution, resolution * resolution), CONSTANTS[key]
        )
        self.qkv = nn.Dense(dim, 1536)
        self.proj = nn.Dense(1024, dim)

    def construct(self, x: Tensor) -> Tensor:
        B, N, _ = x.shape
        qkv = self.qkv(x)
        qkv = qkv.reshape((B, N, self.num_heads, -1)).transpose((0, 2, 1, 3))
        q, k, v = ops.split(qkv, [self.key_dim, self.key_dim, self.val_dim], 3)
        attn = ported.matmul(q, k.transpose((0, 1, 3, 2))) * self.scale
        attn = attn + ops.gather(
            self.attention_biases, ported.flatten(self.attention_bias_idxs, 0, 1), 1
        ).reshape((self.num_heads, self.size, self.size))
        attn = ops.softmax(attn, 3)
        x = ported.matmul(attn, v).transpose((0, 2, 1, 3)).reshape((B, N, self.val_attn_dim))
        return self.proj(x)


class LayerScale(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.gamma = ported.parameter((dim,), 1e-05)

    def construct(self, x: Tensor) -> Tensor:
        return x * self.gamma


class Mlp(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Dense(in_features, hidden_features)
        self.act = nn.GELU(approximate=False)
        self.fc2 = nn.Dense(hidden_features, in_features)

    def construct(self, x: Tensor) -> Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class MetaBlock1d(nn.Cell):
    def __init__(self, dim: int, mlp_ratio: int, token_mixer_resolution: int, key: str) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.token_mixer = Attention(
            dim, key_dim=32, num_heads=8, attn_ratio=4, resolution=token_mixer_resolution, key=key
        )
        self.ls1 = LayerScale(dim)
        self.norm2 = nn.LayerNorm((dim,), epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=dim * mlp_ratio)
        self.ls2 = LayerScale(dim)

    def construct(self, x: Tensor) -> Tensor:
        x = x + self.ls1(self.token_mixer(self.norm1(x)))
        return x + self.ls2(self.mlp(self.norm2(x)))


class EfficientFormerStage2(nn.Cell):
    def __init__(self, dim: int, mlp_ratio: int, token_mixer_resolution: int, key: str) -> None:
        super().__init__()
        self.downsample = Downsample(in_chs=dim, out_chs=dim * 2)
        self.blocks = nn.SequentialCell(
            [
                *[MetaBlock2d(dim=dim * 2, mlp_ratio=mlp_ratio) for _ in range(3)],
                Flat(),
                MetaBlock1d(
                    dim=dim * 2, mlp_ratio=mlp_ratio, token_mixer_resolution=token_mixer_resolution, key=key
                ),
            ]
        )

    def construct(self, x: Tensor) -> Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class EfficientFormer(nn.Cell):
    def __init__(
        self,
        num_classes: int,
        channels: int,
        image_size: int,
        depths: tuple[Any, ...],
        embed_dims: tuple[Any, ...],
        key: str,
    ) -> None:
        super().__init__()
        self.image_size = image_size
        self.stem = Stem4(in_chs=channels, out_chs=embed_dims[0])
        self.stages = nn.SequentialCell(
            [
                EfficientFormerStage(
                    dim=embed_dims[0], dim_out=48, depth=depths[0], mlp_ratio=4, downsample=False
                ),
                EfficientFormerStage(dim=embed_dims[0], dim_out=96, depth=depths[1], mlp_ratio=4),
                EfficientFormerStage(dim=embed_dims[1], dim_out=224, depth=depths[2], mlp_ratio=4),
                EfficientFormerStage2(
                    dim=embed_dims[2], mlp_ratio=4, token_mixer_resolution=image_size // 32, key=key
                ),
            ]
        )
        self.norm = nn.LayerNorm((embed_dims[3],), epsilon=1e-05)
        self.head = nn.Dense(embed_dims[3], num_classes)
        self.head_dist = nn.Dense(embed_dims[3], num_classes)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        ported.require(height == self.image_size)
        ported.require(width == self.image_size)
        x = self.stem(x)
        x = self.stages(x)
        x = self.norm(x)
        x = ops.mean(x, 1)
        return (self.head(x) + self.head_dist(x)) / 2


class EfficientFormer2(nn.Cell):
    def __init__(
        self, num_classes: int, channels: int, depths: tuple[Any, ...], embed_dims: tuple[Any, ...]
    ) -> None:
        super().__init__()
        self.stem = Stem4(in_chs=channels, out_chs=embed_dims[0])
        self.stages = nn.SequentialCell(
            [
                EfficientFormerStage(
                    dim=embed_dims[0], dim_out=48, depth=depths[0], mlp_ratio=4, downsample=False
                ),
                EfficientFormerStage(dim=embed_dims[0], dim_out=96, depth=depths[1], mlp_ratio=4),
                EfficientFormerStage(dim=embed_dims[1], dim_out=224, depth=depths[2], mlp_ratio=4),
                EfficientFormerStage2(
                    dim=embed_dims[2],
                    mlp_ratio=4,
                    token_mixer_resolution=1,
                    key="attention_bias_idxs_19b355af",
                ),
            ]
        )
        self.norm = nn.LayerNorm((embed_dims[3],), epsilon=1e-05)
        self.head = nn.Dense(embed_dims[3], num_classes)
        self.head_dist = nn.Dense(embed_dims[3], num_classes)

    def construct(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = self.norm(x)
        x = ops.mean(x, 1)
        return (self.head(x) + self.head_dist(x)) / 2


def build(config: ModelConfig) -> nn.Cell:
    case = ported_case(config, {"image_size": 64}, {"image_size": 32}, {"image_size": 224})
    if case == 0:
        return EfficientFormer(
            config.num_classes,
            config.channels,
            config.image_size,
            depths=(3, 2, 6, 4),
            embed_dims=(48, 96, 224, 448),
            key="attention_bias_idxs_59f65a5b",
        )
    if case == 1:
        return EfficientFormer2(
            config.num_classes, config.channels, depths=(3, 2, 6, 4), embed_dims=(48, 96, 224, 448)
        )
    return EfficientFormer(
        config.num_classes,
        config.channels,
        config.image_size,
        depths=(3, 2, 6, 4),
        embed_dims=(48, 96, 224, 448),
        key="attention_bias_idxs_9ebb9b8d",
    )
