"""Installing PyTorch, and starting its ranks through torchrun."""

from __future__ import annotations

import platform
import sys
from collections.abc import Mapping

from trainzoo.errors import Refusal
from trainzoo.frameworks.profile import LOOPBACK, Command, Pins, Profile, RankIdentity, Topology
from trainzoo.settings import FAST_PATHS

# torchvision 0.N is built for torch 2.(N - 15).
TORCHVISION_MINOR_OFFSET = 15


class PyTorchProfile(Profile):
    name = "pytorch"
    distributions = ("torch",)
    cpu_precisions = frozenset({"fp32", "bf16", "fp16"})
    fast_paths = FAST_PATHS
    compiles_any_length = True

    def pins(self, vendor: str) -> Pins:
        if vendor not in ("cpu", "nvidia"):
            raise Refusal(
                f"PyTorch for {vendor} cards comes from their maker. Activate the Python that has it, "
                "name that Python in TRAINZOO_PYTHON, or pass --device cpu."
            )
        if platform.machine() == "x86_64":
            return Pins(("torch==2.14.1", "torchvision==0.29.1"), 5.7)
        return Pins(("torch==2.9.1", "torchvision==0.24.1"), 0.9)

    def companions(self, installed: Mapping[str, str]) -> list[str]:
        major, minor = installed["torch"].split(".")[:2]
        if "torchvision" in installed or major != "2":
            return []
        return [f"torchvision==0.{int(minor) + TORCHVISION_MINOR_OFFSET}.*"]

    def library_requirements(self, purpose: str) -> list[str]:
        own = {
            "architecture": ["timm>=1.0"],
            "onnx": ["onnx>=1.16", "onnxscript"],
            "text": ["transformers>=4.44,<6"],
        }
        return own.get(purpose) or super().library_requirements(purpose)

    def commands(self, topology: Topology, python: str, program: list[str]) -> list[Command]:
        options = {
            "nnodes": len(topology.hosts),
            "node-rank": topology.host_index,
            "nproc-per-node": topology.here.cards,
            "master-addr": topology.hosts[0].address,
            "master-port": topology.port,
            "local-addr": topology.here.address,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        env = {}
        if topology.here.address == LOOPBACK:
            env["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
        return [Command([python, "-m", "torch.distributed.run", *flags, *program], env)]

    def identify(self, environ: Mapping[str, str]) -> RankIdentity | None:
        names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
        if not all(name in environ for name in names):
            return None
        return RankIdentity(*(int(environ[name]) for name in names))


PROFILE = PyTorchProfile()
