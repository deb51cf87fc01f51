"""NVIDIA's and Iluvatar's torch.cuda. PyTorch loads it, through the entry point beside it."""

import os
import sys
from types import ModuleType


def load():
    import stand_in
    import stand_in_devices
    import stand_in_graphs
    import torch

    functions = {
        **stand_in_devices.runtime_functions("CUDA_VISIBLE_DEVICES"),
        **stand_in_graphs.functions("CUDAGraph"),
        "get_device_capability": lambda _: (8, 0),
    }

    class Cuda(ModuleType):
        """To trainzoo alone: PyTorch itself must go on seeing no card."""

        def __getattribute__(self, name):
            if name in functions and sys._getframe(1).f_globals["__name__"].startswith("trainzoo"):
                return stand_in.recorded(name, functions[name])
            return super().__getattribute__(name)

    torch.cuda.__class__ = Cuda
    torch.amp.GradScaler = stand_in.recorded(
        "GradScaler", lambda device, **options: stand_in_devices.REAL_SCALER("cpu", **options)
    )
    stand_in_devices.serve_with_cpu("cuda", has_channels_last=True)
    stand_in_graphs.serve_with_cpu()
    os.environ["TRITON_INTERPRET"] = "1"
