"""A card's PyTorch network: built and traced for any config."""

from __future__ import annotations

import collections
import gc
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import torch

from trainzoo import tasks
from trainzoo.engine import Arrays, EngineSpec, ModelConfig
from trainzoo.frameworks.pytorch.network import build_network
from trainzoo.frameworks.pytorch.weights import canonical_tensors, to_numpy
from trainzoo.porting.graph import Trace
from trainzoo.porting.pytorch.modules import built
from trainzoo.porting.pytorch.tracer import trace
from trainzoo.porting.tidying import tidied


def _watched(config: ModelConfig, read: list[str]) -> ModelConfig:
    """It notes which of its settings are read."""
    names = [each.name for each in fields(config)]

    class Watched(ModelConfig):
        def __getattribute__(self, name: str) -> Any:
            read.extend([name] if name in names and name not in ("options", "settings") else [])
            return super().__getattribute__(name)

    class Settings(collections.UserDict):
        def __getitem__(self, name: str) -> Any:
            read.append(f"settings.{name}")
            return super().__getitem__(name)

    return Watched(**{**vars(config), "settings": Settings(config.settings)})


@dataclass
class TorchNetwork:
    spec: EngineSpec
    of_weights: Sequence[str] = ()  # options that only a run's weights bring, which no trace has
    traces: dict[str, Trace] = field(default_factory=dict)

    def __post_init__(self) -> None:
        read: list[str] = []
        network = build_network(replace(self.spec, config=_watched(self.spec.config, read)))
        self.drawn: Arrays = {name: to_numpy(tensor) for name, tensor in canonical_tensors(network).items()}
        options = (f"options.{name}" for name in (*self.spec.config.options, *self.of_weights))
        order = ("num_classes", "channels")  # where two settings bear on each other, the first is followed
        self.settings = sorted(dict.fromkeys([*read, *options]), key=lambda name: (*order, name).index(name))
        widths = ["settings.image_width"] if self.spec.config.settings.get("image_width") else []
        has_images = tasks.IMAGE in tasks.task(self.spec.task).inputs.values()
        self.sides = ["image_size", *widths] if has_images else ["max_length"]

    def batch(self, config: ModelConfig, rows: int) -> dict[str, torch.Tensor]:
        random_batch = tasks.task(self.spec.task).find("batches", "random_batch")
        arrays = random_batch(replace(self.spec, config=config), rows, np.random.RandomState(0))
        return {"valid": torch.ones(rows), **{name: torch.from_numpy(each) for name, each in arrays.items()}}

    def _inputs(self, config: ModelConfig, rows: int) -> list[torch.Tensor]:
        batch = self.batch(config, rows)
        return [
            (batch[name].permute(0, 3, 1, 2) / 255).contiguous() if kind == tasks.IMAGE else batch[name]
            for name, kind in tasks.task(self.spec.task).inputs.items()
        ]

    def trace(self, config: ModelConfig, rows: int, input_config: ModelConfig) -> Trace:
        if (key := repr((config, rows, input_config))) not in self.traces:
            network = built(lambda: build_network(replace(self.spec, config=config)))
            self.traces[key] = tidied(trace(network, self._inputs(input_config, rows)))
            del network
            gc.collect(1)  # a network often refers to itself; older traces are not visited
        return self.traces[key]

    def trace_if_it_runs(self, config: ModelConfig, rows: int, input_config: ModelConfig) -> Trace | None:
        """A network may refuse a setting in any way."""
        try:
            return self.trace(config, rows, input_config)
        except Exception:
            return None
