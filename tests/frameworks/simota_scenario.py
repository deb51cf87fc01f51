"""YOLOX's matching of whole batches, beside the paper's steps for one object at a time. It runs with PyTorch."""

import numpy as np
import torch
from torch.nn import functional
from torchvision.ops import box_convert, box_iou
from trainzoo.zoo.cv.detection.yolox import targets
from trainzoo.zoo.cv.detection.yolox.pytorch.loss import matches

from trainzoo.engine import ModelConfig
from trainzoo.tasks.boxes import to_corners

CLASSES, MOST = 5, 12


def one_by_one(outputs, boxes, objects, labels, cells):
    near = ((cells[:, :2] + cells[:, 2:] / 2 - objects[:, None, :2]).abs() < 1.5 * cells[:, 2:]).all(2)
    ious = box_iou(*(box_convert(each, "cxcywh", "xyxy") for each in (objects, boxes)))
    probs = (outputs[:, 4:5].sigmoid() * outputs[:, 5:].sigmoid()).sqrt()
    costs, owners = torch.zeros(near.shape), torch.zeros(near.shape)
    for number, label in enumerate(labels):
        truth = functional.one_hot(label, CLASSES).float().expand_as(probs)
        costs[number] = functional.binary_cross_entropy(probs, truth, reduction="none").sum(1)
        costs[number] += 1e6 * ~near[number] - 3 * (ious[number] + 1e-8).log()
        count = max(int(ious[number, near.any(0)].topk(min(10, int(near.any(0).sum()))).values.sum()), 1)
        owners[number, costs[number].argsort()[:count]] = 1
    contested = (owners.sum(0) > 1).nonzero()[:, 0].tolist()
    for cell in contested:
        owners[:, cell] = functional.one_hot(costs[:, cell].argmin(), len(labels))
    return owners, len(contested)


def run(seed):
    """How many cells are matched, how many were contested, and at how many places the two ways differ."""
    rng, config = np.random.RandomState(seed), ModelConfig(CLASSES, 3, 96, {"most_objects": MOST})
    torch.manual_seed(seed)
    counts, rows = (MOST, 0, 1, 7), []
    for count in counts:
        corners = to_corners(
            np.hstack([rng.uniform(0.3, 0.7, (count, 2)), rng.uniform(0.1, 0.5, (count, 2))])
        )
        rows.append(targets.encode(corners, rng.randint(CLASSES, size=count), np.zeros((0, 4)), config))
    batch = {name: torch.tensor(np.stack([row[name] for row in rows])) for name in rows[0]}
    cells = batch["cell"]
    outputs = torch.randn(*cells.shape[:2], 5 + CLASSES)
    boxes = torch.cat([cells[..., :2] + cells[..., 2:] / 2, torch.rand(*cells.shape[:2], 2) * 0.3 + 0.15], 2)
    classes = functional.one_hot(batch["label"] + 1, CLASSES + 1)[..., 1:].float()
    found = matches(outputs, boxes, classes, batch)
    expected, contested = torch.zeros_like(found), 0
    for row, count in enumerate(counts):
        objects = batch["box"][row, :count], batch["label"][row, :count]
        expected[row, :count], more = one_by_one(outputs[row], boxes[row], *objects, cells[row])
        contested += more
    return int(expected.sum()), contested, int((found != expected).sum())
