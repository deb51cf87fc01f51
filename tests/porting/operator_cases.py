"""Run in PyTorch's Python: ports a small network around each function, and saves what PyTorch gives for it.

Each is traced at one random shape and run at another, with the axes in both of TensorFlow's orders.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from trainzoo.engine import ModelConfig
from trainzoo.porting.cases import Study
from trainzoo.porting.dialects import DIALECTS
from trainzoo.porting.pytorch.modules import built
from trainzoo.porting.pytorch.tracer import trace
from trainzoo.porting.source import classes_text, module_text
from trainzoo.porting.tidying import tidied

C = 4


def set_block(x):
    y = x.clone()
    y[:, 1:3, 2] = x[:, :2, 0] * 2
    y[:, 0] = 3.0
    return y


def ranks(x):
    return (x > 0).long().cumsum(2) % 3


# x is (rows, C, height, width), and `w(*shape)` is a parameter.
FUNCTIONS = {
    "arithmetic": lambda x, w: (x + 1) * w(C, 1, 1) - x / (x.abs() + 2) + (-x) ** 2 - 2 / (x * x + 1) + 2**x,
    "whole_numbers": lambda x, w: x * (ranks(x) // 2 + ranks(x) % 2) + ranks(x) / 2,
    "comparisons": lambda x, w: (
        x * ((x > 0.1) & (x <= 1) | ~(x >= -1)) + (x < 0) * (ranks(x) == 1) + (ranks(x) != 0)
    ),
    "extremes": lambda x, w: torch.maximum(x, w(C, 1, 1)) + torch.minimum(x, x.flip(1) * 2),
    "where": lambda x, w: (
        torch.where(x > 0, x, 0.5) + x.masked_fill(x[:, :1] > 0, -2) + torch.where(x > 1, 1.0, x * x)
    ),
    "clamp": lambda x, w: x.clamp(-0.5, 0.7) + x.clamp(min=0.2) + x.clamp(max=0.3) + F.hardtanh(x),
    "detach": lambda x, w: x * x.detach() + x.sign() + x.floor(),
    "exponentials": lambda x, w: x.exp().log1p() + (x.square() + 1).log().add(1).sqrt() + (x * x + 1).rsqrt(),
    "waves": lambda x, w: x.sin() * x.cos() + x.erf(),
    "activations": lambda x, w: F.relu(x) + F.relu6(x * 5) + x.sigmoid() + x.tanh() + F.silu(x) + F.gelu(x),
    "more_activations": lambda x, w: F.hardswish(x * 3) + F.hardsigmoid(x * 3) + F.mish(x) + F.elu(x, 0.5),
    "last_activations": lambda x, w: F.gelu(x, approximate="tanh") + F.leaky_relu(x, 0.2) + F.prelu(x, w(C)),
    "reductions": lambda x, w: (
        x.sum(1) + x.mean((1, 3))[..., None] + x.amax(2, True)[:, 0] + x.amin(1) + x.mean()
    ),
    "losses": lambda x, w: (
        F.binary_cross_entropy_with_logits(x * 9, x.flip(1).sigmoid().detach(), reduction="none")
        + F.smooth_l1_loss(x, x.flip(2) / 2, reduction="none", beta=0.5)
        + F.l1_loss(x, x * x)
        + F.mse_loss(x, x.flip(1), reduction="sum") / 100
    ),
    "classes": lambda x, w: (
        F.cross_entropy(x, ranks(x)[:, 0], reduction="none", ignore_index=2)
        + F.cross_entropy(x, ranks(x)[:, 1], ignore_index=1)
        + (F.one_hot(ranks(x)[:, 2], x.shape[1]) * x.permute(0, 2, 3, 1)).sum(3)
    ),
    "largest": lambda x, w: x.topk(3).values + 2 * torch.topk(x, 3, largest=False)[0],
    "spreads": lambda x, w: (
        x.var(1) + x.std((2, 3), False).sum(1)[:, None, None] + x.norm(dim=1) + x.max(1)[0]
    ),
    "cumsum": lambda x, w: x.cumsum(1) + x.cumsum(-1),
    "softmax": lambda x, w: x.softmax(1) + x.softmax(-1) + (x * 40).log_softmax(1) / 40,
    "reshape": lambda x, w: x.view(len(x), 2, C // 2, -1).transpose(1, 2).reshape(x.shape),
    "flatten": lambda x, w: x.flatten(2).transpose(1, 2) + x.flatten(1).unflatten(1, (-1, C)),
    "permute": lambda x, w: x.permute(0, 2, 3, 1) * w(C) + x.movedim(1, -1),
    "squeeze": lambda x, w: x.unsqueeze(2)[:, :1].squeeze(1) + x[:, 1:2].squeeze(1)[:, None],
    "expand": lambda x, w: w(1, C, 1, 1).expand(x.shape[0], -1, x.shape[2], x.shape[3]) * x,
    "tile": lambda x, w: x.repeat(1, 2, 1, 3) + x.repeat_interleave(2, 1).repeat_interleave(3, 3),
    "cat": lambda x, w: torch.cat([x, x * 2], 1) + torch.stack([x, -x], 2).flatten(1, 2),
    "split": lambda x, w: x.split([1, 3], 1)[1].sum(1) * x.chunk(2, 1)[0].sum(1) + x.unbind(1)[2],
    "index": lambda x, w: x[:, 1, ::2, 1:-1] + x[..., ::2, 2:][:, -1],
    "steps": lambda x, w: (
        x.movedim(1, -1)[:, ::2, 1::3] + x[:, None, ::2].sum((1, 2, 3, 4))[:, None, None, None]
    ),
    "setitem": lambda x, w: set_block(x),
    "take": lambda x, w: (
        x[:, [2, 0, -1]] + x.index_select(1, torch.tensor([1, 1, 3])) + w(3)[ranks(x)][:, 1:]
    ),
    "take_along": lambda x, w: x.gather(1, ranks(x)),
    "roll": lambda x, w: x.roll((2, -1), (2, 3)) + x.flip(2, 3),
    "pad": lambda x, w: F.pad(x, (1, 2, -1, 3), value=0.5) + F.pad(x, (2, 1, 1, 1), "reflect"),
    "pad_channels": lambda x, w: F.pad(x, (0, 0, 1, 1, 1, 1))[:, 1:-1] + F.pad(x, (0, 0, 1, 1), "replicate"),
    "full": lambda x, w: (
        x + torch.ones_like(x) + x.new_zeros(x.shape[3]) + torch.arange(x.shape[3]) / x.shape[3]
    ),
    "triangle": lambda x, w: x.tril() + x.triu(1) * 2,
    "matmul": lambda x, w: (
        x @ x.transpose(2, 3) + (x.permute(0, 2, 3, 1) @ w(C, C)).mean((2, 3))[:, None, None]
    ),
    "einsum": lambda x, w: (
        torch.einsum("bchw,bdhw->bhdc", x, x * x) + torch.einsum("bchw,cd->bhwd", x, w(C, C))[:, :, :C]
    ),
    "linear": lambda x, w: F.linear(x.movedim(1, -1), w(3, C), w(3)) + F.linear(x.movedim(1, -1), w(3, C)),
    "embedding": lambda x, w: x.movedim(1, -1) * F.embedding(ranks(x)[:, 0], w(3, C), padding_idx=1),
    "conv2d": lambda x, w: F.conv2d(
        F.conv2d(x, w(6, 2, 3, 3), w(6), 2, (1, 2), 1, 2), w(6, 1, 3, 3), None, 1, 2, 2, 6
    ),
    "conv1d": lambda x, w: F.conv1d(x.flatten(2), w(3, C, 3), w(3), 2, 1),
    "conv_transpose2d": lambda x, w: F.conv_transpose2d(x, w(C, 3, 3, 3), w(3), 2, 1, 1),
    "norms": lambda x, w: F.group_norm(x, 2, w(C), w(C)) + F.instance_norm(x) + F.layer_norm(x, x.shape[-1:]),
    "layer_norm": lambda x, w: (
        F.layer_norm(x.movedim(1, -1), (C,), w(C), w(C), 1e-3) + F.normalize(x).movedim(1, -1)
    ),
    "max_pool2d": lambda x, w: F.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    "avg_pool2d": lambda x, w: F.avg_pool2d(x, 3, 2, 1, True, False) + F.avg_pool2d(x, 3, 2, 1, True),
    "padded_avg_pool2d": lambda x, w: (
        F.avg_pool2d(x, 3, 1, 1, count_include_pad=False) + F.avg_pool2d(x, 3, 1, 1)
    ),
    "area": lambda x, w: F.adaptive_avg_pool2d(x, (3, 4)) + F.adaptive_max_pool2d(x, 1),
    "nearest": lambda x, w: F.interpolate(x, scale_factor=2)[..., :7, :11] + F.interpolate(x, (7, 11)),
    "bilinear": lambda x, w: sum(
        F.interpolate(x, (13, 5), mode="bilinear", align_corners=a) for a in (True, False)
    ),
    "bicubic": lambda x, w: sum(
        F.interpolate(x, (13, 5), mode="bicubic", align_corners=a) for a in (True, False)
    ),
    "unfold": lambda x, w: F.fold(
        F.unfold(x, 3, padding=1, stride=2).square(), x.shape[2:], 3, padding=1, stride=2
    ),
    "pixel_shuffle": lambda x, w: F.pixel_unshuffle(F.pixel_shuffle(x, 2).cumsum(2), 2),
    "attention": lambda x, w: F.scaled_dot_product_attention(
        x, x * 2, x.flip(1), x[:, :1, None, :, 0] > -1.5
    ),
    "causal_attention": lambda x, w: F.scaled_dot_product_attention(
        x, x.flip(1), x, is_causal=True, scale=0.3
    ),
}


class Rows(nn.Module):
    """The layer on (rows, length, channels)."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x.flatten(2).transpose(1, 2))


