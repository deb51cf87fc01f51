"""A convolution's weight gradient as a matrix product.

With AVX2, oneDNN's kernel for it runs at half the speed of its forward one, and BLAS is quicker.
"""

from __future__ import annotations

from typing import Any

import torch

from trainzoo.values import release

# Below these, copying the windows costs what the product saves.
LEAST_CHANNELS, LEAST_POSITIONS = 128, 49
WINDOW_BYTES = 16 << 20  # copied at a time


def _weight_gradient(
    features: torch.Tensor, gradient: torch.Tensor, weight: torch.Tensor, stride: Any, padding: Any
) -> torch.Tensor:
    total = torch.zeros_like(weight)
    matrix = total.permute(0, 2, 3, 1).view(len(weight), -1)
    images = max(1, WINDOW_BYTES // (gradient.shape[2:].numel() * matrix.shape[1] * weight.element_size()))
    for inputs, outputs in zip(features.split(images), gradient.split(images)):
        if any(padding):
            inputs = torch.nn.functional.pad(inputs, (padding[1], padding[1], padding[0], padding[0]))
        windows = inputs.unfold(2, weight.shape[2], stride[0]).unfold(3, weight.shape[3], stride[1])
        rows = windows.permute(0, 2, 3, 4, 5, 1).reshape(-1, matrix.shape[1])
        matrix.addmm_(outputs.permute(0, 2, 3, 1).reshape(-1, len(weight)).T, rows)
    return total


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, features: torch.Tensor, weight: torch.Tensor, bias: Any, stride: Any, padding: Any
    ) -> torch.Tensor:
        context.save_for_backward(features, weight)
        context.geometry = (stride, padding)
        return torch.nn.functional.conv2d(features, weight, bias, stride, padding)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        (features, weight), wanted = context.saved_tensors, context.needs_input_grad
        plain = ((1, 1), False, (0, 0), 1)  # not dilated, transposed or grouped
        of_features, _, _ = torch.ops.aten.convolution_backward(
            gradient, features, weight, None, *context.geometry, *plain, (wanted[0], False, False)
        )
        of_weight = _weight_gradient(features, gradient, weight, *context.geometry) if wanted[1] else None
        return of_features, of_weight, gradient.sum((0, 2, 3)) if wanted[2] else None, None, None


class ProductConv2d(torch.nn.Conv2d):
    def _gains(self, features: torch.Tensor) -> bool:
        return (
            features.dim() == 4
            and features.shape[2] * features.shape[3] >= LEAST_POSITIONS * self.stride[0] * self.stride[1]
            and self.weight.is_contiguous(memory_format=torch.channels_last)
            and not torch.is_autocast_enabled("cpu")
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        if self.training and self._gains(features):
            return _Convolve.apply(features, self.weight, self.bias, self.stride, self.padding)
        return super().forward(features)


def products_are_quicker() -> bool:
    """On this processor. PyTorch before 2.4 has another autocast interface, and is left alone."""
    return release(torch.__version__) >= (2, 4) and torch.backends.cpu.get_cpu_capability() == "AVX2"


def use_product_gradients(network: torch.nn.Module) -> None:
    for layer in network.modules():
        if (
            type(layer) is torch.nn.Conv2d
            and min(layer.in_channels, layer.out_channels) >= LEAST_CHANNELS
            and (layer.groups, layer.dilation, layer.padding_mode) == (1, (1, 1), "zeros")
            and not isinstance(layer.padding, str)
        ):
            layer.__class__ = ProductConv2d
