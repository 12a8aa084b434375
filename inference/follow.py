"""Link detections into tracks, with the simulator as the linker's motion predictor."""

from typing import NamedTuple

import numpy as np

from ..runs.compiled import compiled, inner, read_only
from ..sim.look import HIDDEN, Look
from ..sim.scene import OPEN_WALLS, Physics, Scene
from ..tracking import CLUTTER, EXTRA, MISSING, OUTSIDE, SEEN, WRONG_COLOR, Footage, Tracks
from ..tracking.background import colors_at
from ..tracking.colors import SAME_COLOR, disc_color, pixel_near, squared_distance
from ..tracking.discs import (
    ARC,
    BLUE,
    CERTAIN,
    CONTRAST,
    COVERED,
    FOREGROUND,
    LARGEST,
    LIKELY,
    RADIUS,
    RED,
    SCORE,
    SMALLEST,
    VISIBLE,
    X,
    Y,
)
from ..tracking.link import BALL, DOUBTFUL, IGNORED, LEARNING_RATE, NEAR, match, resemble
from ..tracking.roster import Roster
from .repair import ALL, FREE, WALLS, Belief, blank_belief, correct, predict

_OUT = 0.3  # radii: a centre this far beyond an open side is a guess
_NO_EDGE = 0.1  # of a disc's outline


class _Clip(NamedTuple):
    """The linker's input, in stabilised pixels."""

    discs: np.ndarray
    starts: np.ndarray
    ranks: np.ndarray
    resumes: np.ndarray  # (D,) the ball whose tracklet starts at each disc, or -1
    grounds: np.ndarray
    backdrop: np.ndarray
    poses: np.ndarray
    durations: np.ndarray  # (T,) seconds since the frame before
    scale: float  # pixels in a world unit


def follow(
    footage: Footage, scene: Scene, durations: np.ndarray, unobserved: np.ndarray, roster: Roster | None
) -> Tracks:
    """Give identities to the discs, frame by frame. `unobserved` (T,) marks frames that hold nothing new.

    A `roster` says which discs are balls. Under laws fitted to the clip it also says when each ball comes in, and a
    ball's look may then change slowly.
    """
    found, look, frames = footage.stabilised, scene.look, len(footage.poses)
    ranks = _ranks(found.discs, look) if roster is None else roster.ranks
    # Where a ball has faded away, the detector's last doubtful disc may linger, with no contrast and no edge.
    faded = (found.discs[:, [CONTRAST, ARC, SCORE]] < (FOREGROUND, _NO_EDGE, CERTAIN)).all(axis=1)
    ranks = np.where(unobserved[found.frames] | faded, IGNORED, ranks)
    arrivals, resumes = np.full(scene.balls, -1), np.full(len(ranks), -1)
    for n, ball in enumerate(roster.balls if roster is not None and scene.origin == "fitted" else ()):
        arrivals[n], resumes[[piece.rows[0] for piece in ball]] = ball[0].rows[0], n
    tracks = Tracks(
        footage.detections,
        owners=np.where(ranks == BALL, EXTRA, CLUTTER),
        centers=np.full((frames, scene.balls, 2), np.nan),
        status=np.empty((frames, scene.balls), np.int64),
        hidden=np.zeros((frames, scene.balls), bool),
        poses=footage.poses,
    )
    grounds, backdrop = colors_at(look.background, found.centers), read_only(look.backdrop)
    clip = _Clip(
        found.discs, found.starts, ranks, resumes, grounds, backdrop, footage.poses, durations, scene.pixels_per_unit
    )
    outputs = tracks.owners, tracks.centers, tracks.status, tracks.hidden
    _follow(clip, look.balls.copy(), arrivals, blank_belief(scene.balls), scene.laws.physics, outputs)
    tracks.status[unobserved] = OUTSIDE
    return tracks


