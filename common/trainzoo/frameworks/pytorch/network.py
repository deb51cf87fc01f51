"""Building the network that a spec names."""

from __future__ import annotations

import importlib
import sys
from typing import Any

import torch

from trainzoo.engine import EngineSpec
from trainzoo.errors import Refusal, suggest
from trainzoo.frameworks.hooks import Hooks


def _import(module: str) -> Any:
    """PyPI's torchvision is built for CUDA, and beside a CPU build of torch its compiled operators do not
    load. Its networks need none of them: the import fails only because it refers to these two."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if not (error.name or "").startswith("torchvision"):
            raise
        if "torchvision" not in sys.modules:
            raise Refusal(
                f"This model needs torchvision. Install the one for torch {torch.__version__}, from where that "
                "torch came."
            ) from None
        version = sys.modules["torchvision"].__version__
        lack = str(error).partition(" (")[0]
        raise Refusal(f"This model needs a later torchvision than {version}: {lack}.") from None
    except RuntimeError as error:
        if "operator torchvision::nms does not exist" not in str(error):
            raise
    for name in ("nms", "qnms"):
        torch.library.define(
            f"torchvision::{name}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
        )
    return importlib.import_module(module)


def build_network(spec: EngineSpec) -> torch.nn.Module:
    model = _import(spec.module)
    timm = _import("timm") if spec.architecture else None
    torch.manual_seed(spec.seed)
    if timm is None or spec.architecture is None:
        return getattr(model, spec.builder)(spec.config)
    name, config = spec.architecture, spec.config
    if not timm.is_model(name):
        raise Refusal(f"--model {name} is neither in the zoo nor in timm.{suggest(name, timm.list_models())}")
    defaults = timm.models.get_pretrained_cfg(name)
    size = {"img_size": config.image_size} if defaults and defaults.fixed_input_size else {}
    return timm.create_model(name, num_classes=config.num_classes, in_chans=config.channels, **size)


def freeze(network: torch.nn.Module, hooks: Hooks) -> list[str]:
    parameters = dict(network.named_parameters())
    frozen = hooks.frozen(parameters, [name for name, each in parameters.items() if each.requires_grad])
    for name in frozen:
        parameters[name].requires_grad_(False)
    for name, layer in network.named_modules():
        is_norm = isinstance(layer, torch.nn.modules.batchnorm._BatchNorm)
        if is_norm and hooks.spec.optimizer.freezes(f"{name}.weight"):
            layer.eval().train = lambda mode=True, layer=layer: layer
    return frozen


def with_synchronized_norms(network: torch.nn.Module) -> torch.nn.Module:
    """PyTorch's own conversion drops what a subclass of BatchNorm adds, such as the activation in timm's."""
    norm, synchronized = torch.nn.modules.batchnorm._BatchNorm, torch.nn.SyncBatchNorm
    timm = sys.modules.get("timm.layers")
    known = [norm.forward, synchronized.forward, *([timm.BatchNormAct2d.forward] if timm else [])]
    for name, layer in network.named_modules():
        if isinstance(layer, norm) and type(layer).forward not in known:
            raise Refusal(
                f"--sync-bn would lose the `forward` of {name}, a {type(layer).__name__}. Leave the flag out, or "
                "make that layer a module that holds a plain BatchNorm."
            )
    return (timm or synchronized).convert_sync_batchnorm(network)


def pretrained_source(name: str) -> str:
    """Where timm keeps an architecture's default weights, as --weights takes it."""
    timm = _import("timm")
    defaults = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    if defaults is None or not defaults.hf_hub_id:
        raise Refusal(f"timm has no pretrained weights for {name}.{suggest(name, timm.list_models())}")
    return f"hf:{defaults.hf_hub_id}"
