"""How far each tracked centre may be off, beyond a clean ball's noise."""

import numpy as np

from ..sim.look import Look
from .discs import ARC, BLUE, MISFIT, RADIUS, RED, SOFTNESS, SUPPORT
from .link import EXTRA, MISSING, PART, Tracks

_SAME_COLOR = 45.0  # levels, in the channel that differs most
BRIEF = 2  # frames for which the tracker may misread a ball that is hard to see


def doubts_of(tracks: Tracks, look: Look) -> np.ndarray:
    """(T, N) pixels. Where a ball is missing, a doubt says that it may be there all the same."""
    found, doubts = tracks.detections, np.zeros(tracks.status.shape)
    frames, owned = found.frames, tracks.owners >= 0
    places = frames[owned], tracks.owners[owned]
    # A jump is one long step, so a ball's travel is the shorter of two.
    steps = np.linalg.norm(np.diff(tracks.centers, axis=0, prepend=np.nan, append=np.nan), axis=2)
    travel = np.nan_to_num(np.minimum(steps[1:], steps[:-1]))
    doubts[places] = _disc_doubts(found.discs[owned], look.radii[places[1]], travel[places])
    # An oval may be seen as two circles, and its centre then lies between them.
    if len(twins := np.flatnonzero(tracks.owners == PART)):
        apart = np.linalg.norm(tracks.centers[frames[twins]] - found.centers[twins, None], axis=2)
        alike = _alike(found.discs[twins], look) & (np.abs(found.radii[twins, None] / look.radii - 1) < 0.3)
        np.maximum.at(doubts, frames[twins], np.where(alike & (apart < look.radii), 0.6 * apart, 0))
    missing = tracks.status == MISSING
    missing[BRIEF:] &= ~(missing[:-BRIEF] & missing[BRIEF - 1 : -1])  # a long absence needs no closer look
    for frame, ball in np.argwhere(missing).tolist():
        doubts[frame, ball] = look.radii[ball] * _is_obscured(tracks, look, frame, ball)
    return doubts


def _disc_doubts(discs: np.ndarray, radii: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """(D,) for discs whose balls have these `radii`, and `travel` that far in a frame."""
    ragged = np.clip(3 * (discs[:, MISFIT] - 0.08), 0, 0.4 + 0.02 * discs[:, RADIUS])
    hidden = 0.1 * (1 / np.maximum(discs[:, ARC], 0.06) - 1)
    # A circle of the wrong size that follows only a part of the edge is off centre by as much, or is not the ball.
    flaws = 2.5 * (0.8 - discs[:, ARC]), 4 * (0.75 - discs[:, SUPPORT]), discs[:, MISFIT] - 0.3
    excess = np.abs(discs[:, RADIUS] - radii)
    missized = np.clip(np.maximum.reduce(flaws), 0, 1) * excess * np.maximum(6 * excess / radii, 1)
    # A smeared ball may be anywhere along a part of its way.
    smeared = np.clip(discs[:, SOFTNESS] / (1.5 + 0.2 * discs[:, RADIUS]) - 1, 0, 0.5)
    return np.minimum(ragged + hidden, 0.25 * discs[:, RADIUS]) + missized + 0.3 * smeared * travel


def _alike(discs: np.ndarray, look: Look) -> np.ndarray:
    """(D, N) whether each disc has each ball's colour."""
    return np.abs(discs[:, None, RED : BLUE + 1] - look.colors).max(axis=2) < _SAME_COLOR


def _is_obscured(tracks: Tracks, look: Look, frame: int, ball: int) -> bool:
    """Whether a briefly missing ball should lie under a caption, in a heap, or where its colour runs together."""
    first = max(frame - BRIEF, 0)
    times = first + np.flatnonzero(np.isfinite(tracks.centers[first : frame + BRIEF + 1, ball, 0]))
    before, back = times[times < frame], min(times[times > frame], default=len(tracks.status))
    if not len(before) or back - before[-1] > BRIEF + 1:
        return False
    place = np.array([np.interp(frame, times, path) for path in tracks.centers[times, ball].T])
    radius, discs = look.radii[ball], tracks.detections.discs[tracks.detections.rows(frame)]
    gaps = np.hypot(*(tracks.centers[before[-1]] - place).T) - look.radii - radius
    if look.hides(place, radius) or np.count_nonzero(np.delete(gaps, ball) < 0.5 * radius) > 1:
        return True
    merged = discs[:, RADIUS] > 1.3 * radius
    over = np.hypot(*(discs[:, :2] - place).T) < discs[:, RADIUS] + 0.5 * radius * merged
    return bool((over & _alike(discs, look)[:, ball]).any())


def doubtful_extras(tracks: Tracks, look: Look) -> np.ndarray:
    """(T,) how many extra discs may be only a piece of a ball: little of their edge shows."""
    found, rows = tracks.detections, np.flatnonzero(tracks.owners == EXTRA)
    discs, frames = found.discs[rows], found.frames[rows]
    apart = np.linalg.norm(tracks.centers[frames] - discs[:, None, :2], axis=2)
    overlapping = (apart < 0.75 * (look.radii + discs[:, RADIUS, None])).any(axis=1)
    return np.bincount(frames[discs[:, ARC] < np.where(overlapping, 0.5, 0.3)], minlength=len(found))
