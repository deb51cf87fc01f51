"""The tasks' losses in TensorFlow. Each returns a sum and a weight."""

from typing import Mapping, Tuple

import tensorflow as tf

from trainzoo.data.annotations import IGNORED
from trainzoo.engine import PADDING_SCORE

Tensors = Mapping[str, tf.Tensor]
Loss = Tuple[tf.Tensor, tf.Tensor]


def classification(logits: tf.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    classes = logits.shape[-1]
    targets = tf.one_hot(batch["label"], classes)
    if "mix_label" in batch:
        targets += (tf.one_hot(batch["mix_label"], classes) - targets) * tf.reshape(
            batch["mix_share"], (-1, 1)
        )
    if label_smoothing:
        targets = targets * (1 - label_smoothing) + label_smoothing / classes
    losses = -tf.reduce_sum(targets * tf.nn.log_softmax(logits), -1)
    return tf.reduce_sum(losses * batch["valid"]), tf.reduce_sum(batch["valid"])


def sigmoid_cross_entropy(logits: tf.Tensor, truth: tf.Tensor) -> tf.Tensor:
    """Of each element."""
    return tf.nn.softplus(logits) - logits * truth


def _weighted(logits: tf.Tensor, labels: tf.Tensor, weights: tf.Tensor, smoothing: float) -> Loss:
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    if smoothing:
        losses = losses * (1 - smoothing) - tf.reduce_mean(tf.nn.log_softmax(logits), -1) * smoothing
    return tf.reduce_sum(losses * weights), tf.reduce_sum(weights)


def attributes(logits: tf.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    losses = sigmoid_cross_entropy(logits, batch["label"] * (1 - label_smoothing) + label_smoothing / 2)
    return tf.reduce_sum(losses * batch["valid"][:, None]), tf.reduce_sum(batch["valid"])


def detection(outputs: tf.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels, valid = batch["label"], batch["valid"][:, None]
    found, counted = (tf.cast(chosen, tf.float32) * valid for chosen in (labels > 0, labels >= 0))
    scores = sigmoid_cross_entropy(outputs[..., 4:], tf.one_hot(labels - 1, outputs.shape[2] - 4))
    distances = tf.abs(outputs[..., :4] - batch["box"])
    return tf.reduce_sum(
        tf.reduce_sum(scores, 2) * counted + tf.reduce_sum(distances, 2) * found
    ), tf.reduce_sum(found)


def segmentation(logits: tf.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    labels = tf.cast(batch["label"], tf.int32)
    weights = tf.cast(labels != IGNORED, tf.float32) * batch["valid"][:, None, None]
    return _weighted(logits, tf.where(labels != IGNORED, labels, 0), weights, label_smoothing)


def language_model(logits: tf.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    return _weighted(logits, batch["label"], batch["label_weight"], label_smoothing)


def question_answering(logits: tf.Tensor, batch: Tensors, label_smoothing: float = 0.0) -> Loss:
    padding = (1 - tf.cast(batch["attention"], tf.float32))[:, None] * PADDING_SCORE
    weights = tf.tile(batch["valid"][:, None], (1, 2))
    return _weighted(tf.transpose(logits, (0, 2, 1)) + padding, batch["label"], weights, 0.0)


masked_language_model = language_model
text_classification = classification
