"""Correct a look's list of balls by what tracking the whole clip showed."""

from dataclasses import replace

import numpy as np

from ..sim.look import Look
from .background import disc_mask
from .discs import ARC, SUPPORT
from .link import EXTRA, SEEN, WRONG_COLOR, Tracks

_CHAIN = 6  # frames that an extra must last to be taken for a ball
_SAME_SIZE = 0.025


def remeasured(look: Look, tracks: Tracks) -> Look:
    """Each ball's colour and radius as the median of its sightings. Radii that differ only by noise become equal."""
    found, balls = tracks.detections, look.balls.copy()
    # A ball that has its first colour for a moment only was still taking shape.
    forming = (tracks.status == SEEN).sum(axis=0) < 0.05 * (tracks.status == WRONG_COLOR).sum(axis=0)
    owners = np.maximum(tracks.owners, 0)
    proper = (tracks.status[found.frames, owners] == SEEN) | forming[owners]
    whole = found.discs[:, ARC] > 0.7
    for ball in range(len(balls)):
        mine = proper & (tracks.owners == ball)
        rows = np.flatnonzero(mine & whole if (mine & whole).any() else mine)
        if len(rows):
            balls[ball] = np.sort(found.discs[rows, 2:6], axis=0)[len(rows) // 2]
    radii = balls[:, 0]
    order = np.argsort(radii)
    for group in np.split(order, 1 + np.flatnonzero(np.diff(radii[order]) > _SAME_SIZE * radii[order][1:])):
        if np.ptp(radii[group]) < 0.15 + _SAME_SIZE * radii[group[0]]:
            radii[group] = radii[group].mean()
    return replace(look, colors=balls[:, 1:].round().astype(np.uint8), radii=radii.copy())


def latecomers(look: Look, tracks: Tracks, walled: np.ndarray, context: int) -> np.ndarray:
    """(n, 4) radius and colour of the first extras that are balls after all.

    Such an extra lasts, and either was there in the context or came in across a side that is not `walled` (4,).
    """
    found, size = tracks.detections, np.array(look.size)
    rows = np.flatnonzero(tracks.owners == EXTRA)
    frames, discs = found.frames[rows], found.discs[rows]

    def neighbour(n: int, frame: int) -> int | None:
        first, last = np.searchsorted(frames, [frame, frame + 1])
        others = discs[first:last]
        alike = (np.abs(others[:, 3:6] - discs[n, 3:6]).max(axis=1) < 60) & (abs(others[:, 2] / discs[n, 2] - 1) < 0.4)
        apart = np.where(alike, np.hypot(*(others[:, :2] - discs[n, :2]).T), np.inf)
        return int(first + apart.argmin()) if (apart < 4 * discs[n, 2]).any() else None

    accepted: list[np.ndarray] = []
    for n, frame in enumerate(frames.tolist()):
        if accepted and frame > frames[n - 1]:
            break
        if neighbour(n, frame - 1) is not None:
            continue
        chain = [n]
        while len(chain) < _CHAIN and (following := neighbour(chain[-1], frame + len(chain))) is not None:
            chain.append(following)
        best = discs[chain][discs[chain, SUPPORT].argmax()]
        if (
            len(chain) < max(min(_CHAIN, len(found) - frame), 2)
            or best[SUPPORT] < 0.45
            or best[2] < 0.5 * look.radii.min()
        ):
            continue
        before = 2 * discs[n, :2] - discs[chain[1], :2]
        entered = (np.concatenate([before, size - before]) < 0.7 * best[2]) & ~walled
        if frame < context - 1 or entered.any():
            accepted.append(best[2:6])
    return np.reshape(accepted, (-1, 4))


def never_moving(look: Look, tracks: Tracks) -> np.ndarray:
    """(N,) the balls that stay where they are for the whole clip."""
    spans = np.fmax.reduce(tracks.centers) - np.fmin.reduce(tracks.centers)
    return ~(spans.max(axis=1) > 0.5 * look.radii + 1)


def painted_in(look: Look, tracks: Tracks, scenery: np.ndarray, frame: np.ndarray) -> Look:
    """The look in which the balls marked `scenery` (N,) are part of the background, as `frame` shows them."""
    circles = np.column_stack([np.nanmedian(tracks.centers[:, scenery], axis=0), look.radii[scenery]])
    covered = disc_mask(frame.shape, circles, 2 + look.softness, 1.1)[..., None] > 0
    return with_balls(replace(look, background=np.where(covered, frame, look.background)), look.balls[~scenery])


def with_balls(look: Look, balls: np.ndarray) -> Look:
    """The look with these rows of radius, R, G, B as its balls."""
    return replace(look, colors=balls[:, 1:].round().astype(np.uint8), radii=balls[:, 0].copy())
