"""A clip from any source, as blocks of RGB frames."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .arrays import map_npy, open_frames
from .container import open_container
from .images import IMAGE_SUFFIXES, is_animated, open_folder, open_images
from .source import Source

Crop = tuple[int, int, int, int]  # x, y, width, height in pixels, of the upright picture

_CHUNK_BYTES = 8 << 20
_KEPT_BYTES, _KEPT_FRAMES = 192 << 20, 1000  # a clip within both is decoded once


@dataclass(eq=False)
class Clip:
    """Evenly timed RGB frames, decoded when asked for. Make one with `open_clip`."""

    name: str
    path: Path | None
    fps: float | None  # None if the source has no timestamps and no rate was given
    held: np.ndarray  # (T,) bool: the frame only repeats the last, to fill a gap in the file's timestamps
    crop: Crop
    _source: Source = field(repr=False)
    _kept: list[np.ndarray] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.held)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.crop[2:]

    def chunks(self) -> Iterator[np.ndarray]:
        """Yield the clip from its start in C-contiguous blocks (t, H, W, 3) uint8. Do not change them."""
        if self._kept is not None:
            yield from self._kept
            return
        x, y, width, height = self.crop
        frame_bytes = 3 * width * height
        step = max(_CHUNK_BYTES // frame_bytes, 1)
        keep = len(self) <= min(_KEPT_FRAMES, _KEPT_BYTES // frame_bytes)
        frames, kept = self._source.frames(), []
        for start in range(0, len(self), step):
            chunk = np.empty((min(step, len(self) - start), height, width, 3), np.uint8)
            with _naming(self.name):
                for slot, frame in zip(chunk, islice(frames, len(chunk)), strict=True):
                    slot[...] = frame[y : y + height, x : x + width]
            if keep:
                kept.append(chunk)
                if start + step >= len(self):
                    self._kept = kept
            yield chunk

    def read(self) -> np.ndarray:
        """The whole clip as a new array (T, H, W, 3) uint8."""
        return np.concatenate(list(self.chunks()))


def open_clip(
    source: Any, *, crop: Crop | None = None, fps: float | None = None, max_frames: int | None = None
) -> Clip:
    """Open a video file, a folder of frames, an NPY file, an array, a tensor, images, one image, or a `Clip`.

    `fps` replaces the file's own rate. With `max_frames`, nothing after those frames influences the result.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"fps must be a positive number, not {fps}")
    if max_frames is not None and max_frames < 1:
        raise InputError(f"max_frames must be at least 1, not {max_frames}")
    if isinstance(source, Clip):
        if crop is None and fps in (None, source.fps) and (max_frames or len(source)) >= len(source):
            return source
        clip = source
    else:
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        name = "frames" if path is None else str(path)
        with _naming(name):
            opened = open_frames(source, max_frames) if path is None else _open_path(path, max_frames, fps is not None)
        clip = Clip(name, path, opened.fps, opened.held, (0, 0, *opened.size), opened)
    with _naming(clip.name):
        window = clip.crop if crop is None else _within(clip.crop, crop)
    return Clip(clip.name, clip.path, fps or clip.fps, clip.held[:max_frames], window, clip._source)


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
