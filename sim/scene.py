"""A scene: one object for a world's geometry, look and laws."""

from dataclasses import dataclass

import numpy as np

from ..tracking import Look


@dataclass(frozen=True, eq=False)
class Laws:
    """How balls move, in world units and seconds; y points down."""

    radii: np.ndarray  # (N,) collision radii, at walls too
    masses: np.ndarray  # (N,)
    walls: tuple[float, float, float, float]  # left, top, right, bottom; an open side is at infinity
    gravity: tuple[float, float] = (0.0, 0.0)
    restitution: float = 1.0  # between balls
    wall_restitution: float = 1.0
    drag: float = 0.0  # velocity decays as exp(-drag * t)


@dataclass(frozen=True, eq=False)
class Scene:
    """A look plus laws. The picture spans `world_size`, with the origin at its top left corner."""

    look: Look
    laws: Laws
    world_size: tuple[float, float]
    fps: float
    context: int = 5  # leading frames that a model is given, and that no score counts

    @property
    def balls(self) -> int:
        return len(self.laws.radii)

    @property
    def pixels_per_unit(self) -> float:
        return self.look.size[0] / self.world_size[0]
