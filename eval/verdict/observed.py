"""What the verdict is based on: each ball's sightings, in pixels and seconds, with their uncertainty.

Places and velocities are complex numbers x + iy; y points down.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...inference import Simulation
from ...tracking import OUTSIDE
from ...tracking.link import BRIEF, CLEAN_DOUBT

DOWN = 1j
_LEAST_NOISE, _MOST_NOISE = 0.012, 0.08  # radii: a clip that is wrong everywhere must not pass for a noisy one
_RAYLEIGH_30 = 0.845 * np.sqrt(20)  # the 30th percentile of a third difference's length, in standard deviations
_SAMPLES = 12  # from which a track's jitter is measured
_FLAT, _PARTS = 0.06, 4  # a ball stays at one depth if its size varies by less, among so many parts of the clip
_PLAIN = 0.015  # radii: the standard deviation of a place that is plain to see
_TIMING = 0.015, 0.2  # of a frame: the least and the most by which its moment is taken to be off
_PUSH_SECONDS = 0.25  # a hand or a cue is seen to arrive within this time of its effect


@dataclass(frozen=True)
class Violation:
    """One impossible event. `kind` is one of `docs/scoring.md`'s; `severity` is its size over the most allowed."""

    kind: str
    frame: int
    ball: int | None  # None for something that is not one of the scene's balls
    detail: str = ""
    severity: float = 1.0

    def __str__(self) -> str:
        subject = "an extra ball" if self.ball is None else f"ball {self.ball}"
        return f"frame {self.frame}: {subject} {self.kind}" + (f" ({self.detail})" if self.detail else "")


