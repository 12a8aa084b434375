"""The learned detector: the network follows known discs in small windows, and searches where the picture changes."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ..runs.compiled import read_only
from .carry import CARRIED_COLUMNS, CHANGED, PENDING, SLOW, STEP_X, STEP_Y, Watch, carry, mark_changes
from .colors import SAME_COLOR
from .discs import ARC, BLUE, CERTAIN, DISC_COLUMNS, LIKELY, RADIUS, RED, SCORE, SOFTNESS, Detections, Hints, X, Y
from .edge import measure, scratch
from .network import WEIGHTS, Network, Window, distinct, level_for

SMALLEST, LARGEST = 0.4, 1.7  # a disc between these multiples of a ball's radius may be that ball
_TINY_PICTURE = 200  # pixels along the longer side: a smaller one is also searched at twice its size
_GRID, _CHANGE = 3, 28.0  # pixels between the points that are watched, and the RGB distance that is a change
# Searching changes earns a pixel of the network's input for so many of the file's, which keeps it cheaper than
# decoding. It earns no less than _LEAST_INCOME a frame, and may save up to _MOST_CREDIT.
_PIXELS_PER_CREDIT, _LEAST_INCOME, _MOST_CREDIT = 150, 3000, 60_000
_MOST_SPENT, _LONGEST_WAIT = 120_000, 8  # pixels on one frame; and frames without a search, or in search of a lost ball
FIRST_STEP = 12.0  # radii a frame that a ball may move, before its velocity is known
_ROOM = 6  # pixels of a level: a sliver of change may be this far from its ball's centre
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
        self.weights, self.hints, self.work = weights, hints, scratch()
        self.time, self.credit = 0, float(_MOST_CREDIT)
        self.wanted: dict[int, int] = {}  # the level of each ball that was lost, and the frame at which to give it up
        self.usual_levels: set[int] = set()  # of the balls so far: a slow one changes only a sliver of itself

    def _begin(self, frame: np.ndarray) -> None:
        look, (height, width, _) = self.hints.look, frame.shape
        self.discs = np.zeros((0 if look is None else len(look.radii), CARRIED_COLUMNS))
        if look is None:
            self.levels = range(-(max(height, width) < _TINY_PICTURE), max(level_for(0.45 * min(height, width)), 0) + 1)
            self.backdrop, stride, threshold = read_only(np.zeros((height, width, 4), np.uint8)), _GRID, _CHANGE
        else:
            self.levels = range(level_for(look.radii.min()), level_for(look.radii.max()) + 1)
            self.backdrop, threshold = read_only(look.backdrop), float(look.threshold)
            stride = max(int(1.35 * SMALLEST * look.radii.min()), 1)  # the smallest disc still holds a point
            self.discs[:, X : Y + 1], self.discs[:, RADIUS], self.discs[:, RED : BLUE + 1] = (
                np.nan,
                look.radii,
                look.colors,
            )
            self.discs[:, [SCORE, ARC, SOFTNESS]] = 1, 1, look.softness
        self.given, stride = self.discs.copy(), min(stride, height, width)
        self.grid = np.s_[
            stride // 2 : height // stride * stride : stride, stride // 2 : width // stride * stride : stride
        ]
        ground = np.full(frame[self.grid].shape, np.nan, np.float32)
        if look is not None:
            ground[...] = look.background[self.grid]
        self.watch = Watch(frame.copy(), ground, np.zeros(ground.shape[:2], np.uint8), np.zeros(3), stride, threshold)
        self.network = Network(self.weights, max(self.levels.start, 0) if look is None else self.levels.start)
        self.income = max(height * width * self.hints.reduction**2 / _PIXELS_PER_CREDIT, _LEAST_INCOME)

    def __call__(self, block: np.ndarray) -> Detections:
        block, found = read_only(block), []
        if self.time == 0:
            self._begin(block[0])
        stops = {point.frame - self.time for point in self.hints.points} | {len(block)}
        if self.time == 0 and self.hints.look is None:
            self._look(block, found)
        while (t := len(found)) < len(block):
            # Frames that are carried whole, up to one that the network must see.
            frames, patience = (
                block[t : min(stop for stop in stops if stop >= t) + 1],
                0 if self.wanted else int(-self.credit // self.income) + 1,
            )
            out = np.empty((len(frames), *self.discs.shape))
            done = carry(frames, self.backdrop, self.discs, self.watch, patience, self.work, out)
            done -= done == len(frames) and t + done - 1 in stops
            found += (
                list(out[:done])
                if np.isfinite(out[:1, :, X]).all()
                else [own[np.isfinite(own[:, X])] for own in out[:done]]
            )
            self.credit = min(self.credit + (done + 1) * self.income, _MOST_CREDIT)
            if t + done < len(block):
                self._look(block, found)
        self.time += len(block)
        return Detections(np.concatenate(found)[:, :DISC_COLUMNS].copy(), np.cumsum([0, *map(len, found)]))

    def _look(self, block: np.ndarray, found: list[np.ndarray]) -> None:
        """Run the network on the block's next frame, and add that frame's discs to `found`."""
        frame, time, waiting = block[len(found)], self.time + len(found), self.discs[:, PENDING] > 0
        sought = self.discs[waiting & np.isfinite(self.discs[:, X])]
        settled = len(discs := self.discs[~waiting])
        discs = self._with_new(frame, discs, [_around(disc) for disc in sought])
        lost = sought[(sought[:, SCORE] > LIKELY) & ~_continue(sought, discs[settled:])]
        self.wanted |= {level_for(radius): time + _LONGEST_WAIT for radius in lost[:, RADIUS]}
        followed, discs = len(discs), self._search(frame, discs, time)
        _continue(lost, discs[followed:], anywhere=True)
        if len(lost) and (discs[followed:, SCORE] > LIKELY).sum() >= len(lost):
            self.wanted.clear()
        if self.hints.look is None:
            for disc in discs[followed:][discs[followed:, SCORE] > LIKELY]:
                self._trace_back(block, found, disc)
        found.append(discs.copy())
        self.usual_levels |= {level_for(radius) for radius in discs[discs[:, SCORE] > CERTAIN, RADIUS]}
        # A doubtful disc is worth following only while it moves.
        slow = np.hypot(discs[:, STEP_X], discs[:, STEP_Y]) < SLOW * discs[:, RADIUS]
        idle = (discs[:, SCORE] < LIKELY / 2) & slow
        idle[:settled] = idle[followed:] = False
        self.discs = discs[~idle]
        if self.hints.look is not None:  # its balls can be found again by their colours alone
            apart = np.linalg.norm(self.given[:, None, RED : BLUE + 1] - self.discs[:, RED : BLUE + 1], axis=2)
            self.discs = np.vstack([self.discs, self.given[(apart > SAME_COLOR).all(axis=1)]])

    def _search(self, frame: np.ndarray, discs: np.ndarray, time: int) -> np.ndarray:
        """Add the discs at this frame's points, and where it has changed: of any size if there is credit for that."""
        self.wanted = {level: until for level, until in self.wanted.items() if until > time}
        levels, cost = self.levels if self.credit > 0 else list(self.wanted), self.network.cost
        windows = [Window(level, x, y, x, y) for x, y, at in self.hints.points if at == time for level in self.levels]
        if not (levels and mark_changes(frame, self.backdrop, discs, self.watch, time > 0)):
            return self._with_new(frame, discs, windows)
        changes = sorted(self._changed_windows(levels), key=lambda one: (one.level not in self.usual_levels, one.cost))
        affordable = np.searchsorted(np.cumsum([one.cost for one in changes]), _MOST_SPENT if time else np.inf)
        discs = self._with_new(frame, discs, windows + changes[: affordable + 1])
        if mark_changes(frame, self.backdrop, discs, self.watch, True) and self.credit > 0:
            changed = self.watch.marks == CHANGED
            self.watch.ground[changed] = frame[self.grid][changed] - self.watch.light
        self.credit = max(self.credit - (self.network.cost - cost) * (time > 0), -_LONGEST_WAIT * self.income)
        return discs

    def _with_new(self, frame: np.ndarray, discs: np.ndarray, windows: list[Window]) -> np.ndarray:
        """`discs`, and after them the others that the network finds in the windows."""
        if not windows:
            return discs
        new = self.network(frame, windows)
        both = np.zeros((len(discs) + min(len(new), _MOST_DISCS), CARRIED_COLUMNS))
        both[: len(discs)], both[len(discs) :, :DISC_COLUMNS] = discs, new[np.argsort(-new[:, SCORE])[:_MOST_DISCS]]
        both = both[distinct(both, len(discs))][:_MOST_DISCS]
        measure(frame, self.backdrop, both, np.arange(len(both)) >= len(discs), False, self.work)
        for x, y, radius in both[len(discs) :, : RADIUS + 1].tolist():
            box = tuple(slice(max(int(at - radius - 1), 0), max(int(at + radius) + 2, 0)) for at in (y, x))
            self.watch.seen[box] = frame[box]
        return both

    def _changed_windows(self, levels: Sequence[int]) -> Iterator[Window]:
        """About each patch of change, at the levels for a ball that could have made it."""
        stride = self.watch.stride
        patches = cv2.connectedComponentsWithStats((self.watch.marks == CHANGED).view(np.uint8))[2][1:]
        for left, top, width, height, _ in (stride * patches).tolist():
            for level in levels:
                if level in self.usual_levels or level <= level_for(max(width, height)) or level == min(levels):
                    room = max(_ROOM * 2**level - min(width, height) / 2, 0)
                    yield Window(level, left - room, top - room, left + width + room, top + height + room)

    def _trace_back(self, block: np.ndarray, found: list[np.ndarray], disc: np.ndarray) -> None:
        """Follow a new disc back through the frames in which nobody looked for it."""
        disc = disc.copy()
        disc[STEP_X : STEP_Y + 1] *= -1
        for t in reversed(range(len(found))):
            if _continue(disc[None], found[t].copy())[0]:
                return
            for room in (0.5, FIRST_STEP) if disc[SCORE] > CERTAIN and not disc[STEP_X : STEP_Y + 1].any() else (0.5,):
                new = self._with_new(block[t], found[t], [_around(disc, room)])[len(found[t]) :]
                if _continue(disc[None], new, anywhere=room > 1)[0]:
                    break
            else:
                return
            disc = new[new[:, STEP_X : STEP_Y + 1].any(axis=1).argmax()]
            found[t] = np.vstack([found[t], disc])


