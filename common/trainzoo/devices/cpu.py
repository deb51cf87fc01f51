"""The CPU, and what this process may use of the machine."""

from __future__ import annotations

import math
import os
import platform
import time
import warnings
from pathlib import Path
from typing import Any, ClassVar

from trainzoo.devices.base import SYSTEM, Reading, TorchAdapter, Vendor, first_match, kernel_text, number_in

CGROUP = Path("/sys/fs/cgroup")
HUGE_PAGES = "glibc.malloc.hugetlb=1"
# By default glibc returns each large tensor to the kernel, and pays a page fault for every 4 KB of the next.
# A heap that is kept can also lie on transparent huge pages (from glibc 2.35), which spares TLB misses.
# Its caches of small blocks are off: they hold the offcuts of aligned tensors, so that the gaps between
# those never merge and the heap grows for many steps.
ALLOCATOR_ENVIRONMENT = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    "MALLOC_TOP_PAD_": str(256 << 20),
    "GLIBC_TUNABLES": f"{HUGE_PAGES}:glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
}
# A waiting OpenMP thread spins for 300,000 turns in GNU's library and 200 ms in Intel's. Beside another busy
# process, it so takes the core from the thread that it waits for. On a quiet machine, waking it costs more.
SPINS_WHEN_BUSY, SPINS_WHEN_QUIET = 300, 10_000
LOAD = Path("/proc/loadavg")
SCHEDULER_STATISTICS = Path("/proc/thread-self/schedstat")
LOAD_LOOKS, LOOK_SECONDS = 5, 0.002


def _is_shared() -> bool:
    """Whether some other thread is running at each of a few moments. Taken as so where that is unknown."""
    for _ in range(LOAD_LOOKS):
        if number_in(kernel_text(LOAD), r" (\d+)/") == 1:
            return False
        time.sleep(LOOK_SECONDS)
    return True


def queued_seconds() -> float:
    """For which this thread has waited for a core."""
    return (number_in(kernel_text(SCHEDULER_STATISTICS), r" (\d+)") or 0) / 1e9


def thread_environment(threads: int) -> dict[str, str]:
    spins = {
        "GOMP_SPINCOUNT": str(SPINS_WHEN_BUSY if _is_shared() else SPINS_WHEN_QUIET),
        "KMP_BLOCKTIME": "1",
    }
    return {"OMP_NUM_THREADS": str(threads), **({} if "OMP_WAIT_POLICY" in os.environ else spins)}


def _cpu_info(key: str) -> str:
    return first_match(rf"(?m)^{key}.*?: *(.*\S)", kernel_text(Path("/proc/cpuinfo"))) or ""


def _cgroup_numbers(*names: str) -> list[int]:
    """The numbers in these control files; none where a file is missing, or says "max" or -1."""
    words = [word for name in names for word in kernel_text(CGROUP / name).split() or [""]]
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


def _kernel_numbers(pattern: str) -> list[float]:
    found = (number_in(kernel_text(path)) for path in SYSTEM.glob(pattern))
    return [number for number in found if number is not None]


def processor_name() -> str:
    return _cpu_info("model name") or platform.processor() or platform.machine()


def has_bf16_units() -> bool:
    return bool({"avx512_bf16", "amx_bf16"} & set(_cpu_info("flags").split()))


def is_amd_with_avx2() -> bool:
    return _cpu_info("vendor_id") == "AuthenticAMD" and "avx2" in _cpu_info("flags").split()


def usable_cores() -> int:
    """Hardware threads, within the affinity mask and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _cgroup_numbers("cpu.max") or _cgroup_numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(quota[0] / quota[1])) if quota else cores


def compute_cores() -> int:
    """Cores for arithmetic, which gains nothing from a core's second hardware thread."""
    import psutil

    return min(usable_cores(), psutil.cpu_count(logical=False) or usable_cores())


def chosen_threads() -> int | None:
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return int(threads) or None if threads.isdigit() else None


def usable_memory() -> int:
    """Bytes that a run may plan on, within a container's limit."""
    import psutil

    limits = _cgroup_numbers("memory.max") or _cgroup_numbers("memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().available, *limits])


class CpuTorchAdapter(TorchAdapter):
    def open_device(self, index: int) -> Any:
        return self.torch.device("cpu")

    def device_name(self) -> str:
        return processor_name()

    def half_precisions(self) -> tuple[str, ...]:
        return ("bf16", "fp16") if self.release >= (2, 3) else ("bf16",) if self.release >= (2, 0) else ()

    def seed(self, seed: int) -> None:
        self.torch.default_generator.manual_seed(seed)

    def parallelize(self, network: Any) -> Any:
        # Looking for unused parameters stops DDP from regrouping its buckets after the first step. That
        # would change the order of sums over three or more ranks, so a resumed run would not be identical.
        warnings.filterwarnings("ignore", message="find_unused_parameters=True was specified")
        return self.torch.nn.parallel.DistributedDataParallel(
            network, broadcast_buffers=False, gradient_as_bucket_view=True, find_unused_parameters=True
        )

    def peak_memory(self) -> int | None:
        return None


class Cpu(Vendor):
    name = "cpu"
    title = "CPU"
    device_names = ("cpu",)
    framework_devices: ClassVar = {
        "pytorch": "cpu",
        "paddlepaddle": "cpu",
        "tensorflow": "CPU",
        "mindspore": "CPU",
    }
    torch_adapter = CpuTorchAdapter

    def readings(self, device_ids: list[int]) -> list[Reading]:
        """The whole machine's, for each rank. A virtual one may have no sensor."""
        heat = _kernel_numbers("class/thermal/thermal_zone*/temp")
        clocks = _kernel_numbers("devices/system/cpu/cpufreq/policy*/scaling_cur_freq")
        errors = _kernel_numbers("devices/system/edac/mc/mc*/ue_count")
        reading = Reading(
            celsius=max(heat) / 1000 if heat else None,
            megahertz=max(clocks) / 1000 if clocks else number_in(_cpu_info("cpu MHz")),
            errors=sum(errors) if errors else None,
        )
        return [reading] * len(device_ids)

    def environment(self, device_ids: list[int]) -> dict[str, str]:
        kept = {name: os.environ.get(name, value) for name, value in ALLOCATOR_ENVIRONMENT.items()}
        return {**kept, "CUDA_VISIBLE_DEVICES": ""}


VENDOR = Cpu()
