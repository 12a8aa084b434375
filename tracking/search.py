"""The learned detector: the network follows known discs in small windows, and searches where the picture changes."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..runs.compiled import compiled, read_only
from .carry import BEST, CARRIED_COLUMNS, PENDING, SLACK, SLOW, STEP_X, STEP_Y, carry, find_changes
from .changes import Changes
from .colors import SAME_COLOR
from .discs import (
    ARC,
    BLUE,
    CERTAIN,
    CONTRAST,
    DISC_COLUMNS,
    FIRST_STEP,
    LARGEST,
    LIKELY,
    RADIUS,
    RED,
    SCORE,
    SMALLEST,
    SOFTNESS,
    Detections,
    Hints,
    X,
    Y,
)
from .edge import is_clean, measure, scratch
from .network import BEST_RADIUS, DUPLICATE, WEIGHTS, Network, Window, distinct, level_for

_TINY_PICTURE = 200  # pixels along the longer side: a smaller one is also searched at twice its size
_LONGEST_SEARCH = 30  # frames for which every change is searched for a ball that was lost
_LEAST_MARKING = 0.15  # of its ball's radius
_SLACK, _GIVEN_SLACK = 0.012, 0.05  # radii: about the network's own error; and more, against a known background
_MOST_DISCS = 160  # bounds the work on a frame of noise


@dataclass(frozen=True)
class LearnedDetector:
    """The default `Detector`. `weights` is an ONNX file from `physcorr train --architecture detector`."""

    weights: str | os.PathLike = WEIGHTS

    def start(self, hints: Hints) -> Callable[[np.ndarray], Detections]:
        return _Search(Path(self.weights), hints)


class _Search:
    """One clip's search. `discs` are those of the latest frame, and `time` counts the frames before this block."""

    def __init__(self, weights: Path, hints: Hints) -> None:
        self.weights, self.hints, self.work, self.time = weights, hints, scratch(), 0
        self.usual_levels: set[int] = set()  # those of the balls so far
        self.wanted: dict[int, int] = {}  # the level of each ball that was lost, and the frame at which to give it up

    def _begin(self, frame: np.ndarray) -> None:
        look, (height, width, _) = self.hints.look, frame.shape
        self.given = np.zeros((0 if look is None else len(look.radii), CARRIED_COLUMNS))
        if look is None:
            self.levels = range(-(max(height, width) < _TINY_PICTURE), max(level_for(min(height, width) / 2), 0) + 1)
            self.backdrop = read_only(np.zeros((height, width, 4), np.uint8))
        else:
            self.levels = range(level_for(look.radii.min()), level_for(look.radii.max()) + 1)
            self.backdrop = read_only(look.backdrop)
            self.given[:, [X, Y, SCORE, BEST, ARC, SOFTNESS]] = np.nan, np.nan, 1, 1, 1, look.softness
            self.given[:, RADIUS], self.given[:, RED : BLUE + 1] = look.radii, look.colors
        self.given[:, SLACK] = self.slack = _SLACK if look is None else _GIVEN_SLACK
        self.discs, self.seen, self.changes = self.given.copy(), frame.copy(), Changes(frame, self.hints)
        self.network = Network(self.weights, max(self.levels.start, 0) if look is None else self.levels.start)

    def __call__(self, block: np.ndarray) -> Detections:
        block, found = read_only(block), list[np.ndarray]()
        if self.time == 0:
            self._begin(block[0])
        if self.time == 0 and self.hints.look is None:
            self._look(block, found)
        pointed = [point.frame - self.time for point in self.hints.points]
        while (t := len(found)) < len(block):
            frames = block[t : min((at + 1 for at in pointed if at >= t), default=None)]
            out, patience = np.empty((len(frames), *self.discs.shape)), 0 if self.wanted else self.changes.wait
            done = carry(frames, self.backdrop, self.discs, self.changes.grid, self.seen, patience, self.work, out)
            done -= done == len(frames) and t + done - 1 in pointed  # the network must see that frame
            found += list(out[:done])
            self.changes.earn(done + 1)
            if t + done < len(block):
                self._look(block, found)
        self.time += len(block)
        detections = Detections(np.concatenate(found)[:, :DISC_COLUMNS], np.cumsum([0, *map(len, found)]))
        return detections.where(np.isfinite(detections.discs[:, X]))

    def _look(self, block: np.ndarray, found: list[np.ndarray]) -> None:
        """Run the network on the block's next frame, and add that frame's discs to `found`."""
        frame, time, waiting = block[len(found)], self.time + len(found), self.discs[:, PENDING] > 0
        sought = self.discs[waiting & np.isfinite(self.discs[:, X])]
        settled = len(discs := self.discs[~waiting])
        discs = self._with_new(frame, discs, [window for disc in sought for window in _around(disc)])
        lost = sought[(sought[:, BEST] > CERTAIN) & ~_continue(sought, discs[settled:])]
        # Before something large and round, a ball looks like its marking, until it is seen closer.
        steps = np.hypot(lost[:, STEP_X], lost[:, STEP_Y]) / lost[:, RADIUS]
        sharp = lost[(steps > SLOW) & (steps < 0.5) & (lost[:, CONTRAST] > SAME_COLOR)]
        closer = [one._replace(level=one.level - 1) for disc in sharp for one in _around(disc) if one.level >= 0]
        if closer and len(discs := self._with_new(frame, discs, closer)) > settled:
            lost = lost[~_continue(lost, discs[settled:])]
        self.wanted |= {level_for(radius) + up: time + _LONGEST_SEARCH for radius in lost[:, RADIUS] for up in (0, 1)}
        followed, discs = len(discs), self._search(frame, discs, time)
        _continue(lost, discs[followed:], anywhere=True)
        if (discs[followed:, BEST] > CERTAIN).sum() >= max(len(lost), 1):
            self.wanted.clear()
        for disc in discs[followed:][discs[followed:, SCORE] > LIKELY] if self.hints.look is None else ():
            self._trace_back(block, found, disc)
        found.append(discs.copy())
        self.usual_levels |= {level_for(radius) for radius in discs[discs[:, SCORE] > CERTAIN, RADIUS]}
        # A doubtful disc is not worth following while it changes but does not move, or if it is far too small.
        idle = (discs[:, BEST] < LIKELY) & (np.hypot(discs[:, STEP_X], discs[:, STEP_Y]) < SLOW * discs[:, RADIUS])
        idle |= (discs[:, BEST] < CERTAIN) & (
            discs[:, RADIUS] < SMALLEST * 2.0 ** min(self.usual_levels, default=-1) * BEST_RADIUS
        )
        idle[:settled] = idle[followed:] = False
        # The search saw a small disc at too coarse a level, so the next frame has a closer look.
        discs[followed:, PENDING] = (discs[followed:, RADIUS] < BEST_RADIUS) & (discs[followed:, SCORE] > LIKELY / 2)
        # A given ball that is absent is sought by its colour.
        apart = np.linalg.norm(self.given[:, None, RED : BLUE + 1] - discs[:, RED : BLUE + 1], axis=2)
        self.discs = np.vstack([discs[~idle], self.given[(apart > SAME_COLOR).all(axis=1)]])

    def _search(self, frame: np.ndarray, discs: np.ndarray, time: int) -> np.ndarray:
        """Add the discs at this frame's points, and where it has changed: of any size if there is credit for that."""
        changes, cost, opening = self.changes, self.network.cost, time == 0 and self.hints.look is None
        self.wanted = {level: until for level, until in self.wanted.items() if until > time}
        levels = self.levels if changes.credit > 0 else list(self.wanted)
        windows = [Window(level, x, y, x, y) for x, y, at in self.hints.points if at == time for level in self.levels]
        if opening:
            windows += changes.opening_windows(frame, self.levels)
        elif levels and find_changes(frame, discs, changes.grid):
            windows += changes.windows(levels, self.usual_levels)
        discs = self._with_new(frame, discs, windows)
        if windows and changes.credit > 0 and find_changes(frame, discs, changes.grid):
            changes.accept(frame)
        changes.earn(0, (self.network.cost - cost) * (not opening))
        return discs

    def _with_new(self, frame: np.ndarray, discs: np.ndarray, windows: list[Window]) -> np.ndarray:
        """`discs`, and after them the others that the network finds in the windows."""
        if not windows:
            return discs
        new = self.network(frame, windows)
        both = np.zeros((len(discs) + min(len(new), _MOST_DISCS), CARRIED_COLUMNS))
        both[: len(discs)], both[len(discs) :, :DISC_COLUMNS] = discs, new[np.argsort(-new[:, SCORE])[:_MOST_DISCS]]
        both[:, BEST], both[:, SLACK] = np.maximum(both[:, BEST], both[:, SCORE]), self.slack
        both = both[distinct(both, len(discs))][:_MOST_DISCS]
        measure(frame, self.backdrop, both, np.arange(len(both)) >= len(discs), False, self.work)
        both = both[_are_no_markings(both, len(discs))]
        for x, y, radius in both[len(discs) :, : RADIUS + 1].tolist():
            box = tuple(slice(max(int(at - radius - 1), 0), max(int(at + radius) + 2, 0)) for at in (y, x))
            self.seen[box] = frame[box]
        return both

    def _trace_back(self, block: np.ndarray, found: list[np.ndarray], disc: np.ndarray) -> None:
        """Follow a new disc back through the frames in which nobody looked for it."""
        disc = disc.copy()
        disc[STEP_X : STEP_Y + 1] *= -1
        for t in reversed(range(len(found))):
            if _continue(disc[None], found[t].copy())[0]:
                return
            for room in (0.5, FIRST_STEP * disc[BEST] ** 2):
                new = self._with_new(block[t], found[t], _around(disc, room))[len(found[t]) :]
                if _continue(disc[None], new, anywhere=room > 1)[0]:
                    break
            else:
                return
            disc = new[new[:, STEP_X : STEP_Y + 1].any(axis=1).argmax()]
            found[t] = np.vstack([found[t], disc])


