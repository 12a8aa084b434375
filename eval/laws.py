"""What a clip measures of its own laws, as plain numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..inference import Simulation, measure_laws
from ..sim.scene import Estimate

EARTH_GRAVITY = 9.81  # m/s²


@dataclass(frozen=True, eq=False, repr=False)
class MeasuredLaws(Mapping[str, Estimate | None]):
    """`Scene.estimates` for the clip itself, and `gravity_m_s2` from a `ball_diameter` in metres.

    Under a given scene they take a fit of their own, which waits until they are first read.
    """

    sim: Simulation
    ball_diameter: float | None

    def __post_init__(self) -> None:
        if self.ball_diameter is not None and not 0 < self.ball_diameter < np.inf:
            raise InputError(f"the ball's diameter is {self.ball_diameter}; give a positive number of metres")

    @cached_property
    def _found(self) -> dict[str, Estimate | None]:
        sim, scene, radius = self.sim, self.sim.scene, (self.ball_diameter or 0) / 2
        laws = measure_laws(scene, sim.measured * scene.pixels_per_unit, sim.times) if sim.given else scene.estimates
        gravity = laws["gravity"] if radius else None
        return {**laws, "gravity_m_s2": gravity and Estimate(*(each * radius for each in gravity))}

    def __getitem__(self, name: str) -> Estimate | None:
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def __repr__(self) -> str:
        return repr(self._found)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._found,)
