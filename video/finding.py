"""The clips in a folder, and the files that go with them."""

import os
from pathlib import Path

from .images import ANIMATED_SUFFIXES, image_runs, is_animated, natural_order

_VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".gif", ".apng", ".mpg", ".mpeg", ".ogv", ".wmv", ".flv", ".npy"}
)
CLIP_SUFFIXES = _VIDEO_SUFFIXES | ANIMATED_SUFFIXES
GENERATED_MARK = ".physcorr-report"  # a folder that holds this file holds overlays, which are not to be scored


def find_clips(folder: Path) -> list[Path]:
    """Every video, NPY file and folder of frames in or under `folder`, in natural order. Hidden ones are left out.

    Numbered images beside video files are taken for thumbnails, not for frames.
    """
    found, visited = [], set()
    for name, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(name)
        if GENERATED_MARK in files or here.resolve() in visited:
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(child for child in folders if not child.startswith((".", "__MACOSX")))
        clips = [here / file for file in files if Path(file).suffix.lower() in _VIDEO_SUFFIXES and file[0] != "."]
        if {"run.json", "guided.mp4"} <= set(files):  # a case of `physcorr guide`
            clips = [clip for clip in clips if clip.name not in ("noise.npy", "side-by-side.mp4")]
        runs = image_runs(here)
        clips += [file for run in runs if is_animated(run[0]) for file in run]
        if all(clip.suffix.lower() == ".npy" for clip in clips) and any(len(run) > 1 for run in runs):
            clips = [here]
        found += clips
    return sorted(found, key=natural_order)


def npz_beside(path: Path) -> Path | None:
    """The NAME.npz that holds the constants of NAME.mp4, if there is one."""
    beside = Path(f"{unsuffixed(path)}.npz")
    return beside if beside.is_file() else None


def unsuffixed(path: Path) -> Path:
    """A clip's path without its file type. A folder of frames keeps any dot in its name."""
    return path.with_suffix("") if path.suffix.lower() in {*CLIP_SUFFIXES, ".npz"} else path


def _raise(error: OSError) -> None:
    raise error
