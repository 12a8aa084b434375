"""A tracked clip as a sequence of physical states, and what the simulator predicts from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..sim import SceneSource
from ..sim.conditions import InitialCondition, box_scene
from ..sim.exact import advance_each
from ..sim.scene import DEFAULT_FPS, Scene, check_laws
from ..tracking import MISSING, OUTSIDE, SEEN, DetectorSource, Tracks, load_detector
from ..tracking.shots import ShotEnd
from ..video import Crop, FrameRange, open_clip
from .clock import durations_of, on_source_clock
from .follow import status_of
from .pipeline import Request, checked_points, file_clock, given_scene, times_under, track_clip
from .repair import repair_velocities
from .scenes import scene_for_tracks, world_of


@dataclass(frozen=True, eq=False)
class Simulation:
    """The state of every ball in every frame, in world units and seconds; y points down.

    A missing ball keeps its last centre, with zero velocity. One that is outside the picture, or has not been seen
    yet, is NaN; so is the velocity of one that has just come in.
    """

    scene: Scene
    centers: np.ndarray  # (T, N, 2)
    velocities: np.ndarray  # (T, N, 2)
    status: np.ndarray  # (T, N) tracking.SEEN, MISSING, WRONG_COLOR or OUTSIDE
    extras: np.ndarray  # (T,) discs that are none of the balls
    hits: np.ndarray  # (T, N) repair.HIT_WALL | HIT_BALL, since the frame before
    misses: np.ndarray  # (T, N, 2) the part of each move that neither free flight nor a contact explains, or NaN
    tracks: Tracks | None = None  # every detection, in pixels; None if the centres came from elsewhere
    name: str = "frames"
    doubts: np.ndarray | None = None  # (T, N) how far a centre may be off, because its ball is hidden or misshapen
    sizes: np.ndarray | None = None  # (T, N) each ball's radius as that frame shows it, or NaN
    pushed: np.ndarray | None = None  # (T, N) something that is no ball moves against it
    strays: np.ndarray | None = None  # (E, 5) the frame, x, y, radius and standard deviation of each extra disc
    supports: np.ndarray | None = None  # (T, N) a surface shows beside it; stands in for the picture of given tracks
    given: bool = False  # whether the scene was given, and so is not this clip's own
    times: np.ndarray | None = None  # (T,) seconds since the first frame, if the frames are unevenly timed
    first_frame: int = 0  # its number in the file
    shot_end: ShotEnd | None = None  # a cut, a fade or a title card, by the file's frame numbers
    start: float = 0.0  # seconds from the file's first frame to `first_frame`
    unsteady: int | None = None  # the file's frame from which the camera's motion could not be compensated

    def __len__(self) -> int:
        return len(self.centers)

    @property
    def clock(self) -> np.ndarray:
        """(T,) seconds since the first frame."""
        return np.arange(len(self)) / self.scene.fps if self.times is None else self.times

    @property
    def seen(self) -> np.ndarray:
        """(T, N) whether the ball was found, in its own colour."""
        return self.status == SEEN

    @property
    def measured(self) -> np.ndarray:
        """(T, N, 2) the centres that were really found, in any colour; NaN elsewhere."""
        return np.where((self.status == MISSING)[..., None], np.nan, self.centers)

    @classmethod
    def from_video(
        cls,
        video: Any,
        conditions: Sequence[InitialCondition] | None = None,
        world_size: tuple[float, float] | None = None,
        fps: float | None = None,
        clipped: bool = True,
        radii_delta: float | None = None,
        *,
        scene: SceneSource | None = None,
        crop: Crop | None = None,
        context: int | None = None,
        frames: FrameRange | None = None,
        ball: Sequence[Any] | None = None,
        detector: DetectorSource = None,
        view: str | None = None,
    ) -> Simulation:
        """Track anything that `open_clip` takes.

        `scene` is a `Scene`, "billiards", a TOML file or an NPZ file. `conditions` instead lists the balls of an
        elastic box that fills the picture. With neither, the scene is inferred. `world_size`, `fps`, `radii_delta`
        (collision less drawn radius) and `context` replace the scene's. `clipped` keeps centres inside the walls.
        `frames` is (first, stop). `ball` is a point (x, y) or (x, y, frame) in pixels, or a list of them: only the
        balls at those are followed. `detector` is what `tracking.load_detector` takes. `view` is "side" or
        "top", where the picture leaves that open.
        """
        clip = open_clip(video, crop=crop, fps=fps, frames=frames)
        points = () if ball is None else checked_points(clip, ball)
        request = Request(load_detector(detector), points, world_size, fps, context, view)
        if conditions is not None:
            if scene is not None:
                raise InputError("both conditions and a scene were given; give one of them")
            radii, colors = np.array([c.radius for c in conditions]), np.array([c.color for c in conditions])
            scene = box_scene(
                radii, colors, world_size or world_of(clip.size), clip.fps or DEFAULT_FPS, 0, clip.size[0]
            )
        tracked = track_clip(clip, scene, request)
        chosen, tracks, unit = tracked.scene, tracked.tracks, 1 / tracked.scene.pixels_per_unit
        if radii_delta is not None:
            chosen = replace(
                chosen, laws=check_laws(replace(chosen.laws, radii=chosen.look.radii * unit + radii_delta))
            )
        times = times_under(tracked.clip, chosen)
        return replace(
            cls.from_centers(tracks.centers * unit, chosen, status=tracks.status, clipped=clipped, times=times),
            extras=tracks.extras,
            tracks=tracks,
            name=clip.name,
            doubts=tracks.uncertainties(chosen.look.radii) * unit,
            sizes=tracks.sizes * unit,
            pushed=tracks.pushed,
            strays=tracks.strays * [1, unit, unit, unit, unit],
            given=scene is not None,
            first_frame=tracked.clip.first,
            shot_end=tracked.end,
            start=float(file_clock(tracked.clip, chosen.fps)[0]),
            unsteady=tracked.unsteady,
        )

    @classmethod
    def from_tracks(
        cls,
        centers: np.ndarray,
        *,
        scene: SceneSource | None = None,
        size: tuple[int, int] | None = None,
        radii: np.ndarray | float | None = None,
        fps: float | None = None,
        context: int | None = None,
        name: str = "tracks",
        times: np.ndarray | None = None,
        view: str | None = None,
    ) -> Simulation:
        """From another tracker's centres (T, N, 2) in pixels, NaN where a ball was not found.

        Without a `scene`, the laws are fitted, which needs the picture's `size` and the balls' `radii` in pixels.
        `times` (T,) are the seconds since the first frame, if the frames are unevenly timed.
        """
        centers = np.array(centers, float)
        request = Request(load_detector(None), fps=fps, context=context, view=view)
        chosen = (
            scene_for_tracks(centers, size, radii, fps, context, times, view)
            if scene is None
            else given_scene(scene, request)
        )
        chosen = chosen.resized(size or chosen.look.size)
        return replace(
            cls.from_centers(centers / chosen.pixels_per_unit, chosen, times=times), name=name, given=scene is not None
        )

    @classmethod
    def from_centers(
        cls,
        centers: np.ndarray,
        scene: Scene,
        *,
        status: np.ndarray | None = None,
        clipped: bool = True,
        times: np.ndarray | None = None,
    ) -> Simulation:
        """From centres (T, N, 2) in world units, NaN where a ball was not found."""
        centers = np.array(centers, float)
        if centers.ndim != 3 or centers.shape[1:] != (scene.balls, 2) or len(centers) == 0:
            raise InputError(f"centres have shape {centers.shape}, but the scene needs (frames, {scene.balls}, 2)")
        found = np.isfinite(centers).all(axis=2)
        centers[~found] = np.nan
        status = status_of(centers, scene) if status is None else status
        if clipped and scene.origin != "fitted":  # a fitted wall is a guess, and must not move the evidence
            centers = np.clip(centers, scene.laws.walls[:2], scene.laws.walls[2:])
        durations = durations_of(times, scene.fps, len(centers))
        velocities, hits, misses = repair_velocities(centers, scene.laws, durations, scene.context)
        if not found.all():
            latest = np.maximum.accumulate(np.where(status == MISSING, 0, np.arange(len(centers))[:, None]))
            centers = centers[latest, np.arange(scene.balls)]
        arriving = (status == OUTSIDE) | (np.vstack([status[:1], status[:-1]]) == OUTSIDE)
        velocities[np.isnan(velocities) & np.isfinite(centers) & ~arriving[..., None]] = 0.0
        return cls(
            scene, centers, velocities, status, np.zeros(len(centers), int), hits, misses, times=times, given=True
        )


def infer_scene(video: Any, **options: Any) -> Scene:
    """The look and laws of anything that `open_clip` takes, from one frame up, with `from_video`'s options."""
    return Simulation.from_video(video, **options).scene


