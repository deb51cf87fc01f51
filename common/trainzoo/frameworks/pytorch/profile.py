"""Installing PyTorch, and starting its ranks through torchrun."""

from __future__ import annotations

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trainzoo.devices.nvidia import CUDA_LIMITS
from trainzoo.errors import Refusal
from trainzoo.frameworks.profile import Command, Pins, Profile, Target, Topology, require_python
from trainzoo.settings import FAST_PATHS
from trainzoo.values import release

# torchvision's minor version lies this far above torch's, by torch's major one.
TORCHVISION_MINOR_OFFSETS = {1: 1, 2: 15}
# From each release of torch on, the first transformers that needs a later one.
TRANSFORMERS_BELOW = {(2, 6): "6", (2, 2): "5", (2, 1, 1): "4.47"}


@dataclass(frozen=True)
class Build:
    """One of torch on pip's index."""

    torch: str
    torchvision: str
    pythons: tuple[int, int]  # the oldest and the newest minor version
    gpus: tuple[int, float, float]  # the oldest driver, and the range of compute capabilities
    gigabytes: float
    more: tuple[str, ...] = ()


# The first that suits is installed. Any runs on the CPU.
X86_BUILDS = (
    Build("2.14.1", "0.29.1", (10, 13), CUDA_LIMITS[13, 0], 5.7),
    Build("2.9.1", "0.24.1", (10, 13), CUDA_LIMITS[12, 8], 7.0),
    Build("2.7.1", "0.22.1", (10, 13), CUDA_LIMITS[12, 0], 5.5),
    Build("2.4.1", "0.19.1", (8, 12), CUDA_LIMITS[12, 0], 5.0),
    Build("2.0.1", "0.15.2", (8, 11), CUDA_LIMITS[11, 1], 4.5, ("numpy<2",)),
)
ARM_BUILDS = {
    "cpu": (
        Build("2.9.1", "0.24.1", (10, 13), (0, 0, 0), 0.9),
        Build("2.4.1", "0.19.1", (8, 12), (0, 0, 0), 0.6),
    ),
    "nvidia": (Build("2.14.1", "0.29.1", (10, 13), (580, 8.0, 12.9), 5.7),),
}


def _suits_torchvision_on_index(torch: str) -> bool:
    """On x86-64 that links CUDA's libraries, and from 0.18 it cannot be imported without them."""
    tag = torch.partition("+")[2]
    if not tag or tag.startswith("cu") or release(torch) < (2, 3):
        return True
    return tag == "cpu" and platform.machine() != "x86_64"


class PyTorchProfile(Profile):
    name = "pytorch"
    distributions = ("torch",)
    oldest = "1.10"
    rank_variables = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
    cpu_precisions = frozenset({"fp32", "bf16", "fp16"})
    fast_paths = FAST_PATHS
    compiles_any_length = compiles_evaluation = True

    def pins(self, target: Target) -> Pins:
        if target.vendor not in ("cpu", "nvidia"):
            raise self.not_on_index(f"PyTorch for {target.vendor} cards comes from their maker")
        builds = X86_BUILDS if target.processor == "x86_64" else ARM_BUILDS[target.vendor]
        if not (suited := [build for build in builds if target.gpus.suit(*build.gpus)]):
            raise Refusal(
                f"No PyTorch on pip's index for {target.processor} suits {target.gpus}. Update the driver, name a "
                "Python whose torch works in TRAINZOO_PYTHON, or pass --device cpu."
            )
        build = next((b for b in suited if b.pythons[0] <= target.python[1] <= b.pythons[1]), suited[0])
        require_python(target, f"torch {build.torch}, which suits this machine,", *build.pythons)
        wanted = (f"torch=={build.torch}", f"torchvision=={build.torchvision}", *build.more)
        return Pins(wanted, build.gigabytes)

    def precisions_on_cpu(self, installed: Mapping[str, str]) -> frozenset[str]:
        lacks_kernels = release(installed.get("torch", "2")) < (2,)
        return frozenset({"fp32"}) if lacks_kernels else self.cpu_precisions

    def companions(self, installed: Mapping[str, str], purposes: Sequence[str]) -> list[str]:
        major, minor = release(installed["torch"])[:2]
        if "torchvision" in installed or major not in TORCHVISION_MINOR_OFFSETS:
            return []
        if not _suits_torchvision_on_index(installed["torch"]):
            if "architecture" in purposes:  # pip would bring it with timm
                raise Refusal(
                    f"This model needs torchvision, and the one on pip's index is built for NVIDIA's torch, not for "
                    f"{installed['torch']}. Install it from where that torch came."
                )
            return []
        return [f"torchvision==0.{minor + TORCHVISION_MINOR_OFFSETS[major]}.*"]

    def library_requirements(self, purpose: str, version: str) -> list[str]:
        if purpose == "text":
            bounds = [bound for first, bound in TRANSFORMERS_BELOW.items() if release(version) >= first]
            if not bounds:
                raise Refusal(
                    f"The text models need torch 2.1.1 or later, for transformers' attention, and this is {version}. "
                    "It is left as it is: name a newer one in TRAINZOO_PYTHON, or choose another framework with -f."
                )
            return [f"transformers>=4.44,<{bounds[0]}"]
        if purpose.startswith("torch>="):  # the framework itself is never replaced
            if release(version) < release(least := purpose.partition(">=")[2]):
                raise Refusal(
                    f"This model needs torch {least} or later, and this is {version}. It is left as it is: "
                    "name a newer one in TRAINZOO_PYTHON, or choose another model."
                )
            return []
        exporter = ["onnxscript"] if release(version) >= (2, 9) else []
        own = {"architecture": ["timm>=1.0"], "onnx": ["onnx>=1.16", "onnxruntime>=1.16", *exporter]}
        return own.get(purpose) or super().library_requirements(purpose, version)

    def environment(self, vendor: str, threads: int) -> dict[str, str]:
        # Or importing torch loads torch_npu and its like, which fail without their driver.
        return {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"} if vendor == "cpu" else {}

    def commands(self, topology: Topology, python: str, program: list[str]) -> list[Command]:
        # Every torchrun takes underscores. Those before 2.0 have no --local_addr, and ignore its variable.
        options = {
            "nnodes": len(topology.hosts),
            "node_rank": topology.host_index,
            "nproc_per_node": topology.here.device_count,
            "master_addr": topology.hosts[0].address,
            "master_port": topology.port,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        env = {"PET_LOCAL_ADDR": topology.here.address}
        torchrun = [program[0], "_torchrun"] if len(topology.hosts) == 1 else ["-m", "torch.distributed.run"]
        return [Command([python, *torchrun, *flags, *program], env)]


PROFILE = PyTorchProfile()
