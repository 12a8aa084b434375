"""A clip from any source, as RGB frames."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .arrays import map_npy, open_frames
from .container import open_container
from .images import IMAGE_SUFFIXES, is_animated, open_folder, open_images
from .source import Source

Crop = tuple[int, int, int, int]  # x, y, width, height in pixels, of the upright picture
FrameRange = tuple[int | None, int | None]  # the first frame, and the one after the last; None is the clip's own


@dataclass(eq=False)
class Clip:
    """RGB frames, decoded when asked for. Make one with `open_clip`."""

    name: str
    path: Path | None
    fps: float | None  # None if the source has no timestamps and no rate was given
    held: np.ndarray  # (T,) bool: the frame only repeats the last, to fill a gap in the file's timestamps
    crop: Crop
    _source: Source = field(repr=False)
    first: int = 0  # the number of its first frame in the file
    times: np.ndarray | None = None  # (T,) seconds since that frame, if they fit no even grid; `fps` is then the mean
    start: float = 0.0  # with `times`: the seconds from the file's first frame to that one
    _opening: np.ndarray | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.held)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.crop[2:]

    @property
    def opening(self) -> np.ndarray:
        """The first frame."""
        return next(self.frames()) if self._opening is None else self._opening

    def frames(self) -> Iterator[np.ndarray]:
        """Yield each frame (H, W, 3) uint8, from the start. It is valid until the next is asked for, and read-only."""
        x, y, width, height = self.crop
        with _naming(self.name):
            for frame in islice(self._source.frames(), self.first, self.first + len(self)):
                if self._opening is None:
                    self._opening = frame[y : y + height, x : x + width].copy()
                yield frame[y : y + height, x : x + width]

    def read(self) -> np.ndarray:
        """The whole clip as a new array (T, H, W, 3) uint8."""
        frames = np.empty((len(self), *self.size[::-1], 3), np.uint8)
        for slot, frame in zip(frames, self.frames(), strict=True):
            slot[...] = frame
        return frames


def open_clip(
    source: Any,
    *,
    crop: Crop | None = None,
    fps: float | None = None,
    max_frames: int | None = None,
    frames: FrameRange | None = None,
) -> Clip:
    """Open a video file, a folder of frames, an NPY file, an array, a tensor, images, one image, or a `Clip`.

    `fps` replaces the file's own rate. With `max_frames`, nothing after those frames influences the result.
    `frames` keeps a range of them, by their numbers in the file.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"fps must be a positive number, not {fps}")
    if max_frames is not None and max_frames < 1:
        raise InputError(f"max_frames must be at least 1, not {max_frames}")
    if isinstance(source, Clip):
        if crop is None and frames is None and fps in (None, source.fps) and (max_frames or len(source)) >= len(source):
            return source
        clip = source
    else:
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        name = "frames" if path is None else str(path)
        with _naming(name):
            opened = open_frames(source, max_frames) if path is None else _open_path(path, max_frames, fps is not None)
        clip = Clip(name, path, opened.fps, opened.held, (0, 0, *opened.size), opened, 0, opened.times)
    with _naming(clip.name):
        window = clip.crop if crop is None else _within(clip.crop, crop)
        first, stop = _frames_within(clip, frames or (None, None))
    part = slice(first - clip.first, min(stop, first + (max_frames or stop)) - clip.first)
    held, times = clip.held[part].copy(), None if clip.times is None or fps else clip.times[part] - clip.times[part][0]
    held[0] = False
    start = 0.0 if clip.times is None else clip.start + clip.times[part.start]
    return Clip(clip.name, clip.path, fps or clip.fps, held, window, clip._source, first, times, start)


def _frames_within(clip: Clip, frames: FrameRange) -> tuple[int, int]:
    if len(frames) != 2 or not all(end is None or isinstance(end, Integral) for end in frames):
        raise InputError(f"frames must be two whole numbers, the first and the one after the last, not {frames!r}")
    end = clip.first + len(clip)
    first, stop = clip.first if frames[0] is None else frames[0], end if frames[1] is None else frames[1]
    if not clip.first <= first < stop <= end:
        raise InputError(f"frames {first}:{stop} are not a range within the clip's {clip.first}:{end}; give FIRST:STOP")
    return int(first), int(stop)


def _open_path(path: Path, max_frames: int | None, rate_given: bool) -> Source:
    if path.is_dir():
        return open_folder(path, max_frames)
    if not path.is_file():
        raise InputError("no such file; check the path")
    if path.stat().st_size == 0:
        raise InputError("the file is empty; save or copy it again")
    if path.suffix.lower() == ".npy":
        return open_frames(map_npy(path), max_frames)
    if path.suffix.lower() in IMAGE_SUFFIXES and not is_animated(path):
        return open_images([path])
    return open_container(path, max_frames, rate_given)


def _within(outer: Crop, crop: Crop) -> Crop:
    x, y, width, height = map(int, crop)
    if min(x, y) < 0 or min(width, height) < 1 or x + width > outer[2] or y + height > outer[3]:
        raise InputError(f"crop {x},{y},{width},{height} is not inside the {outer[2]}x{outer[3]} picture; give X,Y,W,H")
    return outer[0] + x, outer[1] + y, width, height


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
