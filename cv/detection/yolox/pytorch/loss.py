"""YOLOX's loss. Its matching, SimOTA, works on whole batches of fixed shapes, so it never waits for the card."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from trainzoo.frameworks.pytorch.losses import Loss, Tensors, sigmoid_cross_entropy

from ..targets import MOST_GROWTH

CENTRE_RADIUS = 1.5  # in cells
CANDIDATES = 10
OVERLAP_COST, BOX_WEIGHT = 3, 5
FAR = 1e6  # the cost of a cell outside an object's centre


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of boxes that are given by their centres and sizes."""
    low = torch.maximum(first[..., :2] - first[..., 2:] / 2, second[..., :2] - second[..., 2:] / 2)
    high = torch.minimum(first[..., :2] + first[..., 2:] / 2, second[..., :2] + second[..., 2:] / 2)
    sides = (high - low).clamp(min=0)
    shared = sides[..., 0] * sides[..., 1]
    return shared / (first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - shared + 1e-16)


def class_costs(outputs: Tensor, classes: Tensor) -> Tensor:
    """Each cell's binary cross-entropy, if it were each object's."""
    present = (functional.logsigmoid(outputs[..., 4:5]) + functional.logsigmoid(outputs[..., 5:])) / 2
    absent = (1 - present.exp()).clamp(min=1e-7).log()
    return classes @ (absent - present).transpose(1, 2) - absent.sum(2)[:, None]


def matches(outputs: Tensor, boxes: Tensor, classes: Tensor, batch: Tensors) -> Tensor:
    """Of (rows, objects, cells): 1 where a cell is to find an object."""
    cells, objects = batch["cell"][:, None], batch["box"][:, :, None]
    distance = (cells[..., :2] + cells[..., 2:] / 2 - objects[..., :2]).abs().amax(3)
    near = (distance < CENTRE_RADIUS * cells[..., 2]) * classes.sum(2, keepdim=True)
    ious = overlaps(objects, boxes[:, None]) * near.amax(1, keepdim=True)
    costs = torch.where(near > 0, class_costs(outputs, classes) - OVERLAP_COST * (ious + 1e-8).log(), FAR)
    # An object takes its cheapest cells, as many as its best overlaps add up to.
    count = ious.topk(CANDIDATES).values.sum(2, keepdim=True).floor().clamp(min=1)
    cheapest = costs.topk(CANDIDATES, largest=False).values
    ranks = (cheapest * 0 + 1).cumsum(2)
    taken = near * (costs <= (cheapest * (ranks == count)).sum(2, keepdim=True))
    # A cell that several have taken goes to the object for which it costs least.
    taken = torch.where(taken.sum(1, keepdim=True) > 1, (costs == costs.amin(1, keepdim=True)).float(), taken)
    return taken / taken.sum(1, keepdim=True).clamp(min=1)


def loss(outputs: Tensor, batch: Tensors) -> Loss:
    cells, valid = batch["cell"], batch["valid"][:, None]
    sizes = outputs[..., 2:4].clamp(max=MOST_GROWTH).exp() * cells[..., 2:]
    boxes = torch.cat([cells[..., :2] + outputs[..., :2] * cells[..., 2:], sizes], 2)
    classes = (batch["label"][..., None] == torch.arange(outputs.shape[2] - 5, device=outputs.device)).float()
    owners = matches(outputs.detach(), boxes.detach(), classes, batch).transpose(1, 2)
    positive, ious = owners.sum(2), overlaps(boxes, owners @ batch["box"])
    scores = sigmoid_cross_entropy(outputs[..., 5:], owners @ classes * ious.detach()[..., None]).sum(2)
    objectness = sigmoid_cross_entropy(outputs[..., 4], positive) * torch.maximum(positive, batch["is_known"])
    losses = (BOX_WEIGHT * (1 - ious.square()) + scores) * positive + objectness
    return (losses * valid).sum(), (positive * valid).sum()
