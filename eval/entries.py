"""What there is to score: the clips that files, folders, manifests and track tables stand for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..notation import parse_frames, parse_points
from ..sim.scene import check_view
from ..video import Crop, FrameRange, find_clips
from ..video.finding import unsuffixed
from ..video.images import IMAGE_SUFFIXES, is_animated
from .given_tracks import TRACK_LAYOUT, GivenTracks, X, read_tracks
from .reading import VIDEO_COLUMN, Table, read_table

_TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class Entry:
    """One clip, and what is known about it. Paths are absolute, because a cluster's workers start elsewhere."""

    name: str  # as the user wrote it
    path: Path
    scene: Path | str | None = None
    reference: Path | None = None
    crop: Crop | None = None
    fps: float | None = None
    frames: FrameRange | None = None
    ball: tuple[tuple[float, ...], ...] = ()  # points on the balls to follow
    detector: str | None = None
    view: str | None = None
    ball_diameter: float | None = None  # metres
    tracks: GivenTracks | None = None  # stands in for the pixels
    within: Path | None = None  # its path inside the folder that was named
    fault: str | None = None  # why it cannot be scored, if that is known already


def gather_entries(paths: Sequence[str]) -> list[Entry]:
    """The entries of every path, in order, each once."""
    if all(
        path.suffix.lower() in IMAGE_SUFFIXES and path.is_file() and not is_animated(path) for path in map(Path, paths)
    ):
        raise InputError(f"{paths[0]} is one picture; to score numbered frames as a clip, name their folder")
    entries: dict[tuple, Entry] = {}
    for name in paths:
        for entry in _entries_of(name):
            options = entry.crop, entry.scene, entry.frames, entry.ball, entry.detector, entry.view
            entries.setdefault((entry.path.resolve(), *options, entry.tracks and entry.name), entry)
    return list(entries.values())


def with_references(entries: Sequence[Entry], reference: Path) -> list[Entry]:
    """Give every entry that one true clip or, from a folder of clips, the one with its own name."""
    reference = reference.absolute()
    if not reference.exists():
        raise InputError(f"{reference}: no such reference; check the path")
    truths = find_clips(reference) if reference.is_dir() else [reference]
    if truths == [reference]:
        return [replace(entry, reference=reference) for entry in entries]
    by_name = {unsuffixed(truth.relative_to(reference)): truth for truth in [*reference.rglob("*.npz"), *truths]}
    matched = []
    for entry in entries:
        own = unsuffixed(entry.within or Path(entry.path.name))
        truth = by_name.get(own) or by_name.get(Path(own.name))
        lack = None if truth else f"{reference} has no clip named {own}; add it, or leave this clip out"
        matched.append(replace(entry, reference=truth, fault=entry.fault or lack))
    return matched


def scene_source(text: str, folder: Path = Path()) -> Path | str:
    """A scene's name as it is, or its file's absolute path."""
    return text if text == "billiards" else (folder / text).absolute()


def _entries_of(name: str) -> list[Entry]:
    path = Path(name)
    if path.suffix.lower() in _TABLE_SUFFIXES and path.is_file():
        table = read_table(path, TRACK_LAYOUT, (VIDEO_COLUMN,))
        if not all(map(table.find, TRACK_LAYOUT)):
            return list(_manifest_entries(table))
        return [
            Entry(f"{name}:{clip}" if clip else name, path.absolute(), fps=tracks.fps, tracks=tracks)
            for clip, tracks in read_tracks(table).items()
        ]
    if not path.is_dir():
        return [Entry(name, path.absolute())]
    found = [Entry(str(clip), clip.absolute(), within=clip.relative_to(path)) for clip in find_clips(path)]
    if [entry.path for entry in found] == [path.absolute()]:
        return [Entry(name, path.absolute())]
    return found or [Entry(name, path.absolute(), fault="the folder holds no videos, NPY files or numbered images")]


def _manifest_entries(table: Table) -> Iterator[Entry]:
    if table.find(X):
        raise InputError(f"{table.path} looks like tracks; name its columns frame, ball, x, y")
    folder = table.path.parent
    npz_columns = [name for name in table.header if any(cell.lower().endswith(".npz") for cell in _cells(table, name))]
    scene_names = ("scene", "npz", *(name for name in npz_columns if name != "reference"))
    columns = (
        table.text(*names)
        for names in (VIDEO_COLUMN, scene_names, ["reference"], ["crop"], ["frames"], ["ball"], ["detector"], ["view"])
    )
    numbers = table.numbers("fps"), table.numbers("ball_diameter")
    for row, (*files, crop, frames, ball, detector, view, fps, diameter) in enumerate(
        zip(*columns, *numbers, strict=True)
    ):
        video, scene, reference = (file.replace("\\", "/") for file in files)
        if not video:
            raise table.fault(row, "the row names no video; fill it in, or remove it")
        window = crop.replace(",", " ").split()
        if crop and (len(window) != 4 or not all(map(str.isdecimal, window))):
            raise table.fault(row, f"the crop is {crop!r}; give X,Y,W,H in whole pixels")
        if diameter <= 0:
            raise table.fault(row, "the ball_diameter must be above 0, in metres")
        try:
            # A bare number under `frames` is a count, as in our own table of scores.
            span = None if not frames or frames.isdecimal() else parse_frames(frames)
            points, view = parse_points(ball), check_view(view.lower() or None)
        except InputError as error:
            raise table.fault(row, str(error)) from None
        parts = [",".join(window), span and frames, ball]
        yield Entry(
            name=str(folder / video) + "".join(f"[{part}]" for part in parts if part),
            path=(folder / video).absolute(),
            scene=scene_source(scene, folder) if scene else None,
            reference=(folder / reference).absolute() if reference else None,
            crop=(int(window[0]), int(window[1]), int(window[2]), int(window[3])) if crop else None,
            fps=None if np.isnan(fps) else float(fps),
            frames=span,
            ball=points,
            detector=str((folder / detector).absolute()) if detector.endswith(".onnx") else detector or None,
            view=view,
            ball_diameter=None if np.isnan(diameter) else float(diameter),
        )


def _cells(table: Table, column: str) -> Iterator[str]:
    index = table.header.index(column)
    return (row[index] for row in table.rows)
