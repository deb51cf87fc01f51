"""The network as a torch.export program, and its weights as a plain state dict."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from trainzoo.frameworks.pytorch.engine import PyTorchEngine

USAGE = """
import torch

network = torch.export.load("model.pt2").module()


def run(images):
    with torch.no_grad():
        return network(torch.from_numpy(images)).numpy()
"""


def example_input(engine: PyTorchEngine) -> tuple[torch.Tensor]:
    config = engine.spec.config
    return (torch.zeros(2, config.channels, config.image_size, config.image_size),)


def any_batch_size() -> Any:
    dimension = torch.export.Dim
    return ({0: dimension.DYNAMIC if hasattr(dimension, "DYNAMIC") else dimension("rows")},)


def export(engine: PyTorchEngine, folder: Path) -> list[Path]:
    program, weights = folder / "model.pt2", folder / "weights.pth"
    network = engine.network.eval()
    torch.export.save(
        torch.export.export(network, example_input(engine), dynamic_shapes=any_batch_size()), program
    )
    torch.save(network.state_dict(), weights)
    return [program, weights]
