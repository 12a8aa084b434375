"""What one direct update aims at, and the gradient toward it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Goal:
    """A case's target `frame`, and the frames of the reference clip that the autoencoder needs for it."""

    frame: int
    reference: np.ndarray  # (T, H, W, 3) uint8

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Goal) and self.frame == other.frame and np.array_equal(self.reference, other.reference)


@dataclass(frozen=True, eq=False)
class Descent:
    """The loss of each case's goal at one latent, and the normalised gradient (B, C, F, H, W) of their sum."""

    goals: Mapping[int, Goal]
    losses: Mapping[int, float]
    directions: Tensor
