"""Each task's own loss, as a sum and a weight. A model's `loss` takes its place."""

from typing import Mapping, Tuple

import torch
from torch.nn import functional

from trainzoo.data.annotations import IGNORED
from trainzoo.engine import PADDING_SCORE

Tensors = Mapping[str, torch.Tensor]
Loss = Tuple[torch.Tensor, torch.Tensor]


def classification(logits: torch.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    def against(labels: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(logits, labels, reduction="none", label_smoothing=label_smoothing)

    losses = against(batch["label"])
    if "mix_label" in batch:
        losses = torch.lerp(losses, against(batch["mix_label"]), batch["mix_share"])
    return (losses * batch["valid"]).sum(), batch["valid"].sum()


def sigmoid_cross_entropy(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Of each element."""
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")


def _weighted(logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor, smoothing: float) -> Loss:
    losses = functional.cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
    return (losses * weights).sum(), weights.sum()


def attributes(logits: torch.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    losses = sigmoid_cross_entropy(logits, batch["label"] * (1 - label_smoothing) + label_smoothing / 2)
    return (losses.sum(1) * batch["valid"]).sum(), batch["valid"].sum()


def detection(outputs: torch.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels, valid = batch["label"], batch["valid"][:, None]
    truth = functional.one_hot(labels.clamp(min=0), outputs.shape[2] - 3)[..., 1:].float()
    found = (labels > 0) * valid
    scores = sigmoid_cross_entropy(outputs[..., 4:], truth).sum(2) * (labels >= 0) * valid
    return (scores + (outputs[..., :4] - batch["box"]).abs().sum(2) * found).sum(), found.sum()


def segmentation(logits: torch.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    counted = batch["label"] != IGNORED
    return _weighted(
        logits, batch["label"].long() * counted, counted * batch["valid"][:, None, None], label_smoothing
    )


def language_model(logits: torch.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    return _weighted(
        logits.flatten(0, 1), batch["label"].flatten(), batch["label_weight"].flatten(), label_smoothing
    )


def question_answering(logits: torch.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    hidden = logits + (1 - batch["attention"][:, :, None]) * PADDING_SCORE
    return _weighted(hidden, batch["label"], batch["valid"][:, None].expand(-1, 2), 0.0)


masked_language_model = language_model
text_classification = classification
