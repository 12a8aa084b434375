"""Scoring one entry of a batch: the job that the executor hands to its workers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..inference import Simulation
from ..inference.pipeline import file_clock
from ..sim import Scene, describe, load_scene, read_npz
from ..video import Clip, Crop, FrameRange, npz_beside, open_clip
from .difference import matching_part
from .entries import Entry
from .scoring import Score, on_own_clock, score, seen_supports

_SHARED_OPTIONS = ("scene", "crop", "fps", "frames", "ball", "detector", "view", "ball_diameter")  # with a manifest


@dataclass(frozen=True)
class Scored:
    """One clip's result, and what a summary or a report needs beside it."""

    score: Score
    assumed: list[str]
    laws: tuple  # rounded constants: clips that share them can be compared
    sim: Simulation | None = None
    overlay: Path | None = None  # its plot is the PNG beside it

    def row(self) -> dict[str, Any]:
        return self.score.to_dict() | {"assumed": self.assumed}


@dataclass
class ScoreJob:
    """Options for every entry. Those that are given win over a manifest's."""

    scene: Path | str | None = None
    crop: Crop | None = None
    fps: float | None = None
    context: int | None = None
    frames: FrameRange | None = None
    ball: tuple[tuple[float, ...], ...] = ()
    detector: str | None = None
    view: str | None = None
    ball_diameter: float | None = None  # metres
    size: tuple[float, float] | None = None  # of the picture that given tracks were measured in
    radius: float | None = None  # of their balls
    reference_crop: Crop | None = None
    use_npz: bool = True
    keep_tracks: bool = False
    keep_laws: bool = True  # under a given scene, they cost a fit
    draw: Callable[[Entry, Simulation, Score, Any, Clip | None], Path] | None = None  # writes an overlay
    _truth: dict[tuple, Simulation] = field(default_factory=dict, repr=False)  # the last reference, tracked
    _scenes: dict[Path | str, Scene] = field(default_factory=dict, repr=False)

    def __call__(self, entry: Entry) -> Scored:
        if entry.fault:
            raise InputError(entry.fault)
        entry = replace(entry, **{name: vars(self)[name] for name in _SHARED_OPTIONS if vars(self)[name]})
        clip = None if entry.tracks else open_clip(entry.path, crop=entry.crop, fps=entry.fps, frames=entry.frames)
        truth = self._tracked_reference(entry, clip)
        scene = truth.scene if truth else self.load(entry.scene or self._npz(entry.path) or entry.reference)
        if clip is not None:
            scene = on_own_clock(truth.scene, clip) if truth else scene
            sim = Simulation.from_video(
                clip,
                fps=entry.fps,
                scene=scene,
                context=self.context,
                ball=entry.ball,
                detector=entry.detector,
                view=entry.view,
            )
            notes = _footage_notes(clip, sim)
            clip = open_clip(clip, frames=(sim.first_frame, sim.first_frame + len(sim)))
        else:
            assert entry.tracks is not None
            for name in ("crop", "frames", "ball", "detector"):
                if vars(entry)[name]:
                    raise InputError(f"tracks have no picture, and are scored whole; leave out --{name}")
            tracks = entry.tracks.with_geometry(self.size, self.radius)
            sim = tracks.simulation(
                entry.name, load_scene(scene) if scene else None, entry.fps, self.context, entry.view
            )
            notes = [tracks.assumption(sim)]
        reference = truth or (entry.reference and read_npz(entry.reference).oriented(sim.centers[0]).centers)
        result = replace(score(sim, reference=reference, ball_diameter=entry.ball_diameter), video=entry.name)
        return Scored(
            replace(result, laws=dict(result.laws) if self.keep_laws or entry.ball_diameter else {}),
            describe(sim.scene) + notes,
            _rounded_laws(sim.scene),
            _without_picture(sim) if self.keep_tracks else None,
            self.draw(entry, sim, result, reference, clip) if self.draw else None,
        )

    def load(self, source: Path | str | None) -> Scene | Path | None:
        """A scene, read once. An NPZ stays a path, because it takes its look from the clip."""
        if source is None or (isinstance(source, Path) and source.suffix.lower() == ".npz"):
            return source
        if source not in self._scenes:
            self._scenes = {source: load_scene(source)}
        return self._scenes[source]

    def _npz(self, path: Path) -> Path | None:
        return npz_beside(path) if self.use_npz else None

    def _tracked_reference(self, entry: Entry, clip: Clip | None) -> Simulation | None:
        """Clips that are compared share one scene, so without a given one they take the true clip's."""
        if entry.reference is None or entry.reference.suffix.lower() == ".npz":
            return None
        crop, source = self.reference_crop or entry.crop, entry.scene or self._npz(entry.reference)
        frames, ball = None, entry.ball
        if clip is not None and (entry.frames or ball):
            whole = open_clip(entry.reference, fps=entry.fps)
            # A given scene, or a file with no rate, pairs frames by their numbers.
            rates = (clip.fps, whole.fps) if clip.fps and whole.fps and not source else (1.0, 1.0)
            part, points = matching_part(whole, rates[1], clip.first, file_clock(clip, rates[0]), ball)
            frames, ball = (part.first, part.first + len(part)) if entry.frames else None, tuple(points)
        key = entry.reference, crop, source, entry.fps, frames, ball, entry.detector, entry.view
        if key not in self._truth:
            scene = self.load(source)
            truth = Simulation.from_video(
                entry.reference,
                fps=entry.fps,
                scene=scene,
                crop=crop,
                context=self.context,
                frames=frames,
                ball=ball,
                detector=entry.detector,
                view=entry.view,
            )
            self._truth = {key: truth}
        return self._truth[key]


