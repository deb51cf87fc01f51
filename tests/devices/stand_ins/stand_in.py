"""What the stand-in vendor modules share: the CPU does the arithmetic, and each call is recorded.

They have only the names that the vendors document. They show that an adapter calls those, in an order
that trains. They show nothing about the hardware.
"""

import json
import os
import sys
from pathlib import Path
from types import ModuleType

import torch
from torch import distributed

CPU = torch.device("cpu")
REAL_PARALLEL = torch.nn.parallel.DistributedDataParallel


def record(name, *arguments, **options):
    path = Path(os.environ["STAND_IN_CALLS"]) / f"{os.environ.get('RANK', 0)}.jsonl"
    with path.open("a") as file:
        print(json.dumps([name, arguments, options], default=lambda value: type(value).__name__), file=file)


def recorded(name, function):
    def call(*arguments, **options):
        record(name, *arguments, **options)
        return function(*arguments, **options)

    return call


def cpu_parallel(network, device_ids, **options):
    return REAL_PARALLEL(network, **options)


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
