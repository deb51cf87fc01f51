"""A hand-written PaddlePaddle training step, to measure the engine against."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import paddle


def make_step(
    network: paddle.nn.Layer, mean: Sequence[float], std: Sequence[float]
) -> Callable[[np.ndarray, np.ndarray, float], float]:
    optimizer = paddle.optimizer.Momentum(0.1, 0.9, network.parameters(), weight_decay=1e-4)
    shift, spread = (paddle.to_tensor(values).reshape([1, -1, 1, 1]) * 255 for values in (mean, std))
    network.train()

    def step(images: np.ndarray, labels: np.ndarray, lr: float) -> float:
        inputs = (paddle.to_tensor(images).astype("float32").transpose([0, 3, 1, 2]) - shift) / spread
        loss = paddle.nn.functional.cross_entropy(network(inputs), paddle.to_tensor(labels))
        loss.backward()
        optimizer.set_lr(lr)
        optimizer.step()
        optimizer.clear_grad()
        return float(loss)

    return step