def _footage_notes(clip: Clip, sim: Simulation) -> list[str]:
    notes = []
    if sim.first_frame > clip.first:
        notes.append(f"shot: scored from frame {sim.first_frame}, after a cut, a fade or a title card")
    if end := sim.shot_end:
        scored = end.frame < sim.first_frame + len(sim)
        rest = (
            "under a given scene every frame is scored, unless --frames says otherwise"
            if scored
            else "no later frame is scored"
        )
        notes.append(f"shot: ended by {end.cause} at frame {end.frame}; {rest}")
    if sim.unsteady is not None:
        notes.append(f"camera: from frame {sim.unsteady} on, the background changes by more than can be compensated")
    elif sim.tracks and sim.tracks.camera_moves:
        notes.append("camera: it moves, and places are measured as its first frame shows them")
    if sim.times is not None:
        notes.append("timing: the frames are unevenly timed, and are scored on their own timestamps")
    if clip.held.any():
        notes.append(f"timing: {clip.held.sum()} frames repeat the one before, to fill long gaps in the timestamps")
    if clip.fps and abs(clip.fps / sim.scene.fps - 1) > 0.01:
        notes.append(
            f"timing: the file says {clip.fps:.4g} fps, but each frame is taken as one step of the scene's rate"
        )
    return notes


def _rounded_laws(scene: Scene) -> tuple:
    laws = scene.laws
    constants = [*scene.world_size, *laws.walls, *laws.gravity, laws.restitution, laws.wall_restitution, laws.drag]
    constants += [laws.friction, *np.ravel(laws.surfaces), *np.ravel(laws.pendulums)]
    return (*np.round(constants, 2).tolist(), *np.unique(laws.masses.round(2)).tolist(), round(scene.fps, 2))


def _without_picture(sim: Simulation) -> Simulation:
    """Thousands of kept backgrounds would fill memory. An array of no channels keeps the size."""
    look = replace(sim.scene.look, background=sim.scene.look.background[..., :0].copy())
    return replace(sim, scene=replace(sim.scene, look=look), supports=seen_supports(sim))
