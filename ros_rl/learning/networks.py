"""Small perceptrons in torch, with their gradients and Adam written out.

At this size autograd and torch.optim spend several times as long on bookkeeping as on arithmetic.
"""

from itertools import pairwise
from math import prod, sqrt

import torch
from torch import Tensor

BETAS, EPSILON = (0.9, 0.999), 1e-8


def _where_active(gradient: Tensor, activation: Tensor) -> Tensor:
    return gradient.mul_(activation.sign())


class Networks:
    """`copies` independent networks with two rectified layers, in one flat tensor."""

    def __init__(self, copies: int, sizes: tuple[int, int, int, int]) -> None:
        self.copies, self.sizes = copies, sizes
        self._shapes = [
            (copies, rows, outputs) for inputs, outputs in pairwise(sizes) for rows in (inputs, 1)
        ]
        self.flat = torch.zeros(sum(map(prod, self._shapes)))
        self.layers = self.views(self.flat)
        self._transposed = [weight.transpose(1, 2) for weight in self.layers[::2]]

    def views(self, flat: Tensor) -> list[Tensor]:
        """Weight, then bias, for each layer."""
        parts = flat.split([prod(shape) for shape in self._shapes])
        return [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def initialise(self, random: torch.Generator, last_scale: float) -> None:
        for index, layer in enumerate(self.layers):
            bound = (last_scale if index >= 4 else 1.0) / sqrt(self.sizes[index // 2])
            layer.uniform_(-bound, bound, generator=random)

    def twin(self) -> "Networks":
        twin = Networks(self.copies, self.sizes)
        twin.flat.copy_(self.flat)
        return twin

    def first(self) -> "Networks":
        """The first network alone, sharing its memory."""
        first = Networks(1, self.sizes)
        first.layers = [layer[:1] for layer in self.layers]
        first._transposed = [weight[:1] for weight in self._transposed]
        return first

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The inputs, both hidden layers and the outputs, each by copy, row and unit."""
        w0, b0, w1, b1, w2, b2 = self.layers
        inputs = inputs.expand(self.copies, -1, -1)
        first = torch.baddbmm(b0, inputs, w0).relu_()
        second = torch.baddbmm(b1, first, w1).relu_()
        return inputs, first, second, torch.baddbmm(b2, second, w2)

    def backward(self, passed: tuple[Tensor, ...], slope: Tensor, into: list[Tensor]) -> None:
        """Writes the loss's gradient, given its `slope` at the outputs of a forward pass."""
        for layer in (2, 1, 0):
            torch.bmm(passed[layer].transpose(1, 2), slope, out=into[2 * layer])
            torch.sum(slope, 1, keepdim=True, out=into[2 * layer + 1])
            if layer:
                slope = _where_active(self._back(slope, layer), passed[layer])

    def input_slope(self, passed: tuple[Tensor, ...], start: int) -> Tensor:
        """How a single output changes with the inputs from `start` on."""
        slope = passed[2].sign().mul_(self._transposed[2])
        slope = _where_active(self._back(slope, 1), passed[1])
        return torch.bmm(slope, self._transposed[0][:, :, start:])

    def _back(self, slope: Tensor, layer: int) -> Tensor:
        weight = self._transposed[layer]
        return slope * weight if slope.shape[2] == 1 else torch.bmm(slope, weight)


class Adam:
    def __init__(self, networks: Networks) -> None:
        self._flat = networks.flat
        self.gradient, self.mean, self.square = torch.zeros(3, len(self._flat))
        self.gradients = networks.views(self.gradient)
        self.steps = 0

    def step(self, rate: float) -> None:
        self.steps += 1
        self.mean.lerp_(self.gradient, 1 - BETAS[0])
        self.square.lerp_(self.gradient.square_(), 1 - BETAS[1])
        unbias = sqrt(1 - BETAS[1] ** self.steps)
        size = self.square.sqrt().add_(EPSILON * unbias)
        self._flat.addcdiv_(self.mean, size, value=-rate * unbias / (1 - BETAS[0] ** self.steps))