def _ranks(discs: np.ndarray, look: Look) -> np.ndarray:
    """(D,) under a given look, from each disc alone."""
    radii, scores = discs[:, RADIUS], discs[:, SCORE]
    sure = (radii > SMALLEST * look.radii.min()) & (radii < LARGEST * look.radii.max()) & (scores > CERTAIN)
    colored = np.linalg.norm(discs[:, None, RED : BLUE + 1] - look.colors, axis=2).min(axis=1) < SAME_COLOR / 2
    copy = colored & (radii > COVERED * look.radii.min()) & (scores > LIKELY / 2)  # however large or misshapen
    x, y = discs[:, : Y + 1].clip(0, np.subtract(look.size, 1)).astype(int).T
    ranks = np.where((sure | copy) & (look.backdrop[y, x, 3] != HIDDEN), BALL, DOUBTFUL)
    return np.where(discs[:, CONTRAST] < FOREGROUND, IGNORED, ranks)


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
    clip: _Clip, balls: np.ndarray, arrivals: np.ndarray, belief: Belief, physics: Physics, outputs: tuple
) -> None:
    """`arrivals` (N,) is the row of each ball's first disc, or -1 where the scene was given."""
    (owners, centers, status, hidden), count, scale = outputs, len(balls), clip.scale
    predictions, reach, measured = np.empty((3, count, 2)), np.empty(count), np.empty((count, 2))
    gate, own = np.full(count, NEAR), balls.copy()  # `balls` may change, but a ball's own colour is never wrong
    gone, covered = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    grounds, returns = np.full((count, 3), np.nan), np.full(count, -1)  # under its last clear sighting; its last resume
    for row in np.flatnonzero(clip.resumes >= 0):
        returns[clip.resumes[row]] = row
    for n in range(count):  # a ball may not have come in yet
        gone[n] = not np.isfinite(physics.walls[0] + physics.walls[1] + physics.walls[2] + physics.walls[3])
        if arrivals[n] >= 0:
            covered[n] = clip.discs[arrivals[n], VISIBLE] < COVERED
    for t in range(len(centers)):
        first, last, dt = clip.starts[t], clip.starts[t + 1], clip.durations[t]
        predict(belief, dt, physics)
        for n in range(count):
            for account in range(3):
                for axis in range(2):
                    predictions[account, n, axis] = np.nan if gone[n] else belief.xs[account, n, axis] * scale
            step = np.sqrt(belief.v[n, 0] ** 2 + belief.v[n, 1] ** 2) * dt * scale
            reach[n] = (
                balls[n, 0] * (1 if belief.known[n] and belief.age[n] == 0 else 2) + min(step, 4 * balls[n, 0]) / 2
            )
            reach[n] *= arrivals[n] < last
        discs = clip.discs[first:last]
        for d in range(len(discs)):  # the roster saw the whole clip, and knows where a lost ball turns up
            n = clip.resumes[first + d]
            if n >= 0 and (t == 0 or not np.isfinite(centers[t - 1, n, 0])):
                balls[n, 0], gone[n] = discs[d, RADIUS], False
                predictions[WALLS, n, 0], predictions[WALLS, n, 1] = discs[d, X], discs[d, Y]
        chosen, proper = match(discs, clip.ranks[first:last], clip.grounds[first:last], balls, predictions, reach, gate)
        for n in range(count):
            if chosen[n] >= 0 and t > 0 and gone[n] and _was_there(clip, t - 1, discs[chosen[n]], owners):
                chosen[n] = -1  # a ball that has left does not come back as something that stayed
            if chosen[n] >= 0:
                disc = discs[chosen[n]]
                proper[n] |= (
                    squared_distance(disc_color(disc), (own[n, 1], own[n, 2], own[n, 3])) < (SAME_COLOR / 2) ** 2
                )
                gone[n] = _is_out(clip, t, disc, -_OUT * disc[RADIUS], physics.walls)
                owners[first + chosen[n]], status[t, n] = n, SEEN if proper[n] else WRONG_COLOR
                centers[t, n, 0], centers[t, n, 1] = disc[X], disc[Y]
                covered[n] = disc[VISIBLE] < COVERED and not _meets_a_ball(discs, chosen, n)
                for channel in range(0 if covered[n] else 3):
                    grounds[n, channel] = clip.grounds[first + chosen[n], channel]
                if arrivals[n] >= 0 and proper[n]:
                    resemble(balls[n], disc, LEARNING_RATE)
            else:
                # A fitted wall at the border may be only a guess, which a ball that flies at it and is lost disproves.
                guessed = arrivals[n] >= 0 and belief.age[n] == 0
                gone[n] |= _is_out(
                    clip,
                    t,
                    predictions[FREE if guessed else ALL, n],
                    balls[n, 0],
                    OPEN_WALLS if guessed else physics.walls,
                )
                x, y = predictions[ALL, n, 0], predictions[ALL, n, 1]
                captioned, behind = _cover_at(clip.backdrop, x, y, grounds[n])
                if (
                    arrivals[n] < 0
                ):  # nothing says that it will return, so it is hidden only while something may hide it
                    covered[n] &= behind
                elif belief.age[n] == 0 and returns[n] >= last:  # one long step may take it from clear sight into cover
                    step = np.hypot(x - belief.last[n, 0] * scale, y - belief.last[n, 1] * scale)
                    covered[n] |= behind and step > balls[n, 0]
                status[t, n], hidden[t, n] = MISSING, (captioned or covered[n]) and (arrivals[n] >= last or not gone[n])
            if (gone[n] and arrivals[n] < first) or hidden[t, n] or arrivals[n] >= last:
                status[t, n], centers[t, n, 0], centers[t, n, 1] = OUTSIDE, np.nan, np.nan
            measured[n, 0], measured[n, 1] = centers[t, n, 0] / scale, centers[t, n, 1] / scale
        correct(belief, measured, dt, physics)


