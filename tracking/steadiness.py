"""Whether a clip's background stands still, as the tracker needs."""

import cv2
import numpy as np

from ..sim.look import Look
from .background import difference, disc_mask
from .prepare import lit_runs

_MOVED_SHARE = 0.02  # of the picture outside the balls
_MOST_DRIFT = 1.2  # pixels


def background_moves(frames: np.ndarray, circles: list[np.ndarray], look: Look) -> bool:
    """Whether many frames differ from the background in many places that none of their `circles` explains."""
    backdrops = (backdrop for run, backdrop in lit_runs(frames, look) for _ in run)
    shares = []
    for frame, backdrop, balls in zip(frames, backdrops, circles, strict=True):
        change = cv2.subtract(difference(frame, cv2.cvtColor(backdrop, cv2.COLOR_RGBA2RGB)), backdrop[..., 3] // 2)
        shares.append(((change > 30) & (disc_mask(frame.shape, balls, 3, 1.4) == 0)).mean())
    bare = disc_mask(look.background.shape, np.vstack([circles[0], circles[-1]]), 6, 1.4) == 0
    return bool(np.quantile(shares, 0.7) > _MOVED_SHARE) or _drift(frames[0], frames[-1], bare) > _MOST_DRIFT


def _drift(first: np.ndarray, last: np.ndarray, bare: np.ndarray) -> float:
    """The shift in pixels that explains most of the change between two frames where they are `bare`; else 0."""
    a, b = (cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (0, 0), 2) for frame in (first, last))
    stride = 1 + min(bare.shape) // 100
    slopes = [cv2.Sobel(cv2.addWeighted(a, 0.5, b, 0.5, 0), cv2.CV_16S, *axis) for axis in ((1, 0), (0, 1))]
    across, down, a, b = (
        values[::stride, ::stride][bare[::stride, ::stride]].astype(float) for values in (*slopes, a, b)
    )
    if len(a) < 100:
        return 0.0
    design = np.column_stack([across / 8, down / 8, a, np.ones_like(a)])  # the last two allow for a change of light
    solution = np.linalg.lstsq(design, b - a)[0]
    explained = np.var(design[:, :2] @ solution[:2]) > np.var(b - a - design @ solution) + 1
    return float(np.hypot(*solution[:2])) * bool(explained)
