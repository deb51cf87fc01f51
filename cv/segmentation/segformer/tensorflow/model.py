# Written by `trainzoo port`, which replaces this file only while it is unedited: 1dd5e1f32098
"""segformer in TensorFlow, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, ported_case, require
from trainzoo.networks.ported import tensorflow as ported

NATIVE_INIT = {
    "*.proj.weight": init.normal(0.02),
    "*.bias": init.constant(0.0),
    "*.q_proj.weight": init.normal(0.02),
    "*.k_proj.weight": init.normal(0.02),
    "*.v_proj.weight": init.normal(0.02),
    "*.o_proj.weight": init.normal(0.02),
    "*.sequence_reduction.weight": init.normal(0.02),
    "*.fc*.weight": init.normal(0.02),
    "*.dwconv.weight": init.normal(0.02),
    "*.linear_fuse.weight": init.normal(0.02),
    "*.classifier.weight": init.normal(0.02),
}


class SegformerOverlapPatchEmbeddings(keras.Layer):
    def __init__(self, patch_size: int, stride: int, hidden_size: int, padding: int = 1) -> None:
        super().__init__()
        self.proj = ported.Conv2D(hidden_size, patch_size, strides=stride, padding=padding)
        self.layer_norm = keras.layers.LayerNormalization(epsilon=1e-05)

    def call(self, pixel_values: tf.Tensor) -> Any:
        embeddings = self.proj(pixel_values)
        _, height, width, _ = keras.ops.shape(embeddings)
        return self.layer_norm(ported.flatten(embeddings, 1, 2)), height, width


class SegformerSequenceReduction(keras.Layer):
    def __init__(self, hidden_size: int, sequence_reduction_ratio: int) -> None:
        super().__init__()
        self.sequence_reduction = ported.Conv2D(
            hidden_size, sequence_reduction_ratio, strides=sequence_reduction_ratio
        )
        self.layer_norm = keras.layers.LayerNormalization(epsilon=1e-05)

    def call(self, hidden_states: tf.Tensor, height: Any, width: Any) -> tf.Tensor:
        batch_size, _, num_channels = keras.ops.shape(hidden_states)
        hidden_states = tf.reshape(
            tf.transpose(hidden_states, (0, 2, 1)), (batch_size, num_channels, height, width)
        )
        hidden_states = self.sequence_reduction(tf.transpose(hidden_states, (0, 2, 3, 1)))
        return self.layer_norm(
            tf.transpose(
                tf.reshape(tf.transpose(hidden_states, (0, 3, 1, 2)), (batch_size, num_channels, -1)),
                (0, 2, 1),
            )
        )


class SegformerAttention(keras.Layer):
    def __init__(
        self, hidden_size: int, sequence_reduction_ratio: int, out_features: int, head_dim: int
    ) -> None:
        super().__init__()
        self.head_dim = head_dim
        self.q_proj = keras.layers.Dense(out_features)
        self.k_proj = keras.layers.Dense(out_features)
        self.v_proj = keras.layers.Dense(out_features)
        self.o_proj = keras.layers.Dense(hidden_size)
        self.sequence_reduction = SegformerSequenceReduction(hidden_size, sequence_reduction_ratio)
        self.attention = ported.Attention()

    def call(self, hidden_states: tf.Tensor, height: Any, width: Any) -> tf.Tensor:
        batch, side, _ = keras.ops.shape(hidden_states)
        reshape = tf.reshape(self.q_proj(hidden_states), (batch, side, -1, self.head_dim))
        kv_hidden_states = self.sequence_reduction(hidden_states, height=height, width=width)
        batch2, side2, _ = keras.ops.shape(kv_hidden_states)
        reshape2 = tf.reshape(self.v_proj(kv_hidden_states), (batch2, side2, -1, self.head_dim))
        side3 = keras.ops.shape(reshape)[1]
        require(side3 > 1)
        kv_hidden_states = tf.transpose(
            tf.reshape(self.k_proj(kv_hidden_states), (batch2, side2, -1, self.head_dim)), (0, 2, 1, 3)
        )
        attn_output = self.attention(
            tf.transpose(reshape, (0, 2, 1, 3)), kv_hidden_states, tf.transpose(reshape2, (0, 2, 1, 3))
        )
        attn_output = tf.reshape(
            attn_output, (keras.ops.shape(attn_output)[0], -1, side3, keras.ops.shape(reshape2)[3])
        )
        attn_output = tf.reshape(tf.transpose(attn_output, (0, 2, 1, 3)), (batch, side, -1))
        return self.o_proj(attn_output)


class SegformerDepthWiseConv(keras.Layer):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dwconv = ported.Conv2D(dim, 3, padding=1, groups=dim)

    def call(self, hidden_states: tf.Tensor, height: Any, width: Any) -> tf.Tensor:
        batch_size, _, num_channels = keras.ops.shape(hidden_states)
        hidden_states = tf.reshape(
            tf.transpose(hidden_states, (0, 2, 1)), (batch_size, num_channels, height, width)
        )
        hidden_states = self.dwconv(tf.transpose(hidden_states, (0, 2, 3, 1)))
        return ported.flatten(hidden_states, 1, 2)


class SegformerMixMLP(keras.Layer):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = keras.layers.Dense(hidden_features)
        self.dwconv = SegformerDepthWiseConv(dim=hidden_features)
        self.activation_fn = keras.layers.Activation("gelu")
        self.fc2 = keras.layers.Dense(in_features)

    def call(self, hidden_states: tf.Tensor, height: Any, width: Any) -> tf.Tensor:
        hidden_states = self.fc1(hidden_states)
        hidden_states = self.dwconv(hidden_states, height=height, width=width)
        hidden_states = self.activation_fn(hidden_states)
        return self.fc2(hidden_states)


class SegformerLayer(keras.Layer):
    def __init__(
        self,
        hidden_size: int,
        drop_path: float,
        sequence_reduction_ratio: int,
        mlp_ratio: int,
        out_features: int,
        head_dim: int,
    ) -> None:
        super().__init__()
        self.layernorm_before = keras.layers.LayerNormalization(epsilon=1e-05)
        self.attention = SegformerAttention(hidden_size, sequence_reduction_ratio, out_features, head_dim)
        self.drop_path = ported.DropPath(drop_path) if drop_path > 0 else keras.layers.Identity()
        self.layernorm_after = keras.layers.LayerNormalization(epsilon=1e-05)
        self.mlp = SegformerMixMLP(in_features=hidden_size, hidden_features=hidden_size * mlp_ratio)

    def call(self, hidden_states: tf.Tensor, height: Any, width: Any) -> tf.Tensor:
        hidden_states2 = self.layernorm_before(hidden_states)
        hidden_states = (
            self.drop_path(self.attention(hidden_states2, height=height, width=width)) + hidden_states
        )
        hidden_states2 = self.layernorm_after(hidden_states)
        hidden_states2 = self.mlp(hidden_states2, height=height, width=width)
        return self.drop_path(hidden_states2) + hidden_states


class SegformerStage(keras.Layer):
    def __init__(
        self,
        patch_size: int,
        stride: int,
        hidden_size: int,
        drop_path: float,
        sequence_reduction_ratio: int,
        out_features: int,
        head_dim: int,
        blocks_drop_path: float,
        padding: int = 1,
    ) -> None:
        super().__init__()
        self.patch_embeddings = SegformerOverlapPatchEmbeddings(patch_size, stride, hidden_size, padding)
        self.blocks = [
            SegformerLayer(
                hidden_size,
                drop_path,
                sequence_reduction_ratio,
                mlp_ratio=4,
                out_features=out_features,
                head_dim=head_dim,
            ),
            SegformerLayer(
                hidden_size,
                drop_path=blocks_drop_path,
                sequence_reduction_ratio=sequence_reduction_ratio,
                mlp_ratio=4,
                out_features=out_features,
                head_dim=head_dim,
            ),
        ]
        self.layer_norm = keras.layers.LayerNormalization(epsilon=1e-05)

    def call(self, hidden_states: tf.Tensor) -> tf.Tensor:
        hidden_states, height, width = self.patch_embeddings(hidden_states)
        for block in self.blocks:
            hidden_states = block(hidden_states, height=height, width=width)
        hidden_states = self.layer_norm(hidden_states)
        return tf.reshape(hidden_states, (keras.ops.shape(hidden_states)[0], height, width, -1))


class SegformerAttention2(keras.Layer):
    def __init__(self, hidden_size: int, num_attention_heads: int) -> None:
        super().__init__()
        self.head_dim = hidden_size // num_attention_heads
        self.q_proj = keras.layers.Dense(hidden_size // 4 * 4)
        self.k_proj = keras.layers.Dense(hidden_size // 4 * 4)
        self.v_proj = keras.layers.Dense(hidden_size // 4 * 4)
        self.o_proj = keras.layers.Dense(hidden_size)
        self.attention = ported.Attention()

    def call(self, hidden_states: tf.Tensor) -> tf.Tensor:
        batch, side, _ = keras.ops.shape(hidden_states)
        reshape = tf.reshape(self.q_proj(hidden_states), (batch, side, -1, self.head_dim))
        reshape2 = tf.reshape(self.v_proj(hidden_states), (batch, side, -1, self.head_dim))
        side2 = keras.ops.shape(reshape)[1]
        require(side2 > 1)
        hidden_states = tf.transpose(
            tf.reshape(self.k_proj(hidden_states), (batch, side, -1, self.head_dim)), (0, 2, 1, 3)
        )
        attn_output = self.attention(
            tf.transpose(reshape, (0, 2, 1, 3)), hidden_states, tf.transpose(reshape2, (0, 2, 1, 3))
        )
        attn_output = tf.reshape(
            attn_output, (keras.ops.shape(attn_output)[0], -1, side2, keras.ops.shape(reshape2)[3])
        )
        attn_output = tf.reshape(tf.transpose(attn_output, (0, 2, 1, 3)), (batch, side, -1))
        return self.o_proj(attn_output)


class SegformerLayer2(keras.Layer):
    def __init__(self, hidden_size: int, num_attention_heads: int, drop_path: float, mlp_ratio: int) -> None:
        super().__init__()
        self.layernorm_before = keras.layers.LayerNormalization(epsilon=1e-05)
        self.attention = SegformerAttention2(hidden_size, num_attention_heads)
        self.drop_path = ported.DropPath(drop_path)
        self.layernorm_after = keras.layers.LayerNormalization(epsilon=1e-05)
        self.mlp = SegformerMixMLP(in_features=hidden_size, hidden_features=hidden_size * mlp_ratio)

    def call(self, hidden_states: tf.Tensor, height: Any, width: Any) -> tf.Tensor:
        hidden_states2 = self.layernorm_before(hidden_states)
        hidden_states = self.drop_path(self.attention(hidden_states2)) + hidden_states
        hidden_states2 = self.layernorm_after(hidden_states)
        hidden_states2 = self.mlp(hidden_states2, height=height, width=width)
        return self.drop_path(hidden_states2) + hidden_states


class SegformerStage2(keras.Layer):
    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.patch_embeddings = SegformerOverlapPatchEmbeddings(
            patch_size=3, stride=2, hidden_size=hidden_size
        )
        self.blocks = [
            SegformerLayer2(hidden_size, num_attention_heads=8, drop_path=0.08571428571428573, mlp_ratio=4),
            SegformerLayer2(hidden_size, num_attention_heads=8, drop_path=0.1, mlp_ratio=4),
        ]
        self.layer_norm = keras.layers.LayerNormalization(epsilon=1e-05)

    def call(self, hidden_states: tf.Tensor) -> tf.Tensor:
        hidden_states, height, width = self.patch_embeddings(hidden_states)
        for block in self.blocks:
            hidden_states = block(hidden_states, height=height, width=width)
        hidden_states = self.layer_norm(hidden_states)
        return tf.reshape(hidden_states, (keras.ops.shape(hidden_states)[0], height, width, -1))


class SegformerModel(keras.Layer):
    def __init__(
        self, hidden_size: int, stages_hidden_size: int, stages_hidden_size2: int, stages_hidden_size3: int
    ) -> None:
        super().__init__()
        self.stages = [
            SegformerStage(
                patch_size=7,
                stride=4,
                hidden_size=hidden_size,
                drop_path=0.0,
                sequence_reduction_ratio=8,
                out_features=hidden_size,
                head_dim=hidden_size,
                blocks_drop_path=0.014285714285714287,
                padding=3,
            ),
            SegformerStage(
                patch_size=3,
                stride=2,
                hidden_size=stages_hidden_size,
                drop_path=0.028571428571428574,
                sequence_reduction_ratio=4,
                out_features=stages_hidden_size // 2 * 2,
                head_dim=stages_hidden_size // 2,
                blocks_drop_path=0.042857142857142864,
            ),
            SegformerStage(
                patch_size=3,
                stride=2,
                hidden_size=stages_hidden_size2,
                drop_path=0.05714285714285715,
                sequence_reduction_ratio=2,
                out_features=stages_hidden_size2 // 2 * 2,
                head_dim=stages_hidden_size2 // 5,
                blocks_drop_path=0.07142857142857142,
            ),
            SegformerStage2(hidden_size=stages_hidden_size3),
        ]


class SegformerMLP(keras.Layer):
    def __init__(self, out_features: int) -> None:
        super().__init__()
        self.proj = keras.layers.Dense(out_features)

    def call(self, hidden_states: tf.Tensor) -> tf.Tensor:
        return self.proj(ported.flatten(hidden_states, 1, 2))


class SegformerDecodeHead(keras.Layer):
    def __init__(self, out_features: int, out_channels: int) -> None:
        super().__init__()
        self.linear_projections = [SegformerMLP(out_features) for _ in range(4)]
        self.linear_fuse = ported.Conv2D(out_features, 1, use_bias=False)
        self.batch_norm = ported.BatchNorm()
        self.activation = keras.layers.Activation("relu")
        self.dropout = keras.layers.Dropout(0.1)
        self.classifier = ported.Conv2D(out_channels, 1)

    def call(self, encoder_hidden_states: Any) -> tf.Tensor:
        item = encoder_hidden_states[0]
        item2 = encoder_hidden_states[1]
        item3 = encoder_hidden_states[2]
        item4 = encoder_hidden_states[3]
        batch, side, side2, _ = keras.ops.shape(item4)
        _, side3, side4, _ = keras.ops.shape(item)
        encoder_hidden_state = self.linear_projections[0](item)
        encoder_hidden_state = tf.reshape(
            tf.transpose(encoder_hidden_state, (0, 2, 1)), (batch, -1, side3, side4)
        )
        encoder_hidden_state = ported.resize(
            tf.transpose(encoder_hidden_state, (0, 2, 3, 1)), (side3, side4), "bilinear"
        )
        _, side5, side6, _ = keras.ops.shape(item2)
        encoder_hidden_state2 = self.linear_projections[1](item2)
        encoder_hidden_state2 = tf.reshape(
            tf.transpose(encoder_hidden_state2, (0, 2, 1)), (batch, -1, side5, side6)
        )
        encoder_hidden_state2 = ported.resize(
            tf.transpose(encoder_hidden_state2, (0, 2, 3, 1)), (side3, side4), "bilinear"
        )
        _, side5, side6, _ = keras.ops.shape(item3)
        encoder_hidden_state3 = self.linear_projections[2](item3)
        encoder_hidden_state3 = tf.reshape(
            tf.transpose(encoder_hidden_state3, (0, 2, 1)), (batch, -1, side5, side6)
        )
        encoder_hidden_state3 = ported.resize(
            tf.transpose(encoder_hidden_state3, (0, 2, 3, 1)), (side3, side4), "bilinear"
        )
        encoder_hidden_state4 = self.linear_projections[3](item4)
        encoder_hidden_state4 = tf.reshape(
            tf.transpose(encoder_hidden_state4, (0, 2, 1)), (batch, -1, side, side2)
        )
        encoder_hidden_state4 = ported.resize(
            tf.transpose(encoder_hidden_state4, (0, 2, 3, 1)), (side3, side4), "bilinear"
        )
        hidden_states = self.linear_fuse(
            tf.concat(
                [encoder_hidden_state4, encoder_hidden_state3, encoder_hidden_state2, encoder_hidden_state], 3
            )
        )
        hidden_states = self.batch_norm(hidden_states)
        hidden_states = self.activation(hidden_states)
        hidden_states = self.dropout(hidden_states)
        return self.classifier(hidden_states)


class SegFormer(keras.Model):
    def __init__(self, num_classes: int, hidden_sizes: tuple[Any, ...], decoder_hidden_size: int) -> None:
        super().__init__()
        self.segformer = SegformerModel(
            hidden_size=hidden_sizes[0],
            stages_hidden_size=hidden_sizes[1],
            stages_hidden_size2=hidden_sizes[2],
            stages_hidden_size3=hidden_sizes[3],
        )
        self.decode_head = SegformerDecodeHead(out_features=decoder_hidden_size, out_channels=num_classes)

    def call(self, images: tf.Tensor) -> tf.Tensor:
        x = self.segformer.stages[0](images)
        y = self.segformer.stages[1](x)
        y2 = self.segformer.stages[2](y)
        _, height, width, _ = keras.ops.shape(images)
        return ported.resize(
            self.decode_head([x, y, y2, self.segformer.stages[3](y2)]), (height, width), "bilinear"
        )


def build(config: ModelConfig) -> keras.Layer:
    ported_case(config, {"options.depths": (2, 2, 2, 2), "options.hidden_sizes.length": 4})
    return SegFormer(
        config.num_classes,
        hidden_sizes=config.options["hidden_sizes"],
        decoder_hidden_size=config.options["decoder_hidden_size"],
    )
