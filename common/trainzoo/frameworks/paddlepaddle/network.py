"""Building the network that a spec names, and making its BatchNorms behave as PyTorch's."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any

from trainzoo.engine import EngineSpec
from trainzoo.errors import Refusal, suggest
from trainzoo.frameworks.hooks import Hooks
from trainzoo.frameworks.paddlepaddle.runtime import paddle
from trainzoo.frameworks.paddlepaddle.weights import BATCH_NORMS, Weight, trainable
from trainzoo.frameworks.sources import network_module

RGB = 3


def build_network(spec: EngineSpec) -> Any:
    paddle.seed(spec.seed)
    if spec.architecture is None or spec.is_ported:
        return getattr(network_module(spec, "paddlepaddle"), spec.builder)(spec.config)

    name, library = spec.architecture, paddle.vision.models
    # The capitalised names are classes, and googlenet returns three sets of logits.
    known = [entry for entry in library.__all__ if entry.islower() and entry != "googlenet"]
    if name not in known:
        raise Refusal(f"--model {name} is neither in the zoo nor in paddle.vision.{suggest(name, known)}")
    if spec.config.channels != RGB:
        raise Refusal(
            f"paddle.vision's {name} takes {RGB} channels, and this recipe has {spec.config.channels}. "
            "Give --model to a recipe for colour images, such as resnet50's."
        )
    return getattr(library, name)(num_classes=spec.config.num_classes)


def freeze(network: Any, weights: Mapping[str, Weight], hooks: Hooks) -> list[str]:
    frozen = hooks.frozen(weights, trainable(weights))
    for name in frozen:
        weights[name].tensor.trainable = False
    for name, layer in network.named_sublayers():
        if isinstance(layer, BATCH_NORMS) and hooks.spec.optimizer.freezes(f"{name}.weight"):
            layer._use_global_stats = True
    return frozen


def _counts_batches(layer: Any) -> bool:
    return isinstance(layer, BATCH_NORMS) and not layer._use_global_stats


def _synchronized(layer: Any) -> Any:
    """Paddle's own conversion drops what a subclass adds around `super().forward`."""
    base, kind = paddle.nn.SyncBatchNorm, type(layer)
    converted = base.convert_sync_batchnorm(layer)
    if not kind.__module__.startswith("paddle."):
        converted.__class__ = type(
            kind.__name__, (kind, base), {"_check_data_format": base._check_data_format}
        )
        vars(converted).update({name: value for name, value in vars(layer).items() if name[0] != "_"})
        converted._buffers.update(layer._buffers)
        converted._parameters.update({**layer._parameters, **converted._parameters})
    return converted


def synchronize_norms(network: Any) -> None:
    """But for those that run on their statistics, which SyncBatchNorm would forget."""
    for owner in network.sublayers(include_self=True):
        for name, layer in list(owner.named_children()):
            if _counts_batches(layer):
                owner.add_sublayer(name, _synchronized(layer))


class VarianceCorrection:
    """Makes BatchNorm's running variance unbiased. Paddle's CPU kernel divides by n."""

    def __init__(self, network: Any) -> None:
        self.layers = list(filter(_counts_batches, network.sublayers()))
        # For each layer, the shapes that it was given in this pass.
        self.shapes: list[list[Any]] = [[] for _ in self.layers]
        for layer, shapes in zip(self.layers, self.shapes):
            layer.register_forward_pre_hook(self._recorder(shapes))

    @staticmethod
    def _recorder(shapes: list[Any]) -> Any:
        def record(layer: Any, inputs: tuple[Any, ...]) -> None:
            if layer.training and layer._momentum < 1:
                shapes.append(inputs[0].shape)

        return record

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        """Around a forward and backward pass: autodiff forbids a change between the two."""
        before = [layer._variance.clone() for layer in self.layers]
        for shapes in self.shapes:
            shapes.clear()
        yield
        with paddle.no_grad():
            for layer, shapes, old in zip(self.layers, self.shapes, before):
                count = math.prod(shapes[-1]) // old.shape[0] if shapes else 0
                if count > 1:
                    contribution = layer._variance - old * layer._momentum ** len(shapes)
                    layer._variance.add_(contribution / (count - 1))