@compiled
def _are_no_markings(discs: np.ndarray, settled: int) -> np.ndarray:
    """(n,) which discs lie in no sure ball that is larger. A clean one may be a ball before a plate or a wheel."""
    kept = np.ones(len(discs), np.bool_)
    for n in range(settled, len(discs)):
        disc = discs[n]
        for ball in discs:
            inside = np.hypot(disc[X] - ball[X], disc[Y] - ball[Y]) < ball[RADIUS] - disc[RADIUS] / 2
            smaller = _LEAST_MARKING < disc[RADIUS] / ball[RADIUS] < DUPLICATE
            sure = ball[SCORE] > CERTAIN and ball[ARC] > LIKELY and (is_clean(ball) or not is_clean(disc))
            kept[n] &= not (inside and smaller and sure)
    return kept


def _around(disc: np.ndarray, room: float = 0.5) -> list[Window]:
    """Where a disc is, and where it is heading, with so many radii to spare. A fast ball's blur needs a wider view."""
    x, y, radius, dx, dy = disc[[X, Y, RADIUS, STEP_X, STEP_Y]].tolist()
    room, level = room * radius, level_for(radius)
    box = x + min(dx, 0) - room, y + min(dy, 0) - room, x + max(dx, 0) + room, y + max(dy, 0) + room
    return [Window(level + up, *box) for up in range(1 + (np.hypot(dx, dy) > radius))]


def _continue(old: np.ndarray, new: np.ndarray, anywhere: bool = False) -> np.ndarray:
    """(len(old),) whether each old disc has a successor of about its size among the new, which inherits from it."""
    taken = np.zeros(len(old), bool)
    for n, (x, y, radius, dx, dy) in enumerate(old[:, [X, Y, RADIUS, STEP_X, STEP_Y]].tolist() if len(new) else ()):
        apart = np.hypot(new[:, X] - x - dx, new[:, Y] - y - dy)
        apart[abs(np.log(new[:, RADIUS] / radius)) > np.log(LARGEST)] = np.inf
        best = apart.argmin()
        if apart[best] < (np.inf if anywhere else 2 * (radius + np.hypot(dx, dy))):
            new[best, BEST] = max(new[best, BEST], old[n, BEST])
            new[best, STEP_X], new[best, STEP_Y], taken[n] = new[best, X] - x, new[best, Y] - y, True
    return taken
