"""A camera that drifts, shakes, turns about its axis or zooms, found by aligning the background's edges.

A pose is two complex numbers (a, b). It takes the point z = x + iy of a frame to its *stabilised* place a z + b, where
the first frame shows the same part of the scene.
"""

import cv2
import numpy as np

from .discs import LIKELY, RADIUS, SCORE, Detections
from .network import halved

STILL_POSE = (1 + 0j, 0j)
_MOST_SIDE = 400  # pixels: frames are halved to this before they are aligned
_CELLS = 20  # along each side; each gives its sharpest point, and so one vote
_LEAST_SLOPE, _FEWEST_POINTS = 1.0, 12  # levels a pixel; with fewer such points, no motion would show
_SLACK, _NOISE = 0.25, 0.6  # pixels, and levels: a point matches if it is off by no more than these explain
_PROBES = 6  # frames of a block that must match the key frame for the camera to count as still
_MATCHED, _LOST = 0.6, 0.25  # shares of the points: enough to keep a key frame, and too few to trust a pose
_LEAST_GAIN = 0.1  # the share of points that motion must match beyond those that stillness does


def stabilised(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Points (..., 2) of frames whose poses broadcast against them."""
    z = poses[..., 0] * (points[..., 0] + 1j * points[..., 1]) + poses[..., 1]
    return np.stack([z.real, z.imag], axis=-1)


def inverted(poses: np.ndarray) -> np.ndarray:
    return np.stack([1 / poses[..., 0], -poses[..., 1] / poses[..., 0]], axis=-1)


def warp_matrix(pose: np.ndarray) -> np.ndarray:
    """The pose as OpenCV takes it, which counts from the middle of the first pixel."""
    a, b = pose[0], pose[1] + (pose[0] - 1) * (0.5 + 0.5j)
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


class Camera:
    """Follows one clip's camera, a block of frames at a time. `lost` lists the frames that no pose explains."""

    def __init__(self) -> None:
        self.lost: list[int] = []
        self.time, self.moving = 0, False
        self.pose, self.step = np.array(STILL_POSE), 0j  # from the key frame to the latest one, and its last change
        self.key: _KeyFrame | None = None

    def __call__(self, frames: np.ndarray, found: Detections) -> np.ndarray:
        """Poses (t, 2) for frames (t, H, W, 3), whose discs are no part of the background."""
        level = max(int(np.ceil(np.log2(max(frames.shape[1:3]) / _MOST_SIDE))), 0)

        def view(t: int) -> tuple[np.ndarray, np.ndarray]:
            discs = found.discs[found.rows(t)]
            return _edges(frames[t], level), discs[discs[:, SCORE] > LIKELY, : RADIUS + 1] / 2**level

        poses, key = np.tile(STILL_POSE, (len(frames), 1)), self.key or _KeyFrame(*view(0), np.array(STILL_POSE))
        if not self.moving and len(key.points) >= _FEWEST_POINTS:
            probes = np.unique(np.linspace(len(frames) - 1, 0, _PROBES, endpoint=False).astype(int))
            self.moving = sum(key.matched(*view(t), self.pose) < _MATCHED for t in probes) > 1
        if self.moving:
            for t in range(len(frames)):
                key = self._follow(key, *view(t), self.time + t)
                poses[t] = _composed(key.pose, inverted(self.pose)) * (1, 2**level)
        self.key, self.time = key, self.time + len(frames)
        return poses

    def _follow(self, key: "_KeyFrame", picture: np.ndarray, circles: np.ndarray, time: int) -> "_KeyFrame":
        """Set `pose` for the next frame. Returns the key frame, which is this one if the last has grown unlike it."""
        pose, share = key.align(picture, circles, self.pose + np.array([0, self.step]))
        if share < _MATCHED:  # a jolt, beyond the reach of the gradient
            from skimage.registration import phase_cross_correlation

            down, across = phase_cross_correlation(picture, key.picture, normalization=None)[0]
            jolted = key.align(picture, circles, np.array([self.pose[0], across + 1j * down]))
            pose, share = max((pose, share), jolted, key=lambda fit: fit[1])
        if (not self.step and share < key.matched(picture, circles, self.pose) + _LEAST_GAIN) or share < _LOST:
            pose = self.pose
        self.lost += [time] * bool(share < _LOST)
        self.pose, self.step = pose, pose[1] - self.pose[1]
        if share < _MATCHED:
            key, self.pose = _KeyFrame(picture, circles, _composed(key.pose, inverted(pose))), np.array(STILL_POSE)
        return key


def _composed(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    return np.array([outer[0] * inner[0], outer[0] * inner[1] + outer[1]])


def _edges(frame: np.ndarray, level: int) -> np.ndarray:
    """(h, w) float32 brightness without its finest noise, and without the slow changes of light."""
    gray = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    for _ in range(level):
        gray = halved(gray)
    smooth = cv2.GaussianBlur(gray.astype(np.float32), (5, 5), 1)
    return smooth - cv2.blur(smooth, (13, 13))


def _are_clear(points: np.ndarray, circles: np.ndarray) -> np.ndarray:
    """(n,) whether points are away from the circles (m, 3), and from the shadows beside them."""
    return (abs(points[:, None] - (circles[:, 0] + 1j * circles[:, 1])) > 1.5 * circles[:, 2] + 8).all(axis=1)


class _KeyFrame:
    """The sharpest points of a frame's background, which later frames are aligned with (Lucas and Kanade, 1981)."""

    def __init__(self, picture: np.ndarray, circles: np.ndarray, pose: np.ndarray) -> None:
        self.picture, self.pose, (height, width) = picture, pose, picture.shape
        across, down = (cv2.Sobel(picture, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
        rows, columns = max(height // _CELLS, 4), max(width // _CELLS, 4)
        power = (across**2 + down**2)[: height // rows * rows, : width // columns * columns]
        cells = (
            power.reshape(height // rows, rows, -1, columns).swapaxes(1, 2).reshape(height // rows, -1, rows * columns)
        )
        i, j = np.nonzero(cells.max(axis=2) > _LEAST_SLOPE**2)
        best = cells[i, j].argmax(axis=1)
        y, x = i * rows + best // columns, j * columns + best % columns
        clear = _are_clear(x + 1j * y, circles)
        y, x = y[clear], x[clear]
        self.points, self.values, slopes = x + 0.5 + 1j * (y + 0.5), picture[y, x], across[y, x] + 1j * down[y, x]
        self.slack, self.middle = _SLACK * abs(slopes) + _NOISE, (width + 1j * height) / 2
        turning = np.conj(slopes) * (self.points - self.middle) / abs(self.middle)
        self.jacobian = np.column_stack([turning.real, -turning.imag, slopes.real, slopes.imag]) / self.slack[:, None]

    def _misses(self, picture: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """(n,) in units of each point's slack; NaN outside the picture."""
        places = (
            (pose[0] * self.points + pose[1] - (0.5 + 0.5j)).astype(np.complex64).view(np.float32).reshape(1, -1, 2)
        )
        seen = cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderValue=np.nan)[0]  # type: ignore[call-overload]
        return (seen - self.values) / self.slack

    def matched(self, picture: np.ndarray, circles: np.ndarray, pose: np.ndarray) -> float:
        """The share of the points that are where `pose`, from this frame to that one, puts them."""
        clear = _are_clear(pose[0] * self.points + pose[1], circles)
        return float(np.mean(abs(self._misses(picture, pose)[clear]) < 1)) if clear.sum() >= _FEWEST_POINTS else 1.0

    def align(self, picture: np.ndarray, circles: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, float]:
        """The pose that matches most points, by Gauss-Newton steps from a guess; and the share that it matches."""
        clear = _are_clear(pose[0] * self.points + pose[1], circles)
        for scale in (4, 2, 1, 1, 1) if clear.sum() >= _FEWEST_POINTS else ():
            misses = np.nan_to_num(self._misses(picture, pose), nan=1e3)
            weighted = self.jacobian.T * (clear / (1 + (misses / scale) ** 2) ** 2)
            normal = weighted @ self.jacobian
            # The damping holds still what the edges leave open, such as a slide along a floor's line.
            turn, shift = np.linalg.solve(normal + (1 + 0.003 * np.trace(normal)) * np.eye(4), weighted @ misses).view(
                complex
            )
            turn /= abs(self.middle)
            pose = _composed(pose, np.array([1 - turn, turn * self.middle - shift]))
        return pose, self.matched(picture, circles, pose)
