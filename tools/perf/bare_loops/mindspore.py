"""A hand-written MindSpore training step, compiled as its tutorials advise."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops


def make_step(
    network: nn.Cell, mean: Sequence[float], std: Sequence[float]
) -> Callable[[np.ndarray, np.ndarray, float], float]:
    network.set_train(True)
    optimizer = nn.Momentum(network.trainable_params(), 0.0, momentum=0.9, weight_decay=1e-4)
    criterion = nn.CrossEntropyLoss()
    shift, scale = (Tensor(np.array(values, np.float32).reshape(1, -1, 1, 1) * 255) for values in (mean, std))

    def forward(images: Tensor, labels: Tensor) -> Tensor:
        images = images.astype(ms.float32).transpose(0, 3, 1, 2)
        return criterion(network((images - shift) / scale), labels)

    differentiate = ms.value_and_grad(forward, None, optimizer.parameters)

    @ms.jit
    def train(images: Tensor, labels: Tensor, lr: Tensor) -> Tensor:
        ops.assign(optimizer.learning_rate, lr)
        loss, gradients = differentiate(images, labels)
        optimizer(gradients)
        return loss

    def step(images: np.ndarray, labels: np.ndarray, lr: float) -> float:
        return float(train(Tensor(images), Tensor(labels, ms.int32), Tensor(lr, ms.float32)))

    return step
