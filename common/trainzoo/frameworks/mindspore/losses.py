"""Each task's own loss, as a sum and a weight. A model's `loss` takes its place."""

from typing import Mapping, Tuple

import mindspore as ms
from mindspore import Tensor, ops

from trainzoo.data.annotations import IGNORED
from trainzoo.engine import PADDING_SCORE

Tensors = Mapping[str, Tensor]
Loss = Tuple[Tensor, Tensor]


def _one_hot(labels: Tensor, logits: Tensor) -> Tensor:
    return ops.one_hot(labels, logits.shape[1]).astype(logits.dtype)


def classification(logits: Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    targets = _one_hot(batch["label"], logits)
    if "mix_label" in batch:
        targets = targets + (_one_hot(batch["mix_label"], logits) - targets) * batch["mix_share"].reshape(
            -1, 1
        )
    if label_smoothing:
        targets = targets * (1 - label_smoothing) + label_smoothing / logits.shape[1]
    losses = -(targets * ops.log_softmax(logits, 1)).sum(axis=1)
    return (losses * batch["valid"]).sum(), batch["valid"].sum()


def sigmoid_cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    """Of each element."""
    return ops.SigmoidCrossEntropyWithLogits()(logits, truth)


def _weighted(logits: Tensor, labels: Tensor, weights: Tensor, smoothing: float) -> Loss:
    """Over the last axis."""
    scores = ops.log_softmax(logits.reshape(-1, logits.shape[-1]), 1)
    own = ops.gather_elements(scores, 1, labels.reshape(-1, 1)).reshape(-1)
    if smoothing:
        own = own * (1 - smoothing) + scores.mean(axis=1) * smoothing
    return -(own * weights.reshape(-1)).sum(), weights.sum()


def attributes(logits: Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    losses = sigmoid_cross_entropy(logits, batch["label"] * (1 - label_smoothing) + label_smoothing / 2)
    return (losses.sum(axis=1) * batch["valid"]).sum(), batch["valid"].sum()


def detection(outputs: Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels, valid = batch["label"], batch["valid"].reshape(-1, 1)
    truth = ops.one_hot(ops.maximum(labels, 0), outputs.shape[2] - 3).astype(outputs.dtype)[:, :, 1:]
    found, counted = (labels > 0).astype(valid.dtype) * valid, (labels >= 0).astype(valid.dtype) * valid
    scores = sigmoid_cross_entropy(outputs[:, :, 4:], truth).sum(axis=2) * counted
    return (scores + (outputs[:, :, :4] - batch["box"]).abs().sum(axis=2) * found).sum(), found.sum()


def segmentation(logits: Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels = batch["label"].astype(ms.int32)
    counted = (labels != IGNORED).astype(ms.int32)
    weights = counted.astype(ms.float32) * batch["valid"].reshape(-1, 1, 1)
    return _weighted(logits.transpose(0, 2, 3, 1), labels * counted, weights, label_smoothing)


def language_model(logits: Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    return _weighted(logits, batch["label"], batch["label_weight"], label_smoothing)


def question_answering(logits: Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    padding = (1 - batch["attention"].astype(ms.float32)).expand_dims(1) * PADDING_SCORE
    weights = ops.stack([batch["valid"], batch["valid"]], 1)
    return _weighted(logits.transpose(0, 2, 1) + padding, batch["label"], weights, 0.0)


masked_language_model = language_model
text_classification = classification
