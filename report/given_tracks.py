"""Another tracker's tracks, set in a scene."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..sim import Scene, Simulation
from ..video.source import MOST_SIDE

_PIXEL_SIDES, _NOMINAL_SIDE = (32, MOST_SIDE), 512  # a size beyond these is in other units, and is scaled to pixels


@dataclass(frozen=True, eq=False)
class GivenTracks:
    """One clip's tracks, from the picture's top left corner, in the units of `size`."""

    centers: np.ndarray  # (T, N, 2), NaN where a ball was not found
    status: np.ndarray | None  # (T, N), if the file says
    extras: np.ndarray  # (T,)
    radii: np.ndarray | None  # (N,)
    size: tuple[float, float] | None
    fps: float | None

    def with_geometry(self, size: tuple[float, float] | None, radius: float | None) -> "GivenTracks":
        """With these in place of the file's own, where given."""
        radii = self.radii if radius is None else np.full(self.centers.shape[1], radius)
        return replace(self, size=size or self.size, radii=radii)

    def simulation(self, name: str, scene: Scene | None, fps: float | None, context: int | None) -> Simulation:
        """Under `scene`, or else under laws fitted to the tracks."""
        size = self.size or (scene.look.size if scene else None)
        if size is None or (scene is None and self.radii is None):
            raise InputError("tracks need --scene, or else both --size and --radius (or width, height, radius columns)")
        if scene and scene.balls != self.centers.shape[1]:
            raise InputError(
                f"the tracks have {self.centers.shape[1]} ids for the scene's {scene.balls} balls; relink them"
            )
        self._check_extent(size)
        zoom = 1.0 if _PIXEL_SIDES[0] <= max(size) <= _PIXEL_SIDES[1] else _NOMINAL_SIDE / max(size)
        order = self._order_for(scene)
        sim = Simulation.from_tracks(
            zoom * self.centers[:, order],
            scene=scene,
            size=(round(zoom * size[0]), round(zoom * size[1])),
            radii=None if self.radii is None else zoom * self.radii,
            fps=fps,
            context=context,
        )
        if self.status is not None:
            centers = zoom * self.centers[:, order] / sim.scene.pixels_per_unit
            sim = Simulation.from_centers(centers, sim.scene, status=self.status[:, order])
        return replace(sim, extras=self.extras, name=name)

    def assumption(self, sim: Simulation) -> str:
        return "x and y count from the top left corner of a {:g} x {:g} picture".format(
            *self.size or sim.scene.look.size
        )

    def _order_for(self, scene: Scene | None) -> np.ndarray:
        """Which track each of the scene's balls is: by size where the sizes tell, and else by id."""
        by_id = np.arange(self.centers.shape[1])
        if scene is None or self.radii is None or np.ptp(scene.look.radii) == 0 or np.ptp(self.radii) == 0:
            return by_id
        return np.argsort(self.radii, kind="stable")[np.argsort(np.argsort(scene.look.radii, kind="stable"))]

    def _check_extent(self, size: tuple[float, float]) -> None:
        """Tracks in other units than the picture's would be scored as nonsense."""
        shares = self.centers[np.isfinite(self.centers[..., 0])] / size
        outside = (np.abs(shares - 0.5) > 0.6).any(axis=1)
        if len(shares) and (outside.mean() > 0.1 or (self.size is None and shares.max() < 0.55)):
            low, high = np.nanmin(self.centers), np.nanmax(self.centers)
            raise InputError(
                f"x and y run from {low:g} to {high:g}, which does not fit a {size[0]:g} x {size[1]:g} picture; "
                "count them from its top left corner, and give its size in their units with --size W,H"
            )
