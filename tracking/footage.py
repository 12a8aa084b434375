"""One pass over a clip's frames: its discs, measured; its background; its camera; and where its first shot ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..runs.compiled import compiled, read_only
from ..sim import Look
from ..video import Clip
from .background import background_of, colors_at, is_flat
from .blobs import with_blobs
from .camera import STILL_POSE, Camera, stabilised, warp_matrix
from .discs import (
    CERTAIN,
    CONTRAST,
    DISC_COLUMNS,
    FOREGROUND,
    LENGTHS,
    LIKELY,
    RADIUS,
    SCORE,
    SIGMA,
    SOFTNESS,
    VISIBLE,
    Detections,
    Detector,
    Hints,
    Point,
    X,
    Y,
)
from .edge import Scratch, is_clean, measure, scratch, uncovered_share
from .intrusion import measure_intrusions
from .network import halved
from .shots import ShotEnd, find_shot_end, thumbnails

_BLOCK_BYTES, _BLOCK_FRAMES = 32 << 20, 512  # the frames that are held at once
_SAMPLES = 9  # of the first block's frames make the background
_MOST_LOST = 0.3  # of the frames may have no pose


@dataclass(frozen=True, eq=False)
class Footage:
    """What a clip's frames show, in pixels that are `reduction` times the size of its own."""

    detections: Detections  # where each frame shows them
    poses: np.ndarray  # (T, 2) see `camera`
    background: np.ndarray  # (H, W, 3) uint8, stabilised
    reduction: int
    end: ShotEnd | None  # if the clip holds more than one shot
    unsteady: int | None = None  # the first frame that no pose explains, if many are so

    @property
    def stabilised(self) -> Detections:
        """The discs as the first frame's camera would have shown them."""
        found = self.detections
        if (self.poses == STILL_POSE).all():
            return found
        discs, poses = found.discs.copy(), self.poses[found.frames]
        discs[:, LENGTHS] *= abs(poses[:, :1])
        discs[:, X : Y + 1] = stabilised(found.centers, poses)
        discs[:, CONTRAST] = np.linalg.norm(found.colors - colors_at(self.background, discs), axis=1)
        return replace(found, discs=discs)


def watch(
    clip: Clip, detector: Detector, reduction: int, points: Sequence[Point] = (), look: Look | None = None
) -> Footage:
    """Read a clip at 1 / `reduction` of its size, a power of two, which `points` and `look` are in the pixels of.

    A `look` gives the background, and has every frame read; without one, reading stops where the first shot ends.
    """
    find, camera, work = detector.start(Hints(points, look, reduction)), Camera(), scratch()
    parts: list[Detections] = []
    poses, thumbs, end, own = [], np.empty((0, 0)), None, look
    featureless = look is not None and is_flat(look.background, 1.0)  # no camera's motion would show
    for frames in _blocks(clip, reduction):
        start = len(thumbs)
        thumbs = np.vstack([thumbs, thumbnails(frames)]) if start else thumbnails(frames)
        end = end or find_shot_end(thumbs[(recent := max(start - _BLOCK_FRAMES, 0)) :], recent)
        if end and end.frame == len(thumbs) - 1 < len(clip) - 1:
            end = None  # only the next frame tells a cut from a flash
        if end and look is None:
            if end.frame <= start and parts:
                break
            frames = frames[: max(end.frame - start, 1)]
        found = find(frames)
        poses.append(np.tile(STILL_POSE, (len(frames), 1)) if featureless else camera(frames, found))
        own = own or Look(_background(frames, found, poses[-1]), np.empty((0, 3), np.uint8), np.empty(0))
        # The background says what lies under an edge only while the camera holds still.
        still = (poses[-1] == STILL_POSE).all()
        backdrop = own.backdrop if still else np.zeros_like(own.backdrop)
        found = with_blobs(found, frames, look) if look is not None and still else found
        refit = look is None and not is_flat(own.background, 1.0)
        _measure_all(read_only(frames), read_only(backdrop), found.discs, found.starts, refit, work)
        measure_intrusions(read_only(frames), found.discs, found.starts, poses[-1])
        found.discs[:, SIGMA] = np.hypot(found.discs[:, SIGMA], camera.sigma)
        parts.append(found.where((found.discs[:, SCORE] > LIKELY / 2) | (found.discs[:, CONTRAST] > FOREGROUND)))
        if end and look is None:
            break
    assert own is not None
    stop = max(end.frame, 1) if end and look is None else len(clip)
    unsteady = camera.lost[0] if sum(frame < stop for frame in camera.lost) > _MOST_LOST * stop else None
    return Footage(
        Detections.joined(parts).until(stop), np.concatenate(poses)[:stop], own.background, reduction, end, unsteady
    )


