"""Which balls may have met, and which have passed through each other."""

from collections.abc import Iterator

import numpy as np

from ...inference.repair import HIT_BALL
from ...runs.compiled import compiled
from ...tracking import MISSING
from .arcs import FREE, Arc
from .joints import SIGMAS, Joint
from .observed import Observed, Violation, spans

NOBODY, SEVERAL = -1, -2
_PASSING = 0.5  # of the smaller radius: the deepest that two balls may sink into each other


def find_partners(seen: Observed, arcs: list[Arc], radii: np.ndarray) -> np.ndarray:
    """(T, N) the ball that each may have met since the frame before; or NOBODY, or SEVERAL."""
    partners = _within_reach(seen.places, _reaches(seen, arcs), radii)
    return np.where((seen.hits & HIT_BALL > 0) & (partners == NOBODY), SEVERAL, partners)


def touching(seen: Observed, joint: Joint, radii: np.ndarray) -> set[int]:
    """The balls that may lie against this one at the joint's moment."""
    ball, frame = joint.span.ball, min(max(int(seen.times.searchsorted(joint.time)), 1), len(seen.times) - 1)
    start, end = seen.times[frame - 1 : frame + 1].tolist()
    before, after = seen.places[frame - 1], seen.places[frame]
    places = before + (after - before) * ((joint.time - start) / (end - start))
    places = np.where(np.isnan(places), np.where(np.isnan(before), after, before), places)
    slack = joint.place_error + seen.wanders[frame] + SIGMAS * seen.noise[frame]
    return set(np.flatnonzero(np.abs(places - joint.place) < radii + radii[ball] + slack).tolist()) - {ball}


def passes(seen: Observed, arcs: list[Arc], trusted: bool) -> Iterator[Violation]:
    """Two balls in one place. Where either changes its depth, it may only be in front of the other."""
    solid, noise = np.where(seen.flat | (trusted & seen.plain), seen.places, np.nan), seen.noise.copy()
    # A ball that is lost behind another is carried on along its arc.
    for arc in (arc for arc in arcs if arc.sightings >= FREE and np.isfinite(solid[arc.first, arc.ball])):
        for frame in range(arc.first, min(arc.last + FREE, len(solid))):
            if seen.status[frame, arc.ball] == MISSING:
                solid[frame, arc.ball], noise[frame, arc.ball] = arc.at(seen.times[frame]), SIGMAS * arc.noise
    depths, others = _deepest_overlaps(solid, seen.radii, noise)
    named: dict[frozenset[int], int] = {}  # for each pair, where its last overlap ended
    for ball, first, last in sorted(spans(depths > 0), key=lambda span: span.first):
        frame = first + int(depths[first : last + 1, ball].argmax())
        pair = frozenset((ball, other := int(others[frame, ball])))
        # One pass may hide a ball for a while.
        if pair not in named or seen.found[named[pair] + 1 : first][:, list(pair)].all(axis=1).any():
            yield seen.fault("passed through", first, ball, f"ball {other}", depths[frame, ball] / _PASSING)
        named[pair] = max(last, named.get(pair, 0))


def _reaches(seen: Observed, arcs: list[Arc]) -> np.ndarray:
    """(T, N) pixels that a ball may have covered since the frame before."""
    reaches = np.nan_to_num(np.abs(np.diff(seen.places, axis=0, prepend=seen.places[:1])))
    for arc in arcs:  # a chord is too short where it holds a bounce, and too long where it holds a jump
        speed = max(abs(arc.velocity_at(arc.start)), abs(arc.velocity_at(arc.end)))
        reaches[arc.first, arc.ball] = max(reaches[arc.first, arc.ball], speed * seen.step)
        reaches[arc.first + 1 : arc.last + 2, arc.ball] = speed * seen.step
    return reaches + SIGMAS * seen.noise


@compiled
def _within_reach(places: np.ndarray, reaches: np.ndarray, radii: np.ndarray) -> np.ndarray:
    partners = np.full(places.shape, NOBODY)
    for t in range(1, len(places)):
        for a in range(len(radii)):
            for b in range(len(radii)):
                now, then = places[t, a] - places[t, b], places[t - 1, a] - places[t - 1, b]
                far, near = np.sqrt(now.real**2 + now.imag**2), np.sqrt(then.real**2 + then.imag**2)
                way = (far if far >= 0 else near) + (near if near >= 0 else far) - 2 * (radii[a] + radii[b])
                if a != b and way < reaches[t, a] + reaches[t, b]:
                    partners[t, a] = b if partners[t, a] == NOBODY else SEVERAL
    return partners


@compiled
def _deepest_overlaps(places: np.ndarray, radii: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T, N) how far each ball is inside another, beyond the noise and in the smaller one's radii; and that other."""
    depths, others = np.zeros(places.shape), np.zeros(places.shape, np.int64)
    for t in range(len(places)):
        for a in range(len(radii)):
            for b in range(a):
                apart = places[t, a] - places[t, b]
                depth = radii[a] + radii[b] - np.sqrt(apart.real**2 + apart.imag**2) - noise[t, a] - noise[t, b]
                if depth / min(radii[a], radii[b]) > depths[t, a]:
                    depths[t, a], others[t, a] = depth / min(radii[a], radii[b]), b
    return depths, others
