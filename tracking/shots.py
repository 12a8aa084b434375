"""Where a clip's first shot ends: at a cut, a fade or a title card."""

from typing import NamedTuple

import numpy as np

_SAMPLES = 16  # along each side of a thumbnail
_CUT_LEVELS, _CUT_RATIO = 12.0, 4.0  # a cut changes most of the picture by this much, and so many times its neighbours'
_ALIKE = 0.7  # the correlation of two frames that show one scene, in whatever light
_FADED, _FADE_LEVELS = 0.4, 25.0  # a fade leaves this share of the contrast, and shifts most of the picture this far
_FLICKER = 1.4  # the most gain of light
_STEADY_LEVELS = 0.5  # a frame: a slower change is no part of a fade
_CARD_LEVELS = 3.0  # most of a title card is within this of one colour


class ShotEnd(NamedTuple):
    frame: int  # the first that is not in the shot
    cause: str  # "a cut", "a fade" or "a title card"
    resume: int  # where the next shot may start


def thumbnails(frames: np.ndarray) -> np.ndarray:
    """(t, n) float32 brightness at a grid of points of frames (t, H, W, 3)."""
    down, across = (max(side // _SAMPLES, 1) for side in frames.shape[1:3])
    grid = frames[:, down // 2 :: down, across // 2 :: across]
    return (grid[..., 0] + grid[..., 1].astype(np.float32) + grid[..., 2]).reshape(len(frames), -1) / 3


def find_shot_end(thumbs: np.ndarray, first: int = 0) -> ShotEnd | None:
    """From the thumbnails of a clip's frames from `first` on; None if they are all one shot."""
    if (abs(thumbs - thumbs[0]) > _CUT_LEVELS / 2).sum(axis=1).max() < thumbs.shape[1] / 2:
        return None
    end = min(filter(None, (_cut(thumbs), _fade(thumbs, first == 0))), default=None)
    return end and ShotEnd(first + end.frame, end.cause, first + end.resume)


def _cut(thumbs: np.ndarray) -> ShotEnd | None:
    """A change that stands alone: a pan goes on, and a flash is undone."""
    changes = np.pad(np.median(abs(np.diff(thumbs, axis=0)), axis=1), 1)
    sudden = changes[1:-1] > np.maximum(_CUT_RATIO * np.maximum(changes[:-2], changes[2:]), _CUT_LEVELS)
    for frame in (1 + np.flatnonzero(sudden)).tolist():
        before, after = (thumbs[t] - thumbs[t].mean() for t in (frame - 1, frame))
        # On a plain ground only the balls correlate, so a flicker is told by changing all of it alike, and not greatly.
        low, high = sorted(np.median(thumbs[frame - 1 : frame + 1], axis=1))
        if (
            high < _FLICKER * low + _FADE_LEVELS
            and np.median(abs(after - before - np.median(after - before))) < _CARD_LEVELS
        ):
            continue
        if before @ after <= _ALIKE * np.linalg.norm(before) * np.linalg.norm(after):
            still = np.ptp(thumbs[frame : frame + _SAMPLES], axis=0).max() < _CUT_LEVELS
            plain = np.median(abs(after - np.median(after))) < _CARD_LEVELS
            return ShotEnd(frame, "a title card" if still and plain else "a cut", frame)
    return None


def _fade(thumbs: np.ndarray, opening: bool) -> ShotEnd | None:
    """The picture sinks steadily into one colour, or in a clip's `opening` rises out of one."""
    levels, contrasts = np.median(thumbs, axis=1), thumbs.std(axis=1)
    slopes = np.diff(levels)
    ways = np.sign(slopes) * (abs(slopes) > _STEADY_LEVELS)
    edges = np.flatnonzero(np.diff(ways, prepend=np.nan, append=np.nan))
    for first, last in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        if ways[first] and last - first > 1 and abs(levels[last] - levels[first]) > _FADE_LEVELS:
            if contrasts[last] <= _FADED * contrasts[first] and contrasts[: first + 1].max() > _CARD_LEVELS:
                return ShotEnd(first + 1, "a fade", last)
            if opening and contrasts[: first + 1].max() < _FADED * contrasts[last]:
                return ShotEnd(0, "a fade", last)
    return None