def retimed(sim: Simulation, ticks: np.ndarray) -> Simulation:
    """The clip without the frames that `ticks` says are repeated, and with a gap for each that was skipped."""
    if (ticks == 1).all():
        return sim
    centers, status = on_source_clock(sim.measured, ticks, np.nan), on_source_clock(sim.status, ticks, OUTSIDE)
    return replace(
        Simulation.from_centers(centers, sim.scene, status=status),
        name=sim.name,
        first_frame=sim.first_frame,
        start=sim.start,
        given=sim.given,
        extras=on_source_clock(sim.extras, ticks, 0),
    )


def source_frames(frames: int, horizon: int) -> np.ndarray:
    """(frames,) the frame that each frame is predicted from."""
    if horizon < 1:
        raise InputError(f"the horizon must be at least 1 frame, not {horizon}")
    return np.maximum(np.arange(frames) - horizon, 0)


def rollout(sim: Simulation, horizon: int = 1) -> Simulation:
    """Each frame q as the simulator predicts it from the tracked state at frame max(q - horizon, 0)."""
    sources = source_frames(len(sim), horizon)
    centers, velocities = sim.centers[sources], sim.velocities[sources]
    centers[np.isnan(velocities)] = np.nan
    steps = np.arange(len(sim)) - sources
    durations = (
        np.full(len(sim), 1 / sim.scene.fps) if sim.times is None else (sim.times - sim.times[sources]) / steps.clip(1)
    )
    advance_each(centers, velocities, steps, durations, sim.scene.laws.physics, True)
    return replace(sim, centers=centers, velocities=velocities, tracks=None)