def reduced(picture: np.ndarray, reduction: int) -> np.ndarray:
    for _ in range(reduction.bit_length() - 1):
        picture = halved(picture)
    return picture


def _blocks(clip: Clip, reduction: int) -> Iterator[np.ndarray]:
    """Blocks of about equal length, each of which overwrites the last."""
    width, height = (side // reduction for side in clip.size)
    most = min(max(_BLOCK_BYTES // (3 * width * height), _SAMPLES), _BLOCK_FRAMES)
    lengths = np.diff(np.linspace(0, len(clip), -(-len(clip) // most) + 1).astype(int))
    block, frames = np.empty((lengths.max(), height, width, 3), np.uint8), clip.frames()
    for length in lengths:
        for slot, frame in zip(block[:length], frames, strict=False):
            if reduction == 1:
                slot[...] = frame
            else:
                halved(reduced(frame, reduction // 2), slot)
        yield block[:length]


def _background(frames: np.ndarray, found: Detections, poses: np.ndarray) -> np.ndarray:
    """From a few frames at uneven steps, so that a periodic motion is not caught at one phase."""
    count = min(_SAMPLES, len(frames)) | 1
    times = ((np.arange(count) + np.arange(count) * 0.618 % 1) * len(frames) / count).astype(int)
    samples, circles = frames[times], []
    for sample, t in zip(samples, times, strict=True):
        discs = found.discs[found.rows(t)]
        discs = discs[discs[:, SCORE] > CERTAIN]
        radii = abs(poses[t, 0]) * (discs[:, RADIUS] + (discs[:, SOFTNESS] - 1).clip(0))
        circles.append(np.column_stack([stabilised(discs[:, : Y + 1], poses[t]), radii]))
        if (poses[t] != STILL_POSE).any():
            sample[...] = cv2.warpAffine(
                sample, warp_matrix(poses[t]), sample.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )
    return background_of(samples, circles)


@compiled
def _measure_all(
    frames: np.ndarray, backdrop: np.ndarray, discs: np.ndarray, starts: np.ndarray, refit: bool, work: Scratch
) -> None:
    """Fit every disc against the background: clean ones only to `refit`, and one that repeats only once."""
    last = np.empty((0, DISC_COLUMNS))  # the frame before, as the detector gave it
    for t in range(len(frames)):
        own = discs[starts[t] : starts[t + 1]]
        given, chosen = own.copy(), np.ones(len(own), np.bool_)
        for n in range(len(own)):
            chosen[n] = refit or not is_clean(own[n])
            for m in range(len(last)):
                if (
                    chosen[n]
                    and last[m, X] == own[n, X]
                    and last[m, Y] == own[n, Y]
                    and last[m, RADIUS] == own[n, RADIUS]
                ):
                    chosen[n] = False
                    for column in range(DISC_COLUMNS):
                        own[n, column] = discs[starts[t - 1] + m, column]
        measure(frames[t], backdrop, own, chosen, True, work)
        for n in range(len(own)):
            if chosen[n]:
                own[n, VISIBLE] = min(own[n, VISIBLE], uncovered_share(frames[t], backdrop, own[n]))
        last = given
