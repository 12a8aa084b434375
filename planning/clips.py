"""Planning for a saved clip or a still picture, with no model, and the files that show the plan."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..inference import Simulation
from ..report import write_csv
from ..report.comparison import Panel, side_by_side
from ..runs import write_json
from ..sim import CLIP_FRAMES, SceneSource, save_scene
from ..tracking import DetectorSource
from ..video import Clip, Crop, FrameRange, open_clip, write_video
from .compositor import Compositor
from .motion import Motion
from .planner import Plan, plan_path

PLAN_FORMAT = 1
RECORD = "plan.json"
COMPOSITE = "a composite of the clip's own pixels, moved by a simulator; no model generated it"
_COLUMNS = ("video", "frame", "ball", "x", "y", "radius", "width", "height", "fps", "simulated")
_PANEL_SIDE = 320  # pixels: frames are kept at the size that the side-by-side clip shows


@dataclass(frozen=True, eq=False)
class PlannedClip:
    """A clip, its tracks and its plan."""

    clip: Clip
    sim: Simulation
    plan: Plan
    known: int = 0

    @cached_property
    def compositor(self) -> Compositor:
        return Compositor(self.clip, self.sim, self.plan, self.known)

    @property
    def centers(self) -> np.ndarray:
        """(T, N, 2) the planned centres, in each frame's pixels; NaN where a ball is out of sight."""
        return self.compositor.new

    def frames(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each frame of the target (H, W, 3) uint8, and its mask (H, W) bool."""
        return self.compositor.frames()

    def save(self, folder: str | os.PathLike, name: str | None = None) -> dict[str, Any]:
        """Write the files of `physcorr plan` into a folder, and return what plan.json holds."""
        folder = Path(folder)
        fps, (width, height), masks, previews = self.clip.fps or self.sim.scene.fps, self.clip.size, [], []
        zoom = min(_PANEL_SIDE / max(width, height), 1.0)

        def reduced(frame: np.ndarray) -> np.ndarray:
            return cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)

        def targets() -> Iterator[np.ndarray]:
            for frame, mask in self.frames():
                masks.append(np.packbits(mask, axis=1))
                previews.append(reduced(frame))
                yield frame

        write_video(folder / "target.mp4", targets(), fps)
        white = (255 * np.unpackbits(mask, axis=1, count=width) for mask in masks)
        write_video(folder / "mask.mp4", (cv2.cvtColor(each, cv2.COLOR_GRAY2RGB) for each in white), fps, quick=True)
        panels = [
            Panel("clip", np.array([reduced(frame) for frame in self.clip.frames()]), self.sim, context=False),
            Panel("composite, not generated", np.array(previews), None, context=False),
        ]
        ghosts = self.centers / self.sim.scene.pixels_per_unit
        write_video(folder / "side-by-side.mp4", side_by_side(panels, ghosts), fps, crf=21, quick=True)
        write_csv(folder / "tracks.csv", self._rows(fps), _COLUMNS)
        save_scene(self.plan.scene, folder / "scene.toml")
        record = {"format": PLAN_FORMAT, "video": name or self.sim.name, "target": COMPOSITE}
        record |= {"status": "planned" if self.plan.changes else "unchanged", "reason": self.plan.reason}
        write_json(folder / RECORD, record)
        return record

    def _rows(self, fps: float) -> Iterator[dict[str, Any]]:
        shared = {"video": "composite", "width": self.clip.size[0], "height": self.clip.size[1], "fps": fps}
        for frame, ball in np.argwhere(np.isfinite(self.centers[..., 0])).tolist():
            x, y, radius = np.round([*self.centers[frame, ball], self.compositor.radii[frame, ball]], 3).tolist()
            place = {"frame": self.sim.first_frame + frame, "ball": ball, "x": x, "y": y, "radius": radius}
            yield shared | place | {"simulated": int(self.plan.simulated[frame, ball])}


def save_declined(folder: Path, name: str, reason: str) -> dict[str, Any]:
    """Write the plan.json of a clip that has no plan, and return it."""
    record = {"format": PLAN_FORMAT, "video": name, "status": "declined", "reason": reason}
    write_json(folder / RECORD, record)
    return record


def plan(
    video: Any,
    scene: SceneSource | None = None,
    *,
    crop: Crop | None = None,
    fps: float | None = None,
    context: int | None = None,
    frames: FrameRange | None = None,
    ball: Sequence[Any] | None = None,
    detector: DetectorSource = None,
    view: str | None = None,
    ball_diameter: float | None = None,
    velocity: Sequence[float] | None = None,
    gravity: float | None = None,
    restitution: float | None = None,
    length: int | None = None,
) -> PlannedClip:
    """Plan the lawful path nearest to a clip's own, or raise `PlanDeclined`. The first arguments are `score`'s.

    The `context` frames (none) stay as they are. `velocity`, `gravity` and `restitution` ask for a `Motion`, in radii
    and seconds, or in metres if `ball_diameter` is given. A still picture becomes a clip of `length` frames (49).
    """
    if ball_diameter is not None and not ball_diameter > 0:
        raise InputError(f"the ball's diameter must be above 0, in metres, not {ball_diameter}")
    unit = 2 / ball_diameter if ball_diameter else 1.0
    asked = None if velocity is None else (unit * np.ravel(velocity)).tolist()
    motion = Motion(asked, None if gravity is None else unit * gravity, restitution)
    motion.check_context(context or 0)
    clip = open_clip(video, crop=crop, fps=fps, frames=frames)
    if len(clip) == 1:
        if motion.velocity is None and not motion.gravity:
            raise InputError(f"{clip.name} is one picture, which shows no motion; ask for a velocity, or for gravity")
        clip, ball = (
            _held(clip, length or CLIP_FRAMES),
            None if ball is None else np.array(ball, ndmin=2)[:, :2].tolist(),
        )
    elif length is not None:
        raise InputError(f"a length is for a still picture, but {clip.name} has {len(clip)} frames; drop it")
    sim = Simulation.from_video(clip, fps=fps, scene=scene, context=context, ball=ball, detector=detector, view=view)
    clip = open_clip(clip, frames=(sim.first_frame, sim.first_frame + len(sim)))
    return PlannedClip(clip, sim, plan_path(sim, context or 0, motion), context or 0)


def _held(picture: Clip, length: int) -> Clip:
    if length < 2:
        raise InputError(f"the length must be at least 2 frames, not {length}")
    clip = open_clip(np.broadcast_to(picture.opening, (length, *picture.opening.shape)), fps=picture.fps)
    clip.name = picture.name
    return clip