@inner
def _was_there(clip: _Clip, t: int, disc: np.ndarray, owners: np.ndarray) -> bool:
    """Whether frame t has an extra ball in a disc's place."""
    for row in range(clip.starts[t], clip.starts[t + 1]):
        if owners[row] == EXTRA and np.hypot(clip.discs[row, X] - disc[X], clip.discs[row, Y] - disc[Y]) < disc[RADIUS]:
            return True
    return False


@inner
def _meets_a_ball(discs: np.ndarray, chosen: np.ndarray, ball: int) -> bool:
    disc = discs[chosen[ball]]
    for n in range(len(chosen)):
        other = discs[chosen[n]]
        if (
            n != ball
            and chosen[n] >= 0
            and np.hypot(other[X] - disc[X], other[Y] - disc[Y]) < disc[RADIUS] + other[RADIUS]
        ):
            return True
    return False


@inner
def _cover_at(backdrop: np.ndarray, x: float, y: float, ground: np.ndarray) -> tuple[bool, bool]:
    """Whether a place lies under a caption, and whether the background there is something other than `ground`."""
    if not (0 <= x < backdrop.shape[1] and 0 <= y < backdrop.shape[0]):
        return False, False
    change = squared_distance(pixel_near(backdrop, x, y), (ground[0], ground[1], ground[2]))
    return backdrop[int(y), int(x), 3] == HIDDEN, change > SAME_COLOR**2


@inner
def _is_out(clip: _Clip, t: int, center: np.ndarray, inset: float, walls: tuple) -> bool:
    """Whether a centre is within `inset` pixels of a border of frame t that has no wall, or beyond it."""
    shown = (complex(center[0], center[1]) - clip.poses[t, 1]) / clip.poses[t, 0]
    for axis, place in enumerate((shown.real, shown.imag)):
        side, shift = clip.backdrop.shape[1 - axis], center[axis] - place
        if place < inset and walls[axis] * clip.scale - shift < -abs(inset):
            return True
        if place > side - inset and walls[axis + 2] * clip.scale - shift > side + abs(inset):
            return True
    return False
