"""How the loop sees a framework.

Every array that crosses this boundary is NumPy, under its *canonical* name and layout, which are
PyTorch's: `layer1.0.conv1.weight` as (out, in, height, width), a linear weight as (out, in), and a
BatchNorm's `weight`, `bias`, `running_mean` and `running_var`. There is no `num_batches_tracked`.
State keeps its type, and bfloat16, which NumPy lacks, crosses as BFLOAT16.
"""

from __future__ import annotations

import abc
import fnmatch
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ContextManager, Dict, Mapping, Protocol, SupportsFloat, TypeVar

import numpy as np

from trainzoo.zoo import PORTED

Arrays = Dict[str, np.ndarray]
Scalars = Mapping[str, SupportsFloat]  # on an accelerator, only `float()` of one waits for the device
Value = TypeVar("Value")
BFLOAT16 = np.dtype([("bfloat16", "<u2")])  # its bits, on which NumPy does no arithmetic by mistake

# Rows are samples. `valid` is float32: 1 for a sample, 0 for padding. An image is uint8 as (rows, height,
# width, channels). The task names the rest. The loader reuses the memory once the engine's call returns.
Batch = Mapping[str, np.ndarray]
PADDING_SCORE = -1e4  # added to padding's logits where a loss chooses among positions

# State comes in groups, each keyed by canonical name: these two, and an optimizer's slots.
WEIGHTS = "weights"
EMA = "ema"
MODEL = "model"  # the name of the network that a run is for; an algorithm may have others

RMSPROP_DECAY = 0.99
CLIP_EPSILON = 1e-6

# A dynamic loss scale halves on overflow, skipping that update, and doubles after this many good steps.
INITIAL_LOSS_SCALE = 65536.0
LOSS_SCALE_GROWTH_STEPS = 2000
FP16_GRADIENT_SCALE = 1024.0  # an Inspector's, without which half-precision gradients underflow
# DDP times its first ten steps, which a captured one cannot be.
DDP_WARMUP_STEPS = 11


def qualified(network: str, name: str) -> str:
    """A tensor's name among those of all networks."""
    return name if network == MODEL else f"{network}/{name}"


def joined(networks: Mapping[str, Mapping[str, Value]]) -> dict[str, Value]:
    return {
        qualified(network, name): value for network in networks for name, value in networks[network].items()
    }


def in_own_type(tensor: Any, rows: Any = ...) -> np.ndarray:
    """An array's rows, or those of a file's tensor as the file has them."""
    read = getattr(tensor, "read_stored", None)
    return read(rows) if read else np.asarray(tensor[rows])


def widened(array: np.ndarray) -> np.ndarray:
    """With bfloat16 as float32, for arithmetic."""
    if array.dtype != BFLOAT16:
        return array
    bits = array.view("<u2").astype(np.uint32, order="C")
    bits <<= 16
    return bits.view(np.float32)


def shapes_of(batch: Batch) -> tuple[object, ...]:
    return tuple(sorted((name, tuple(array.shape)) for name, array in batch.items()))


def named_outputs(outputs: Any, to_numpy: Callable[[Any], np.ndarray]) -> Arrays:
    tensors = outputs if isinstance(outputs, Mapping) else {"output": outputs}
    return {
        name: np.asarray(value) if isinstance(value, (np.ndarray, int, float)) else to_numpy(value)
        for name, value in tensors.items()
    }


def log_beta(beta: float) -> float:
    """Of one of Adam's betas, as a fused kernel rounds it. A beta of 0 needs no bias correction."""
    return math.log(np.float32(beta) or 1e-30)


def steps_before_capture(world_size: int) -> int:
    return DDP_WARMUP_STEPS if world_size > 1 else 1


@dataclass(frozen=True)
class ModelConfig:
    """What a model's `build(config)` is given. Public."""

    num_classes: int
    channels: int
    image_size: int
    options: Mapping[str, Any] = field(default_factory=dict)
    max_length: int = 0  # in tokens
    settings: Mapping[str, Any] = field(default_factory=dict)  # those that its task declares for itself

    @property
    def image_shape(self) -> tuple[int, int]:
        """The input's height and width. It is square unless the task has the setting `image_width`."""
        return self.image_size, self.settings.get("image_width") or self.image_size


@dataclass(frozen=True)
class ParameterGroup:
    """Public. For each of its three choices, the first group that holds a parameter and makes it decides."""

    pattern: str  # a canonical name of a parameter or a layer, with * for anything
    lr_factor: float | None = None
    weight_decay: float | None = None
    frozen: bool | None = None

    def holds(self, name: str) -> bool:
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in (self.pattern, f"{self.pattern}.*"))


