"""The Engine in PyTorch. It assembles inputs, objective, state and step, and switches fast paths on."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import distributed, nn

from trainzoo import devices
from trainzoo.engine import (
    MODEL,
    Arrays,
    Batch,
    Counters,
    Engine,
    EngineFacts,
    EngineSpec,
    Prediction,
    Scalars,
    StepControl,
)
from trainzoo.errors import Refusal
from trainzoo.frameworks.blocks import find_blocks, repeated_blocks
from trainzoo.frameworks.hooks import FindHooks
from trainzoo.frameworks.pytorch import capture, compiling, convolution, ranks, sharding
from trainzoo.frameworks.pytorch.inputs import Inputs, PinnedRing
from trainzoo.frameworks.pytorch.network import build_network, freeze, with_synchronized_norms
from trainzoo.frameworks.pytorch.objective import Objective, in_fp32
from trainzoo.frameworks.pytorch.recompute import recompute
from trainzoo.frameworks.pytorch.relu6 import use_lean_relu6
from trainzoo.frameworks.pytorch.state import State
from trainzoo.frameworks.pytorch.step import Step
from trainzoo.frameworks.pytorch.strided import slice_narrow_convolutions
from trainzoo.frameworks.pytorch.weights import to_numpy
from trainzoo.settings import COMPILE, CUDA_GRAPH, GPU_DECODE

# torchvision decodes a list of JPEGs on the card from 0.19, which goes with 2.4.
FIRST_RELEASES = {COMPILE: (2, 0), CUDA_GRAPH: (2, 1), GPU_DECODE: (2, 4)}
NESTING = (nn.Module.children, (nn.ModuleList, nn.Sequential))  # a layer's parts, and the kinds of list


class PyTorchEngine(Engine):
    def __init__(self, spec: EngineSpec, find_hooks: FindHooks) -> None:
        self.spec, self.world_size = spec, spec.placement.world_size
        torch.set_num_threads(spec.placement.threads)
        if spec.fast_paths:
            compiling.keep_cache()
        adapter = devices.vendor(spec.placement.vendor).torch_adapter(torch, spec.placement.local_rank)
        self.adapter, self.device = adapter, adapter.device
        self.precision = adapter.choose_precision(spec.precision)
        self.is_sharded = spec.shard and self.world_size > 1
        if (spec.use_zero or spec.sync_bn or self.is_sharded) and adapter.distributed is not distributed:
            raise Refusal(
                "--use-zero, --shard and --sync-bn need torch.distributed, which this device lacks."
            )
        if spec.use_zero and self.world_size > 1 and adapter.release < (1, 13):
            raise Refusal(f"--use-zero needs PyTorch 1.13 or later, and this is {torch.__version__}.")
        is_first = spec.name == MODEL  # of the engines in this process
        if is_first and CUDA_GRAPH in spec.fast_paths and not self._obstacle_to_any_network(CUDA_GRAPH):
            capture.prepare(adapter)
        if is_first and self.world_size > 1:
            adapter.join_ranks(ranks.COLLECTIVE_TIMEOUT)

        channels_last = spec.channels_last and adapter.has_channels_last and not self.is_sharded
        layout = torch.channels_last if channels_last else torch.contiguous_format
        self.network = self._network(spec, layout)
        self.hooks = find_hooks(spec)
        self.spec = spec = self.hooks.spec
        frozen = freeze(self.network, self.hooks)
        others = self.hooks.build_frozen(self.network, functools.partial(self._network, layout=layout))
        for network in others.values():
            (network if self.is_sharded else network.to(self.device)).requires_grad_(False).eval()
        self.inputs = (PinnedRing if adapter.has_streams else Inputs)(adapter)
        self.objective = Objective(self.network, others, self.hooks, adapter, self.precision, layout)
        self.blocks = find_blocks(self.hooks, self.network, *NESTING)
        if spec.recompute:
            recompute(self.blocks)
        self.shards = None
        if self.is_sharded:
            of_others = [b for each in others.values() for b in repeated_blocks(each, *NESTING)]
            self.shards = sharding.Shards(self.objective, [*self.blocks, *of_others], adapter)
        kind = functools.partial(sharding.ShardedState, self.shards) if self.shards else State
        self.state = kind({MODEL: self.network, **others}, spec, adapter, self.precision)
        self.plain = Step(self.objective, self.state, spec, adapter, self.shards)
        self.captured: capture.CapturedStep | None = None
        self.tensors = self.state.describe()
        self.tensors.update({name: replace(self.tensors[name], frozen=True) for name in frozen})
        self.has_dynamic_step = getattr(self.network, "has_dynamic_step", False)
        self.has_fixed_shapes = not (self.has_dynamic_step or spec.varied_lengths or spec.varied_sizes)
        self.facts = self._facts()

    def _network(self, spec: EngineSpec, layout: Any) -> torch.nn.Module:
        if self.is_sharded:
            network = sharding.build_without_values(spec, self.adapter)
        else:
            network = build_network(spec).to(self.device).to(memory_format=layout)
        vendor = self.spec.placement.vendor
        if vendor in ("cpu", "nvidia"):  # other makers' builds have their own kernels
            use_lean_relu6(network)
        if vendor == "cpu" and layout == torch.channels_last:
            slice_narrow_convolutions(network)
            if convolution.products_are_quicker():
                convolution.use_product_gradients(network)
        if self.spec.sync_bn and self.world_size > 1:
            network = with_synchronized_norms(network)
        return network.train()

    def _facts(self) -> EngineFacts:
        libraries = filter(sys.modules.get, ("torch", "torchvision", "timm", "transformers"))
        versions = {name: str(sys.modules[name].__version__) for name in libraries}
        versions.update(self.adapter.versions())
        could_fuse = self.adapter.has_fused_optimizers and self.spec.optimizer.name != "rmsprop"
        notices = list(self.hooks.notices)
        if could_fuse and not self.state.optimizer.fused:
            notices.append("This PyTorch has no fused optimizer for the device; the plain one runs.")
        return EngineFacts(self.precision, self.adapter.device_name(), versions, notices)

    def obstacle(self, fast_path: str) -> str | None:
        if fast_path == GPU_DECODE and self.hooks.augment:
            return "the model's `augment` runs on the CPU, after the crop"
        if fast_path != GPU_DECODE and self.has_dynamic_step:
            return "the shapes in this model's step depend on the objects in each image"
        return self._obstacle_to_any_network(fast_path)

    def _obstacle_to_any_network(self, fast_path: str) -> str | None:
        if self.adapter.release < (first := FIRST_RELEASES[fast_path]):
            return f"it needs PyTorch {first[0]}.{first[1]} or later, and this is {torch.__version__}"
        if fast_path == CUDA_GRAPH and (self.is_sharded or self.spec.recompute):
            return "a step with --shard or --recompute is not captured"
        if fast_path == CUDA_GRAPH:
            return None if self.adapter.has_graphs() else "this build of PyTorch cannot capture a graph"
        if self.spec.placement.vendor != "cpu" and importlib.util.find_spec("triton") is None:
            return "it needs Triton, which this Python lacks"
        return self.adapter.triton_obstacle()

    def enable(self, fast_path: str) -> None:
        if fast_path == COMPILE:
            own_blocks = self.blocks if self.hooks.blocks or self.shards else []
            compiling.compile_objective(self.objective, self.spec, own_blocks)
        else:
            self.captured = capture.CapturedStep(self.plain, self.inputs, self.adapter)

    def step(self, micro_batches: Sequence[Batch], control: StepControl) -> Scalars:
        self.state.complete()
        self.objective.in_step = True
        self.adapter.autotune_convolutions(self.has_fixed_shapes)
        if not self.network.training:
            self.network.train()
        if self.captured:
            return self.captured(micro_batches, control)
        self.adapter.seed(control.seed)
        scalars = self.plain.backward(micro_batches, self.inputs)
        self.plain.update(control.lr)
        self.plain.update_ema(1 - control.ema_decay)
        return scalars

    @contextlib.contextmanager
    def lent(self, seed: int) -> Iterator[None]:
        self.network.train().requires_grad_(False)
        yield
        for parameter in self.state.parameters.values():
            parameter.requires_grad_(True)

    @torch.no_grad()
    def predict(self, batch: Batch, with_outputs: bool = True, with_loss: bool = True) -> Prediction:
        self.inference_network()
        self.adapter.autotune_convolutions(False)  # inputs come in any number and size
        tensors = self.inputs(batch)
        run = functools.partial(self.objective.run, batch=tensors)

        def evaluate() -> tuple[Any, Any, Any]:
            outputs = in_fp32(run(self.hooks.evaluation.forward))
            return (*self.hooks.evaluation.loss(outputs, tensors), outputs)

        return self.hooks.prediction(evaluate, run, to_numpy, with_outputs, with_loss)

    def read_state(self, group: str, names: Iterable[str] | None = None) -> Arrays:
        return self.state.read(group, names)

    def write_state(self, group: str, arrays: Mapping[str, np.ndarray]) -> None:
        self.state.write(group, arrays)

    def inference_network(self) -> Any:
        self.state.complete()
        self.objective.in_step = False
        if self.shards:
            self.shards.open()
        return self.network.eval()

    def read_counters(self) -> Counters:
        return self.state.read_counters()

    def write_counters(self, counters: Counters) -> None:
        self.state.write_counters(counters)

    def gather(self, array: np.ndarray) -> np.ndarray:
        if self.shards:
            self.state.complete()
            self.shards.serve()
        return ranks.gather(array, self.adapter, self.world_size)

    def peak_device_memory(self) -> int | None:
        return self.adapter.peak_memory()

    def close(self) -> None:
        self.captured = None  # NCCL would wait for ever for the graphs that hold its collectives
        if self.spec.name == MODEL:
            ranks.leave()


create = PyTorchEngine
