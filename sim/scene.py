"""A scene: one object for a world's geometry, look and laws."""

from dataclasses import dataclass, replace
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


class Physics(NamedTuple):
    """`Laws` as the compiled code takes them."""

    radii: np.ndarray
    masses: np.ndarray
    walls: tuple[float, float, float, float]
    gravity: tuple[float, float]
    restitution: float
    wall_restitution: float
    drag: float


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
        )

    @property
    def lossy(self) -> bool:
        return self.drag > 0 or min(self.restitution, self.wall_restitution) < 1

    def reversed(self) -> "Laws":
        """The laws that run time backward, for negated velocities. A dead stop cannot be undone: gains are capped."""
        undo = 1 / np.maximum([self.restitution, self.wall_restitution], 0.2)
        return replace(self, restitution=undo[0], wall_restitution=undo[1], drag=-self.drag)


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

    def resized(self, size: tuple[int, int]) -> "Scene":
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
    if not 0 <= laws.drag < np.inf:
        raise InputError("drag must be zero or more")
    if np.shape(laws.gravity) != (2,) or not np.isfinite(laws.gravity).all():
        raise InputError("gravity must be two numbers, x and y")
    return laws
