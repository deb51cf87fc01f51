# Written by `trainzoo port`, which replaces this file only while it is unedited: 2775cbc7ef43
"""mlp_mixer in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init
from trainzoo.networks.ported import mindspore as ported

NATIVE_INIT = {
    "*.proj.weight": init.scaled_normal(1, "fan_in"),
    "*.proj.bias": init.constant(0.0),
    "*.fc*.weight": init.scaled_uniform(1, "fan_avg"),
    "*.0.mlp_tokens.fc1.bias": init.normal(1.1e-06),
    "*.0.mlp_tokens.fc2.bias": init.normal(1.4e-06),
    "*.0.mlp_channels.fc1.bias": init.normal(9.9e-07),
    "*.0.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.1.mlp_tokens.fc1.bias": init.normal(1e-06),
    "*.1.mlp_tokens.fc2.bias": init.normal(9.5e-07),
    "*.1.mlp_channels.fc1.bias": init.normal(9.9e-07),
    "*.1.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.2.mlp_tokens.fc1.bias": init.normal(9.9e-07),
    "*.2.mlp_tokens.fc2.bias": init.normal(8.5e-07),
    "*.2.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.2.mlp_channels.fc2.bias": init.normal(9.6e-07),
    "*.3.mlp_tokens.fc1.bias": init.normal(1e-06),
    "*.3.mlp_tokens.fc2.bias": init.normal(1.2e-06),
    "*.3.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.3.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.4.mlp_tokens.fc1.bias": init.normal(9.6e-07),
    "*.4.mlp_tokens.fc2.bias": init.normal(7.1e-07),
    "*.4.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.4.mlp_channels.fc2.bias": init.normal(9.9e-07),
    "*.5.mlp_tokens.fc1.bias": init.normal(9.8e-07),
    "*.5.mlp_tokens.fc2.bias": init.normal(6e-07),
    "*.5.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.5.mlp_channels.fc2.bias": init.normal(9.9e-07),
    "*.6.mlp_tokens.fc1.bias": init.normal(1.1e-06),
    "*.6.mlp_tokens.fc2.bias": init.normal(9e-07),
    "*.6.mlp_channels.fc1.bias": init.normal(9.9e-07),
    "*.6.mlp_channels.fc2.bias": init.normal(9.9e-07),
    "*.7.mlp_tokens.fc1.bias": init.normal(1e-06),
    "*.7.mlp_tokens.fc2.bias": init.normal(7.8e-07),
    "*.7.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.7.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.8.mlp_tokens.fc1.bias": init.normal(9.9e-07),
    "*.8.mlp_tokens.fc2.bias": init.normal(1.5e-06),
    "*.8.mlp_channels.fc1.bias": init.normal(9.8e-07),
    "*.8.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.9.mlp_tokens.fc1.bias": init.normal(9.8e-07),
    "*.9.mlp_tokens.fc2.bias": init.normal(1e-06),
    "*.9.mlp_channels.fc1.bias": init.normal(1e-06),
    "*.9.mlp_channels.fc2.bias": init.normal(1e-06),
    "*.10.mlp_tokens.fc1.bias": init.normal(9.5e-07),
    "*.10.mlp_tokens.fc2.bias": init.normal(7.4e-07),
    "*.10.mlp_channels.fc1.bias": init.normal(9.8e-07),
    "*.10.mlp_channels.fc2.bias": init.normal(9.6e-07),
    "*.mlp_tokens.fc*.bias": init.normal(1e-06),
    "*.fc1.bias": init.normal(1e-06),
    "*.fc*.bias": init.normal(9.9e-07),
    "head.weight": init.constant(0.0),
    "*.bias": init.constant(0.0),
}


class PatchEmbed(nn.Cell):
    def __init__(self, in_chans: int, embed_dim: int) -> None:
        super().__init__()
        self.proj = nn.Conv2d(in_chans, embed_dim, 16, stride=16, pad_mode="pad", has_bias=True)

    def construct(self, x: Tensor) -> Tensor:
        x = self.proj(x)
        return ported.flatten(x, 2, 3).transpose((0, 2, 1))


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


class MixerBlock(nn.Cell):
    def __init__(self, dim: int, seq_len: int, mlp_ratio: tuple[Any, ...]) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm((dim,), epsilon=1e-06)
        self.mlp_tokens = Mlp(in_features=seq_len, hidden_features=int(dim * mlp_ratio[0]))
        self.drop_path = ported.DropPath(0.1)
        self.norm2 = nn.LayerNorm((dim,), epsilon=1e-06)
        self.mlp_channels = Mlp(in_features=dim, hidden_features=int(dim * mlp_ratio[1]))

    def construct(self, x: Tensor) -> Tensor:
        permute = self.mlp_tokens(self.norm1(x).transpose((0, 2, 1))).transpose((0, 2, 1))
        x = x + self.drop_path(permute)
        return x + self.drop_path(self.mlp_channels(self.norm2(x)))


class MlpMixer(nn.Cell):
    def __init__(
        self,
        num_classes: int,
        channels: int,
        image_size: int,
        num_blocks: int,
        embed_dim: int,
        mlp_ratio: tuple[Any, ...],
    ) -> None:
        super().__init__()
        self.image_size = image_size
        self.stem = PatchEmbed(in_chans=channels, embed_dim=embed_dim)
        self.blocks = nn.SequentialCell(
            [
                MixerBlock(dim=embed_dim, seq_len=(image_size // 16) ** 2, mlp_ratio=mlp_ratio)
                for _ in range(num_blocks)
            ]
        )
        self.norm = nn.LayerNorm((embed_dim,), epsilon=1e-06)
        self.head = nn.Dense(embed_dim, num_classes)

    def construct(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        ported.require(height == self.image_size)
        ported.require(width == self.image_size)
        x = self.stem(x)
        x = self.blocks(x)
        x = self.norm(x)
        x = ops.mean(x, 1)
        return self.head(x)


def build(config: ModelConfig) -> nn.Cell:
    return MlpMixer(
        config.num_classes,
        config.channels,
        config.image_size,
        num_blocks=12,
        embed_dim=768,
        mlp_ratio=(0.5, 4.0),
    )
