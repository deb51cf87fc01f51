"""MobileNetV2's sizes, for the frameworks whose libraries lack it."""

from __future__ import annotations

STEM, LAST = 32, 1280
DROPOUT = 0.2
# Expansion, channels, blocks and the first block's stride: table 2 of the paper.
STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def blocks() -> list[tuple[int, int, int, int]]:
    """Each block's input, inner and output channels, and its stride."""
    found, inputs = [], STEM
    for expansion, outputs, count, stride in STAGES:
        for index in range(count):
            found.append((inputs, inputs * expansion, outputs, 1 if index else stride))
            inputs = outputs
    return found
