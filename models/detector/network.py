"""The detector's network: a small feature pyramid that predicts, for each cell, the ball whose centre is near."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...tracking.network import OUTPUTS


class _Layer(nn.Module):
    """A 3 x 3 convolution, batch normalisation and ReLU. Its weight is a matrix, as Muon needs."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.stride, self.shape = stride, (outputs, 3, 3, inputs)
        self.matrix = nn.Parameter(torch.randn(outputs, 9 * inputs) / (9 * inputs) ** 0.5)
        self.norm = nn.BatchNorm2d(outputs, momentum=None)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.matrix.view(self.shape).permute(0, 3, 1, 2)
        return functional.relu(self.norm(functional.conv2d(x, weight, None, self.stride, 1)))


class DetectorNetwork(nn.Module):
    """Pictures (B, 3, H, W), 0 to 255 with sides that are multiples of 16, to (B, OUTPUTS, H / 4, W / 4)."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_Layer(3, 16, 2), _Layer(16, 24, 2), _Layer(24, 24))
        self.middle = nn.Sequential(_Layer(24, 48, 2), _Layer(48, 48))
        self.coarse = nn.Sequential(_Layer(48, 64, 2), _Layer(64, 64), _Layer(64, 64), nn.Conv2d(64, 48, 1))
        self.merge = nn.Sequential(_Layer(48, 48), nn.Conv2d(48, 24, 1))
        self.head, self.output = _Layer(24, 32), nn.Conv2d(32, OUTPUTS, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        fine = self.fine(pictures / 64 - 2)
        middle = self.middle(fine)
        middle = middle + functional.interpolate(self.coarse(middle), scale_factor=2.0)
        return self.output(self.head(fine + functional.interpolate(self.merge(middle), scale_factor=2.0)))
