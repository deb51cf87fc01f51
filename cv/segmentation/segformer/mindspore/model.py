# Written by `trainzoo port`, which replaces this file only while it is unedited: ee3ef4653f09
"""segformer in MindSpore, ported from ../pytorch/model.py."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from trainzoo.engine import ModelConfig
from trainzoo.networks.ported import init, ported_case
from trainzoo.networks.ported import mindspore as ported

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


class SegformerOverlapPatchEmbeddings(nn.Cell):
    def __init__(
        self, patch_size: int, stride: int, num_channels: int, hidden_size: int, margin: int = 1
    ) -> None:
        super().__init__()
        self.proj = nn.Conv2d(
            num_channels,
            hidden_size,
            patch_size,
            stride=stride,
            pad_mode="pad",
            padding=margin,
            has_bias=True,
        )
        self.layer_norm = nn.LayerNorm((hidden_size,), epsilon=1e-05)

    def construct(self, pixel_values: Tensor) -> Any:
        embeddings = self.proj(pixel_values)
        _, _, height, width = embeddings.shape
        embeddings = ported.flatten(embeddings, 2, 3).transpose((0, 2, 1))
        return self.layer_norm(embeddings), height, width


class SegformerSequenceReduction(nn.Cell):
    def __init__(self, hidden_size: int, sequence_reduction_ratio: int) -> None:
        super().__init__()
        self.sequence_reduction = nn.Conv2d(
            hidden_size,
            hidden_size,
            sequence_reduction_ratio,
            stride=sequence_reduction_ratio,
            pad_mode="pad",
            has_bias=True,
        )
        self.layer_norm = nn.LayerNorm((hidden_size,), epsilon=1e-05)

    def construct(self, hidden_states: Tensor, height: Any, width: Any) -> Tensor:
        batch_size, _, num_channels = hidden_states.shape
        hidden_states = hidden_states.transpose((0, 2, 1)).reshape((batch_size, num_channels, height, width))
        hidden_states = self.sequence_reduction(hidden_states)
        hidden_states = hidden_states.reshape((batch_size, num_channels, -1)).transpose((0, 2, 1))
        return self.layer_norm(hidden_states)


class SegformerAttention(nn.Cell):
    def __init__(
        self, hidden_size: int, sequence_reduction_ratio: int, out_features: int, head_dim: int
    ) -> None:
        super().__init__()
        self.head_dim = head_dim
        self.q_proj = nn.Dense(hidden_size, out_features)
        self.k_proj = nn.Dense(hidden_size, out_features)
        self.v_proj = nn.Dense(hidden_size, out_features)
        self.o_proj = nn.Dense(out_features, hidden_size)
        self.sequence_reduction = SegformerSequenceReduction(hidden_size, sequence_reduction_ratio)
        self.attention = ported.Attention()

    def construct(self, hidden_states: Tensor, height: Any, width: Any) -> Tensor:
        batch, side, _ = hidden_states.shape
        query_states = (
            self.q_proj(hidden_states).reshape((batch, side, -1, self.head_dim)).transpose((0, 2, 1, 3))
        )
        kv_hidden_states = self.sequence_reduction(hidden_states, height=height, width=width)
        batch2, side2, _ = kv_hidden_states.shape
        key_states = (
            self.k_proj(kv_hidden_states).reshape((batch2, side2, -1, self.head_dim)).transpose((0, 2, 1, 3))
        )
        value_states = (
            self.v_proj(kv_hidden_states).reshape((batch2, side2, -1, self.head_dim)).transpose((0, 2, 1, 3))
        )
        side2 = query_states.shape[2]
        ported.require(side2 > 1)
        attn_output = self.attention(query_states, key_states, value_states)
        attn_output = attn_output.reshape((attn_output.shape[0], -1, side2, value_states.shape[3]))
        attn_output = attn_output.transpose((0, 2, 1, 3))
        attn_output = attn_output.reshape((batch, side, -1))
        return self.o_proj(attn_output)


class SegformerDepthWiseConv(nn.Cell):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dwconv = nn.Conv2d(dim, dim, 3, pad_mode="pad", padding=1, group=dim, has_bias=True)

    def construct(self, hidden_states: Tensor, height: Any, width: Any) -> Tensor:
        batch_size, _, num_channels = hidden_states.shape
        hidden_states = hidden_states.transpose((0, 2, 1)).reshape((batch_size, num_channels, height, width))
        hidden_states = self.dwconv(hidden_states)
        return ported.flatten(hidden_states, 2, 3).transpose((0, 2, 1))


class SegformerMixMLP(nn.Cell):
    def __init__(self, in_features: int, hidden_features: int) -> None:
        super().__init__()
        self.fc1 = nn.Dense(in_features, hidden_features)
        self.dwconv = SegformerDepthWiseConv(dim=hidden_features)
        self.activation_fn = nn.GELU(approximate=False)
        self.fc2 = nn.Dense(hidden_features, in_features)

    def construct(self, hidden_states: Tensor, height: Any, width: Any) -> Tensor:
        hidden_states = self.fc1(hidden_states)
        hidden_states = self.dwconv(hidden_states, height=height, width=width)
        hidden_states = self.activation_fn(hidden_states)
        return self.fc2(hidden_states)


class SegformerLayer(nn.Cell):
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
        self.layernorm_before = nn.LayerNorm((hidden_size,), epsilon=1e-05)
        self.attention = SegformerAttention(hidden_size, sequence_reduction_ratio, out_features, head_dim)
        self.drop_path = ported.DropPath(drop_path) if drop_path > 0 else nn.Identity()
        self.layernorm_after = nn.LayerNorm((hidden_size,), epsilon=1e-05)
        self.mlp = SegformerMixMLP(in_features=hidden_size, hidden_features=hidden_size * mlp_ratio)

    def construct(self, hidden_states: Tensor, height: Any, width: Any) -> Tensor:
        hidden_states2 = self.layernorm_before(hidden_states)
        hidden_states = (
            self.drop_path(self.attention(hidden_states2, height=height, width=width)) + hidden_states
        )
        hidden_states2 = self.layernorm_after(hidden_states)
        hidden_states2 = self.mlp(hidden_states2, height=height, width=width)
        return self.drop_path(hidden_states2) + hidden_states


class SegformerStage(nn.Cell):
    def __init__(
        self,
        patch_size: int,
        stride: int,
        num_channels: int,
        hidden_size: int,
        drop_path: float,
        sequence_reduction_ratio: int,
        out_features: int,
        head_dim: int,
        blocks_drop_path: float,
        margin: int = 1,
    ) -> None:
        super().__init__()
        self.patch_embeddings = SegformerOverlapPatchEmbeddings(
            patch_size, stride, num_channels, hidden_size, margin
        )
        self.blocks = nn.CellList(
            [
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
        )
        self.layer_norm = nn.LayerNorm((hidden_size,), epsilon=1e-05)

    def construct(self, hidden_states: Tensor) -> Tensor:
        hidden_states, height, width = self.patch_embeddings(hidden_states)
        for block in self.blocks:
            hidden_states = block(hidden_states, height=height, width=width)
        hidden_states = self.layer_norm(hidden_states)
        return hidden_states.reshape((hidden_states.shape[0], height, width, -1)).transpose((0, 3, 1, 2))


class SegformerAttention2(nn.Cell):
    def __init__(self, hidden_size: int, num_attention_heads: int) -> None:
        super().__init__()
        self.head_dim = hidden_size // num_attention_heads
        self.q_proj = nn.Dense(hidden_size, hidden_size // 4 * 4)
        self.k_proj = nn.Dense(hidden_size, hidden_size // 4 * 4)
        self.v_proj = nn.Dense(hidden_size, hidden_size // 4 * 4)
        self.o_proj = nn.Dense(hidden_size // 4 * 4, hidden_size)
        self.attention = ported.Attention()

    def construct(self, hidden_states: Tensor) -> Tensor:
        batch, side, _ = hidden_states.shape
        query_states = (
            self.q_proj(hidden_states).reshape((batch, side, -1, self.head_dim)).transpose((0, 2, 1, 3))
        )
        key_states = (
            self.k_proj(hidden_states).reshape((batch, side, -1, self.head_dim)).transpose((0, 2, 1, 3))
        )
        value_states = (
            self.v_proj(hidden_states).reshape((batch, side, -1, self.head_dim)).transpose((0, 2, 1, 3))
        )
        side2 = query_states.shape[2]
        ported.require(side2 > 1)
        attn_output = self.attention(query_states, key_states, value_states)
        attn_output = attn_output.reshape((attn_output.shape[0], -1, side2, value_states.shape[3]))
        attn_output = attn_output.transpose((0, 2, 1, 3))
        attn_output = attn_output.reshape((batch, side, -1))
        return self.o_proj(attn_output)


class SegformerLayer2(nn.Cell):
    def __init__(self, hidden_size: int, num_attention_heads: int, drop_path: float, mlp_ratio: int) -> None:
        super().__init__()
        self.layernorm_before = nn.LayerNorm((hidden_size,), epsilon=1e-05)
        self.attention = SegformerAttention2(hidden_size, num_attention_heads)
        self.drop_path = ported.DropPath(drop_path)
        self.layernorm_after = nn.LayerNorm((hidden_size,), epsilon=1e-05)
        self.mlp = SegformerMixMLP(in_features=hidden_size, hidden_features=hidden_size * mlp_ratio)

    def construct(self, hidden_states: Tensor, height: Any, width: Any) -> Tensor:
        hidden_states2 = self.layernorm_before(hidden_states)
        hidden_states = self.drop_path(self.attention(hidden_states2)) + hidden_states
        hidden_states2 = self.layernorm_after(hidden_states)
        hidden_states2 = self.mlp(hidden_states2, height=height, width=width)
        return self.drop_path(hidden_states2) + hidden_states


class SegformerStage2(nn.Cell):
    def __init__(self, num_channels: int, hidden_size: int) -> None:
        super().__init__()
        self.patch_embeddings = SegformerOverlapPatchEmbeddings(
            patch_size=3, stride=2, num_channels=num_channels, hidden_size=hidden_size
        )
        self.blocks = nn.CellList(
            [
                SegformerLayer2(
                    hidden_size, num_attention_heads=8, drop_path=0.08571428571428573, mlp_ratio=4
                ),
                SegformerLayer2(hidden_size, num_attention_heads=8, drop_path=0.1, mlp_ratio=4),
            ]
        )
        self.layer_norm = nn.LayerNorm((hidden_size,), epsilon=1e-05)

    def construct(self, hidden_states: Tensor) -> Tensor:
        hidden_states, height, width = self.patch_embeddings(hidden_states)
        for block in self.blocks:
            hidden_states = block(hidden_states, height=height, width=width)
        hidden_states = self.layer_norm(hidden_states)
        return hidden_states.reshape((hidden_states.shape[0], height, width, -1)).transpose((0, 3, 1, 2))


class SegformerModel(nn.Cell):
    def __init__(
        self,
        num_channels: int,
        hidden_size: int,
        stages_hidden_size: int,
        stages_hidden_size2: int,
        stages_hidden_size3: int,
    ) -> None:
        super().__init__()
        self.stages = nn.CellList(
            [
                SegformerStage(
                    patch_size=7,
                    stride=4,
                    num_channels=num_channels,
                    hidden_size=hidden_size,
                    drop_path=0.0,
                    sequence_reduction_ratio=8,
                    out_features=hidden_size,
                    head_dim=hidden_size,
                    blocks_drop_path=0.014285714285714287,
                    margin=3,
                ),
                SegformerStage(
                    patch_size=3,
                    stride=2,
                    num_channels=hidden_size,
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
                    num_channels=stages_hidden_size,
                    hidden_size=stages_hidden_size2,
                    drop_path=0.05714285714285715,
                    sequence_reduction_ratio=2,
                    out_features=stages_hidden_size2 // 2 * 2,
                    head_dim=stages_hidden_size2 // 5,
                    blocks_drop_path=0.07142857142857142,
                ),
                SegformerStage2(num_channels=stages_hidden_size2, hidden_size=stages_hidden_size3),
            ]
        )


class SegformerMLP(nn.Cell):
    def __init__(self, input_dim: int, out_features: int) -> None:
        super().__init__()
        self.proj = nn.Dense(input_dim, out_features)

    def construct(self, hidden_states: Tensor) -> Tensor:
        hidden_states = ported.flatten(hidden_states, 2, 3).transpose((0, 2, 1))
        return self.proj(hidden_states)


class SegformerDecodeHead(nn.Cell):
    def __init__(
        self,
        input_dim: int,
        out_features: int,
        linear_projections_input_dim: int,
        linear_projections_input_dim2: int,
        linear_projections_input_dim3: int,
        out_channels: int,
    ) -> None:
        super().__init__()
        self.linear_projections = nn.CellList(
            [
                SegformerMLP(input_dim, out_features),
                SegformerMLP(input_dim=linear_projections_input_dim, out_features=out_features),
                SegformerMLP(input_dim=linear_projections_input_dim2, out_features=out_features),
                SegformerMLP(input_dim=linear_projections_input_dim3, out_features=out_features),
            ]
        )
        self.linear_fuse = nn.Conv2d(out_features * 4, out_features, 1, pad_mode="pad")
        self.batch_norm = nn.BatchNorm2d(out_features)
        self.activation = nn.ReLU()
        self.dropout = nn.Dropout(p=0.1)
        self.classifier = nn.Conv2d(out_features, out_channels, 1, pad_mode="pad", has_bias=True)

    def construct(self, encoder_hidden_states: Any) -> Tensor:
        item = encoder_hidden_states[0]
        item2 = encoder_hidden_states[1]
        item3 = encoder_hidden_states[2]
        item4 = encoder_hidden_states[3]
        batch, _, side, side2 = item4.shape
        _, _, side3, side4 = item.shape
        encoder_hidden_state = self.linear_projections[0](item)
        encoder_hidden_state = encoder_hidden_state.transpose((0, 2, 1))
        encoder_hidden_state = encoder_hidden_state.reshape((batch, -1, side3, side4))
        encoder_hidden_state = ported.resize(encoder_hidden_state, (side3, side4), "bilinear")
        _, _, side5, side6 = item2.shape
        encoder_hidden_state2 = self.linear_projections[1](item2)
        encoder_hidden_state2 = encoder_hidden_state2.transpose((0, 2, 1))
        encoder_hidden_state2 = encoder_hidden_state2.reshape((batch, -1, side5, side6))
        encoder_hidden_state2 = ported.resize(encoder_hidden_state2, (side3, side4), "bilinear")
        _, _, side5, side6 = item3.shape
        encoder_hidden_state3 = self.linear_projections[2](item3)
        encoder_hidden_state3 = encoder_hidden_state3.transpose((0, 2, 1))
        encoder_hidden_state3 = encoder_hidden_state3.reshape((batch, -1, side5, side6))
        encoder_hidden_state3 = ported.resize(encoder_hidden_state3, (side3, side4), "bilinear")
        encoder_hidden_state4 = self.linear_projections[3](item4)
        encoder_hidden_state4 = encoder_hidden_state4.transpose((0, 2, 1))
        encoder_hidden_state4 = encoder_hidden_state4.reshape((batch, -1, side, side2))
        encoder_hidden_state4 = ported.resize(encoder_hidden_state4, (side3, side4), "bilinear")
        hidden_states = self.linear_fuse(
            ops.cat(
                [encoder_hidden_state4, encoder_hidden_state3, encoder_hidden_state2, encoder_hidden_state], 1
            )
        )
        hidden_states = self.batch_norm(hidden_states)
        hidden_states = self.activation(hidden_states)
        hidden_states = self.dropout(hidden_states)
        return self.classifier(hidden_states)


class SegFormer(nn.Cell):
    def __init__(
        self, num_classes: int, channels: int, hidden_sizes: tuple[Any, ...], decoder_hidden_size: int
    ) -> None:
        super().__init__()
        self.segformer = SegformerModel(
            num_channels=channels,
            hidden_size=hidden_sizes[0],
            stages_hidden_size=hidden_sizes[1],
            stages_hidden_size2=hidden_sizes[2],
            stages_hidden_size3=hidden_sizes[3],
        )
        self.decode_head = SegformerDecodeHead(
            input_dim=hidden_sizes[0],
            out_features=decoder_hidden_size,
            linear_projections_input_dim=hidden_sizes[1],
            linear_projections_input_dim2=hidden_sizes[2],
            linear_projections_input_dim3=hidden_sizes[3],
            out_channels=num_classes,
        )

    def construct(self, images: Tensor) -> Tensor:
        x = self.segformer.stages[0](images)
        y = self.segformer.stages[1](x)
        y2 = self.segformer.stages[2](y)
        _, _, height, width = images.shape
        return ported.resize(
            self.decode_head([x, y, y2, self.segformer.stages[3](y2)]), (height, width), "bilinear"
        )


def build(config: ModelConfig) -> nn.Cell:
    ported_case(config, {"options.depths": (2, 2, 2, 2), "options.hidden_sizes.length": 4})
    return SegFormer(
        config.num_classes,
        config.channels,
        hidden_sizes=config.options["hidden_sizes"],
        decoder_hidden_size=config.options["decoder_hidden_size"],
    )
