"""YOLOX: a CSPDarknet, a path aggregation network, and a head for each of three scales."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainzoo.engine import ModelConfig
from trainzoo.networks.convolutions import pytorch as convolutions

from .loss import loss

__all__ = ["build", "loss"]

NORM_EPS = 1e-3
POOLED = (5, 9, 13)


def unit(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    layers = convolutions.unit(inputs, outputs, size, stride, activation=nn.SiLU)
    layers[1].eps = NORM_EPS
    return layers


class Focus(nn.Module):
    """Each 2x2 patch becomes channels. The authors' weights take blue first."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.conv = unit(4 * channels, width, 3)

    def forward(self, images: Tensor) -> Tensor:
        images = images.flip(1)
        return self.conv(torch.cat([images[:, :, y::2, x::2] for x in (0, 1) for y in (0, 1)], 1))


class Bottleneck(nn.Module):
    def __init__(self, width: int, is_residual: bool) -> None:
        super().__init__()
        self.conv1, self.conv2, self.is_residual = unit(width, width), unit(width, width, 3), is_residual

    def forward(self, features: Tensor) -> Tensor:
        found = self.conv2(self.conv1(features))
        return found + features if self.is_residual else found


class CrossStage(nn.Module):
    """Half of the channels pass through the bottlenecks."""

    def __init__(self, inputs: int, outputs: int, depth: int, is_residual: bool = False) -> None:
        super().__init__()
        self.conv1, self.conv2 = unit(inputs, outputs // 2), unit(inputs, outputs // 2)
        self.m = nn.Sequential(*(Bottleneck(outputs // 2, is_residual) for _ in range(depth)))
        self.conv3 = unit(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.conv3(torch.cat([self.m(self.conv1(features)), self.conv2(features)], 1))


class PyramidPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = unit(width, width // 2), unit((len(POOLED) + 1) * width // 2, width)

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv1(features)
        pooled = [functional.max_pool2d(features, size, 1, size // 2) for size in POOLED]
        return self.conv2(torch.cat([features, *pooled], 1))


class Darknet(nn.Module):
    def __init__(self, channels: int, width: int, depth: int) -> None:
        super().__init__()

        def stage(inputs: int, count: int) -> nn.Module:
            return nn.Sequential(
                unit(inputs, 2 * inputs, 3, 2), CrossStage(2 * inputs, 2 * inputs, count, True)
            )

        self.stem, self.dark2 = Focus(channels, width), stage(width, depth)
        self.dark3, self.dark4 = stage(2 * width, 3 * depth), stage(4 * width, 3 * depth)
        last = 16 * width
        self.dark5 = nn.Sequential(
            unit(8 * width, last, 3, 2), PyramidPooling(last), CrossStage(last, last, depth)
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.dark3(self.dark2(self.stem(images)))
        middle = self.dark4(fine)
        return fine, middle, self.dark5(middle)


class Neck(nn.Module):
    """Features flow from the coarsest scale to the finest, and back."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.narrow5, self.narrow4 = unit(4 * width, 2 * width), unit(2 * width, width)
        self.down4, self.down3 = CrossStage(4 * width, 2 * width, depth), CrossStage(2 * width, width, depth)
        self.halve3, self.halve4 = unit(width, width, 3, 2), unit(2 * width, 2 * width, 3, 2)
        self.up4, self.up5 = CrossStage(2 * width, 2 * width, depth), CrossStage(4 * width, 4 * width, depth)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        coarse = self.narrow5(coarse)
        middle = self.narrow4(
            self.down4(torch.cat([functional.interpolate(coarse, middle.shape[2:]), middle], 1))
        )
        fine = self.down3(torch.cat([functional.interpolate(middle, fine.shape[2:]), fine], 1))
        middle = self.up4(torch.cat([self.halve3(fine), middle], 1))
        return fine, middle, self.up5(torch.cat([self.halve4(middle), coarse], 1))


class Head(nn.Module):
    """For each cell: four numbers for its box, its objectness, and its classes' logits."""

    def __init__(self, inputs: int, width: int, num_classes: int) -> None:
        super().__init__()
        self.stem = unit(inputs, width)
        self.what, self.where = (
            nn.Sequential(unit(width, width, 3), unit(width, width, 3)) for _ in range(2)
        )
        self.box, self.objectness, self.score = (nn.Conv2d(width, count, 1) for count in (4, 1, num_classes))

    def forward(self, features: Tensor) -> Tensor:
        features = self.stem(features)
        where = self.where(features)
        found = torch.cat([self.box(where), self.objectness(where), self.score(self.what(features))], 1)
        return found.permute(0, 2, 3, 1).flatten(1, 2)


class YOLOX(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, depth = config.options["width"], config.options["depth"]
        self.backbone, self.neck = Darknet(config.channels, width, depth), Neck(4 * width, depth)
        self.heads = nn.ModuleList(Head(times * width, 4 * width, config.num_classes) for times in (4, 8, 16))

    def forward(self, images: Tensor) -> Tensor:
        levels = self.neck(*self.backbone(images))
        return torch.cat([head(level) for head, level in zip(self.heads, levels)], 1)


def build(config: ModelConfig) -> nn.Module:
    return YOLOX(config)
