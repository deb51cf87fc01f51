"""Setting MindSpore up for one rank's device."""

import atexit
import contextlib
import functools
import os
import re
import shutil
import tempfile
import uuid

import mindspore as ms

from trainzoo import devices
from trainzoo.devices.cpu import processor_name
from trainzoo.engine import Placement
from trainzoo.errors import Refusal
from trainzoo.frameworks.mindspore import cpu_log_softmax, cpu_softmax

# Each defaults to the current folder, as rank_0/ or kernel_meta/.
SCRATCH_VARIABLES = ("MS_OM_PATH", "MS_COMPILER_CACHE_PATH")
# The compiler nests several calls for each turn of a loop over the weights, and by default stops at 1000.
GRAPH_CALL_DEPTH = 100_000


@functools.lru_cache(maxsize=None)
def use_scratch_folder() -> None:
    # MindSpore makes it only when it has something to put there, so a killed rank seldom leaves one.
    folder = os.path.join(tempfile.gettempdir(), f"trainzoo-{uuid.uuid4().hex}")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for variable in SCRATCH_VARIABLES:
        os.environ.setdefault(variable, folder)


def open_device(placement: Placement) -> str:
    """Returns MindSpore's word for the device."""
    vendor = devices.vendor(placement.vendor)
    target = vendor.framework_devices.get("mindspore")
    if target is None:
        raise Refusal(f"MindSpore has no build for {vendor.title} cards. Pass --device cpu, or another -f.")
    use_scratch_folder()
    ms.set_recursion_limit(GRAPH_CALL_DEPTH)
    if target == "CPU":
        _open_cpu(placement.threads)
        return target
    context = getattr(ms.device_context, target.lower())
    try:
        ms.set_device(target, placement.local_rank)
        count = context.device_count() if context.is_available() else 0
    except (RuntimeError, ValueError):
        count = 0
    if placement.local_rank >= count:
        raise Refusal(
            f"MindSpore {ms.__version__} sees {count} working {target} devices, and this run needs at least "
            f"{placement.local_rank + 1}. Check that the build suits the driver, or pass --device cpu."
        )
    if target == "Ascend":
        context.op_precision.conv_allow_hf32(False)  # or fp32 convolutions would not be fp32
    return target


def _open_cpu(threads: int) -> None:
    cpu_log_softmax.install()
    cpu_softmax.install()
    with contextlib.suppress(RuntimeError):  # these can be set only once in a process
        ms.set_device("CPU")
        ms.runtime.dispatch_threads_num(1)
        ms.device_context.cpu.op_tuning.threads_num(threads)
        # Otherwise two more threads spin while they wait for operators, on cores that the kernels need.
        ms.runtime.launch_blocking()


def device_name(target: str, index: int) -> str:
    return processor_name() if target == "CPU" else str(ms.hal.get_device_name(index, target))


def _has_bf16(target: str, name: str) -> bool:
    # Of MindSpore's devices only Ascend has bf16 convolutions, from the 910's second generation on.
    # Its names are 910B1 and so on. A bare 910B is of the first.
    return target == "Ascend" and bool(re.search(r"910(B\d|_9)", name.upper()))


def stores_bf16() -> bool:
    """A CPU can hold and widen it, though not compute in it."""
    target = ms.get_context("device_target")
    return target == "CPU" or _has_bf16(target, device_name(target, ms.get_context("device_id")))


def choose_precision(asked: str, target: str, name: str) -> str:
    available = ("bf16", "fp16", "fp32") if _has_bf16(target, name) else ("fp16", "fp32")
    if asked == "amp":
        return "fp32" if target == "CPU" else available[0]
    if asked not in available:
        raise Refusal(f"MindSpore has no {asked} on {name}. Use --precision {' or '.join(available)}.")
    return asked
