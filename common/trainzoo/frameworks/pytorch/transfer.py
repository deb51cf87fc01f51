"""Getting a batch onto the device."""

from typing import Any, Dict

import torch

from trainzoo.engine import Batch

Tensors = Dict[str, torch.Tensor]


class Transfer:
    """A plain copy, or none on the CPU."""

    def __init__(self, device: Any) -> None:
        self.device = device

    def __call__(self, batch: Batch) -> Tensors:
        return {name: torch.from_numpy(array).to(self.device) for name, array in batch.items()}


class OverlappedTransfer(Transfer):
    """Copies from pinned memory on a stream of its own, while the device still runs the step before."""

    def __init__(self, device: Any) -> None:
        super().__init__(device)
        self.stream = torch.cuda.Stream(device)

    def __call__(self, batch: Batch) -> Tensors:
        compute = torch.cuda.current_stream(self.device)
        with torch.cuda.stream(self.stream):
            tensors = {
                name: torch.from_numpy(array).pin_memory().to(self.device, non_blocking=True)
                for name, array in batch.items()
            }
        compute.wait_stream(self.stream)
        for tensor in tensors.values():
            tensor.record_stream(compute)  # or the allocator could hand it to the next copy too early
        return tensors