@dataclass(frozen=True)
class OptimizerSpec:
    """The formulas are those of torch.optim's SGD, RMSprop, Adam and AdamW, from slots of zero."""

    name: str = "sgd"
    momentum: float = 0.9  # for sgd and rmsprop
    weight_decay: float = 0.0
    decay_norm_and_bias: bool = True  # False spares every parameter with fewer than two axes
    clip_grad: float | None = None  # gradients are scaled by min(1, limit / (global norm + CLIP_EPSILON))
    epsilon: float = 1e-8  # for all but sgd
    groups: tuple[ParameterGroup, ...] = ()  # the model's own come after these
    betas: Sequence[float] = (0.9, 0.999)  # for adam and adamw

    def _chosen(self, choice: str, name: str, default: Any) -> Any:
        made = (getattr(group, choice) for group in self.groups if group.holds(name))
        return next((value for value in made if value is not None), default)

    def freezes(self, name: str) -> bool:
        """A BatchNorm whose `weight` it freezes runs on its statistics, and leaves them as they are."""
        return self._chosen("frozen", name, False)

    def rule(self, name: str, axes: int) -> tuple[float, float]:
        """A parameter's factor on the learning rate, and its weight decay."""
        decay = self.weight_decay if self.decay_norm_and_bias or axes > 1 else 0
        return float(self._chosen("lr_factor", name, 1)), float(self._chosen("weight_decay", name, decay))

    @property
    def slots(self) -> tuple[str, ...]:
        if self.name in ("adam", "adamw"):
            return ("first_moment", "second_moment")
        momentum = ("momentum",) if self.momentum else ()
        return ("second_moment", *momentum) if self.name == "rmsprop" else momentum


@dataclass(frozen=True)
class Placement:
    """Where one rank runs."""

    vendor: str = "cpu"  # a module of trainzoo.devices
    rank: int = 0
    world_size: int = 1
    local_rank: int = 0  # also its index among the visible cards
    threads: int = 1


@dataclass(frozen=True)
class EngineSpec:
    module: str  # the import name of the model's model.py
    task: str
    config: ModelConfig
    mean: Sequence[float]  # the network is given (image / 255 - mean) / std
    std: Sequence[float]
    optimizer: OptimizerSpec = OptimizerSpec()
    placement: Placement = Placement()
    architecture: str | None = None  # a network from the framework's own library, in place of build()
    seed: int = 0  # for the framework's own initialisers; the same on every rank
    label_smoothing: float = 0.0  # in training only
    precision: str = "fp32"  # or tf32, bf16, fp16; on an accelerator also amp, which the engine resolves
    loss_scale: float | None = None  # fixed; None is dynamic. Only fp16 scales its loss.
    ema: bool = False
    channels_last: bool = True
    fast_paths: Sequence[str] = ()  # those that may be enabled later
    only_evaluates: bool = False  # then `compile` is for `predict`
    varied_lengths: bool = False  # of the training batches
    varied_sizes: bool = False  # of their images
    sync_bn: bool = False
    use_zero: bool = False
    recompute: bool = False
    shard: bool = False
    name: str = MODEL
    # Networks that its loss runs, and that never change. None is a copy of this one.
    frozen: Mapping[str, EngineSpec | None] = field(default_factory=dict)

    @property
    def is_ported(self) -> bool:
        return (self.architecture or "").startswith(PORTED)

    @property
    def builder(self) -> str:
        """The function in `module` that makes the network."""
        return "build" if self.name == MODEL else f"build_{self.name}"

    def is_of_frozen_network(self, tensor: str) -> bool:
        return tensor.partition("/")[0] in self.frozen


@dataclass(frozen=True)
class TensorInfo:
    shape: tuple[int, ...]
    trainable: bool
    rows: tuple[int, int] | None = None  # from and below which this rank holds them, if it is sharded
    frozen: bool = False  # by a ParameterGroup, or with its whole network


def unfrozen(tensors: Mapping[str, TensorInfo]) -> list[str]:
    """What a step may change: trained parameters and statistics. Not all frameworks can tell a frozen
    parameter from a statistic, so the name does."""
    return [
        name
        for name, info in tensors.items()
        if info.trainable or not (info.frozen or name.endswith(("weight", "bias")))
    ]


@dataclass(frozen=True)
class StepControl:
    lr: float
    seed: int = 0  # for dropout; below 2**31, and a function of the run's seed, the step and the rank
    ema_decay: float = 0.0  # ema = decay * ema + (1 - decay) * weights, for statistics too
    number: int = 0  # of the steps before this one


@dataclass(frozen=True)
class Counters:
    """The optimizer's state that is not an array."""

    # For Adam's bias correction. In fp16 it counts with any optimizer, and not a skipped step.
    updates: int = 0
    loss_scale: float | None = None
    good_steps: int = 0  # since the loss scale last changed


@dataclass(frozen=True)
class Prediction:
    outputs: Arrays  # a network that returns one tensor has it under "output"
    loss_sum: float
    loss_weight: float


