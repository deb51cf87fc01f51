"""Writing a trained network in a form that runs without this package: a file for each framework, and ONNX."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from trainzoo import tasks
from trainzoo.engine import Arrays, EngineSpec


def free_axes(spec: EngineSpec) -> Mapping[int, str]:
    """Of the network's input, by name."""
    return {0: "rows", **tasks.task(spec.task).modality.free_axes}


def cause(error: BaseException) -> str:
    """The start of the innermost message, since an exporter's runs to pages."""
    while error.__cause__:
        error = error.__cause__
    return " ".join(str(error).strip().splitlines()[:2])[:400].rstrip(".") or type(error).__name__


def example_texts(spec: EngineSpec, rows: int, shorter: int = 0) -> Arrays:
    """A made-up batch, whose texts lack `shorter` of the spec's tokens."""
    spec = replace(spec, config=replace(spec.config, max_length=spec.config.max_length - shorter))
    return tasks.task(spec.task).find("batches", "random_batch")(spec, rows, np.random.RandomState(rows))


def example_inputs(spec: EngineSpec, rows: int, shorter: int = 0) -> Arrays:
    """Made up, as `run` in load.py takes them. With `shorter`, texts lack that many of the spec's tokens."""
    task, config, rng = tasks.task(spec.task), spec.config, np.random.RandomState(rows)
    if list(task.inputs.values()) == [tasks.IMAGE]:
        return {"images": rng.randn(rows, config.channels, *config.image_shape).astype(np.float32)}
    batch = example_texts(spec, rows, shorter)
    return {
        name: batch[name].astype(np.int64) if batch[name].dtype.kind in "iub" else batch[name]
        for name in task.inputs
    }


def signature(spec: EngineSpec) -> dict[str, tuple[list[int | None], str]]:
    """Each input's shape, with None for an axis that is free, and its type."""
    free = free_axes(spec)
    return {
        name: ([None if axis in free else side for axis, side in enumerate(array.shape)], array.dtype.name)
        for name, array in example_inputs(spec, 1).items()
    }


def run_function(spec: EngineSpec, expression: str, argument: str) -> str:
    """For load.py. In `expression`, {} stands for the inputs, each of which is `argument` of its name."""
    names = list(signature(spec))
    return f"def run({', '.join(names)}):\n    return {expression.format(', '.join(map(argument.format, names)))}\n"
