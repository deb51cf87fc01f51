from types import SimpleNamespace

import stand_in_devices
import stand_in_graphs
import torch

__version__ = "0.stand-in"
stand_in_devices.add_device_type(
    "npu", "hccl", "ASCEND_RT_VISIBLE_DEVICES", **stand_in_graphs.functions("NPUGraph")
)
stand_in_graphs.serve_with_cpu()
torch.npu.conv = SimpleNamespace(allow_hf32=True)
