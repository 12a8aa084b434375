"""Under a given look: patches of a ball's colour that no disc explains, such as a copy that is huge or not round."""

import cv2
import numpy as np

from ..runs.compiled import compiled, read_only
from ..sim import Look
from ..sim.look import HIDDEN
from .colors import SAME_COLOR, pixel, squared_distance
from .discs import CERTAIN, LIKELY, RADIUS, SCORE, SOFTNESS, Detections, X, Y

_LEAST_AREA = 0.6  # of the smallest ball's


def with_blobs(found: Detections, frames: np.ndarray, look: Look) -> Detections:
    """Add, for each such patch of frames (t, H, W, 3), a sure but vaguely placed disc of the same area."""
    radius = look.radii.min()
    stride, least = max(int(radius / 2), 1), _LEAST_AREA * np.pi * radius**2
    marks = np.zeros((len(frames), frames.shape[1] // stride, frames.shape[2] // stride), np.uint8)
    _mark(read_only(frames), read_only(look.backdrop), look.balls.copy(), found.discs, found.starts, stride, marks)
    blobs: list[list[tuple]] = [[] for _ in frames]
    # These are extras beside the detector's balls, and never stand in for the detector.
    for t in np.intersect1d(np.flatnonzero(marks.any(axis=(1, 2))), found.frames):
        _, _, stats, centers = cv2.connectedComponentsWithStats(marks[t])
        for area, (x, y) in zip(stats[1:, cv2.CC_STAT_AREA] * stride**2, centers[1:], strict=True):
            if area > least:
                size = np.sqrt(area / np.pi)
                blobs[t].append(((x + 0.5) * stride, (y + 0.5) * stride, size, (1 + CERTAIN) / 2, stride / 2, 1))
    if not any(blobs):
        return found
    new = Detections.of(blobs)
    order = np.argsort(np.append(found.frames, new.frames), kind="stable")
    return Detections(np.vstack([found.discs, new.discs])[order], found.starts + new.starts)


@compiled
def _mark(
    frames: np.ndarray,
    backdrop: np.ndarray,
    balls: np.ndarray,
    discs: np.ndarray,
    starts: np.ndarray,
    stride: int,
    marks: np.ndarray,
) -> None:
    for t in range(len(frames)):
        frame = frames[t]
        for i in range(marks.shape[1]):
            for j in range(marks.shape[2]):
                y, x = i * stride + stride // 2, j * stride + stride // 2
                color = pixel(frame, y, x)
                if squared_distance(color, pixel(backdrop, y, x)) < SAME_COLOR**2 or backdrop[y, x, 3] == HIDDEN:
                    continue
                for n in range(len(balls)):
                    if squared_distance(color, (balls[n, 1], balls[n, 2], balls[n, 3])) < (SAME_COLOR / 2) ** 2:
                        marks[t, i, j] = 1
                for d in range(starts[t], starts[t + 1]):
                    reach = 1.1 * discs[d, RADIUS] + discs[d, SOFTNESS] + 1
                    if discs[d, SCORE] > LIKELY / 2 and (x - discs[d, X]) ** 2 + (y - discs[d, Y]) ** 2 < reach**2:
                        marks[t, i, j] = 0
