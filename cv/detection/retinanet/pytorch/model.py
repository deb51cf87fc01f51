"""RetinaNet, from torchvision's parts."""

from torch import Tensor, nn
from torchvision.models.detection.retinanet import RetinaNetHead

from trainzoo.engine import ModelConfig
from trainzoo.frameworks.pytorch.losses import Loss, Tensors
from trainzoo.networks.pyramid.pytorch import DenseDetector, focal_loss

from .. import targets


def build(config: ModelConfig) -> nn.Module:
    head = RetinaNetHead(config.options["fpn_width"], targets.ANCHORS_A_CELL, config.num_classes)
    return DenseDetector(config, head, ("bbox_regression", "cls_logits"))


def loss(outputs: Tensor, batch: Tensors) -> Loss:
    """Every image counts alike, however many anchors its objects have."""
    positive = (batch["label"] > 0).float()
    distance = (outputs[..., :4] - batch["box"]).abs().sum(2) * positive
    by_image = (focal_loss(outputs[..., 4:], batch["label"]) + distance).sum(1) / positive.sum(1).clamp(min=1)
    return (by_image * batch["valid"]).sum(), batch["valid"].sum()