class Span(NamedTuple):
    """Frames `first` to `last` of one ball."""

    ball: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Observed:
    """Arrays are (T, N) unless noted. Frames that only repeat the one before are left out."""

    sim: Simulation
    frames: np.ndarray  # (T,) each frame's index in `sim`
    times: np.ndarray  # (T,)
    places: np.ndarray  # NaN where a ball was not found
    sizes: np.ndarray  # the radius in each frame
    radii: np.ndarray  # (N,) the usual one
    sigmas: np.ndarray  # the standard deviation of each place, by the detector
    status: np.ndarray
    excused: np.ndarray  # a ball that was not found may be there all the same
    pushed: np.ndarray  # something that is no ball moves against it, at about this time

    misses: np.ndarray  # how far a ball is from where the scene's laws take it from the frame before, or NaN
    hits: np.ndarray  # what it met on the way, by those laws; see `Simulation.hits`

    @classmethod
    def of(cls, sim: Simulation, even: Simulation, ticks: np.ndarray) -> Observed:
        """`ticks` (T,) are the source frames that pass in each frame, and `even` is the clip on that clock."""
        scale, radii, kept = sim.scene.pixels_per_unit, sim.scene.look.radii, np.flatnonzero(ticks)
        times = (np.cumsum(ticks) - 1) / sim.scene.fps if sim.times is None else sim.times
        centers = sim.measured[kept] * scale if sim.tracks is None else sim.tracks.centers[kept]
        places = centers[..., 0] + 1j * centers[..., 1]
        doubts = np.zeros(places.shape) if sim.doubts is None else sim.doubts[kept] * scale
        sizes = radii if sim.sizes is None else sim.sizes[kept] * scale
        sizes = np.where(np.isnan(places), np.nan, np.where(np.isnan(sizes), radii, sizes))
        pushed = np.zeros(places.shape, bool)
        if sim.pushed is not None and sim.pushed.any():
            reach, counts = max(round(_PUSH_SECONDS * sim.scene.fps), 1), np.cumsum(sim.pushed, axis=0)
            before = np.where((kept > reach + 1)[:, None], counts[(kept - reach - 2).clip(0)], 0)
            pushed = counts[np.minimum(kept + 1, len(sim) - 1)] > before
        sigmas = (doubts + CLEAN_DOUBT) / 3
        rows = np.cumsum(ticks)[kept] - 1
        by_laws = np.linalg.norm(even.misses[rows], axis=2) * scale, even.hits[rows]
        return cls(sim, kept, times[kept], places, sizes, radii, sigmas, sim.status[kept], doubts > 0, pushed, *by_laws)

    @property
    def size(self) -> tuple[int, int]:
        return self.sim.scene.look.size

    @property
    def view(self) -> str | None:
        return self.sim.scene.view

    @cached_property
    def step(self) -> float:
        """Seconds in a usual frame."""
        return float(self.times[-1] - self.times[0]) / max(len(self.times) - 1, 1) or 1 / self.sim.scene.fps

    @cached_property
    def found(self) -> np.ndarray:
        return np.isfinite(self.places)

    @cached_property
    def present(self) -> np.ndarray:
        """Whether a ball is in sight, or should be."""
        return self.status != OUTSIDE

    @cached_property
    def noise(self) -> np.ndarray:
        """Each place's standard deviation: the detector's own, and the track's jitter in place and in time."""
        steps = np.nan_to_num(np.abs(np.gradient(self.places, axis=0))) if len(self.times) > 1 else 0 * self.sigmas
        jerks, travel = np.abs(np.diff(self.places, n=3, axis=0)), np.abs(self.places[3:] - self.places[:-3]) / 3
        jerks = np.where(travel > _LEAST_NOISE * self.radii, jerks / _RAYLEIGH_30, np.nan)
        shares = np.where(travel > self.radii / 3, jerks / (travel + 1e-9), np.nan)
        # Among few frames, the bounces would pass for jitter.
        of_place, of_time = (
            np.where(np.isfinite(each).sum(axis=0) >= _SAMPLES, quantiles(each, 0.3), 0) if len(each) else 0.0
            for each in (jerks, shares)
        )
        of_place = np.clip(of_place, _LEAST_NOISE * self.radii, _MOST_NOISE * self.radii)
        return np.hypot(self.sigmas, np.maximum(of_place, np.clip(2 * of_time, *_TIMING) * steps))

    @property
    def foreign(self) -> bool:
        """Whether the tracks are another tracker's, which say nothing of the picture."""
        return self.sim.tracks is None and self.sim.supports is None

    @property
    def uneven(self) -> bool:
        """Whether frames were repeated."""
        return len(self.frames) < len(self.sim)

    @cached_property
    def top_speeds(self) -> np.ndarray:
        """(N,) pixels a second, but for the few longest steps."""
        return np.nan_to_num(quantiles(np.abs(np.diff(self.places, axis=0, prepend=np.nan)), 0.95)) / self.step

    @cached_property
    def wanders(self) -> np.ndarray:
        """How far a ball may have strayed from the straight way since the frame before: half its second differences."""
        bends = np.pad(np.nan_to_num(np.abs(np.diff(self.places, n=2, axis=0))), ((2, 1), (0, 0)))
        return (bends[:-1] + bends[1:])[: len(self.times)] / 2

    @cached_property
    def plain(self) -> np.ndarray:
        """(N,) whether a ball is mostly plain to see. One that is not may be a round piece of the scenery."""
        return quantiles(np.where(self.found, self.sigmas, np.nan), 0.5) < _PLAIN * self.radii + CLEAN_DOUBT

    @cached_property
    def flat(self) -> np.ndarray:
        """(N,) whether a ball surely keeps its size, so that the picture shows all of its motion."""
        # The trend counts, since the outline of a generated ball may pulse.
        parts = np.arange(len(self.times)) * _PARTS // len(self.times) == np.arange(_PARTS)[:, None]
        counts = parts.astype(float) @ self.found
        means = parts @ np.nan_to_num(self.sizes) / np.where(counts > BRIEF, counts, np.nan)
        flat = self.plain & ~(np.fmax.reduce(means) > (1 + _FLAT) * np.fmin.reduce(means))
        return flat & (flat.mean() > 2 / 3)  # where many balls show depth, the rest only happen not to

    def margins(self, place: complex, frame: int) -> tuple[float, float, float, float]:
        """From a place to that frame's left, top, right and bottom borders."""
        if (tracks := self.sim.tracks) is not None:
            zoom, shift = tracks.poses[self.frames[frame]].tolist()
            place = (place - shift) / zoom
        return place.real, place.imag, self.size[0] - place.real, self.size[1] - place.imag

    def number(self, frame: int) -> int:
        """The file's number for a frame."""
        return self.sim.first_frame + int(self.frames[frame])

    def fault(self, kind: str, frame: int, ball: int | None, detail: str, severity: float) -> Violation:
        return Violation(kind, self.number(frame), ball, detail, round(float(severity), 3))


def quantiles(values: np.ndarray, share: float) -> np.ndarray:
    """(N,) from (T, N), leaving out NaN; numpy's own is a hundred times slower."""
    rows = (share * (np.isfinite(values).sum(axis=0) - 1)).round().astype(int).clip(0)
    return np.sort(values, axis=0)[rows, np.arange(values.shape[1])]


def spans(mask: np.ndarray) -> list[Span]:
    """Each run of True in the columns of (T, N)."""
    if not mask.any():
        return []
    edges = np.argwhere(np.diff(mask.T, prepend=False, append=False)).reshape(-1, 4).tolist()
    return [Span(ball, first, stop - 1) for ball, first, _, stop in edges]
