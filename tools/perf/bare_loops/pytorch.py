"""A bare PyTorch training step, with channels-last and the fused optimizer."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch


def make_step(
    network: torch.nn.Module, mean: Sequence[float], std: Sequence[float]
) -> Callable[[np.ndarray, np.ndarray, float], float]:
    network = network.to(memory_format=torch.channels_last).train()
    optimizer = torch.optim.SGD(network.parameters(), lr=0.0, momentum=0.9, weight_decay=1e-4, fused=True)
    shift, scale = (255 * torch.tensor(values).view(1, -1, 1, 1) for values in (mean, std))

    def step(images: np.ndarray, labels: np.ndarray, lr: float) -> float:
        optimizer.param_groups[0]["lr"] = lr
        inputs = (torch.from_numpy(images).permute(0, 3, 1, 2).float() - shift) / scale
        loss = torch.nn.functional.cross_entropy(network(inputs), torch.from_numpy(labels))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step
