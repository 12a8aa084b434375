"""The static picture behind the balls."""

import cv2
import numpy as np

from .patches import examine, find_circles

_SAME = 24  # levels, in the channel that differs most
_FLAT = 7
_PATCH_FRAMES = 5
_LEAST_THRESHOLD = 14.0


def median_frame(frames: np.ndarray) -> np.ndarray:
    """The per-channel median of an odd number of uint8 frames, by a partial sort that numpy can vectorise."""
    rows, spare = list(frames.copy()), np.empty_like(frames[0])
    for top in range(len(rows) - 1, len(rows) // 2 - 1, -1):
        for n in range(top):
            np.minimum(rows[n], rows[n + 1], out=spare)
            np.maximum(rows[n], rows[n + 1], out=rows[n + 1])
            rows[n], spare = spare, rows[n]
    return rows[len(rows) // 2].copy()


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(H, W) uint8: the largest difference of any channel."""
    red, green, blue = cv2.split(cv2.absdiff(a, b))
    return np.maximum(np.maximum(red, green), blue)


def disc_mask(shape: tuple[int, ...], circles: np.ndarray, margin: float) -> np.ndarray:
    """(H, W) uint8, 1 within `margin` pixels, and a tenth of the radius, of any of the circles (n, 3)."""
    mask = np.zeros(shape[:2], np.uint8)
    for x, y, radius in circles.tolist():
        cv2.circle(
            mask, (round(4 * x - 2), round(4 * y - 2)), max(round(4 * (1.1 * radius + margin)), 0), 1, -1, shift=2
        )
    return mask


def lingering_balls(frames: np.ndarray, median: np.ndarray) -> np.ndarray:
    """(n, 3) circles in which the median picture shows a ball, or part of one, that stood still or moved slowly."""
    if _is_flat(median, 0.9995):
        return np.empty((0, 3))
    pictures = np.concatenate([frames[np.unique(np.linspace(0, len(frames) - 1, _PATCH_FRAMES).astype(int))], [median]])
    found = [find_circles(picture) for picture in pictures]
    indices = np.repeat(np.arange(len(found)), [len(circles) for circles in found])
    if not len(indices):
        return np.empty((0, 3))
    patches = examine(pictures, indices, np.concatenate(found))
    kept = patches.visible > 0.45
    circles, colors, _, crisp = (values[kept] for values in patches)
    # Compare each patch with the median, and with the other frames, at points spread over it.
    turns = np.arange(24) * 2.4
    spread = np.sqrt(np.arange(24) / 27)[:, None] * np.stack([np.cos(turns), np.sin(turns)], axis=1)
    points = (circles[:, None, :2] + circles[:, None, 2:] * spread).astype(int)
    x, y = points[..., 0].clip(0, median.shape[1] - 1), points[..., 1].clip(0, median.shape[0] - 1)
    own = pictures[indices[kept, None], y, x].astype(np.int16)
    in_median = (np.abs(own - median[y, x]).max(axis=2) < _SAME).mean(axis=1)
    ground = np.median(median[::4, ::4].reshape(-1, 3), axis=0)
    # The hole in a letter or a ring has the colour of the ground.
    solid = ~(_is_flat(median, 0.5) & (np.abs(colors - ground).max(axis=1) < _SAME))
    moved = (in_median < 0.85) & solid & (patches.visible[kept] > 0.6)
    sure = moved | (crisp & solid)
    if moved.any():  # what stands still must be about the size of what moves
        sure &= (circles[:, 2] > 0.35 * circles[moved, 2].min()) & (circles[:, 2] < 3 * circles[moved, 2].max())
    alike = (np.abs(colors[:, None] - colors[sure]).max(axis=2) < _SAME) & (
        np.abs(circles[:, 2, None] / circles[sure, 2] - 1) < 0.15
    )
    return circles[(sure | alike.any(axis=1)) & (in_median > 0.05)]


def fill(picture: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """The picture with its `holes` (H, W) inpainted; one that is flat but for noise becomes exactly flat."""
    known = picture[::3, ::3][holes[::3, ::3] == 0]
    ground = np.median(known if len(known) else picture[0], axis=0).astype(np.uint8)
    flat = np.empty_like(picture)
    flat[0] = ground
    flat[1:] = flat[0]
    marked = (difference(picture, flat) > _FLAT) & (holes == 0)
    if marked.mean() < 0.1:
        # Faint marks are ringing, or traces of a ball's edge, unless they lie beside a bold one.
        bold = (difference(picture, flat) > _SAME) & marked
        if marked.mean() < 0.02:
            marked &= cv2.dilate(bold.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        picture = cv2.copyTo(picture, marked.view(np.uint8), flat)
        holes = holes if (cv2.dilate(holes, np.ones((3, 3), np.uint8)) & marked).any() else holes[:0]
    return cv2.inpaint(picture, holes, 3, cv2.INPAINT_TELEA) if holes.any() else picture


def uncovered_median(frames: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Each pixel's median over the frames in which `masks` (K, H, W) leave it bare; inpainted where there is none."""
    padded, white = frames.copy(), np.zeros_like(frames[0])
    for frame, mask in zip(padded, masks, strict=True):
        # Covered samples turn black and white by turns, which leaves the median of the rest in the middle.
        cv2.copyTo(white, mask, frame)
        cv2.bitwise_not(white, white, mask)
    return fill(median_frame(padded), masks.min(axis=0))


def noise_threshold(frames: np.ndarray, background: np.ndarray) -> float:
    """An RGB distance from the background that noise seldom reaches."""
    stride = max(min(background.shape[:2]) // 24, 1)
    errors = frames[:, ::stride, ::stride].astype(np.float32) - background[::stride, ::stride]
    distances = np.sqrt(np.einsum("...c,...c->...", errors, errors)).ravel()
    rank = int(0.6 * len(distances))  # balls cover less than the rest
    return max(3.5 * float(np.partition(distances, rank)[rank]), _LEAST_THRESHOLD)


def find_overlay(frames: np.ndarray, masks: np.ndarray, background: np.ndarray, threshold: float) -> np.ndarray | None:
    """(H, W) bool: lettering and lines on a plain ground, which may be drawn over the balls, and whatever flickers."""
    flickers = np.zeros(background.shape[:2], np.uint8)
    for frame, mask in zip(frames, masks, strict=True):
        flickers += (difference(frame, background) > max(threshold, 2 * _SAME)) & (mask == 0)
    strokes = difference(background, cv2.medianBlur(background, 5)) > 2.5 * _SAME
    overlay = flickers >= max(2, len(frames) // 6)
    if _is_flat(background, 0.6):
        overlay |= strokes | ((flickers > 0) & (cv2.dilate(strokes.view(np.uint8), np.ones((5, 11), np.uint8)) > 0))
        overlay = cv2.morphologyEx(overlay.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 5), np.uint8)) > 0
    overlay = cv2.dilate(overlay.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    return overlay if 0 < overlay.mean() < 0.25 else None


def _is_flat(picture: np.ndarray, share: float) -> bool:
    """Whether that share of the picture is of one colour."""
    stride = 1 + min(picture.shape[:2]) // 100
    pixels = picture[::stride, ::stride].reshape(-1, 3)
    ground = np.sort(pixels[:: 1 + len(pixels) // 200], axis=0)
    off = np.abs(pixels - ground[len(ground) // 2].astype(np.int16)) > 2 * _FLAT
    return bool((off[:, 0] | off[:, 1] | off[:, 2]).mean() <= 1 - share)