class LookUp(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(3, 2)

    def forward(self, x):
        return x * self.table(ranks(x)).sum(-1)


class DropPath(nn.Module):
    drop_prob = 1e-6  # at which nothing is dropped here. test_port.py sees that dropout drops.

    def forward(self, x):
        return x


class IdleList(nn.Module):
    def __init__(self):
        super().__init__()
        self.drops = nn.ModuleList([nn.Dropout(0), nn.Dropout(0)])

    def forward(self, x):
        return self.drops[1](self.drops[0](x) * 2)


ACTIVATIONS = (
    nn.SiLU,
    nn.GELU,
    nn.Hardswish,
    nn.Tanh,
    nn.Hardsigmoid,
    nn.Sigmoid,
    nn.ReLU6,
    nn.ReLU,
    nn.LeakyReLU,
)
LAYERS = {
    "activation_layers": lambda: nn.Sequential(nn.GELU("tanh"), *(kind() for kind in ACTIVATIONS)),
    "dropout_layers": lambda: nn.Sequential(nn.Dropout(1e-6), nn.Dropout2d(1e-6), DropPath()),
    "convolution_layers": lambda: nn.Sequential(
        nn.Conv2d(C, 6, (1, 3), padding=(0, 1), bias=False),
        nn.BatchNorm2d(6, eps=1e-3),
        nn.Conv2d(6, 6, 3, 2, 2, 2, groups=3),
        nn.GroupNorm(2, 6),
        nn.BatchNorm2d(6, affine=False),
    ),
    "pooling_layers": lambda: nn.Sequential(nn.MaxPool2d(3, 1, 1), nn.AvgPool2d(2), nn.MaxPool2d(2, 1)),
    "row_layers": lambda: Rows(nn.Sequential(nn.Linear(C, 6), nn.LayerNorm(6), nn.Linear(6, 3, bias=False))),
    "batch_norm1d": lambda: nn.Sequential(nn.Flatten(2), nn.BatchNorm1d(C)),
    "embedding_layer": LookUp,
    "idle_list": IdleList,
    "transformer": lambda: Rows(nn.TransformerEncoderLayer(C, 2, 8, dropout=0.0, batch_first=True)),
}


class Around(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, shapes = function, []
        function(torch.zeros(2, C, 8, 8), lambda *shape: shapes.append(shape) or torch.zeros(shape))
        for number, shape in enumerate(shapes):
            setattr(self, f"w{number}", nn.Parameter(torch.zeros(shape)))

    def forward(self, x):
        parameters = iter(self.parameters())
        return self.function(x, lambda *shape: next(parameters))


class Both(nn.Module):
    """In TensorFlow, an image has its channels last, and what comes of a reshape has PyTorch's order."""

    def __init__(self, make):
        super().__init__()
        self.first, self.second = make(), make()

    def forward(self, x):
        return (self.first(x) + self.second(x.reshape(x.shape) * 0.7)).flatten(1)


class Network:
    settings, sides = (), ("image_size",)

    def __init__(self, make, width):
        self.make, self.width, self.traces = make, width, {}

    def trace(self, config, rows, input_config):
        side = 8 + (input_config.image_size > config.image_size) * 2
        if (rows, side) not in self.traces:
            given = torch.randn(rows, C, side, self.width + side - 8)
            self.traces[rows, side] = tidied(trace(built(lambda: Both(self.make)), [given]))
        return self.traces[rows, side]

    trace_if_it_runs = trace


def write(folder, name, make, rng, frameworks):
    """Returns the rows and the layers of the table that it used."""
    network, config, used = Network(make, rng.randint(6, 10)), ModelConfig(1, C, 8), set()
    for framework in frameworks:
        study = Study(network, DIALECTS[framework], ())
        text = classes_text(list(study.cases([config])), study.dialect)
        np.savez(folder / f"{name}_{framework}.npz", **study.constants)
        loading = f"CONSTANTS = load_constants(__file__, '{name}_{framework}.npz')"
        (folder / f"{name}_{framework}.py").write_text(module_text(name, study.dialect, text, [loading]))
    for call in network.traces[2, 8].training.walk():
        used.update(node.op for node in call.nodes)
    model = Both(make)
    for parameter in model.parameters():
        nn.init.normal_(parameter)
    arrays = {f"weight/{key}": each.numpy().copy() for key, each in model.state_dict().items() if each.ndim}
    x = torch.randn(rng.randint(1, 5), C, *rng.randint(6, 13, 2), requires_grad=True)
    output = model(x)
    pull = torch.randn_like(output)
    output.backward(pull)
    arrays.update(x=x.detach(), pull=pull, output=output.detach(), **{"gradient/x": x.grad})
    arrays.update({f"gradient/{key}": each.grad for key, each in model.named_parameters()})
    np.savez(folder / f"{name}.expected.npz", **arrays)
    return used


def main(folder, seed, *frameworks):
    makers = {**{name: lambda each=each: Around(each) for name, each in FUNCTIONS.items()}, **LAYERS}
    rng, used = np.random.RandomState(int(seed)), set()
    torch.manual_seed(int(seed))
    for name, make in makers.items():
        print(name, file=sys.stderr)
        used |= write(Path(folder), name, make, rng, frameworks)
    Path(folder, "used.json").write_text(json.dumps(sorted(used)))


main(*sys.argv[1:])
