"""SSD on ResNet34, as MLPerf has it: the backbone ends with its third stage, which does not stride."""

from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.pytorch.losses import Loss, Tensors

from .. import targets


def stage(inputs: int, outputs: int, count: int, stride: int) -> nn.Module:
    shortcut = nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))
    first = BasicBlock(inputs, outputs, stride, None if inputs == outputs else shortcut)
    return nn.Sequential(first, *(BasicBlock(outputs, outputs) for _ in range(count - 1)))


class SSD(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.options["width"]
        backbone = OrderedDict(
            conv1=nn.Conv2d(config.channels, width, 7, 2, 3, bias=False),
            bn1=nn.BatchNorm2d(width),
            relu=nn.ReLU(inplace=True),
            maxpool=nn.MaxPool2d(3, 2, 1),
            layer1=stage(width, width, 3, 1),
            layer2=stage(width, 2 * width, 4, 2),
            layer3=stage(2 * width, 4 * width, 6, 1),
        )
        self.backbone, self.extras, widths = nn.Sequential(backbone), nn.ModuleList(), [4 * width]
        for (inner, outputs), (_, halves) in zip(targets.EXTRAS, targets.levels(config.image_size)[1:]):
            window = nn.Conv2d(inner * width, outputs * width, 3, 1 + halves, int(halves))
            self.extras.append(
                nn.Sequential(nn.Conv2d(widths[-1], inner * width, 1), nn.ReLU(), window, nn.ReLU())
            )
            widths.append(outputs * width)
        self.loc, self.conf = (
            nn.ModuleList(
                nn.Conv2d(w, n * values, 3, padding=1) for w, n in zip(widths, targets.BOXES_A_CELL)
            )
            for values in (4, config.num_classes + 1)
        )
        self.scores = config.num_classes + 1

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        found = []
        for level, loc, conf in zip([self.backbone, *self.extras], self.loc, self.conf):
            features = level(features)
            heads = ((loc, 4), (conf, self.scores))
            found.append(
                torch.cat(
                    [
                        head(features).permute(0, 2, 3, 1).flatten(1).unflatten(1, (-1, n))
                        for head, n in heads
                    ],
                    2,
                )
            )
        return torch.cat(found, 1)


def build(config: ModelConfig) -> nn.Module:
    return SSD(config)


def loss(outputs: torch.Tensor, batch: Tensors) -> Loss:
    labels, valid = batch["label"], batch["valid"][:, None]
    positive, negative = labels > 0, labels == 0
    surprise = functional.cross_entropy(
        outputs[..., 4:].transpose(1, 2), labels.clamp(min=0), reduction="none"
    )
    distance = functional.smooth_l1_loss(outputs[..., :4], batch["box"], reduction="none").sum(2)
    # Only the hardest negatives count. An image without objects has as many as for one.
    places = (surprise.detach() * negative).argsort(dim=1, descending=True).argsort(dim=1)
    hard = negative & (places < targets.NEGATIVES_A_POSITIVE * positive.sum(1, keepdim=True).clamp(min=1))
    return ((surprise * (positive | hard) + distance * positive) * valid).sum(), (positive * valid).sum()
