"""A camera that drifts, shakes, turns about its axis or zooms, found by aligning the background's edges.

A pose is two complex numbers (a, b). It takes the point z = x + iy of a frame to its *stabilised* place a z + b, where
the first frame shows the same part of the scene.
"""

import cv2
import numpy as np

from .discs import ARC, COVERED, LIKELY, RADIUS, SCORE, Detections
from .network import halved

STILL_POSE = (1 + 0j, 0j)
_MOST_SIDE = 400  # pixels: frames are halved to this before they are aligned
_CELLS = 20  # along each side; each gives its sharpest point, and so one vote
_LEAST_SLOPE, _FEWEST_POINTS = 1.0, 12  # levels a pixel; with fewer such points, no motion would show
_SLACK, _NOISE = 0.25, 0.6  # pixels, and levels: a point matches if it is off by no more than these explain
_PROBES = 4  # frames of a block that must match the key frame for the camera to count as still
_MATCHED, _LOST = 0.6, 0.25  # shares of the points: enough to keep a key frame, and too few to trust a pose
_SHARP_SLOPE = 5.0  # levels a pixel: a sharper point is no noise
_LEAST_GAIN = 0.15  # the share of points that motion must match beyond those that stillness does
_OPEN = 0.01  # a motion that the points fix this much less than the best is left as it was
_POSE_SIGMA = 0.05  # pixels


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
    """Follows one clip's camera, a block of frames at a time.

    `lost` lists the frames that no pose explains. `sigma` is the standard deviation, in pixels, of the last block's
    poses: what a background of parallel lines leaves open is taken to shake as much as the rest.
    """

    def __init__(self) -> None:
        self.lost: list[int] = []
        self.time, self.moving, self.sigma = 0, False, 0.0
        self.pose, self.step = np.array(STILL_POSE), 0j  # from the key frame to the latest one, and its usual shift
        self.key: _KeyFrame | None = None
        self.sharp = 1.0  # the share of its sharp points that the latest frame matched

    def __call__(self, frames: np.ndarray, found: Detections) -> np.ndarray:
        """Poses (t, 2) for frames (t, H, W, 3), whose discs are no part of the background."""
        short, long = sorted(frames.shape[1:3])
        level = max(int(min(np.ceil(np.log2(long / _MOST_SIDE)), np.log2(short / _CELLS))), 0)

        def view(t: int) -> tuple[np.ndarray, np.ndarray]:
            discs = found.discs[found.rows(t)]
            # Even a doubtful disc is left out if it is round: on a plain ground it would outvote the background.
            maybe = (discs[:, SCORE] > LIKELY / 2) | ((discs[:, ARC] > COVERED) & (discs[:, RADIUS] < short / 8))
            return _edges(frames[t], level), discs[maybe, : RADIUS + 1] / 2**level

        start, self.time = self.time, self.time + len(frames)
        self.key = key = self.key or _KeyFrame(*view(0), np.array(STILL_POSE))
        probes = np.linspace(len(frames) - 1, 0, _PROBES, endpoint=False).astype(int)
        off = (
            key.matched(picture, key.clear_of(own, self.pose), self.pose)[0] < _MATCHED
            for picture, own in map(view, probes)
        )
        # The last frame counts alone: a late bump leaves its mark on no other.
        if not self.moving and (len(key.points) < _FEWEST_POINTS or not (next(off) or sum(off) > 1)):
            return np.tile(STILL_POSE, (len(frames), 1))
        poses, gains = np.empty((len(frames), 2), complex), np.empty(len(frames))
        for t in range(len(frames)):
            key, gains[t] = self._follow(key, *view(t), start + t)
            poses[t] = _composed(key.pose, inverted(self.pose)) * (1, 2**level)
        self.moving = self.moving or bool(max(np.quantile(gains, 0.8), gains[-2:].min()) > _LEAST_GAIN)
        if not self.moving:  # it was noise or shadows that changed
            self.key, self.pose, self.step = _KeyFrame(*view(len(frames) - 1), self.key.pose), np.array(STILL_POSE), 0j
            return np.tile(STILL_POSE, (len(frames), 1))
        self.key, shake = key, np.std(np.diff(poses[:, 1], prepend=poses[0, 1]))
        self.sigma = float(_POSE_SIGMA * 2**level + abs(key.blind) * shake)
        return poses

    def _follow(self, key: _KeyFrame, picture: np.ndarray, circles: np.ndarray, time: int) -> tuple[_KeyFrame, float]:
        """Set `pose` for the next frame. Returns the key frame, which is this one if the last has grown unlike it, and
        the share of points that the pose matches beyond those that stillness does."""
        guess = self.pose + np.array([0, self.step])
        clear = key.clear_of(circles, guess)
        share, sharp = key.matched(picture, clear, pose := key.aligned(picture, clear, guess))
        if sharp < max(_MATCHED, self.sharp - _LEAST_GAIN):  # a jolt, beyond the reach of the gradient
            jolted = key.aligned(picture, clear, key.shifted(picture))
            if (shares := key.matched(picture, clear, jolted))[0] > share + _LEAST_GAIN / 2:
                pose, (share, sharp) = jolted, shares
        self.sharp = sharp
        self.lost += [time] * bool(sharp < _LOST)
        pose = self.pose if share < _LOST else pose
        self.pose, self.step = pose, (self.step + key.visible((pose - self.pose) @ [key.middle, 1])) / 2
        gain = share - key.matched(picture, clear, np.array(STILL_POSE))[0]
        if share < _MATCHED:
            key, self.pose = _KeyFrame(picture, circles, _composed(key.pose, inverted(pose))), np.array(STILL_POSE)
        return key, gain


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
        self.sharp = abs(slopes) > _SHARP_SLOPE
        turning = np.conj(slopes) * (self.points - self.middle) / abs(self.middle)
        self.jacobian = np.column_stack([turning.real, -turning.imag, slopes.real, slopes.imag]) / self.slack[:, None]
        (weakest, strongest), ways = np.linalg.eigh(self.jacobian[:, 2:].T @ self.jacobian[:, 2:])
        self.blind = complex(*ways[:, 0]) * (weakest < _OPEN * strongest)  # the direction of a floor's line, or 0

    def clear_of(self, circles: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """(n,) the points that a frame's circles leave bare. Here a pose leads from the key frame to that one."""
        return _are_clear(pose[0] * self.points + pose[1], circles)

    def _misses(self, picture: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """(n,) in units of each point's slack; huge outside the picture."""
        places = (
            (pose[0] * self.points + pose[1] - (0.5 + 0.5j)).astype(np.complex64).view(np.float32).reshape(1, -1, 2)
        )
        seen = cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderValue=1e6)[0]  # type: ignore[call-overload]
        return (seen - self.values) / self.slack

    def matched(self, picture: np.ndarray, clear: np.ndarray, pose: np.ndarray) -> tuple[float, float]:
        """The share of the `clear` points that are where the pose puts them, and that of the sharp ones among them."""
        hits = abs(self._misses(picture, pose)) < 1 if clear.any() else clear
        among = (hits[clear], hits[clear & self.sharp])
        share, sharp = (np.count_nonzero(own) / len(own) if len(own) >= _FEWEST_POINTS else 1.0 for own in among)
        return share, sharp

    def aligned(self, picture: np.ndarray, clear: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """The pose that matches most points, by Gauss-Newton steps from a guess, with ever less regard for outliers."""
        for scale in (8, 3, 1, 1) if clear.sum() >= _FEWEST_POINTS else ():
            misses = self._misses(picture, pose)
            weighted = self.jacobian.T * (clear / (1 + (misses / scale) ** 2) ** 2)
            normal = weighted @ self.jacobian
            # Where a shift explains as much as a turn or a zoom, it is the shift.
            normal += (_OPEN * normal.trace() + 1e-9) * np.diag([1, 1, _OPEN, _OPEN])
            turn, shift = np.linalg.solve(normal, weighted @ misses).view(complex)
            turn /= abs(self.middle)
            pose = _composed(pose, np.array([1 - turn, turn * self.middle - self.visible(shift)]))
        return pose

    def shifted(self, picture: np.ndarray) -> np.ndarray:
        """The pose of the whole-pixel shift that best fits a picture, however far."""
        from skimage.registration import phase_cross_correlation

        down, across = phase_cross_correlation(self.picture, picture, normalization=None)[0]
        return np.array([1, -self.visible(complex(across, down))])

    def visible(self, shift: complex) -> complex:
        """The part of a shift that the points would show."""
        return shift - self.blind * (shift * self.blind.conjugate()).real
