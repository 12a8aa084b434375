"""A ball and its shadow, cut out of a frame against the clean plate, and drawn elsewhere. Lengths are pixels."""

from typing import NamedTuple

import cv2
import numpy as np

_SHADOW_CELLS = 6  # to a radius: shadows are soft, so they are handled at this resolution
_DARK, _FAINT = 0.9, 0.96  # shares of the light: a shadow has a part darker than the first, and ends at the second
_HUE = 0.16  # the most by which a shadow's colour channels may differ in that share
_UNITY, _SURROUNDINGS = 200.0, 21  # the level that stands for an unchanged pixel; half radii
_BLACK = 12.0  # levels added to both sides of a ratio, since noise rules the dark
_REACH = 2.0  # radii from a ball, or from the floor under it, within which its shadow begins
_LENGTH = 3.5  # radii within which nearly all of it lies: a longer patch is a change of light, or a cue's shadow

Box = tuple[slice, slice]


def box_around(center: np.ndarray, reach: float, shape: tuple[int, ...]) -> Box:
    """The rows and columns within `reach`, inside a picture of this shape; it may be empty."""
    x, y = center.tolist()
    return slice(max(int(y - reach), 0), max(min(int(y + reach) + 1, shape[0]), 0)), slice(
        max(int(x - reach), 0), max(min(int(x + reach) + 1, shape[1]), 0)
    )


def distances(box: Box, center: np.ndarray, sweep: np.ndarray | None = None) -> np.ndarray:
    """From each pixel of a box to a point, or to the segment that reaches `sweep` to either side of it."""
    x = (np.arange(box[1].start, box[1].stop) + 0.5 - center[0]).astype(np.float32)
    y = (np.arange(box[0].start, box[0].stop) + 0.5 - center[1]).astype(np.float32)[:, None]
    if sweep is None or not sweep.any():
        return np.hypot(x, y)
    dx, dy = sweep.tolist()
    along = ((x * dx + y * dy) / (dx * dx + dy * dy)).clip(-1, 1)
    return np.hypot(x - along * dx, y - along * dy)


