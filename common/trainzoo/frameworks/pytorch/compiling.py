"""The fast path `compile`: the whole objective as one graph, or block by block: a transformer's, or the model's own."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Any

import torch
from torch import nn

from trainzoo import files
from trainzoo.engine import EngineSpec
from trainzoo.frameworks.pytorch.convolution import ProductConv2d
from trainzoo.frameworks.pytorch.objective import Objective
from trainzoo.frameworks.pytorch.relu6 import LeanReLU6
from trainzoo.settings import CUDA_GRAPH

MOST_VARIANTS = 64  # of one block's code, which differ where its stages have other widths


def keep_cache() -> None:
    """Call before torchvision is imported, which fixes the folder. The default is lost with /tmp."""
    folder = files.home() / "compiled"
    files.hold(folder)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(folder))
        os.environ.setdefault("TRITON_CACHE_DIR", str(folder / "triton"))


def _holds(module: nn.Module, *words: str) -> bool:
    return any(word in type(part).__name__ for part in module.modules() for word in words)


def transformer_blocks(module: nn.Module) -> list[nn.Module]:
    """The members of the innermost lists of like modules with attention and a layer norm."""
    children = list(module.children())
    if inner := [block for child in children for block in transformer_blocks(child)]:
        return inner
    is_stack = isinstance(module, (nn.ModuleList, nn.Sequential)) and len(children) > 1
    alike = is_stack and len(set(map(type, children))) == 1
    are_blocks = alike and _holds(module, "Attention") and _holds(module, "LayerNorm", "RMSNorm")
    return children if are_blocks else []


def _in_step(objective: Objective, compiled: Any, block: nn.Module, *arguments: Any, **options: Any) -> Any:
    """An evaluation between steps is too short to repay a graph of its own."""
    if not objective.in_step:
        return type(block).forward(block, *arguments, **options)
    return _compiled_block(compiled, block, *arguments, **options)


def _compiled_block(compiled: Any, block: nn.Module, *arguments: Any, **options: Any) -> Any:
    # The first block's states may have other strides than the rest's, which would take a second graph.
    states = [first.contiguous() if torch.is_tensor(first) else first for first in arguments[:1]]
    return compiled(block, *states, *arguments[1:], **options)


def compile_objective(objective: Objective, spec: EngineSpec, own_blocks: list[nn.Module]) -> None:
    from torch._dynamo import config

    for layer in objective.network.modules():
        if type(layer) in (LeanReLU6, ProductConv2d):  # the compiler does better with the plain layers
            layer.__class__ = type(layer).__base__
    options = {"fallback_random": True}  # dropout keeps the plain path's masks
    if CUDA_GRAPH in spec.fast_paths:
        options["triton.cudagraphs"] = False
    compiled = functools.partial(torch.compile, dynamic=spec.varied_lengths or None, options=options)
    if spec.varied_lengths and hasattr(config, "specialize_float"):
        from torch.fx.experimental import _config as shapes

        # Or a first batch that is as long as it is high would be taken to be square for ever.
        config.specialize_float, shapes.use_duck_shape = True, False
    if not (blocks := own_blocks or transformer_blocks(objective.network)):
        if spec.only_evaluates:
            objective.network.forward = compiled(objective.network.forward)
        else:
            objective.whole = compiled(objective.whole)
        return
    # DDP can send a block's gradients as soon as its graph has run, so no graph need be split for it.
    config.cache_size_limit, config.optimize_ddp = MOST_VARIANTS, False
    forwards = {kind: compiled(kind.forward) for kind in {type(block) for block in blocks}}
    run: Any = _compiled_block if spec.only_evaluates else functools.partial(_in_step, objective)
    for block in blocks:
        block.forward = functools.partial(run, forwards[type(block)], block)
    objective.scored = compiled(objective.scored)
