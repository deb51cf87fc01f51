"""Dropout whose masks are a function of the step's seed.

MindSpore's own keeps a random state inside each kernel, which can be neither saved nor set, so a resumed
run would differ from an unbroken one. These masks are a hash of a key and the element's position.
"""

from __future__ import annotations

import math

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn, ops

from trainzoo.frameworks.mindspore.weights import state

# Words are 32 bits wide but held in int64, and both factors are below 2**31, so no product overflows.
WORDS = 1 << 32
FACTORS = (0x21F0AAAD, 0x735A2D97)
# How many trailing axes share one decision.
SHARED_AXES = {nn.Dropout: 0, nn.Dropout1d: 1, nn.Dropout2d: 2, nn.Dropout3d: 3}


def _scramble(words: Tensor) -> Tensor:
    for factor in FACTORS:
        words = ops.bitwise_xor(words, words // (1 << 16)) * factor % WORDS
    return words


class SeededDropout(nn.Cell):
    key: Parameter
    threshold: int  # an element whose word is below it is dropped
    gain: float
    shared_axes: int

    def construct(self, features: Tensor) -> Tensor:
        if not self.training or self.threshold == 0:
            return features
        key = _scramble((self.key + 1) % WORDS)
        ops.assign(self.key, key)
        shape = features.shape[: features.ndim - self.shared_axes] + (1,) * self.shared_axes
        positions = ops.arange(math.prod(shape), dtype=ms.int64).reshape(shape)
        words = _scramble(ops.bitwise_xor(_scramble(positions), key))
        kept = ops.stop_gradient(words >= self.threshold)
        return features * (kept.astype(features.dtype) * self.gain)


def seed_dropout(network: nn.Cell) -> Parameter | None:
    """Turn the network's dropout layers into seeded ones. Returns their one key, if any of them drops."""
    key, drops = state("dropout:key", np.zeros(1, np.int64)), False
    for _, cell in network.cells_and_names():
        if type(cell) in SHARED_AXES:
            cell.shared_axes = SHARED_AXES[type(cell)]
            rate = 1 - cell.keep_prob if getattr(cell, "p", None) is None else cell.p
            cell.threshold, cell.gain = int(rate * WORDS), 1 / (1 - rate) if rate < 1 else 0.0
            # In place, since containers hold further references to their cells.
            cell.__class__ = SeededDropout
            if rate:
                cell.key, drops = key, True
    return key if drops else None