def _around(disc: np.ndarray, room: float = 0.5) -> Window:
    """Where a disc is, and where it is heading, with so many radii to spare."""
    x, y, radius, dx, dy = disc[[X, Y, RADIUS, STEP_X, STEP_Y]].tolist()
    room *= radius
    return Window(
        level_for(radius), x + min(dx, 0) - room, y + min(dy, 0) - room, x + max(dx, 0) + room, y + max(dy, 0) + room
    )


def _continue(old: np.ndarray, new: np.ndarray, anywhere: bool = False) -> np.ndarray:
    """(len(old),) whether each old disc has a successor of about its size among the new, which is given its step."""
    taken = np.zeros(len(old), bool)
    for n, (x, y, radius, dx, dy) in enumerate(old[:, [X, Y, RADIUS, STEP_X, STEP_Y]].tolist() if len(new) else ()):
        apart = np.hypot(new[:, X] - x - dx, new[:, Y] - y - dy)
        apart[abs(np.log(new[:, RADIUS] / radius)) > np.log(LARGEST)] = np.inf
        best = apart.argmin()
        if apart[best] < (np.inf if anywhere else 2 * (radius + np.hypot(dx, dy))):
            new[best, STEP_X], new[best, STEP_Y], taken[n] = new[best, X] - x, new[best, Y] - y, True
    return taken
