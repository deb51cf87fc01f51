"""A convolution's gradients by quicker means: as matrix products, by Winograd's method, or a few columns at a time.

With AVX2, oneDNN's kernel for the weight's runs at half the speed of its forward one, and BLAS is quicker.
"""

from __future__ import annotations

import functools
from typing import Any

import torch

from trainzoo.frameworks.pytorch import winograd
from trainzoo.values import release

# Below these, copying the windows costs what the product saves.
LEAST_CHANNELS, LEAST_POSITIONS = 128, 49
DEPTHWISE_COLUMNS = 3  # for a wider kernel, oneDNN has only a general weight gradient, which is far slower
WINDOW_BYTES = 16 << 20  # copied at a time


def _is_wide(layer: torch.nn.Conv2d) -> bool:
    return min(layer.in_channels, layer.out_channels) >= LEAST_CHANNELS


def _is_large_depthwise(layer: torch.nn.Conv2d) -> bool:
    is_depthwise = 1 < layer.groups == layer.in_channels == layer.out_channels
    return is_depthwise and layer.stride == (1, 1) and layer.kernel_size[1] > DEPTHWISE_COLUMNS


def _channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


def _by_windows(
    layer: Any, features: torch.Tensor, gradient: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    total, stride, padding = torch.zeros_like(weight), layer.stride, layer.padding
    matrix = total.permute(0, 2, 3, 1).view(len(weight), -1)
    images = max(1, WINDOW_BYTES // (gradient.shape[2:].numel() * matrix.shape[1] * weight.element_size()))
    for inputs, outputs in zip(features.split(images), gradient.split(images)):
        if any(padding):
            inputs = torch.nn.functional.pad(inputs, (padding[1], padding[1], padding[0], padding[0]))
        windows = inputs.unfold(2, weight.shape[2], stride[0]).unfold(3, weight.shape[3], stride[1])
        rows = windows.permute(0, 2, 3, 4, 5, 1).reshape(-1, matrix.shape[1])
        matrix.addmm_(outputs.permute(0, 2, 3, 1).reshape(-1, len(weight)).T, rows)
    return total


def _by_onednn(layer: torch.nn.Conv2d, padding: Any, which: int, *tensors: torch.Tensor) -> torch.Tensor:
    """The gradient of the features (0) or the weight (1), from the outputs' gradient, the features and the weight."""
    geometry = (layer.stride, padding, (1, 1), False, (0, 0), layer.groups)
    return torch.ops.aten.convolution_backward(*tensors, None, *geometry, (which == 0, which == 1, False))[
        which
    ]


def _by_columns(
    layer: torch.nn.Conv2d, features: torch.Tensor, gradient: torch.Tensor, weight: torch.Tensor
) -> torch.Tensor:
    (down, across), parts = map(int, layer.padding), []
    padded = torch.nn.functional.pad(features, (across, across))
    for first in range(0, weight.shape[3], DEPTHWISE_COLUMNS):
        columns = weight[..., first : first + DEPTHWISE_COLUMNS]
        seen = padded[..., first : first + gradient.shape[3] + columns.shape[3] - 1]
        parts.append(_by_onednn(layer, (down, 0), 1, gradient, *map(_channels_last, (seen, columns))))
    return _channels_last(torch.cat(parts, 3))


def _apart(
    of_weight: Any, layer: torch.nn.Conv2d, features: Any, gradient: Any, weight: Any, wanted: Any
) -> tuple[Any, Any]:
    of_features = _by_onednn(layer, layer.padding, 0, gradient, features, weight) if wanted[0] else None
    return of_features, of_weight(layer, features, gradient, weight) if wanted[1] else None


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, features: torch.Tensor, weight: torch.Tensor, bias: Any, layer: Any, gradients: Any
    ) -> torch.Tensor:
        context.save_for_backward(features, weight)
        context.gradients = gradients
        return torch.nn.functional.conv2d(
            features, weight, bias, layer.stride, layer.padding, 1, layer.groups
        )

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        (features, weight), wanted = context.saved_tensors, context.needs_input_grad
        of_bias = gradient.sum((0, 2, 3)) if wanted[2] else None
        return (*context.gradients(features, gradient, weight, wanted), of_bias, None, None)


class ProductConv2d(torch.nn.Conv2d):
    def _quicker_gradients(self, features: torch.Tensor) -> Any:
        """A function for this input's gradients, if any is quicker than oneDNN."""
        if (
            features.dim() != 4
            or features.shape[2] * features.shape[3] < LEAST_POSITIONS * self.stride[0] * self.stride[1]
            or not self.weight.is_contiguous(memory_format=torch.channels_last)
            or torch.is_autocast_enabled("cpu")
        ):
            return None
        if self.groups > 1:
            return functools.partial(_apart, _by_columns, self)
        if winograd.suits(self) and winograd.repays(features):
            return winograd.gradients
        return functools.partial(_apart, _by_windows, self) if _is_wide(self) else None

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if self.training and (gradients := self._quicker_gradients(features)):
            return _Convolve.apply(features, self.weight, self.bias, self, gradients)
        return super().forward(features)


def products_are_quicker() -> bool:
    """On this processor. PyTorch before 2.4 has another autocast interface, and is left alone."""
    return release(torch.__version__) >= (2, 4) and torch.backends.cpu.get_cpu_capability() == "AVX2"


def use_product_gradients(network: torch.nn.Module) -> None:
    for layer in network.modules():
        if (
            type(layer) is torch.nn.Conv2d
            and (
                _is_large_depthwise(layer)
                or (layer.groups == 1 and (_is_wide(layer) or winograd.suits(layer)))
            )
            and (layer.dilation, layer.padding_mode) == ((1, 1), "zeros")
            and not isinstance(layer.padding, str)
        ):
            layer.__class__ = ProductConv2d
