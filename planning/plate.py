"""The clean plate: the picture with no balls. Each pixel comes from the frames in which they are farthest from it."""

from collections.abc import Iterable

import cv2
import numpy as np

from ..tracking.camera import STILL_POSE, inverted, warp_matrix

_SAMPLES, _FARTHEST = 20, 5  # frames that are read, and those of them whose median is a pixel
_COVER = 1.3  # radii: nearer to a ball than this, a pixel may show its blur
_CELLS = 4  # to a radius: frames are chosen for cells of this size


def sample_frames(centers: np.ndarray) -> set[int]:
    """Spread evenly over both the time and the travel of centres (T, N, 2), so that a brief flight gets its share."""
    travel = np.cumsum(np.nansum(np.linalg.norm(np.diff(centers, axis=0, prepend=centers[:1]), axis=2), axis=1))
    progress = travel / max(travel[-1], 1e-9) + np.linspace(0, 1, len(travel))
    return set(np.searchsorted(progress, np.linspace(0, progress[-1], _SAMPLES)).clip(0, len(travel) - 1).tolist())


def clean_plate(samples: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]], radius: float) -> np.ndarray:
    """(H, W, 3) uint8 as the first frame's camera shows it, from samples of a frame, its pose, and its discs.

    Discs are rows of x, y and radius in that frame's pixels. What a ball always covers is inpainted.
    """
    frames, clearances = [], []
    for frame, pose, discs in samples:
        height, width, _ = frame.shape
        cell = max(radius / _CELLS, 1.0)
        grid = np.array([max(round(width / cell), 1), max(round(height / cell), 1)])
        xs, ys = ((np.arange(count) + 0.5) * side / count for count, side in zip(grid, (width, height), strict=True))
        if (pose != STILL_POSE).any():
            frame = cv2.warpAffine(frame, warp_matrix(pose), (width, height), borderMode=cv2.BORDER_REPLICATE)
        back = inverted(pose)
        places = (back[0] * (xs + 1j * ys[:, None]) + back[1]).astype(np.complex64)
        clearance = np.full(places.shape, 1e3, np.float32)
        for x, y, size in discs.tolist():
            np.minimum(clearance, (np.abs(places - complex(x, y)) - cell) / size, out=clearance)
        # What a moving camera left out is only better than a ball.
        outside = (np.minimum(places.real, places.imag) < 0) | (places.real > width) | (places.imag > height)
        frames.append(frame.copy())
        clearances.append(np.where(outside, np.minimum(clearance, _COVER + 0.01), clearance))
    order = np.argsort(-np.array(clearances), axis=0, kind="stable")[:_FARTHEST]
    clear = np.take_along_axis(np.array(clearances), order, axis=0) > _COVER
    order = np.where(clear, order, order[0]).astype(np.uint8)

    def enlarged(cells: np.ndarray) -> np.ndarray:
        return cv2.resize(cells, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)

    layers = np.empty((len(order), height, width, 3), np.uint8)
    for layer, chosen in zip(layers, order, strict=True):
        for index in np.unique(chosen):
            cv2.copyTo(frames[index], enlarged((chosen == index).view(np.uint8)), layer)
    for turn in range(len(layers)):  # an odd-even sort, which for so few is far quicker than `np.median`
        for low in range(turn % 2, len(layers) - 1, 2):
            layers[low], layers[low + 1] = cv2.min(layers[low], layers[low + 1]), cv2.max(layers[low], layers[low + 1])
    plate = layers[len(layers) // 2].copy()
    return plate if clear[0].all() else cv2.inpaint(plate, enlarged((~clear[0]).view(np.uint8)), 3, cv2.INPAINT_TELEA)


def as_seen(plate: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The plate as the frame with this pose shows it."""
    if (pose == STILL_POSE).all():
        return plate
    return cv2.warpAffine(plate, warp_matrix(inverted(pose)), plate.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
