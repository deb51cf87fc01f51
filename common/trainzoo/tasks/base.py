"""What all tasks are given, and what their batches and metrics have in common."""

from __future__ import annotations

import abc
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Callable

import numpy as np

from trainzoo.data.dataset import Split
from trainzoo.data.loader import Fields, SkippedSample
from trainzoo.data.order import Request, derive_seed
from trainzoo.engine import Arrays, Batch, ModelConfig, Prediction
from trainzoo.errors import Refusal
from trainzoo.settings import SPECS, Identity, Settings
from trainzoo.tasks.hooks import find_augment

Run = Callable[[Batch], Prediction]


@dataclass(frozen=True)
class Setup:
    settings: Settings
    module: str  # the import name of the model's model.py
    classes: Sequence[str]
    splits: Mapping[str, Split] = field(default_factory=dict)
    relabel: list[int] | None = None  # from the data's labels to the weights' own
    tokenizer: str | None = None  # as JSON; only a Predictor needs it
    few_shapes: bool = False  # each batch shape costs a graph, and must be the same on all ranks
    may_pack: bool = False  # a device may come to decode the training images
    network: Any = None  # the framework's own, where a Predictor generates
    threshold: float | None = None  # the least probability of an object that a Predictor gives
    draws: bool = True  # whether drawings are wanted of it
    run: Run | None = None  # for Metrics that need more passes than the batch's, such as over a whole image
    main_metric: str = ""  # that picks the checkpoint, where the data makes it another than the task's first

    @property
    def config(self) -> ModelConfig:
        return model_config(self.settings, len(self.classes))

    def relabelled(self, labels: np.ndarray) -> np.ndarray:
        return labels if self.relabel is None else np.array(self.relabel)[labels]


def model_config(settings: Settings, num_classes: int) -> ModelConfig:
    stock = {*SPECS, *Identity.__dataclass_fields__}
    own = {name: value for name, value in vars(settings).items() if name not in stock}
    return ModelConfig(
        num_classes, settings.channels, settings.image_size, settings.options, settings.max_length, own
    )


class BaseBatches(abc.ABC):
    # The lengths of each split's samples, if batches should hold samples of about one length.
    all_lengths: Mapping[str, np.ndarray] = {}
    varied_lengths = False  # of the training batches, even without that
    varied_sizes = False  # of their images

    def __init__(self, setup: Setup) -> None:
        self.setup, self.settings, self.splits = setup, setup.settings, setup.splits
        self.augment = find_augment(setup.module)

    @functools.cached_property
    def lengths(self) -> np.ndarray | None:
        return self.all_lengths.get("train")

    def augmented(self, request: Request, index: int, sample: Arrays) -> Arrays:
        """A training sample after the model's `augment`, which may change its values alone."""
        if not self.augment or request.split != "train":
            return sample
        rng = np.random.RandomState(derive_seed("augment", self.settings.seed, request.epoch, index))
        changed = self.augment({name: np.array(a) for name, a in sample.items()}, rng, self.setup.config)
        for name, array in sample.items():
            new = np.asarray(changed.get(name) if isinstance(changed, Mapping) else None)
            if new.shape != array.shape or not np.can_cast(new.dtype, array.dtype, "same_kind"):
                raise Refusal(
                    f"`augment` must return the sample with its `{name}` as {array.dtype} {array.shape}, "
                    f"not {new.dtype} {new.shape}."
                )
        return {name: np.asarray(changed[name]) for name in sample}

    @abc.abstractmethod
    def fields(self, request: Request) -> Fields: ...

    @abc.abstractmethod
    def fill(self, request: Request, batch: Arrays) -> list[SkippedSample]: ...


def empty_batch(fields: Fields) -> Arrays:
    return {name: np.zeros(shape, dtype) for name, (shape, dtype) in fields.items()}


class BaseMetrics(abc.ABC):
    """A rank keeps a flat float64 `state`, and every rank summarizes all ranks' states."""

    needs_outputs = True
    counts = np.zeros(0)

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.totals = np.zeros(3)

    def update(self, prediction: Prediction, batch: Batch, samples: np.ndarray | None = None) -> None:
        """`samples` are the numbers of the batch's first rows. `add` finds them as `index`."""
        valid = batch["valid"] > 0
        batch = {"index": np.resize(-1 if samples is None else samples, len(valid)), **batch}
        self.totals += np.array([valid.sum(), prediction.loss_sum, prediction.loss_weight])
        if self.needs_outputs:
            self.add(main_output(prediction)[valid], {name: array[valid] for name, array in batch.items()})

    @property
    def state(self) -> np.ndarray:
        return np.concatenate([self.totals, np.ravel(self.collected())])

    def summarize(self, states: Sequence[np.ndarray]) -> dict[str, float]:
        samples, loss_sum, loss_weight = np.sum([state[:3] for state in states], axis=0).tolist()
        loss = loss_sum / (loss_weight or 1)
        return {"samples": int(samples), "loss": loss, **self.score([state[3:] for state in states], loss)}

    @abc.abstractmethod
    def add(self, outputs: np.ndarray, batch: Batch) -> None:
        """Take in the valid rows of one batch."""

    def collected(self) -> np.ndarray:
        """What `add` has gathered."""
        return self.counts

    @abc.abstractmethod
    def score(self, parts: Sequence[np.ndarray], loss: float) -> dict[str, float]:
        """The task's metrics, the main one first, from what each rank collected, flattened."""

    def analysis(self, states: Sequence[np.ndarray]) -> dict[str, Any] | None:
        return self.analyse([state[3:] for state in states])

    def analyse(self, parts: Sequence[np.ndarray]) -> dict[str, Any] | None:
        """The result's `analysis`, if the task has one. The first rank asks once, after the run's last `score`.
        A mistake needs only its sample's `index` to be shown."""
        return None


def main_output(prediction: Prediction) -> np.ndarray:
    """A network with several outputs names its scores `logits`."""
    return prediction.outputs["logits" if "logits" in prediction.outputs else "output"]


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def likeliest(probabilities: np.ndarray, name_of: Callable[[int], str | None], top: int) -> list[dict]:
    best = np.argsort(-probabilities, kind="stable")[:top].tolist()
    return [{"class": name_of(label), "probability": float(probabilities[label])} for label in best]
