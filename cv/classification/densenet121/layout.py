"""DenseNet121's sizes, for the frameworks whose libraries lack it under torchvision's names."""

from __future__ import annotations

STEM, GROWTH, BOTTLENECK, LAST = 64, 32, 128, 1024
LAYERS = (6, 12, 24, 16)


def blocks() -> list[tuple[int, range]]:
    """Each dense block's number, and its layers' input channels. The range stops at the block's output."""
    found, inputs = [], STEM
    for number, count in enumerate(LAYERS, start=1):
        found.append((number, range(inputs, inputs + count * GROWTH, GROWTH)))
        inputs = (inputs + count * GROWTH) // 2
    return found