@dataclass(frozen=True)
class EngineFacts:
    """What really runs, for the result."""

    precision: str
    device_name: str
    versions: dict[str, str]
    notices: list[str] = field(default_factory=list)


class Engine(Protocol):
    """One trained network with its optimizer, and any frozen ones.

    Made by `frameworks/<name>/engine.py:create(spec, find_hooks)`, which also joins the other ranks.
    """

    facts: EngineFacts
    tensors: dict[str, TensorInfo]  # parameters and statistics

    def step(self, micro_batches: Sequence[Batch], control: StepControl) -> Scalars:
        """Take one update, on the gradient of (sum of losses / sum of weights) over all micro-batches and ranks.

        Returns that mean as `loss`, and the criterion's scalars as means over the same weights.

        The sum of weights is known only after the last forward pass, and in fp16 a gradient must have its true
        size before that, or it overflows. So each micro-batch's loss is divided by the weight that the step would
        have if the rest were like those so far, and the gradients are corrected in fp32.
        """

    def lent(self, seed: int) -> ContextManager[None]:
        """Around the step of another engine, whose loss runs this network: in training mode, with no gradients."""

    def obstacle(self, fast_path: str) -> str | None:
        """Why this build, device or network cannot have one of the spec's fast paths."""

    def enable(self, fast_path: str) -> None:
        """Steps take `compile` or `cuda_graph` from now on, or `predict` does if the spec `only_evaluates`."""

    def predict(self, batch: Batch, with_outputs: bool = True, with_loss: bool = True) -> Prediction:
        """Run in inference mode. Ranks may have different numbers of batches; their next call is `gather`."""

    def read_state(self, group: str, names: Iterable[str] | None = None) -> Arrays:
        """Copies of a group's arrays, or of this rank's `rows`. No collective, but for slots under `use_zero`."""

    def write_state(self, group: str, arrays: Mapping[str, np.ndarray]) -> None:
        """Set some or all of a group's arrays, each whole or as this rank's `rows`. `in_own_type` reads one."""

    def inference_network(self) -> Any:
        """The framework's own, to run as `predict` would."""

    def read_counters(self) -> Counters: ...

    def write_counters(self, counters: Counters) -> None: ...

    def gather(self, array: np.ndarray) -> np.ndarray:
        """Every rank's array, bit for bit, stacked in rank order. All give the same shape and type."""

    def peak_device_memory(self) -> int | None:
        """In bytes; None on the CPU."""

    def close(self) -> None: ...


class Undecodable(Exception):
    """The device's decoder refused one of a batch's files."""


class Decoder(Protocol):
    """Made by `frameworks/<name>/decoder.py:create(engine, interpolation)`, for `gpu_decode`."""

    def hold(self, pixels: np.ndarray) -> bool:
        """Keep a pixel cache on the device, if it fits."""

    def decode(self, batch: Batch) -> Any:
        """A packed batch's images, on the device. `step` takes them as `image`. Raises Undecodable."""

    def to_numpy(self, images: Any) -> np.ndarray: ...

    def device_is_idle(self) -> bool: ...


@dataclass(frozen=True)
class LayerProbe:
    """What went into one layer during a forward and backward pass."""

    input: np.ndarray
    output_gradient: np.ndarray


@dataclass(frozen=True)
class LayerResult:
    output: np.ndarray
    input_gradient: np.ndarray
    gradients: Arrays  # of its parameters, under their full names


@dataclass(frozen=True)
class Trace:
    outputs: Arrays
    loss: float
    gradients: Arrays
    layers: dict[str, LayerProbe]  # in the order in which they first ran; empty unless asked for


class Inspector(abc.ABC):
    """Made by `frameworks/<name>/inspection.py:inspect(engine)`, for `verify`; one rank.

    Making it switches the engine's dropout off for good. Everything runs in training mode, in the
    engine's precision. Four-axis activations are (rows, channels, height, width) in every framework.
    A layer is a leaf of the network that maps one float tensor to one; one that runs twice counts once.
    """

    def __init__(self, engine: Any, layers: Mapping[str, Any]) -> None:
        self.engine, self.layers = engine, layers
        self.scale = FP16_GRADIENT_SCALE if engine.precision == "fp16" else 1.0

    @abc.abstractmethod
    def trace(self, batch: Batch, with_layers: bool) -> Trace:
        """One forward and backward pass of the mean loss, with no update."""

    @abc.abstractmethod
    def run_layer(self, name: str, probe: LayerProbe) -> LayerResult:
        """One layer alone. If its output has another shape than the probe's gradient, only that counts."""

    @abc.abstractmethod
    def apply_gradients(self, gradients: Mapping[str, np.ndarray], lr: float) -> None:
        """The update that `step` would make from these gradients, by the same code, clipping included."""
