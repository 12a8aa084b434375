"""Name what is impossible in a tracked clip, with its frame and ball."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..inference import Simulation
from ..tracking import MISSING, OUTSIDE, WRONG_COLOR
from ..tracking.link import BRIEF
from .evidence import Evidence
from .kicks import energy_drift, kicks

_PASSING_DEPTH = 0.3  # of the smaller radius, beyond the noise
_GLIMPSE = 0.15  # of a radius: a ball whose place is in this much doubt does not show its colour either


@dataclass(frozen=True)
class Violation:
    """`kind` is one of: vanished, appeared, recoloured, jumped, turned with no contact, bounced wrongly,
    passed through, gained energy, lost energy."""

    kind: str
    frame: int
    ball: int | None  # None for something that is not one of the scene's balls
    detail: str = ""

    def __str__(self) -> str:
        subject = "an extra ball" if self.ball is None else f"ball {self.ball}"
        return f"frame {self.frame}: {subject} {self.kind}" + (f" ({self.detail})" if self.detail else "")


def name_violations(sim: Simulation, evidence: Evidence, ticks: np.ndarray) -> tuple[Violation, ...]:
    """The violations of a clip that was retimed by `ticks`, each at the frame of its file where it starts."""
    found = [*_identity_faults(sim, evidence), *_passes(sim, evidence)]
    found += [Violation(*fault) for fault in (*kicks(sim, evidence), *energy_drift(sim, evidence))]
    times = np.cumsum(ticks) - 1
    found = [
        replace(violation, frame=sim.first_frame + int(np.searchsorted(times, violation.frame))) for violation in found
    ]
    return tuple(sorted(found, key=lambda violation: violation.frame))


def _runs(mask: np.ndarray, first: int) -> Iterator[tuple[int, int, int]]:
    """(start, stop, column) of each run of True in the columns of `mask`, from frame `first` on."""
    if mask[first:].any():
        edges = np.diff(mask[first:].T, prepend=False, append=False)
        for (column, start), (_, stop) in np.argwhere(edges).reshape(-1, 2, 2).tolist():
            yield first + start, first + stop, column


def _lasting(frames: int) -> str:
    return f"for {frames} frame{'s' * (frames > 1)}"


def _identity_faults(sim: Simulation, evidence: Evidence) -> Iterator[Violation]:
    context, radii, look = sim.scene.context, sim.scene.laws.radii, sim.scene.look
    for start, stop, ball in _runs(sim.status == MISSING, context):
        never_seen = np.isnan(sim.centers[start, ball, 0])
        behind_another = evidence.gaps[start - 1, ball] <= -_PASSING_DEPTH * radii[ball]
        if never_seen and stop < len(sim):
            yield Violation("appeared", stop, ball)
        elif not (behind_another or evidence.doubts[start:stop, ball].all()):
            yield Violation("vanished", start, ball, "never seen" if never_seen else _lasting(stop - start))
    for start, stop, ball in _runs(sim.status == WRONG_COLOR, context):
        hidden = look.hides(sim.centers[start, ball] * sim.scene.pixels_per_unit, look.radii[ball])
        if stop - start > BRIEF or not (hidden or evidence.doubts[start, ball] > _GLIMPSE * radii[ball]):
            yield Violation("recoloured", start, ball, _lasting(stop - start))
    plain_extras = sim.extras - (0 if sim.slivers is None else sim.slivers)
    for start, stop, count in _runs(sim.extras[:, None] > np.arange(sim.extras.max()), context):
        if stop - start > BRIEF or (plain_extras[start:stop] > count).any():
            yield Violation("appeared", start, None, _lasting(stop - start))
    for start, stop, ball in _runs(sim.status == OUTSIDE, context - 1):
        was_hidden = evidence.doubts[stop - 1, ball] > 0
        if stop < len(sim) and sim.seen[stop, ball] and np.isnan(sim.velocities[stop, ball, 0]) and not was_hidden:
            center = sim.centers[stop, ball]
            step = np.hypot(*np.nan_to_num(sim.velocities[min(stop + 1, len(sim) - 1), ball])) / sim.scene.fps
            if min(*center, *(sim.scene.world_size - center)) > 2 * radii[ball] + 2 * step and stop > start:
                yield Violation("appeared", stop, ball, "away from any border")


def _passes(sim: Simulation, evidence: Evidence) -> Iterator[Violation]:
    context, radii = sim.scene.context, sim.scene.laws.radii
    allowed = _PASSING_DEPTH * np.minimum(radii, radii[evidence.partners]) + 0.5 * evidence.tolerance
    ends: dict[frozenset[int], int] = {}  # for each pair, where its last overlap ended
    for start, stop, ball in sorted(_runs(evidence.gaps < -allowed, context)):
        other, frame = int(evidence.partners[start, ball]), start
        doubts = evidence.doubts[start:stop, [ball, other]].sum(axis=1)
        if stop - start <= BRIEF and (evidence.gaps[start:stop, ball] + doubts > -allowed[start, ball]).all():
            continue
        while frame > context and evidence.gaps[frame - 1, ball] < -0.5 * evidence.tolerance and start - frame < 30:
            frame -= 1
        last = ends.get(pair := frozenset((ball, other)))
        # One pass may hide a ball for a while.
        if last is None or sim.seen[last:frame][:, [ball, other]].all(axis=1).any():
            yield Violation("passed through", frame, ball, f"ball {other}")
        ends[pair] = stop
    depths = -evidence.wall_gaps - evidence.doubts - evidence.tolerance
    for start, _, ball in _runs(depths > _PASSING_DEPTH * radii, context):
        yield Violation("passed through", start, ball, "a wall")
