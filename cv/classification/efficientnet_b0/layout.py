"""EfficientNet-B0's sizes, for the frameworks whose libraries lack it."""

from __future__ import annotations

from typing import NamedTuple

STEM, LAST = 32, 1280
DROPOUT, STOCHASTIC_DEPTH = 0.2, 0.2
# Expansion, window, the first block's stride, channels and blocks: table 1 of the paper.
STAGES = (
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
)


class Sizes(NamedTuple):
    inputs: int
    inner: int
    outputs: int
    window: int
    stride: int
    skip_rate: float  # how often training leaves the block out

    @property
    def squeezed(self) -> int:
        return self.inputs // 4

    @property
    def adds(self) -> bool:
        return self.stride == 1 and self.inputs == self.outputs


def stages() -> list[list[Sizes]]:
    found: list[list[Sizes]] = []
    inputs, total = STEM, sum(stage[-1] for stage in STAGES)
    for expansion, window, stride, outputs, count in STAGES:
        found.append([])
        for index in range(count):
            rate = STOCHASTIC_DEPTH * sum(map(len, found)) / total
            found[-1].append(Sizes(inputs, inputs * expansion, outputs, window, 1 if index else stride, rate))
            inputs = outputs
    return found
