# Written by `trainzoo port`, which replaces this file only while it is unedited: b332627e0814
"""efficientformer in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, load_constants, ported_case, require
from trainzoo.networks.ported import tensorflow as ported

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


class Stem4(keras.Layer):
    def __init__(self, out_chs: int) -> None:
        super().__init__()
        self.conv1 = ported.Conv2D(24, 3, strides=2, padding=1)
        self.norm1 = ported.BatchNorm()
        self.act1 = keras.layers.Activation("relu")
        self.conv2 = ported.Conv2D(out_chs, 3, strides=2, padding=1)
        self.norm2 = ported.BatchNorm()
        self.act2 = keras.layers.Activation("relu")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv2(self.act1(self.norm1(self.conv1(x))))
        return self.act2(self.norm2(x))


class Downsample(keras.Layer):
    def __init__(self, out_chs: int) -> None:
        super().__init__()
        self.conv = ported.Conv2D(out_chs, 3, strides=2, padding=1)
        self.norm = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.conv(x)
        return self.norm(x)


class Pooling(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.avg_pool2d(x, 3, 1, 1, count_padding=False) - x


class LayerScale2d(keras.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.gamma = ported.parameter((dim,), 1e-05)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x * tf.reshape(self.gamma, (1, 1, 1, -1))


class ConvMlpWithNorm(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = ported.Conv2D(hidden_features, 1)
        self.norm1 = ported.BatchNorm()
        self.act = keras.layers.Activation("gelu")
        self.fc2 = ported.Conv2D(in_features, 1)
        self.norm2 = ported.BatchNorm()

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.fc1(x)
        x = self.norm1(x)
        x = self.act(x)
        x = self.fc2(x)
        return self.norm2(x)


class MetaBlock2d(keras.Layer):
    def __init__(self, dim: int, mlp_ratio: int) -> None:
        super().__init__()
        self.token_mixer = Pooling()
        self.ls1 = LayerScale2d(dim)
        self.mlp = ConvMlpWithNorm(in_features=dim, hidden_features=dim * mlp_ratio)
        self.ls2 = LayerScale2d(dim)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = x + self.ls1(self.token_mixer(x))
        return x + self.ls2(self.mlp(x))


class EfficientFormerStage(keras.Layer):
    def __init__(self, dim_out: int, depth: int, mlp_ratio: int, downsample: bool = True) -> None:
        super().__init__()
        self.downsample = Downsample(out_chs=dim_out) if downsample else keras.layers.Identity()
        self.blocks = ported.Sequential(
            *[MetaBlock2d(dim=dim_out, mlp_ratio=mlp_ratio) for _ in range(depth)]
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class Flat(keras.Layer):
    def call(self, x: tf.Tensor) -> tf.Tensor:
        return ported.flatten(x, 1, 2)


class Attention(keras.Layer):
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
        self.qkv = keras.layers.Dense(1536)
        self.proj = keras.layers.Dense(dim)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        B, N, _ = keras.ops.shape(x)
        qkv = self.qkv(x)
        q, k, v = tf.split(
            tf.reshape(qkv, (B, N, self.num_heads, -1)), [self.key_dim, self.key_dim, self.val_dim], 3
        )
        attn = tf.transpose(q, (0, 2, 1, 3)) @ tf.transpose(k, (0, 2, 3, 1)) * self.scale
        attn = attn + tf.reshape(
            tf.gather(self.attention_biases, ported.flatten(self.attention_bias_idxs, 0, 1), axis=1),
            (self.num_heads, self.size, self.size),
        )
        attn = tf.nn.softmax(attn, 3)
        x = tf.reshape(
            tf.transpose(attn @ tf.transpose(v, (0, 2, 1, 3)), (0, 2, 1, 3)), (B, N, self.val_attn_dim)
        )
        return self.proj(x)


class LayerScale(keras.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.gamma = ported.parameter((dim,), 1e-05)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x * self.gamma


class Mlp(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = keras.layers.Dense(hidden_features)
        self.act = keras.layers.Activation("gelu")
        self.fc2 = keras.layers.Dense(in_features)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.fc1(x)
        x = self.act(x)
        return self.fc2(x)


class MetaBlock1d(keras.Layer):
    def __init__(self, dim: int, mlp_ratio: int, token_mixer_resolution: int, key: str) -> None:
        super().__init__()
        self.norm1 = keras.layers.LayerNormalization(epsilon=1e-05)
        self.token_mixer = Attention(
            dim, key_dim=32, num_heads=8, attn_ratio=4, resolution=token_mixer_resolution, key=key
        )
        self.ls1 = LayerScale(dim)
        self.norm2 = keras.layers.LayerNormalization(epsilon=1e-05)
        self.mlp = Mlp(in_features=dim, hidden_features=dim * mlp_ratio)
        self.ls2 = LayerScale(dim)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = x + self.ls1(self.token_mixer(self.norm1(x)))
        return x + self.ls2(self.mlp(self.norm2(x)))


class EfficientFormerStage2(keras.Layer):
    def __init__(self, dim: int, mlp_ratio: int, token_mixer_resolution: int, key: str) -> None:
        super().__init__()
        self.downsample = Downsample(out_chs=dim * 2)
        self.blocks = ported.Sequential(
            *[MetaBlock2d(dim=dim * 2, mlp_ratio=mlp_ratio) for _ in range(3)],
            Flat(),
            MetaBlock1d(
                dim=dim * 2, mlp_ratio=mlp_ratio, token_mixer_resolution=token_mixer_resolution, key=key
            ),
        )

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.downsample(x)
        return self.blocks(x)


class EfficientFormer(keras.Model):
    def __init__(
        self,
        num_classes: int,
        image_size: int,
        depths: tuple[Any, ...],
        embed_dims: tuple[Any, ...],
        key: str,
    ) -> None:
        super().__init__()
        self.image_size = image_size
        self.stem = Stem4(out_chs=embed_dims[0])
        self.stages = ported.Sequential(
            EfficientFormerStage(dim_out=48, depth=depths[0], mlp_ratio=4, downsample=False),
            EfficientFormerStage(dim_out=96, depth=depths[1], mlp_ratio=4),
            EfficientFormerStage(dim_out=224, depth=depths[2], mlp_ratio=4),
            EfficientFormerStage2(
                dim=embed_dims[2], mlp_ratio=4, token_mixer_resolution=image_size // 32, key=key
            ),
        )
        self.norm = keras.layers.LayerNormalization(epsilon=1e-05)
        self.head = keras.layers.Dense(num_classes)
        self.head_dist = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        _, height, width, _ = keras.ops.shape(x)
        require(height == self.image_size)
        require(width == self.image_size)
        x = self.stem(x)
        x = self.stages(x)
        x = self.norm(x)
        x = tf.reduce_mean(x, 1)
        return (self.head(x) + self.head_dist(x)) / 2


class EfficientFormer2(keras.Model):
    def __init__(self, num_classes: int, depths: tuple[Any, ...], embed_dims: tuple[Any, ...]) -> None:
        super().__init__()
        self.stem = Stem4(out_chs=embed_dims[0])
        self.stages = ported.Sequential(
            EfficientFormerStage(dim_out=48, depth=depths[0], mlp_ratio=4, downsample=False),
            EfficientFormerStage(dim_out=96, depth=depths[1], mlp_ratio=4),
            EfficientFormerStage(dim_out=224, depth=depths[2], mlp_ratio=4),
            EfficientFormerStage2(
                dim=embed_dims[2], mlp_ratio=4, token_mixer_resolution=1, key="attention_bias_idxs_19b355af"
            ),
        )
        self.norm = keras.layers.LayerNormalization(epsilon=1e-05)
        self.head = keras.layers.Dense(num_classes)
        self.head_dist = keras.layers.Dense(num_classes)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = self.stem(x)
        x = self.stages(x)
        x = self.norm(x)
        x = tf.reduce_mean(x, 1)
        return (self.head(x) + self.head_dist(x)) / 2


def build(config: ModelConfig) -> keras.Layer:
    case = ported_case(config, {"image_size": 64}, {"image_size": 32}, {"image_size": 224})
    if case == 0:
        return EfficientFormer(
            config.num_classes,
            config.image_size,
            depths=(3, 2, 6, 4),
            embed_dims=(48, 96, 224, 448),
            key="attention_bias_idxs_59f65a5b",
        )
    if case == 1:
        return EfficientFormer2(config.num_classes, depths=(3, 2, 6, 4), embed_dims=(48, 96, 224, 448))
    return EfficientFormer(
        config.num_classes,
        config.image_size,
        depths=(3, 2, 6, 4),
        embed_dims=(48, 96, 224, 448),
        key="attention_bias_idxs_9ebb9b8d",
    )
