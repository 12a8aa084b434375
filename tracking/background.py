"""The static picture behind the balls."""

from functools import reduce

import cv2
import numpy as np

_FLAT, _BOLD = 7, 24  # levels, in the channel that differs most: noise, and a mark that is surely there
_BAND_BYTES = 1 << 16  # of a frame, so that all the frames' bands fit the cache
PLAIN = 0.6  # the share of a plain picture that has one colour


def background_of(frames: np.ndarray, circles: list[np.ndarray]) -> np.ndarray:
    """Each pixel's median over the frames whose `circles` (n, 3) leave it bare; inpainted where there is none.

    Frames in which a ball is merely near, with its halo, count only where there are no others.
    """
    masks = [disc_mask(frames.shape[1:], own, 2.5, 1.1) for own in circles]
    picture = _median_frame(frames, masks)
    holes = doubtful = reduce(np.minimum, masks)
    if doubtful.any():
        masks = [disc_mask(frames.shape[1:], own, 1.3) for own in circles]
        picture, holes = cv2.copyTo(_median_frame(frames, masks), doubtful, picture), reduce(np.minimum, masks)
    return _fill(picture, holes, doubtful)


def _median_frame(frames: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    """The per-channel median of an odd number of uint8 frames, over the pixels that their `masks` (H, W) leave bare."""
    median, step = np.empty_like(frames[0]), max(_BAND_BYTES // frames[0, 0].size, 1)
    for band in (slice(top, top + step) for top in range(0, len(median), step)):
        rows, spare = list(frames[:, band].copy()), np.zeros_like(median[band])
        for row, mask in zip(rows, masks, strict=True):
            # Covered samples turn black and white by turns, which leaves the median of the rest in the middle.
            cv2.copyTo(spare, mask[band], row)
            cv2.bitwise_not(spare, spare, mask[band])
        for last in range(len(rows) - 1, len(rows) // 2 - 1, -1):  # a partial sort that numpy can vectorise
            for n in range(last):
                np.minimum(rows[n], rows[n + 1], out=spare)
                np.maximum(rows[n], rows[n + 1], out=rows[n + 1])
                rows[n], spare = spare, rows[n]
        median[band] = rows[len(rows) // 2]
    return median


def _ground_color(picture: np.ndarray) -> np.ndarray:
    """(3,) int16: the picture's median colour."""
    pixels = picture[:: 1 + len(picture) // 16, :: 1 + picture.shape[1] // 16].reshape(-1, 3)
    return np.sort(pixels, axis=0)[len(pixels) // 2].astype(np.int16)


def _filled_with(color: np.ndarray, like: np.ndarray) -> np.ndarray:
    flat = np.empty_like(like)
    flat[0] = color
    flat[1:] = flat[0]
    return flat


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(H, W) uint8: the largest difference of any channel."""
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return np.maximum(np.maximum(red, green), blue)


def disc_mask(shape: tuple[int, ...], circles: np.ndarray, margin: float, scale: float = 1.0) -> np.ndarray:
    """(H, W) uint8, 1 within `margin` pixels of any of the circles (n, 3), their radii times `scale`."""
    mask = np.zeros(shape[:2], np.uint8)
    for x, y, radius in circles.tolist():
        cv2.circle(mask, (round(4 * x - 2), round(4 * y - 2)), round(4 * (scale * radius + margin)), 1, -1, shift=2)
    return mask


def colors_at(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The picture's pixels at points (..., 2), or the nearest ones inside: (..., 3), or (...) if it is one plane."""
    x, y = points[..., 0].astype(int), points[..., 1].astype(int)
    return picture[y.clip(0, picture.shape[0] - 1), x.clip(0, picture.shape[1] - 1)].astype(float)


def _fill(picture: np.ndarray, holes: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """The picture with its `holes` (H, W) inpainted.

    One that is flat but for noise becomes exactly flat, and loses the wider `doubtful` area too.
    """
    stride = 1 + min(holes.shape) // 40
    known = picture[::stride, ::stride][doubtful[::stride, ::stride] == 0]
    flat = _filled_with(np.median(known if len(known) else picture[0], axis=0), picture)
    off = difference(picture, flat) * (doubtful == 0)
    marked = off > _FLAT
    if marked.mean() < 0.1:
        # Faint marks are ringing, or traces of a ball's edge, unless they lie beside a bold one.
        if marked.mean() < 0.02:
            marked &= cv2.dilate(off, np.ones((5, 5), np.uint8)) > _BOLD
        picture = cv2.copyTo(picture, marked.view(np.uint8), flat)
        holes = doubtful if (cv2.dilate(doubtful, np.ones((3, 3), np.uint8)) & marked).any() else holes[:0]
    return cv2.inpaint(picture, holes, 3, cv2.INPAINT_TELEA) if holes.any() else picture


def is_flat(picture: np.ndarray, share: float) -> bool:
    """Whether that share of the picture is of one colour."""
    stride = 1 + min(picture.shape[:2]) // 200
    sample = np.ascontiguousarray(picture[::stride, ::stride])
    return bool((difference(sample, _filled_with(_ground_color(picture), sample)) > 2 * _FLAT).mean() <= 1 - share)
