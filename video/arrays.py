"""Frames in memory or in an NPY file, in the layouts and value ranges that people use."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ..errors import InputError
from .images import image_pixels, to_rgb
from .source import Source, check_limits

_LAYOUTS = "give (T,H,W,3), (T,3,H,W), (3,T,H,W) or (T,H,W)"


@dataclass(frozen=True, eq=False)
class _Array(Source):
    pixels: np.ndarray  # (T, H, W, C)
    levels: tuple[float, float]  # the values of black and white

    def frames(self) -> Iterator[np.ndarray]:
        return (to_rgb(frame, self.levels) for frame in self.pixels)


def map_npy(path: Path) -> np.ndarray:
    """An NPY file's array, mapped and not loaded, so that a false header costs no memory."""
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError, EOFError, SyntaxError, TypeError, TokenError:
        raise InputError("not a whole NPY array of numbers; save it again with numpy.save") from None


def open_frames(frames: Any, max_frames: int | None) -> Source:
    """An array, a tensor, a list of frames or PIL images, or a diffusers output that holds one clip."""
    if getattr(frames, "is_animated", False):
        raise InputError("a PIL image shows one frame of its animation; give the file's path")
    pixels = _channels_last(_as_array(getattr(frames, "frames", frames)))[:max_frames]
    size = pixels.shape[2], pixels.shape[1]
    check_limits(size, len(pixels))
    return _Array(size, None, np.zeros(len(pixels), bool), pixels, _levels(pixels))


def _as_array(frames: Any) -> np.ndarray:
    if isinstance(frames, list | tuple | Iterator):
        parts = [_as_array(part) for part in frames]
        if len({part.shape for part in parts}) != 1:
            raise InputError("the frames differ in size; resize them" if parts else "there are no frames")
        return np.stack(parts)
    if hasattr(frames, "getbands"):  # a PIL image
        return image_pixels(frames)
    if hasattr(frames, "detach"):  # a tensor; NumPy has no bfloat16
        frames = frames.detach().cpu()
        frames = frames.float() if frames.is_floating_point() else frames
    array = np.asarray(frames)
    if array.dtype.kind not in "buif":
        raise InputError(f"cannot read {type(frames).__name__} as frames; give a path, numbers or PIL images")
    return array


def _channels_last(pixels: np.ndarray) -> np.ndarray:
    shape = pixels.shape
    if pixels.size == 0:
        raise InputError(f"there are no frames in an array of shape {shape}")
    if pixels.ndim == 5:
        if len(pixels) > 1:
            raise InputError(f"shape {shape} is a batch of {len(pixels)} clips; give one at a time")
        pixels = pixels[0]
    if pixels.ndim == 3 and min(shape[1:]) > 4:
        return pixels[..., None]
    if pixels.ndim == 3 and shape[2] in (3, 4):  # one picture
        pixels = pixels[None]
    if pixels.ndim == 4:
        for channels, axis in ((3, 3), (4, 3), (1, 3), (3, 1), (3, 0), (4, 1), (1, 1), (1, 0)):
            if pixels.shape[axis] == channels:
                return np.moveaxis(pixels, axis, 3)
    raise InputError(f"shape {shape} is not a clip; {_LAYOUTS}")


def _levels(pixels: np.ndarray) -> tuple[float, float]:
    """One range for the whole clip, with room for a decoder's overshoot."""
    if pixels.dtype == np.uint8:
        return 0, 255
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(low + high):
        raise InputError("the frames hold NaN or infinite values; check what made them")
    if pixels.dtype == np.uint16 and high > 255:
        return 0, 65535
    if low >= -2 and high <= 2:
        return (-1, 1) if low < -0.3 else (0, 1)
    if low >= -64 and 16 <= high <= 320:
        return 0, 255
    raise InputError(f"values run from {low:g} to {high:g}; give pixels in 0..255, 0..1 or -1..1, scaled once")
