"""Folders of numbered images, and single images as RGB."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .source import Source, check_limits

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
ANIMATED_SUFFIXES = frozenset({".png", ".webp"})
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "PPM")
_NUMBER = re.compile(r"\d+")
_BEHIND = 128  # what transparency shows: black or white would hide the balls of that colour


@dataclass(frozen=True, eq=False)
class _Images(Source):
    files: list[Path]

    def frames(self) -> Iterator[np.ndarray]:
        for file in self.files:
            frame = _read_image(file)
            if frame.shape[1::-1] != self.size:
                raise InputError(f"{file.name} is not the size of {self.files[0].name}; keep one clip in a folder")
            yield frame


def open_folder(folder: Path, max_frames: int | None) -> Source:
    """A folder's numbered images, in the order of their numbers."""
    runs = [run for run in image_runs(folder) if len(run) > 1 and not is_animated(run[0])]
    if not runs:
        raise InputError("the folder holds no numbered images; name frames like frame_1.png, frame_2.png")
    if len(runs) > 1:
        raise InputError(f"{runs[0][0].name} and {runs[1][0].name} start two sequences; keep one clip in a folder")
    files = runs[0][:max_frames]
    _check_numbering(files)
    return open_images(files)


def open_images(files: list[Path]) -> Source:
    """Image files of one size, as frames."""
    height, width, _ = _read_image(files[0]).shape
    check_limits((width, height), len(files))
    return _Images((width, height), None, np.zeros(len(files), bool), files)


def image_runs(folder: Path) -> list[list[Path]]:
    """A folder's images, grouped where their names differ only in their numbers."""
    runs: dict[str, list[Path]] = {}
    for file in sorted(folder.iterdir(), key=natural_order):
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
            runs.setdefault(_NUMBER.sub("0", file.name.lower()), []).append(file)
    return list(runs.values())


def natural_order(path: Path) -> list[Any]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).lower()))]


def image_pixels(image: Any) -> np.ndarray:
    """A PIL image of any mode as (H, W, 3) uint8."""
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        return to_rgb(np.asarray(image)[..., None], (0, 65535))
    return to_rgb(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), (0, 255))


def to_rgb(frame: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Grey, RGB or RGBA values (H, W, C) between `levels` as (H, W, 3) uint8. Transparency shows grey."""
    if frame.dtype != np.uint8:
        unit = np.clip((frame.astype(np.float32) - levels[0]) / (levels[1] - levels[0]), 0, 1)
        frame = np.rint(255 * unit).astype(np.uint8)
    if frame.shape[2] == 4:
        return _over_grey(np.ascontiguousarray(frame))
    return frame if frame.shape[2] == 3 else np.broadcast_to(frame, (*frame.shape[:2], 3))


def is_animated(file: Path) -> bool:
    """Whether a PNG or WebP file is a whole clip, and not one frame."""
    if file.suffix.lower() not in ANIMATED_SUFFIXES:
        return False
    with suppress(InputError), _opened(file) as image:
        return getattr(image, "is_animated", False)
    return False


def _over_grey(rgba: np.ndarray) -> np.ndarray:
    import cv2

    rgb, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), rgba[..., 3:]
    if alpha.min() == 255:
        return rgb
    return np.rint(_BEHIND + (rgb.astype(np.float32) - _BEHIND) * alpha / 255).astype(np.uint8)


def _read_image(file: Path) -> np.ndarray:
    from PIL import ImageOps

    with _opened(file) as image:
        check_limits(image.size, 1)
        return image_pixels(ImageOps.exif_transpose(image))


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            yield image
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file.name} is not a whole image ({error}); save it again") from None


def _check_numbering(files: list[Path]) -> None:
    """A lost frame would read as a jump in the motion, so some number in the names must rise evenly."""
    numbers = np.array([[float(number) for number in _NUMBER.findall(file.stem)] for file in files])
    steps = np.diff(numbers, axis=0)
    if not steps.size:
        return
    typical = np.median(steps, axis=0)
    odd = (np.abs(steps - typical) > 0.25 * typical) | (typical <= 0)
    counter = odd[:, odd.sum(axis=0).argmin()]
    if counter.any():
        before, after = list(pairwise(files))[counter.argmax()]
        raise InputError(f"the numbering is uneven from {before.name} to {after.name}; restore or renumber the frames")
