"""Iluvatar CoreX cards. Their rebuilt frameworks present them as CUDA devices."""

from __future__ import annotations

from collections.abc import Mapping

from trainzoo.devices.base import first_match
from trainzoo.devices.nvidia import CudaTorchAdapter, CudaVendor, cdi_arguments


class CoreXTorchAdapter(CudaTorchAdapter):
    # The compute capability is an imitation, and says nothing about bf16, TF32 or Triton.
    def has_tf32(self) -> bool:
        return False

    def triton_obstacle(self) -> str | None:
        return None

    def half_precisions(self) -> tuple[str, ...]:
        return ("fp16", "bf16") if self.runtime.is_bf16_supported() else ("fp16",)


class Iluvatar(CudaVendor):
    name = "iluvatar"
    title = "Iluvatar"
    device_names = ("iluvatar", "corex", "cuda", "gpu")
    tool = "ixsmi"
    tool_folders = ("/usr/local/corex/bin",)
    node_prefix = "iluvatar"
    plugins = ("paddle-iluvatar-gpu",)
    advice = "Install the CoreX driver and SDK, and put the SDK's lib64 folder on LD_LIBRARY_PATH."
    power_fields = ("gpu.power.draw", "power.draw")
    fast_paths = ("compile", "cuda_graph")
    torch_adapter = CoreXTorchAdapter

    def is_own(self, distribution: str, version: str) -> bool:
        return "+corex" in version or super().is_own(distribution, version)

    def torch_fault(self, installed: Mapping[str, str]) -> str | None:
        if "+corex" in installed["torch"]:
            return None
        return f"torch {installed['torch']} is not a +corex build. Install the one from the CoreX SDK."

    def container_arguments(self, device_ids: list[int], engine: str) -> list[str]:
        # Through the vendor's toolkit, since a node's number need not be its card's index.
        if engine == "podman":
            return cdi_arguments("iluvatar.com", device_ids)
        return ["--runtime", "iluvatar", "--env", f"IX_VISIBLE_DEVICES={','.join(map(str, device_ids))}"]

    def driver_version(self) -> str | None:
        return first_match(r"Driver Version: *(\d\S*)", self.run_tool())


VENDOR = Iluvatar()
