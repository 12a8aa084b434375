"""Link detections into tracks, with the simulator as the linker's motion predictor."""

import numpy as np

from ..runs.compiled import compiled, inner, read_only
from ..sim.look import HIDDEN
from ..sim.scene import Physics, Scene
from ..tracking import EXTRA, MISSING, OUTSIDE, PART, SEEN, Detections, Tracks, link_frame
from ..tracking.discs import RADIUS
from .repair import ALL, Belief, blank_belief, correct, predict

_LONGEST_COVER = 10  # frames for which a caption excuses a ball's absence


def follow(detections: Detections, scene: Scene, unobserved: np.ndarray | None = None) -> Tracks:
    """Give identities to the detections, frame by frame. `unobserved` (T,) marks frames that hold nothing new."""
    frames, look = len(detections), scene.look
    tracks = Tracks(
        detections,
        owners=np.full(len(detections.discs), EXTRA),
        centers=np.empty((frames, scene.balls, 2)),
        status=np.empty((frames, scene.balls), np.int64),
    )
    _follow(
        detections.discs,
        detections.starts,
        np.zeros(frames, bool) if unobserved is None else np.array(unobserved, bool),
        look.balls,
        read_only(look.backdrop),
        blank_belief(scene.balls),
        scene.laws.physics,
        1 / scene.fps,
        scene.pixels_per_unit,
        tracks.owners,
        tracks.centers,
        tracks.status,
    )
    return tracks


def status_of(centers: np.ndarray, scene: Scene) -> np.ndarray:
    """(T, N) for centres (T, N, 2) in world units: NaN is a missing ball, unless it came or went by an open side."""
    found = np.isfinite(centers[..., 0])
    status, is_open = np.where(found, SEEN, MISSING), np.isinf(scene.laws.walls)
    if is_open.any():
        steps = np.nan_to_num(np.diff(centers, axis=0, prepend=centers[:1]))
        margins = np.concatenate([centers + steps, scene.world_size - centers - steps], axis=2)[..., is_open]
        leaving = margins.min(axis=2) < scene.laws.radii
        last = np.maximum.accumulate(np.where(found, np.arange(len(found))[:, None], -1))
        status[~found & ((last < 0) | leaving[last, np.arange(scene.balls)])] = OUTSIDE
    return status


@compiled
def _follow(
    discs: np.ndarray,
    starts: np.ndarray,
    unobserved: np.ndarray,
    balls: np.ndarray,
    backdrop: np.ndarray,
    belief: Belief,
    physics: Physics,
    dt: float,
    scale: float,
    owners: np.ndarray,
    centers: np.ndarray,
    status: np.ndarray,
) -> None:
    count, size = len(balls), (float(backdrop.shape[1]), float(backdrop.shape[0]))
    predictions, reach, measured = np.empty((3, count, 2)), np.empty(count), np.empty((count, 2))
    gone = np.zeros(count, np.int64)
    for n in range(count):  # a ball may not have come in yet
        gone[n] = not np.isfinite(physics.walls[0] + physics.walls[1] + physics.walls[2] + physics.walls[3])
    for t in range(len(centers)):
        predict(belief, dt, physics)
        for n in range(count):
            for account in range(3):
                for axis in range(2):
                    predictions[account, n, axis] = np.nan if gone[n] else belief.xs[account, n, axis] * scale
            step = np.sqrt(belief.v[n, 0] ** 2 + belief.v[n, 1] ** 2) * dt * scale
            reach[n] = (
                balls[n, 0] * (1 if belief.known[n] and belief.age[n] == 0 else 2) + min(step, 4 * balls[n, 0]) / 2
            )
        first, last = starts[t], starts[t] if unobserved[t] else starts[t + 1]
        link_frame(discs[first:last], balls, backdrop, predictions, reach, owners[first:last], centers[t], status[t])
        for d in range(last, starts[t + 1]):
            owners[d] = PART
        for d in range(first, last):
            ball, radius = owners[d], discs[d, RADIUS]
            if ball >= 0:
                # Beyond an open side so little shows that a centre is a guess, or the ball looks like a small one.
                inset = 1.3 * radius if radius < 0.7 * balls[ball, 0] else -0.3 * balls[ball, 0]
                gone[ball] = _is_out(centers[t, ball], inset, size, physics, scale)
        for n in range(count):
            if status[t, n] == MISSING and not unobserved[t]:
                gone[n] |= _is_out(predictions[ALL, n], 0.4 * balls[n, 0], size, physics, scale)
            covered = status[t, n] == MISSING and belief.age[n] < _LONGEST_COVER
            if gone[n] or unobserved[t] or (covered and _is_covered(predictions[ALL, n], balls[n, 0], backdrop)):
                status[t, n], centers[t, n, 0], centers[t, n, 1] = OUTSIDE, np.nan, np.nan
            measured[n, 0], measured[n, 1] = centers[t, n, 0] / scale, centers[t, n, 1] / scale
        correct(belief, measured, dt, physics)


@inner
def _is_covered(center: np.ndarray, radius: float, backdrop: np.ndarray) -> bool:
    """Whether a caption hides most of a ball's middle."""
    hidden = 0
    for n in range(9):
        x, y = center[0] + 0.5 * radius * (n % 3 - 1), center[1] + 0.5 * radius * (n // 3 - 1)
        if 0 <= x < backdrop.shape[1] and 0 <= y < backdrop.shape[0]:
            hidden += backdrop[int(y), int(x), 3] == HIDDEN
    return hidden > 5


@inner
def _is_out(center: np.ndarray, inset: float, size: tuple[float, float], physics: Physics, scale: float) -> bool:
    """Whether a centre, in pixels, is within `inset` of a border that has no wall, or beyond it."""
    for axis in range(2):
        if center[axis] < inset and physics.walls[axis] * scale < -abs(inset):
            return True
        if center[axis] > size[axis] - inset and physics.walls[axis + 2] * scale > size[axis] + abs(inset):
            return True
    return False
