"""The network as one ONNX file."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

import torch

from trainzoo.frameworks.pytorch.engine import PyTorchEngine
from trainzoo.frameworks.pytorch.export import any_batch_size, example_input

USAGE = """
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx")


def run(images):
    return session.run(None, {"images": images})[0]
"""


def export(engine: PyTorchEngine, folder: Path) -> list[Path]:
    path = folder / "model.onnx"
    dynamo = inspect.signature(torch.onnx.export).parameters.get("dynamo")
    options: dict[str, Any] = {"dynamic_axes": {"images": {0: "rows"}}}
    if dynamo and dynamo.default:  # the exporter of PyTorch 2.9 and later
        options = {"dynamic_shapes": any_batch_size(), "external_data": False}
    torch.onnx.export(
        engine.network.eval(), example_input(engine), str(path), input_names=["images"], **options
    )
    return [path]
