"""The distance between two simulations of the same balls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..inference import Simulation
from ..inference.clock import centers_at
from ..inference.pipeline import file_clock
from ..tracking.assignment import assign
from ..video import Clip, open_clip

FrameRange = tuple[int | None, int | None]


@dataclass(frozen=True, eq=False)
class Difference:
    centers_error: np.ndarray  # (T, N, 2) world units; NaN where either side has no such ball

    @classmethod
    def from_simulations(cls, first: Simulation, second: Simulation) -> Difference:
        if first.centers.shape != second.centers.shape:
            raise InputError(f"cannot compare centres of shapes {first.centers.shape} and {second.centers.shape}")
        return cls(first.centers - second.centers)

    @property
    def distances(self) -> np.ndarray:
        """(T, N) Euclidean."""
        return np.hypot(self.centers_error[..., 0], self.centers_error[..., 1])

    def center_errors(self, frames: FrameRange = (None, None)) -> np.ndarray:
        """The distances of frames [start, stop), flat and without NaN."""
        distances = self.distances[slice(*frames)]
        return distances[np.isfinite(distances)]

    def avg_center_error(self, frames: FrameRange = (None, None)) -> float:
        """The mean distance over frames [start, stop) and all balls; NaN if there is none."""
        errors = self.center_errors(frames)
        return float(errors.mean()) if errors.size else np.nan


def matching_part(
    reference: Clip, fps: float, first: int, clock: np.ndarray, ball: Sequence[Any] | None
) -> tuple[Clip, list[tuple]]:
    """The frames of a reference, taken at `fps`, that span a clip's `clock`; and the clip's `ball` points in them.

    `first` is the number of the clip's first frame. Both must start together, or a moving camera would part them.
    """
    own = file_clock(reference, fps)
    frames = reference.first + (np.searchsorted(own, clock + 1e-6) - 1).clip(0)
    stop = reference.first + min(np.searchsorted(own, clock[-1] - 1e-6) + 1, len(own))
    rows = [] if ball is None else [ball] if len(ball) and np.ndim(ball[0]) == 0 else ball
    points = [(x, y, *(frames.take(int(at) - first, mode="clip") for at in frame)) for x, y, *frame in rows]
    return open_clip(reference, frames=(frames[0], stop)), points


def reference_distances(sim: Simulation, reference: Simulation | np.ndarray) -> np.ndarray:
    """(T,) the mean distance of the balls from a true clip's, or from true centres (T, N, 2), in world units.

    Balls are paired by where they are in the context. Frames are paired by time, and are NaN where the reference has
    none; bare centres are taken to have the frames of the clip's file.
    """
    truth = reference.centers if isinstance(reference, Simulation) else np.asarray(reference, float)
    if truth.shape[1:] != sim.centers.shape[1:]:
        raise InputError(f"the reference has centres of shape {truth.shape}, but the clip has {sim.scene.balls} balls")
    if isinstance(reference, Simulation):
        truth = centers_at(sim.clock + sim.start - reference.start, truth, reference.clock)
    else:
        truth = truth[sim.first_frame :]
    frames = min(len(sim), len(truth))
    head = min(frames, sim.scene.context)
    apart = np.linalg.norm(sim.centers[:head, :, None] - truth[:head, None], axis=-1)
    costs = np.nan_to_num(apart, nan=sim.scene.diagonal).sum(axis=0)
    if not isinstance(reference, Simulation) or not np.array_equal(reference.scene.look.colors, sim.scene.look.colors):
        order = assign(costs)
    else:  # under one scene, only balls that look alike can be taken for each other
        looks = sim.scene.look.balls
        unlike = (np.abs(looks[:, None] - looks) > [0.1 * looks[:, 0].min(), 20, 20, 20]).any(axis=-1)
        order = assign(costs + unlike * (1 + costs.sum()))
    distances = np.full(len(sim), np.nan)
    distances[:frames] = mean_over_balls(Difference(sim.centers[:frames] - truth[:frames, order]).distances, np.nan)
    return distances


def mean_over_balls(values: np.ndarray, empty: float) -> np.ndarray:
    """(T,) from (T, N), leaving out NaN; `empty` for a frame that has nothing else."""
    counts = np.isfinite(values).sum(axis=1)
    return np.where(counts > 0, np.nansum(values, axis=1) / np.maximum(counts, 1), empty)
