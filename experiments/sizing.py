"""The size at which a model continues a clip, and the clip brought to that size."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..models import Adapter, Sampling
from ..sim import billiards
from ..video import Clip, open_clip
from .limits import MOST_PIXELS

Size = tuple[int, int]
_GREATEST_STRETCH = 0.03  # beyond this, balls are no longer round to the tracker


def set_context(adapter: Adapter, frames: int | None, clips: Sequence[Path], prompt: str | None) -> None:
    """Have the model continue this many frames: by default its own number, or none for a prompt with no clip."""
    if frames is not None or (prompt and not clips):
        adapter.context_frames = frames or 0


def sampling_for(adapter: Adapter, clips: Sequence[Path], **asked: Any) -> Sampling:
    """As `adapter.sampling`, but the default size suits what is continued: the first clip, or simulated cases."""
    if asked.get("size") is None and not adapter.scene and (clips or adapter.context_frames):
        source = open_clip(clips[0], max_frames=1).size if clips else billiards().look.size
        asked["size"] = nearest_size(source, adapter)
    sampling = adapter.sampling(**asked)
    if adapter.slices_in(adapter.context_frames) >= adapter.slices_in(sampling.frames):
        raise InputError(f"{sampling.frames} frames leave none to generate after a context of {adapter.context_frames}")
    if sampling.size and sampling.frames * math.prod(sampling.size) > MOST_PIXELS:
        raise InputError(
            "{} frames of {}x{} are over the limit of {:,} pixels; ask for fewer or smaller frames".format(
                sampling.frames, *sampling.size, MOST_PIXELS
            )
        )
    return sampling


def nearest_size(size: Size, adapter: Adapter) -> Size:
    """A size that the model takes, of nearly this shape, and about this large unless the model's own is smaller."""
    step, area = adapter.size_multiple, math.prod(size)
    width = size[0] * min(math.prod(adapter.default_size or size) / area, 1) ** 0.5
    widths = range(max(int(0.7 * width / step), 1) * step, int(1.4 * width) + 2 * step, step)
    sizes = [(each, max(round(each * size[1] / size[0] / step), 1) * step) for each in widths]
    return min(sizes, key=lambda each: 20 * _stretch(size, each) + abs(math.log(each[0] / width)))


def resized(clip: Clip, size: Size | None) -> Clip:
    """The clip at another size of the same shape. It is never cropped, which could cut off a wall."""
    if size is None or clip.size == tuple(size):
        return clip
    if _stretch(clip.size, size) > _GREATEST_STRETCH:
        raise InputError(
            "{} is {}x{}, another shape than {}x{}; give a resolution of its shape, or crop it".format(
                clip.name, *clip.size, *size
            )
        )
    method = cv2.INTER_AREA if size[0] < clip.size[0] else cv2.INTER_CUBIC
    frames = np.stack([cv2.resize(frame, size, interpolation=method) for frame in clip.read()])
    return replace(open_clip(frames, fps=clip.fps), name=clip.name, held=clip.held)


def _stretch(size: Size, other: Size) -> float:
    return abs(math.log(size[0] * other[1] / (size[1] * other[0])))
