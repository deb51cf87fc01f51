"""Each task's own loss, as a sum and a weight. A model's `loss` takes its place."""

from typing import Any, Mapping, Tuple

from trainzoo.data.annotations import IGNORED
from trainzoo.engine import PADDING_SCORE
from trainzoo.frameworks.paddlepaddle.runtime import paddle

Tensors = Mapping[str, Any]
Loss = Tuple[Any, Any]


def _cross_entropy(logits: Any, labels: Any, smoothing: float) -> Any:
    """Over the last axis, flat."""
    # Not cross_entropy or log_softmax: on the CPU they cap a logit's distance from the largest at 64.
    logits = logits.reshape([-1, logits.shape[-1]])
    shifted = logits - logits.detach().max(axis=1, keepdim=True)
    own = paddle.index_sample(shifted, labels.reshape([-1, 1])).squeeze(1)
    if smoothing:
        own = own * (1 - smoothing) + shifted.mean(axis=1) * smoothing
    return shifted.exp().sum(axis=1).log() - own


def _total(losses: Any, weights: Any) -> Loss:
    return (losses * weights.flatten()).sum(), weights.sum()


def sigmoid_cross_entropy(logits: Any, truth: Any) -> Any:
    """Of each element."""
    return paddle.nn.functional.softplus(logits) - logits * truth


def classification(logits: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    losses = _cross_entropy(logits, batch["label"], label_smoothing)
    if "mix_label" in batch:
        losses = (
            losses
            + (_cross_entropy(logits, batch["mix_label"], label_smoothing) - losses) * batch["mix_share"]
        )
    return _total(losses, batch["valid"])


def attributes(logits: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    losses = sigmoid_cross_entropy(logits, batch["label"] * (1 - label_smoothing) + label_smoothing / 2)
    return _total(losses.sum(axis=1), batch["valid"])


def detection(outputs: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels, valid = batch["label"], batch["valid"].unsqueeze(1)
    truth = paddle.nn.functional.one_hot(labels.clip(min=0), outputs.shape[2] - 3)[:, :, 1:]
    found = (labels > 0).astype("float32") * valid
    scores = (
        sigmoid_cross_entropy(outputs[:, :, 4:], truth).sum(axis=2) * (labels >= 0).astype("float32") * valid
    )
    return (scores + (outputs[:, :, :4] - batch["box"]).abs().sum(axis=2) * found).sum(), found.sum()


def segmentation(logits: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels = batch["label"].astype("int64")
    counted = (labels != IGNORED).astype("int64")
    losses = _cross_entropy(logits.transpose([0, 2, 3, 1]), labels * counted, label_smoothing)
    return _total(losses, counted.astype("float32") * batch["valid"].reshape([-1, 1, 1]))


def language_model(logits: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    return _total(_cross_entropy(logits, batch["label"], label_smoothing), batch["label_weight"])


def question_answering(logits: Any, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    padding = (1 - batch["attention"].astype("float32")).unsqueeze(1) * PADDING_SCORE
    losses = _cross_entropy(logits.transpose([0, 2, 1]) + padding, batch["label"], 0.0)
    return _total(losses, batch["valid"].unsqueeze(1).tile([1, 2]))


masked_language_model = language_model
text_classification = classification