class Sprite(NamedTuple):
    """A ball's pixels (S, S, 4) float32, premultiplied by their alpha, with its centre in the middle."""

    pixels: np.ndarray
    radius: float

    @classmethod
    def cut(cls, frame: np.ndarray, plate: np.ndarray, center: np.ndarray, radius: float, softness: float) -> Sprite:
        half = int(radius + softness) + 3
        side, middle = (2 * half + 1,) * 2, (center - 0.5).tolist()
        # Cubic weights: linear ones here and again in `draw` would blur a small ball's rim.
        shift = np.array([[1, 0, half - middle[0]], [0, 1, half - middle[1]]], float)
        own, behind = (
            cv2.warpAffine(each, shift, side, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for each in (frame, plate)
        )
        beyond = distances((slice(0, side[0]),) * 2, np.full(2, half + 0.5))[..., None] - np.float32(radius)
        alpha, support = (0.5 - beyond / softness).clip(0, 1), (1.5 - (beyond - 0.5) / softness).clip(0, 1)
        return cls(np.dstack([(own - (1 - alpha) * behind) * support, alpha * support]).astype(np.float32), radius)

    def draw(self, frame: np.ndarray, center: np.ndarray, radius: float) -> None:
        zoom, half = radius / self.radius, len(self.pixels) // 2
        rows, columns = box = box_around(center, zoom * half, frame.shape)
        if (patch := frame[box]).size:
            left, top = center - 0.5 - (columns.start, rows.start) - zoom * half
            shift = np.array([[zoom, 0, left], [0, zoom, top]])
            ball = cv2.warpAffine(self.pixels, shift, patch.shape[1::-1], flags=cv2.INTER_CUBIC)
            patch[...] = (ball[..., :3] + (1 - ball[..., 3:]) * patch + 0.5).clip(0, 255)


class Shadow(NamedTuple):
    """The share of the light (h, w) float32 that a shadow takes, on a grid of `cell` pixels from `corner` (x, y)."""

    darkness: np.ndarray
    corner: np.ndarray
    cell: int

    def placed(self, shift: np.ndarray, shape: tuple[int, ...], grown: bool = False) -> tuple[Box, np.ndarray]:
        """Its darkness in a picture's pixels, moved by `shift`; or, if `grown`, 1 wherever it has any."""
        values = cv2.dilate((self.darkness > 0).astype(np.float32), np.ones((3, 3))) if grown else self.darkness
        first = self.corner + shift
        last = (first + self.cell * np.array(values.shape[::-1])).astype(int).clip(0, shape[1::-1])
        left, top = first.astype(int).clip(0, last).tolist()
        box, (x, y) = (slice(top, last[1]), slice(left, last[0])), first - (left, top) + (self.cell - 1) / 2
        if left == last[0] or top == last[1]:
            return box, np.zeros((last[1] - top, last[0] - left), np.float32)
        warp = np.array([[self.cell, 0, x], [0, self.cell, y]], float)
        return box, cv2.warpAffine(values, warp, (last[0] - left, last[1] - top))


def find_shadows(frame: np.ndarray, plate: np.ndarray, discs: np.ndarray, floor: float | None) -> dict[int, Shadow]:
    """The shadow of each of the discs (n, 3) that has one: a patch, darker than the plate but of its hue, that begins
    beside the disc, or beside the point of the `floor` under it.
    """
    if not len(discs):
        return {}
    cell = max(int(np.median(discs[:, 2]) / _SHADOW_CELLS), 1)
    size = frame.shape[1] // cell, frame.shape[0] // cell
    now, before = (
        cv2.resize(each[: size[1] * cell, : size[0] * cell], size, interpolation=cv2.INTER_AREA).astype(np.float32)
        for each in (frame, plate)
    )
    red, green, blue = cv2.split(cv2.GaussianBlur((now + _BLACK) / (before + _BLACK), (3, 3), 0))
    light = (red + green + blue) / 3
    # The light may drift, unevenly: a median over several radii sees that, and no shadow.
    usual = cv2.medianBlur(cv2.convertScaleAbs(light[::3, ::3], alpha=_UNITY), _SURROUNDINGS)
    light *= _UNITY / cv2.resize(cv2.blur(usual.astype(np.float32), (3, 3)), size).clip(1)
    covered = np.zeros(light.shape, bool)
    for disc in discs / cell:
        box = box_around(disc[:2], disc[2] + 3, light.shape)
        covered[box] |= distances(box, disc[:2]) < disc[2] + 1.5
    tint = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    shaded = (light < _FAINT) & (tint < _HUE + (1 - light) / 3) & ~covered
    count, labels, stats, _ = cv2.connectedComponentsWithStats(shaded.view(np.uint8))
    owners = np.full(count, -1)
    for label in np.flatnonzero(
        np.bincount(labels[shaded & (light < _DARK)].astype(int), minlength=count) > _SHADOW_CELLS
    ):
        left, top, width, height, _ = stats[label]
        places = (np.argwhere(labels[top : top + height, left : left + width] == label)[:, ::-1] + (left, top)) * cell
        gaps = np.linalg.norm(places[:, None] - discs[:, :2], axis=2)
        if floor is not None:
            gaps = np.minimum(gaps, np.hypot(places[:, :1] - discs[:, 0], places[:, 1:] - floor))
        near = gaps.min(axis=0) < _REACH * discs[:, 2]
        if near.any() and np.quantile((gaps / discs[:, 2])[:, near].min(axis=1), 0.9) < _LENGTH:
            # Shadows that run together are shared out, pixel by pixel.
            columns, rows = (places // cell).T
            owners[label], labels[rows, columns] = 0, -1 - np.where(near, gaps, np.inf).argmin(axis=1)
    shadows = {}
    for index in -1 - np.unique(labels[labels < 0]) if (owners == 0).any() else ():
        own = labels == -1 - index
        left, top, width, height = cv2.boundingRect(own.view(np.uint8))
        box = slice(max(top - 3, 0), top + height + 3), slice(max(left - 3, 0), left + width + 3)
        darkness = np.where(own[box], 1 - light[box], 0).astype(np.float32)
        darkness = np.where(covered[box], cv2.dilate(darkness, np.ones((5, 5))), darkness)  # it goes on under the rim
        shadows[int(index)] = Shadow(darkness, cell * np.array([box[1].start, box[0].start], float), cell)
    return shadows
