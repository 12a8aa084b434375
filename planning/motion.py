"""A motion that a user asks for. Lengths are ball radii, which do not depend on the size of the picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..sim import Laws, Scene

MOST_ASKED = 1e5  # radii/s and radii/s^2: a marble's gravity is 1,200


@dataclass(frozen=True)
class Motion:
    """What to change; None leaves it as the clip, or the given scene, has it. y points down."""

    velocity: Sequence[float] | None = None  # radii/s at the start: x, y for each ball from the left; the rest have 0
    gravity: float | None = None  # radii/s^2
    restitution: float | None = None  # of every bounce

    def __post_init__(self) -> None:
        if self.velocity is not None:
            numbers = np.ravel(np.asarray(self.velocity, float))
            if not len(numbers) or len(numbers) % 2 or not (np.abs(numbers) <= MOST_ASKED).all():
                raise InputError(
                    f"the velocity must be X,Y in radii a second, or such a pair for each ball, not {self.velocity}"
                )
            object.__setattr__(self, "velocity", tuple(numbers.tolist()))
        if self.gravity is not None and not 0 <= self.gravity <= MOST_ASKED:
            raise InputError(f"gravity must be from 0 to {MOST_ASKED:,.0f} radii/s^2, not {self.gravity}")
        if self.restitution is not None and not 0 <= self.restitution <= 1:
            raise InputError(f"restitution must be from 0 to 1, not {self.restitution}")

    def __bool__(self) -> bool:
        return self != Motion()

    def check_context(self, frames: int) -> None:
        if self.velocity is not None and frames > 1:
            raise InputError(
                f"{frames} context frames already fix the velocity; start from one picture, or drop the velocity"
            )

    def applied_to(self, scene: Scene) -> Laws:
        """The scene's laws, with the gravity and restitution that were asked for."""
        laws = scene.laws
        if self.gravity is not None:
            laws = replace(laws, gravity=(0.0, self.gravity * radius_of(scene)))
        if self.restitution is not None:
            laws = replace(laws, restitution=self.restitution, wall_restitution=self.restitution)
        return laws

    def velocities(self, scene: Scene, centers: np.ndarray) -> np.ndarray:
        """(N, 2) in world units, for balls that start at `centers` (N, 2)."""
        asked, velocities = np.reshape(self.velocity or (), (-1, 2)), np.zeros((scene.balls, 2))
        if len(asked) > (found := np.isfinite(centers[:, 0]).sum()):
            raise InputError(f"velocities were given for {len(asked)} balls, but {found} can be seen; give fewer")
        velocities[np.argsort(centers[:, 0])[: len(asked)]] = asked * radius_of(scene)
        return velocities


def radius_of(scene: Scene) -> float:
    """The median drawn radius, in world units."""
    return float(np.median(scene.look.radii)) / scene.pixels_per_unit
