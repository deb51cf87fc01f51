"""The distributions in a port's NATIVE_INIT, which stand for what the PyTorch form's `build` draws."""

from __future__ import annotations

import math
from typing import Callable, Tuple

import numpy as np

from trainzoo.errors import Refusal

Draw = Callable[[np.random.RandomState, Tuple[int, ...], int, int], np.ndarray]


def spread(variance: float, over: str, fan_in: int, fan_out: int) -> float:
    """The standard deviation of a variance that is divided by a fan."""
    return math.sqrt(
        variance / {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[over]
    )


def constant(value: float) -> Draw:
    return lambda rng, shape, *fans: np.full(shape, value)


def normal(std: float, mean: float = 0.0) -> Draw:
    return lambda rng, shape, *fans: rng.normal(mean, std, shape)


def uniform(bound: float, mean: float = 0.0) -> Draw:
    return lambda rng, shape, *fans: rng.uniform(mean - bound, mean + bound, shape)


def scaled_normal(variance: float, over: str) -> Draw:
    return lambda rng, shape, *fans: rng.normal(0, spread(variance, over, *fans), shape)


def scaled_uniform(variance: float, over: str) -> Draw:
    return lambda rng, shape, *fans: rng.uniform(-1, 1, shape) * spread(3 * variance, over, *fans)


def given(array: np.ndarray) -> Draw:
    def draw(rng: np.random.RandomState, shape: tuple[int, ...], *fans: int) -> np.ndarray:
        if shape != array.shape:
            raise Refusal(
                f"This port has starting values of shape {array.shape}, not {shape}. Port it again."
            )
        return array

    return draw
