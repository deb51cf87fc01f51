"""The tasks' metrics: how they are written, and which way is better."""

from __future__ import annotations

TITLES = {
    "top1": "Top-1",
    "top5": "Top-5",
    "ma": "mA",
    "map": "mAP",
    "ap50": "AP50",
    "ap75": "AP75",
    "miou": "mIoU",
    "f1": "F1",
    "mcc": "MCC",
}
# All others are percentages, of which more is better.
LOWER_IS_BETTER = ("loss", "perplexity")


def title(metric: str) -> str:
    return TITLES.get(metric) or metric.replace("_", " ").capitalize()


def with_unit(metric: str, value: float, digits: str = "g") -> str:
    return f"{value:{digits}}{'' if metric in LOWER_IS_BETTER else '%'}"


def is_better(metric: str, value: float, other: float) -> bool:
    return value < other if metric in LOWER_IS_BETTER else value > other


def main_metric(evaluation: dict[str, float]) -> str | None:
    """A task lists it first."""
    return next((name for name in evaluation if name not in ("samples", "loss")), None)
