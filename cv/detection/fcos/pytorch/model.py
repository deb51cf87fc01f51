"""FCOS, from torchvision's parts."""

import torch
from torch import Tensor, nn
from torchvision.models.detection.fcos import FCOSHead

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.pytorch.losses import Loss, Tensors, sigmoid_cross_entropy
from trainzoo.networks.pyramid.pytorch import DenseDetector, focal_loss

TINY = 1e-7


def build(config: ModelConfig) -> nn.Module:
    head = FCOSHead(config.options["fpn_width"], 1, config.num_classes)
    return DenseDetector(config, head, ("bbox_regression", "bbox_ctrness", "cls_logits"))


def area(sides: Tensor) -> Tensor:
    """Of a box, from one point's distances to its left, top, right and bottom."""
    return (sides[..., 0] + sides[..., 2]) * (sides[..., 1] + sides[..., 3])


def loss(outputs: Tensor, batch: Tensors) -> Loss:
    found, wanted, valid = outputs[..., :4], batch["box"], batch["valid"][:, None]
    shared, hull = area(torch.minimum(found, wanted)), area(torch.maximum(found, wanted))
    union = area(found) + area(wanted) - shared
    generalised_iou = shared / (union + TINY) - (hull - union) / (hull + TINY)
    located = 1 - generalised_iou + sigmoid_cross_entropy(outputs[..., 4], batch["centreness"])
    positive = (batch["label"] > 0) * valid
    return (focal_loss(outputs[..., 5:], batch["label"]) * valid + located * positive).sum(), positive.sum()
