"""Which of the user's environment variables follow a job to other hosts and into containers."""

from __future__ import annotations

import os

# The tuning variables of the frameworks and their collective libraries.
_TUNING = (
    *(
        "OMP_",
        "GOMP_",
        "KMP_",
        "MKL_",
        "OPENBLAS_",
        "MALLOC_",
        "NCCL_",
        "GLOO_",
        "HCCL_",
        "ECCL_",
        "NVIDIA_TF32_",
    ),
    *("PYTORCH_", "TORCH_", "FLAGS_", "GLOG_", "TF_", "KERAS_", "GRPC_", "MS_", "PYTHONWARNINGS"),
)
_INSTALLING = ("PIP_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
# These hold one host's own address or place in a job.
_OF_ONE_HOST = ("HCCL_IF_IP", "MS_WORKER_IP", "TF_CONFIG")


def travelling(*more: str) -> dict[str, str]:
    """`more` are further prefixes."""
    prefixes = (*_TUNING, *_INSTALLING, "TRAINZOO_MODELS", "TRAINZOO_WHEELHOUSE", *more)
    return {k: v for k, v in os.environ.items() if k.startswith(prefixes) and k not in _OF_ONE_HOST}
