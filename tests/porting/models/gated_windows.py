"""A classifier with an attention of its own, in the habits of code that is meant for PyTorch alone."""

import math

import torch
import torch.nn.functional as F
from torch import nn


class GatedAttention(nn.Module):
    """Cosine attention over a map, with a learnt penalty for distance and a gate on each head."""

    def __init__(self, dim, heads, drop):
        super().__init__()
        self.heads, self.drop = heads, drop
        self.qkv = nn.Conv2d(dim, 3 * dim, 1, bias=False)
        self.temperature = nn.Parameter(torch.full((heads, 1, 1), math.log(4.0)))
        self.register_buffer("slopes", 2.0 ** -torch.arange(1.0, heads + 1))
        self.gate = nn.Linear(dim, heads)
        self.out = nn.Conv2d(dim, dim, 1)

    def forward(self, x):
        b, c, h, w = x.shape
        q, k, v = (t.reshape(b, self.heads, -1, h * w) for t in self.qkv(x).chunk(3, dim=1))
        scores = torch.einsum("bhdi,bhdj->bhij", F.normalize(q, dim=2), F.normalize(k, dim=2))
        rows = torch.arange(h * w, device=x.device) // w
        scores = scores * self.temperature.exp()
        scores -= self.slopes.view(-1, 1, 1) * (rows[:, None] - rows[None, :]).abs()
        weights = F.dropout(scores.softmax(dim=-1), self.drop, self.training)
        gates = torch.sigmoid(self.gate(x.mean(dim=(2, 3))))[..., None, None]
        return self.out((v @ weights.transpose(-2, -1) * gates).view(b, c, h, w))


class Block(nn.Module):
    def __init__(self, dim, heads, drop):
        super().__init__()
        self.norm = nn.BatchNorm2d(dim)
        self.attention = GatedAttention(dim, heads, drop)
        self.mlp = nn.Sequential(nn.Conv2d(dim, 2 * dim, 1), nn.GELU(), nn.Conv2d(2 * dim, dim, 1))

    def forward(self, x):
        x = x + self.attention(self.norm(x))
        return x + self.mlp(x)


class Network(nn.Module):
    def __init__(self, channels, classes, dim, depth, drop):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(channels, dim, 3, 2, 1), nn.ReLU(inplace=True), nn.MaxPool2d(2))
        self.blocks = nn.ModuleList(Block(dim, 4, drop) for _ in range(depth))
        self.project = nn.Linear(dim, dim)
        self.again = nn.Linear(dim, dim)
        self.again.weight = self.project.weight
        self.head = nn.Linear(dim, classes)

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        x = torch.flatten(F.adaptive_avg_pool2d(x, 1), 1)
        return self.head(self.again(self.project(x).relu()))


def build(config):
    return Network(config.channels, config.num_classes, **config.options)
