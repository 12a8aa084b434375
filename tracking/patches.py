"""Round patches of one paint, found by their edges alone: with no background needed, they may stand still."""

from typing import NamedTuple

import cv2
import numpy as np

from .background import colors_at

_DIRECTIONS = 24
_ANGLES = (np.arange(_DIRECTIONS) + 0.5) * 2 * np.pi / _DIRECTIONS
_NORMALS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_SHIFTS = np.column_stack([_NORMALS, np.ones(_DIRECTIONS)])  # how x, y and radius move the edge in each direction
_LOBES = np.exp(1j * np.outer(_ANGLES, [2, 3, 4]))
_ACROSS = np.linspace(-1, 1, 7)
_EDGE_CONTRAST = 22.0
_MOST_PATCHES = 400


class Patches(NamedTuple):
    circles: np.ndarray  # (n, 3) x, y, radius
    colors: np.ndarray  # (n, 3)
    visible: np.ndarray  # (n,) the share of the circle on which an edge of that colour lies
    contrasts: np.ndarray  # (n,) the RGB distance across that edge
    crisp: np.ndarray  # (n,) whether it is beyond doubt a disc, and no square, oval or blotch


def find_circles(frame: np.ndarray, contrast: float) -> np.ndarray:
    """(n, 3) circles nearly enclosed by steps of `contrast` levels: the peaks of the distance to the nearest edge."""
    edges = cv2.Canny(cv2.GaussianBlur(frame, (3, 3), 0), 1.25 * contrast, 2.5 * contrast, L2gradient=True)
    circles = [_likeliest(_enclosed(edges), frame)]
    # A highlight or a marking would hide the ball around it, so look again without short edges.
    _, labels, stats, _ = cv2.connectedComponentsWithStats(edges)
    long = stats[:, 2:4].max(axis=1) > max(9, 0.04 * min(edges.shape))
    if not long.all():
        circles.append(_likeliest(_enclosed(edges * long[labels]), frame))
    return np.unique(np.concatenate(circles), axis=0) if len(circles) > 1 else circles[0]


def _enclosed(edges: np.ndarray) -> np.ndarray:
    room = cv2.distanceTransform(~edges, cv2.DIST_L2, 5)
    peaks = np.flatnonzero((room >= cv2.dilate(room, np.ones((5, 5), np.uint8))) & (room > 1.9))
    y, x = np.divmod(peaks[room.ravel()[peaks] < 0.45 * min(room.shape)], room.shape[1])
    radii = room[y, x]
    nearer = colors_at(room, np.column_stack([x, y])[:, None] + 0.5 + 0.7 * radii[:, None, None] * _NORMALS[::2])
    closed = np.flatnonzero((nearer < 0.45 * radii[:, None] + 0.7).mean(axis=1) > 0.6)
    return np.column_stack([x + 0.5, y + 0.5, radii + 0.4])[closed]


def _likeliest(circles: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """A bounded number of the circles: the largest, but those of a common colour last, such as a pattern's cells."""
    if len(circles) <= _MOST_PATCHES:
        return circles
    shades = colors_at(frame, circles[:, :2]).astype(int) // 32 @ [64, 8, 1]
    common = np.bincount(shades)[shades] > 0.15 * len(circles)
    return circles[np.lexsort([-circles[:, 2], common])[:_MOST_PATCHES]]


def examine(frames: np.ndarray | list[np.ndarray], indices: np.ndarray, circles: np.ndarray) -> Patches:
    """Fit each circle (n, 3) to the edge near it in `frames[indices]`, and judge that edge."""
    radii = circles[:, 2, None]
    span = np.minimum(np.maximum(2.5, 0.15 * radii), 0.85 * radii)
    reach = (radii + span * _ACROSS)[:, None, :, None] * _NORMALS[:, None]
    points = (circles[:, None, None, :2] - 0.5 + reach).astype(np.float32)
    samples = np.empty((*points.shape[:3], 3), np.float32)
    for index in np.unique(indices):
        chosen = indices == index
        x, y = (points[chosen, :, :, axis].reshape(-1, _DIRECTIONS * len(_ACROSS)) for axis in range(2))
        read = cv2.remap(frames[index], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        samples[chosen] = read.reshape(-1, *samples.shape[1:])
    inner, outer = samples[:, :, 0], samples[:, :, -1]
    step = inner - outer
    power = np.einsum("ndc,ndc->nd", step, step)
    cover = np.einsum("ndkc,ndc->ndk", samples - outer[:, :, None], step) / (power[..., None] + 1)
    offsets = (cover.clip(0, 1).sum(axis=2) - len(_ACROSS) / 2) * span * (_ACROSS[1] - _ACROSS[0])
    colors = np.sort(inner, axis=1)[:, _DIRECTIONS // 2]
    edged = (power > _EDGE_CONTRAST**2) & _lit_alike(inner, colors)
    weights = edged.astype(float)
    for _ in range(2):
        weighted = weights[:, None] * _SHIFTS.T
        shifts = np.linalg.solve(weighted @ _SHIFTS + 0.1 * np.eye(3), weighted @ offsets[..., None])[..., 0]
        residuals = offsets - shifts @ _SHIFTS.T
        on_circle = edged & (np.abs(residuals) < 0.6 + 0.05 * radii)
        weights = edged * np.where(on_circle, 1, 0.1)
    visible = on_circle.mean(axis=1)
    lobed = np.abs((weights * residuals) @ _LOBES).max(axis=1) * 2 / _DIRECTIONS > 0.05 + 0.035 * radii[:, 0]
    contrasts = (np.sqrt(power) * on_circle).sum(axis=1) / np.maximum(on_circle.sum(axis=1), 1)
    roughness = np.sort(np.where(edged, np.abs(residuals), np.inf), axis=1)[:, _DIRECTIONS * 5 // 8]
    smooth = (roughness < 0.2 + 0.012 * radii[:, 0]) & (radii[:, 0] > 2.2)
    return Patches(circles + shifts, colors, visible, contrasts, (visible > 0.7) & smooth & ~lobed)


def _lit_alike(samples: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """(n, d) whether samples (n, d, 3) are their patch's colour (n, 3), brighter or darker."""
    along = np.einsum("ndc,nc->nd", samples, colors) / (np.einsum("nc,nc->n", colors, colors)[:, None] + 1)
    off = samples - along.clip(0.3, 2)[..., None] * colors[:, None]
    return np.einsum("ndc,ndc->nd", off, off) < 40.0**2
