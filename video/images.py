"""Folders of numbered images, and single images as RGB."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .source import Source

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True, eq=False)
class _Folder(Source):
    files: list[Path]

    def frames(self) -> Iterator[np.ndarray]:
        for file in self.files:
            frame = _read_image(file)
            if frame.shape[1::-1] != self.size:
                raise InputError(f"{file.name} is not the size of {self.files[0].name}; keep one clip in a folder")
            yield frame


def open_folder(folder: Path, max_frames: int | None) -> Source:
    """A folder's numbered images, in the order of their numbers."""
    runs = numbered_images(folder)
    if not runs:
        raise InputError("the folder holds no numbered images; name frames like frame_1.png, frame_2.png")
    if len(runs) > 1:
        raise InputError(f"{runs[0][0].name} and {runs[1][0].name} start two sequences; keep one clip in a folder")
    files = runs[0][:max_frames]
    _check_numbering(files)
    height, width, _ = _read_image(files[0]).shape
    return _Folder((width, height), None, np.zeros(len(files), bool), files)


def numbered_images(folder: Path) -> list[list[Path]]:
    """The runs of two or more images whose names differ only in their numbers. A lone picture is no frame."""
    runs: dict[str, list[Path]] = {}
    for file in sorted(folder.iterdir(), key=natural_order):
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
            runs.setdefault(_NUMBER.sub("0", file.name.lower()), []).append(file)
    return [run for run in runs.values() if len(run) > 1]


def natural_order(path: Path) -> list[Any]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path).lower()))]


def image_pixels(image: Any) -> np.ndarray:
    """A PIL image of any mode as (H, W, 3) uint8."""
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip
        return to_rgb(np.asarray(image)[..., None], (0, 65535))
    return to_rgb(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")), (0, 255))


def to_rgb(frame: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Grey, RGB or RGBA values (H, W, C) between `levels` as (H, W, 3) uint8. Transparency shows black."""
    if frame.dtype != np.uint8 or frame.shape[2] == 4:
        unit = np.clip((frame.astype(np.float32) - levels[0]) / (levels[1] - levels[0]), 0, 1)
        if frame.shape[2] == 4:
            unit = unit[..., :3] * unit[..., 3:]
        frame = np.rint(255 * unit).astype(np.uint8)
    return np.broadcast_to(frame, (*frame.shape[:2], 3))


def _read_image(file: Path) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with Image.open(file) as image:
            return image_pixels(ImageOps.exif_transpose(image))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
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
