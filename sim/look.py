"""What a clip looks like, in pixels."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import cv2
import numpy as np

HIDDEN = 255


@dataclass(frozen=True, eq=False)
class Look:
    """A static background and the balls on it. Pixel (i, j) covers [j, j+1) x [i, i+1); y points down."""

    background: np.ndarray  # (H, W, 3) uint8 RGB
    colors: np.ndarray  # (N, 3) uint8 RGB
    radii: np.ndarray  # (N,) drawn radii, pixels
    softness: float = 1.0  # pixels over which a ball's edge fades; 1 is plain anti-aliasing
    threshold: float = 45.0  # RGB distance from the background at which a pixel is foreground
    overlay: np.ndarray | None = None  # (H, W) bool: captions and the like, which say nothing about the balls
    hollow: bool = False  # the balls are rings, or have markings; scene files record it, and nothing depends on it

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.background.shape[1], self.background.shape[0]

    @cached_property
    def backdrop(self) -> np.ndarray:
        """(H, W, 4) uint8: the background, then HIDDEN under the overlay and elsewhere an addition to the threshold.

        That addition grows with the background's own edges, where compression and camera shake leave most noise.
        """
        channels = cv2.split(self.background)
        ranges = (cv2.morphologyEx(channel, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for channel in channels)
        margin = np.minimum(reduce(np.maximum, ranges) // 2, 40)
        if self.overlay is not None:
            margin[self.overlay] = HIDDEN
        return cv2.merge([*channels, margin])

    @cached_property
    def balls(self) -> np.ndarray:
        """(N, 4): each ball's radius, R, G and B."""
        return np.ascontiguousarray(np.column_stack([self.radii, self.colors]), float)

    def hides(self, center: np.ndarray, radius: float) -> bool:
        """Whether a good part of a ball there is under the overlay, or out of the picture."""
        if min(*center, *(self.size - center)) < 0.3 * radius:
            return True
        left, top, right, bottom = np.maximum([*(center - radius), *(center + radius + 1)], 0).astype(int)
        return self.overlay is not None and self.overlay[top:bottom, left:right].sum() > 0.3 * radius**2

    def resized(self, size: tuple[int, int]) -> Look:
        """The same look in a picture of another width and height."""
        scale = size[0] / self.size[0]
        overlay = self.overlay
        if overlay is not None:
            overlay = cv2.resize(overlay.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.25
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        return replace(
            self,
            background=cv2.resize(self.background, size, interpolation=method),
            radii=self.radii * scale,
            softness=max(self.softness * scale, 1.0),
            overlay=overlay,
        )
