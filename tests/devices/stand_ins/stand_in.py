"""What the stand-in vendor modules share: the CPU does the arithmetic, and each call is recorded.

They have only the names that the vendors document. They show that an adapter calls those, in an order
that trains. They show nothing about the hardware.
"""

import functools
import json
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import torch
from torch import distributed
from torch.overrides import TorchFunctionMode

CPU = torch.device("cpu")
REAL_PARALLEL = torch.nn.parallel.DistributedDataParallel
REAL_AUTOCAST = torch.autocast
REAL_SCALER = torch.amp.GradScaler


def record(name, *arguments, **options):
    path = Path(os.environ["STAND_IN_CALLS"]) / f"{os.environ.get('RANK', 0)}.jsonl"
    with path.open("a") as file:
        print(json.dumps([name, arguments, options], default=lambda value: type(value).__name__), file=file)


def recorded(name, function):
    def call(*arguments, **options):
        record(name, *arguments, **options)
        return function(*arguments, **options)

    return call


def runtime_functions(variable):
    return {
        "is_available": lambda: True,
        "device_count": lambda: len(os.environ[variable].split(",")),
        "set_device": lambda index: None,
        "get_device_name": lambda index: f"Stand-in {index}",
        "is_bf16_supported": lambda: False,
        "manual_seed": torch.default_generator.manual_seed,
        "max_memory_allocated": lambda index: 123 << 20,
    }


def cpu_parallel(network, device_ids, **options):
    return REAL_PARALLEL(network, **options)


def serve_with_cpu(kind, has_channels_last):
    class Devices(TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            if function is torch.device and arguments[:1] == (kind,) and len(arguments) == 2:
                record("device", *arguments)
                return CPU
            if not has_channels_last and (options or {}).get("memory_format") == torch.channels_last:
                raise RuntimeError(f"A {kind} tensor must be contiguous.")
            return function(*arguments, **(options or {}))

    class Autocast(REAL_AUTOCAST):
        def __init__(self, device_type, dtype=None, **options):
            record("autocast", device_type, str(dtype))
            super().__init__("cpu" if device_type == kind else device_type, dtype, **options)

    class Parallel(REAL_PARALLEL):
        def __init__(self, network, device_ids, **options):
            record("DistributedDataParallel", device_ids=device_ids)
            super().__init__(network, **options)

    Devices().__enter__()
    torch.autocast = Autocast
    torch.nn.parallel.DistributedDataParallel = Parallel


def add_device_type(kind, backend, variable, **more):
    """As importing torch_npu or the current torch_gcu does."""
    functions = {name: recorded(name, call) for name, call in {**runtime_functions(variable), **more}.items()}
    amp = SimpleNamespace(GradScaler=recorded("amp.GradScaler", functools.partial(REAL_SCALER, "cpu")))
    setattr(torch, kind, SimpleNamespace(amp=amp, **functions))
    serve_with_cpu(kind, has_channels_last=False)
    distributed.Backend.register_backend(
        backend, recorded(backend, distributed.ProcessGroupGloo), devices="cpu"
    )


def add_lazy_modules(package):
    """The `distributed` and `nn.parallel` of torch_dtu and the older torch_gcu."""

    def add(name, **functions):
        module = sys.modules[f"{package}.{name}"] = ModuleType(f"{package}.{name}")
        vars(module).update({key: recorded(f"{name}.{key}", value) for key, value in functions.items()})

    add(
        "distributed",
        init_process_group=lambda backend, init_method: distributed.init_process_group("gloo", init_method),
        all_reduce=distributed.all_reduce,
        all_gather=distributed.all_gather,
    )
    add("nn.parallel", DistributedDataParallel=cpu_parallel)
