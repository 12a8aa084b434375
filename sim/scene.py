"""A scene: one object for a world's geometry, look and laws."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .look import Look

DEFAULT_SIDE = 10.0  # world units along a picture's longer side, unless told otherwise
DEFAULT_FPS = 15.0  # for frames that come without timestamps
MAX_BALLS = 64
SIDES = ("left", "top", "right", "bottom")
VIEWS = ("side", "top")  # from the side, gravity points down the picture; from the top, there is none in it
OPEN_WALLS = (-np.inf, -np.inf, np.inf, np.inf)
# What a clip can measure, with units. Lengths are ball radii, by the median drawn radius.
ESTIMATE_UNITS = {
    "gravity": "radii/s^2",
    "restitution": "",
    "surface_restitution": "",
    "drag": "1/s",
    "friction": "radii/s^2",
    "pendulum_length": "radii",
}


class Surface(NamedTuple):
    """A floor, a shelf or a ramp: a segment that is solid from both sides."""

    x0: float
    y0: float
    x1: float
    y1: float


class Pendulum(NamedTuple):
    """A rigid, weightless rod from the pivot (x, y) to a ball's centre."""

    ball: int
    x: float
    y: float
    length: float


class Support(NamedTuple):
    """The evidence for one wall or surface of a fitted scene."""

    name: str  # one of SIDES, or "surface 0" for `laws.surfaces[0]`, and so on
    touched: bool  # a ball bounces, rolls or rests on it
    seen: bool  # the background has a line there, or it is the picture's border


class Estimate(NamedTuple):
    """A measured number and its 95% interval."""

    value: float
    low: float
    high: float


class Physics(NamedTuple):
    """`Laws` as the compiled code takes them."""

    radii: np.ndarray
    masses: np.ndarray
    walls: tuple[float, float, float, float]
    gravity: tuple[float, float]
    restitution: float
    wall_restitution: float
    drag: float
    friction: float
    surfaces: np.ndarray  # (S, 4)
    pendulums: np.ndarray  # (P, 4)


@dataclass(frozen=True, eq=False)
class Laws:
    """How balls move, in world units and seconds; y points down."""

    radii: np.ndarray  # (N,) collision radii, at walls too
    masses: np.ndarray  # (N,)
    walls: tuple[float, float, float, float]  # left, top, right, bottom; an open side is at infinity
    gravity: tuple[float, float] = (0.0, 0.0)
    restitution: float = 1.0  # between balls
    wall_restitution: float = 1.0  # at surfaces too
    drag: float = 0.0  # velocity decays as exp(-drag * t)
    friction: float = 0.0  # the deceleration of a ball that rolls on a wall or surface; with no gravity, of every ball
    surfaces: tuple[Surface, ...] = ()
    pendulums: tuple[Pendulum, ...] = ()

    @cached_property
    def physics(self) -> Physics:
        left, top, right, bottom = map(float, self.walls)
        return Physics(
            np.array(self.radii, float),
            np.array(self.masses, float),
            (left, top, right, bottom),
            (float(self.gravity[0]), float(self.gravity[1])),
            float(self.restitution),
            float(self.wall_restitution),
            float(self.drag),
            float(self.friction),
            np.array(self.surfaces, float).reshape(-1, 4),
            np.array(self.pendulums, float).reshape(-1, 4),
        )

    @property
    def lossy(self) -> bool:
        return self.drag > 0 or self.friction > 0 or min(self.restitution, self.wall_restitution) < 1

    def reversed(self) -> Laws:
        """The laws that run time backward, for negated velocities. A dead stop cannot be undone: gains are capped."""
        undo = 1 / np.maximum([self.restitution, self.wall_restitution], 0.2)
        return replace(self, restitution=undo[0], wall_restitution=undo[1], drag=-self.drag, friction=-self.friction)


@dataclass(frozen=True, eq=False)
class Scene:
    """A look plus laws. The picture spans `world_size`, with the origin at its top left corner."""

    look: Look
    laws: Laws
    world_size: tuple[float, float]
    fps: float
    context: int = 5  # leading frames that a model is given, and that no score counts
    origin: str = "given"  # "billiards", "fitted" (to the clip being scored), "npz", "file" or "given"
    notes: tuple[str, ...] = ()  # what a fit had to assume for want of evidence
    view: str | None = None  # one of VIEWS, if a user gave it
    supports: tuple[Support, ...] = ()  # of a fitted scene: one for each closed wall and each surface
    # What the clip that this scene came from measures, by the names in ESTIMATE_UNITS; None where it cannot show it.
    estimates: Mapping[str, Estimate | None] = field(default_factory=lambda: dict.fromkeys(ESTIMATE_UNITS))

    @property
    def balls(self) -> int:
        return len(self.laws.radii)

    @property
    def pixels_per_unit(self) -> float:
        return self.look.size[0] / self.world_size[0]

    @property
    def diagonal(self) -> float:
        """The picture's diagonal in world units: what a lost ball costs."""
        return float(np.hypot(*self.world_size))

    def resized(self, size: tuple[int, int]) -> Scene:
        """The same world in a picture of another width and height, but the same shape."""
        if size == self.look.size:
            return self
        width, height = self.look.size
        if abs(size[1] - height * size[0] / width) > 1.5:
            raise InputError(
                f"the clip is {size[0]}x{size[1]} but the scene's picture is {width}x{height}, another shape; "
                "crop the clip, or use a scene made from a clip like it"
            )
        return replace(self, look=self.look.resized(size))


def check_view(view: str | None) -> str | None:
    if view is not None and view not in VIEWS:
        raise InputError(f"the view must be 'side' or 'top', not {view!r}")
    return view


def check_laws(laws: Laws) -> Laws:
    """Return laws that came from a user's file, if they are possible."""
    (left, top, right, bottom), radii = laws.walls, laws.radii
    if np.shape(laws.masses) != radii.shape or not all(0 < value < np.inf for value in (*radii, *laws.masses)):
        raise InputError("every ball needs a positive collision radius and mass")
    if not (right - left > 2 * radii.max() and bottom - top > 2 * radii.max()):
        raise InputError("the walls leave no room for the balls; left must be less than right, and top than bottom")
    if not (0 <= laws.restitution <= 1 and 0 <= laws.wall_restitution <= 1):
        raise InputError("restitution and wall_restitution must be between 0 and 1")
    if not (0 <= laws.drag < np.inf and 0 <= laws.friction < np.inf):
        raise InputError("drag and friction must be zero or more")
    if not all(0 < np.hypot(x1 - x0, y1 - y0) < np.inf for x0, y0, x1, y1 in laws.surfaces):
        raise InputError("a surface needs two different ends")
    hung = [ball for ball, *_ in laws.pendulums]
    if len(set(hung)) < len(hung) or not set(hung) <= set(range(len(radii))):
        raise InputError(f"each pendulum needs a ball of its own, from 0 to {len(radii) - 1}")
    if not all(np.isfinite(x + y) and 0 < length < np.inf for _, x, y, length in laws.pendulums):
        raise InputError("a pendulum needs a pivot and a positive length")
    if np.shape(laws.gravity) != (2,) or not np.isfinite(laws.gravity).all():
        raise InputError("gravity must be two numbers, x and y")
    return laws
