"""The Engine in PyTorch."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, SupportsFloat

import numpy as np
import torch
from torch import distributed

from trainzoo import devices
from trainzoo.engine import (
    EMA,
    INITIAL_LOSS_SCALE,
    LOSS_SCALE_GROWTH_STEPS,
    TEXT_INPUTS,
    WEIGHTS,
    Arrays,
    Batch,
    Counters,
    Engine,
    EngineFacts,
    EngineSpec,
    Prediction,
    StepControl,
    TensorInfo,
)
from trainzoo.errors import Refusal
from trainzoo.frameworks.pytorch import convolution, losses
from trainzoo.frameworks.pytorch.network import build_network
from trainzoo.frameworks.pytorch.optimizers import Optimizer
from trainzoo.frameworks.pytorch.relu6 import use_lean_relu6
from trainzoo.frameworks.pytorch.transfer import OverlappedTransfer, Tensors, Transfer
from trainzoo.frameworks.pytorch.weights import assign, canonical_tensors, to_numpy

HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
# Hangs are the supervisor's to catch, at --stall-timeout.
COLLECTIVE_TIMEOUT = timedelta(days=1)


def named_outputs(outputs: Any) -> Arrays:
    tensors = outputs if isinstance(outputs, Mapping) else {"output": outputs}
    return {name: to_numpy(tensor) for name, tensor in tensors.items()}


class PyTorchEngine:
    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec
        self.world_size = spec.placement.world_size
        torch.set_num_threads(spec.placement.threads)
        self.adapter = devices.vendor(spec.placement.vendor).torch_adapter(torch, spec.placement.local_rank)
        self.device = self.adapter.device
        self.precision = self.adapter.choose_precision(spec.precision)
        self.has_foreach = self.adapter.has_foreach and torch.__version__ >= "2.1"
        if (spec.use_zero or spec.sync_bn) and self.adapter.distributed is not distributed:
            raise Refusal("--use-zero and --sync-bn need torch.distributed, which this device does not use.")
        if self.world_size > 1:
            self.adapter.join_ranks(COLLECTIVE_TIMEOUT)
        self.transfer = (OverlappedTransfer if self.device.type == "cuda" else Transfer)(self.device)

        channels_last = spec.channels_last and self.adapter.has_channels_last
        self.memory_format = torch.channels_last if channels_last else torch.contiguous_format
        self.network = build_network(spec).to(self.device).to(memory_format=self.memory_format)
        # A compiler drops the copy by itself, and other makers' builds have their own kernels.
        if not spec.compile and spec.placement.vendor in ("cpu", "nvidia"):
            use_lean_relu6(self.network)
            if self.device.type == "cpu" and channels_last and convolution.products_are_quicker():
                convolution.use_product_gradients(self.network)
        if spec.sync_bn and self.world_size > 1:
            self.network = torch.nn.SyncBatchNorm.convert_sync_batchnorm(self.network)
        self.parallel = self.adapter.parallelize(self.network) if self.world_size > 1 else self.network
        self.training_network = torch.compile(self.parallel) if spec.compile else self.parallel
        self.network.train()

        self.weights = canonical_tensors(self.network)
        self.parameters = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        self.tensors = {
            name: TensorInfo(tuple(tensor.shape), name in self.parameters)
            for name, tensor in self.weights.items()
        }
        self.averages = {name: t.detach().clone() for name, t in self.weights.items()} if spec.ema else {}
        self.optimizer = Optimizer(
            spec.optimizer, self.parameters, self.adapter, spec.use_zero and self.world_size > 1
        )
        self.scaler = None
        if self.precision == "fp16":
            scale = spec.loss_scale or INITIAL_LOSS_SCALE
            self.scaler = self.adapter.grad_scaler(init_scale=scale, growth_interval=LOSS_SCALE_GROWTH_STEPS)

        own_loss = getattr(importlib.import_module(spec.module), "loss", None)
        self.evaluation_loss = own_loss or getattr(losses, spec.task)
        self.training_loss = own_loss or functools.partial(
            self.evaluation_loss, label_smoothing=spec.label_smoothing
        )
        self.mean = torch.tensor(spec.mean, device=self.device).view(1, -1, 1, 1) * 255
        self.std = torch.tensor(spec.std, device=self.device).view(1, -1, 1, 1) * 255
        self.facts = self._facts()

    def _facts(self) -> EngineFacts:
        libraries = [name for name in ("torch", "torchvision", "timm", "transformers") if name in sys.modules]
        versions = {
            **{name: str(sys.modules[name].__version__) for name in libraries},
            **self.adapter.versions(),
        }
        notices = []
        if (
            self.adapter.has_fused_optimizers
            and not self.optimizer.fused
            and self.spec.optimizer.name != "rmsprop"
        ):
            notices.append("This PyTorch has no fused optimizer for the device; the plain one runs.")
        return EngineFacts(self.precision, self.adapter.device_name(), versions, notices)

    def autocast(self) -> contextlib.AbstractContextManager[Any]:
        if self.precision == "fp32":
            return contextlib.nullcontext()
        return self.adapter.autocast(HALF_TYPES[self.precision])

    def _inputs(self, batch: Tensors) -> list[torch.Tensor]:
        if "image" not in batch:
            return [batch[name] for name in TEXT_INPUTS if name in batch]
        images = batch["image"].permute(0, 3, 1, 2).to(torch.float32, memory_format=self.memory_format)
        return [images.sub_(self.mean).div_(self.std)]

    def forward(self, network: Any, batch: Tensors) -> Any:
        """The network's outputs, in fp32."""
        inputs = self._inputs(batch)
        with self.autocast():
            outputs = network(*inputs)
        if isinstance(outputs, Mapping):
            return {name: tensor.float() for name, tensor in outputs.items()}
        return outputs.float()

    def step(self, micro_batches: Sequence[Batch], control: StepControl) -> SupportsFloat:
        self.adapter.seed(control.seed)
        if not self.network.training:
            self.network.train()
        loss = self._backward(micro_batches)
        self.update(control.lr)
        if self.averages:
            self._average(1 - control.ema_decay)
        return loss

    @torch.no_grad()
    def _average(self, share: float) -> None:
        names = [name for name, tensor in self.averages.items() if tensor.is_floating_point()]
        if self.has_foreach:
            torch._foreach_lerp_([self.averages[n] for n in names], [self.weights[n] for n in names], share)
            return
        for name in names:
            self.averages[name].lerp_(self.weights[name], share)

    def _scale_gradients(self, factor: torch.Tensor) -> None:
        gradients = [p.grad for p in self.parameters.values() if p.grad is not None]
        if self.spec.placement.vendor == "cpu" and factor == 1:
            return
        if self.has_foreach:
            torch._foreach_mul_(gradients, factor)
            return
        for gradient in gradients:
            gradient.mul_(factor)

    def _backward(self, micro_batches: Sequence[Batch]) -> torch.Tensor:
        # The total weight is known only at the end, unless there is just one part. Until then the row
        # count stands in for it, which keeps half-precision gradients at their true size.
        whole = self.world_size == 1 and len(micro_batches) == 1
        rows = sum(len(batch["valid"]) for batch in micro_batches)
        parts = []
        for index, batch in enumerate(micro_batches, start=1):
            defer = self.world_size > 1 and index < len(micro_batches)
            with self.parallel.no_sync() if defer else contextlib.nullcontext():
                tensors = self.transfer(batch)
                loss_sum, weight = self.training_loss(self.forward(self.training_network, tensors), tensors)
                # torch.full, unlike a copy from the host, does not wait for the device.
                weight = (
                    weight.detach().float() if torch.is_tensor(weight) else torch.full_like(loss_sum, weight)
                )
                loss = loss_sum / (_divisor(weight) if whole else rows)
                (self.scaler.scale(loss) if self.scaler else loss).backward()
            if whole:
                return loss.detach()
            parts.append(torch.stack([loss_sum.detach(), weight]))
        totals = torch.stack(parts).sum(0)
        if self.world_size > 1:
            self.adapter.distributed.all_reduce(totals)
        total_weight = _divisor(totals[1])
        self._scale_gradients(rows * self.world_size / total_weight)
        return totals[0] / total_weight

    def update(self, lr: float) -> None:
        optimizer = self.optimizer.native
        self.optimizer.set_lr(lr)
        if self.spec.optimizer.clip_grad:
            if self.scaler:
                self.scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(self.parameters.values(), self.spec.optimizer.clip_grad)
        if self.scaler:
            self.scaler.step(optimizer)
            self.scaler.update(float(self.spec.loss_scale) if self.spec.loss_scale else None)
        else:
            self.adapter.step(optimizer)
        optimizer.zero_grad(set_to_none=True)

    @torch.no_grad()
    def predict(self, batch: Batch, with_outputs: bool = True) -> Prediction:
        self.network.eval()
        tensors = self.transfer(batch)
        outputs = self.forward(self.network, tensors)
        loss_sum, weight = self.evaluation_loss(outputs, tensors)
        return Prediction(named_outputs(outputs) if with_outputs else {}, float(loss_sum), float(weight))

    def _group(self, group: str) -> Mapping[str, torch.Tensor]:
        if group in (WEIGHTS, EMA):
            return self.weights if group == WEIGHTS else self.averages
        return self.optimizer.slot(group)

    def read_state(self, group: str, names: Iterable[str] | None = None) -> Arrays:
        tensors = self._group(group)
        if group not in (WEIGHTS, EMA) and self.spec.use_zero and self.world_size > 1:
            tensors = {name: self._unshard(tensors.get(name), p) for name, p in self.parameters.items()}
        return {name: to_numpy(tensors[name]) for name in (tensors if names is None else names)}

    def _unshard(self, shard: torch.Tensor | None, parameter: torch.Tensor) -> torch.Tensor:
        whole = torch.zeros(parameter.shape, device=self.device)
        if shard is not None:
            whole.copy_(shard)
        self.adapter.distributed.all_reduce(whole)
        return whole.cpu()

    def write_state(self, group: str, arrays: Mapping[str, np.ndarray]) -> None:
        assign(self._group(group), arrays)

    def read_counters(self) -> Counters:
        if not self.scaler:
            return Counters(self.optimizer.updates)
        state = self.scaler.state_dict()
        return Counters(self.optimizer.updates, state["scale"], state["_growth_tracker"])

    def write_counters(self, counters: Counters) -> None:
        self.optimizer.updates = counters.updates
        if self.scaler and counters.loss_scale and not self.spec.loss_scale:
            restored = {"scale": counters.loss_scale, "_growth_tracker": counters.good_steps}
            self.scaler.load_state_dict({**self.scaler.state_dict(), **restored})

    def gather(self, array: np.ndarray) -> np.ndarray:
        if self.world_size == 1:
            return array[None].copy()
        mine = torch.tensor(np.frombuffer(array.tobytes(), np.uint8), device=self.device)
        everyone = [torch.empty_like(mine) for _ in range(self.world_size)]
        self.adapter.distributed.all_gather(everyone, mine)
        return torch.stack(everyone).cpu().numpy().view(array.dtype).reshape(self.world_size, *array.shape)

    def peak_device_memory(self) -> int | None:
        return self.adapter.peak_memory()

    def close(self) -> None:
        if distributed.is_available() and distributed.is_initialized():
            distributed.destroy_process_group()


def _divisor(weight: torch.Tensor) -> torch.Tensor:
    """A batch with nothing valid in it has a loss of zero, not NaN."""
    return torch.where(weight > 0, weight, torch.ones_like(weight))


def create(spec: EngineSpec) -> Engine:
    return PyTorchEngine(spec)
