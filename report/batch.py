"""Scoring one entry of a batch: the job that the executor hands to its workers."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..eval import Score, expected_centers, reference_distances, score
from ..eval.difference import mean_over_balls
from ..runs import atomic_path
from ..sim import Scene, Simulation, describe, load_scene, read_npz
from ..video import Clip, Crop, npz_beside, open_clip
from .entries import Entry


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
    size: tuple[float, float] | None = None  # of the picture that given tracks were measured in
    radius: float | None = None  # of their balls
    reference_crop: Crop | None = None
    use_npz: bool = True
    keep_tracks: bool = False
    overlays: Path | None = None  # the folder to write them in
    _truth: dict[tuple, Simulation] = field(default_factory=dict, repr=False)  # the last reference, tracked
    _scenes: dict[Path | str, Scene] = field(default_factory=dict, repr=False)

    def __call__(self, entry: Entry) -> Scored:
        if entry.fault:
            raise InputError(entry.fault)
        entry = replace(entry, scene=self.scene or entry.scene, crop=self.crop or entry.crop, fps=self.fps or entry.fps)
        truth = self._tracked_reference(entry)
        scene = truth.scene if truth else self.load(entry.scene or self._npz(entry.path) or entry.reference)
        clip = None
        if entry.tracks is None:
            clip = open_clip(entry.path, crop=entry.crop, fps=entry.fps)
            sim = Simulation.from_video(clip, fps=entry.fps, scene=scene, context=self.context)
            notes = _timing_notes(clip, sim)
        else:
            if entry.crop:
                raise InputError("tracks have no picture to crop; leave out --crop")
            tracks = entry.tracks.with_geometry(self.size, self.radius)
            sim = tracks.simulation(entry.name, load_scene(scene) if scene else None, entry.fps, self.context)
            notes = [tracks.assumption(sim)]
        reference = truth or (entry.reference and read_npz(entry.reference).oriented(sim.centers[0]).centers)
        result = replace(score(sim, reference=reference), video=entry.name)
        return Scored(
            result,
            describe(sim.scene) + notes,
            _rounded_laws(sim.scene),
            replace(sim, scene=_without_picture(sim.scene)) if self.keep_tracks else None,
            self.overlays and _draw(self.overlays / _overlay_name(entry), sim, result, reference, clip),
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

    def _tracked_reference(self, entry: Entry) -> Simulation | None:
        """Clips that are compared share one scene, so without a given one they take the true clip's."""
        if entry.reference is None or entry.reference.suffix.lower() == ".npz":
            return None
        crop, source = self.reference_crop or entry.crop, entry.scene or self._npz(entry.reference)
        key = entry.reference, crop, source, entry.fps
        if key not in self._truth:
            scene = self.load(source)
            truth = Simulation.from_video(entry.reference, fps=entry.fps, scene=scene, crop=crop, context=self.context)
            self._truth = {key: truth}
        return self._truth[key]


def _timing_notes(clip: Clip, sim: Simulation) -> list[str]:
    notes = []
    if clip.held.any():
        notes.append(f"timing: {clip.held.sum()} frames repeat the one before, to fill long gaps in the timestamps")
    if clip.fps and abs(clip.fps / sim.scene.fps - 1) > 0.01:
        notes.append(
            f"timing: the file says {clip.fps:.4g} fps, but each frame is taken as one step of the scene's rate"
        )
    return notes


def _rounded_laws(scene: Scene) -> tuple:
    laws = scene.laws
    constants = (*scene.world_size, *laws.walls, *laws.gravity, laws.restitution, laws.wall_restitution, laws.drag)
    return (*np.round(constants, 2).tolist(), *np.unique(laws.masses.round(2)).tolist(), round(scene.fps, 2))


def _without_picture(scene: Scene) -> Scene:
    """Thousands of kept backgrounds would fill memory. An array of no channels keeps the size."""
    return replace(scene, look=replace(scene.look, background=scene.look.background[..., :0].copy()))


def _overlay_name(entry: Entry) -> str:
    """Clips in different folders often share a stem."""
    stem = re.sub(r"[^\w-]", "_", entry.path.stem, flags=re.ASCII)[:60]
    return f"{stem}-{hashlib.sha256(ascii((entry.name, entry.scene)).encode()).hexdigest()[:10]}.mp4"


def _draw(path: Path, sim: Simulation, result: Score, reference: Any, clip: Clip | None) -> Path:
    from .overlay import write_overlay
    from .plots import error_by_frame

    errors = {
        f"rollout-{horizon}": mean_over_balls(
            np.linalg.norm(expected_centers(sim, horizon) - sim.centers, axis=2), np.nan
        )
        for horizon in (1, 5)
    }
    if reference is not None:
        errors["from the reference"] = reference_distances(sim, reference)
    write_overlay(path, sim, result.violations, clip)
    with atomic_path(path.with_suffix(".png")) as draft:
        draft.write_bytes(error_by_frame(errors, sim.scene.context, result.violations))
    return path
