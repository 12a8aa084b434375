"""Each track as a chain of *arcs*: stretches of constant acceleration, whose joints are where something happened.

The cut minimises the weighted squared residual plus a price for each arc (optimal partitioning; Jackson et al., 2005).
An arc holds as many frames as agree with it, so its velocity is as sure as the clip allows, at any frame rate.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...runs.compiled import compiled
from .observed import DOWN, Observed

_PRICE = 24.0  # of an arc, in units of chi-squared: four for each of its six numbers
_LONGEST, _LONGEST_GAP = 120, 8  # frames in an arc, and unseen frames inside one
FREE = 4  # sightings from which an arc's own acceleration is measured; a shorter one flies or rolls as the others do
_UPRIGHT = np.cos(np.radians(20))  # an acceleration this near to straight down may be gravity's
_SUDDEN = 3.0  # times the acceleration before and after: a brief one that is greater is a contact
_FLYING = 0.15  # of the travel
_LEAST_SAG = 0.25  # radii by which a flight departs from its chord


class Arc(NamedTuple):
    """One ball's frames `first` to `last`, in which it is at place + velocity s + acceleration s²/2, s = t - middle."""

    ball: int
    first: int
    last: int
    sightings: int
    middle: float
    duration: float
    place: complex
    velocity: complex
    acceleration: complex
    noise: float  # of one sighting
    size: float  # the ball's mean radius

    def at(self, time: float) -> complex:
        return self.place + (self.velocity + self.acceleration * (time - self.middle) / 2) * (time - self.middle)

    def velocity_at(self, time: float) -> complex:
        return self.velocity + self.acceleration * (time - self.middle)

    @property
    def start(self) -> float:
        return self.middle - self.duration / 2

    @property
    def end(self) -> float:
        return self.middle + self.duration / 2

    @property
    def velocity_error(self) -> float:
        """The standard deviation of the velocity at either end, from the variances of a slope and of a curvature."""
        n = self.sightings
        return self.noise / self.duration * (12 * (n - 1) / (n * (n + 1))) ** 0.5 * (4 if n >= FREE else 1)

    @property
    def slowest(self) -> float:
        """The time of its least speed."""
        turn = (self.velocity / (self.acceleration or np.inf)).real
        return min(max(self.middle - turn, self.start), self.end)

    @property
    def tops_out(self) -> bool:
        """Whether it is a flight with an apex, which no ramp can mimic."""
        return self.is_flight and self.velocity_at(self.start).imag < 0 < self.velocity_at(self.end).imag

    @property
    def length(self) -> float:
        """Of its path, by Simpson's rule."""
        speeds = abs(self.velocity_at(self.start)) + 4 * abs(self.velocity) + abs(self.velocity_at(self.end))
        return speeds * self.duration / 6

    @property
    def is_flight(self) -> bool:
        """Whether it surely accelerates about straight down, and not as friction would, against its motion."""
        pull = abs(self.acceleration)
        sag, least = pull * self.duration**2 / 8, _LEAST_SAG * self.size + 2 * self.noise
        last = self.velocity_at(self.end - self.duration / 10)
        braking = (last * self.acceleration.conjugate()).real < -_UPRIGHT * abs(last) * pull
        return self.sightings >= FREE and self.acceleration.imag > _UPRIGHT * pull and sag > least and not braking


def find_arcs(seen: Observed) -> list[Arc]:
    """The arcs of two or more sightings, by ball and then by time. One of only two, a *chord*, may hold a contact."""
    arcs = _cut(seen, 0.0)
    gravity = (measured_gravity(arcs) or 0j).imag
    arcs = _cut(seen, gravity) if gravity and min(arc.sightings for arc in arcs) < FREE else arcs
    result = []
    for n, arc in enumerate(arcs):
        beside = [each for each in arcs[max(n - 2, 0) : n + 3] if each.ball == arc.ball and each is not arc]
        pull = abs(arc.acceleration)
        sudden = beside and pull > _SUDDEN * max(gravity, min(abs(each.acceleration) for each in beside))
        bounce = (
            sudden and arc.sightings < 2 * FREE and pull * arc.duration > abs(arc.velocity) / 3 + 3 * arc.velocity_error
        )
        result += _chords(seen, arc, gravity) if bounce and (gravity or arc.tops_out or not arc.is_flight) else [arc]
    return result


def measured_gravity(arcs: list[Arc]) -> complex | None:
    """The acceleration of a middling flight, if flights make up a fair share of all the motion."""
    flights = sorted((arc for arc in arcs if arc.is_flight), key=lambda arc: arc.acceleration.imag)
    lengths = np.cumsum([arc.length for arc in flights])
    if not flights or lengths[-1] < _FLYING * sum(arc.length for arc in arcs if arc.sightings >= FREE):
        return None
    return flights[np.searchsorted(lengths, lengths[-1] / 2)].acceleration


def _chords(seen: Observed, arc: Arc, gravity: float) -> list[Arc]:
    """In place of a parabola that a few sightings on both sides of a bounce happen to fit."""
    frames, chords = (arc.first + np.flatnonzero(seen.found[arc.first : arc.last + 1, arc.ball])).tolist(), []
    for first, last in pairwise(frames):
        (start, end), (a, b) = seen.times[[first, last]].tolist(), seen.places[[first, last], arc.ball].tolist()
        place, velocity = (a + b) / 2 - gravity * DOWN * (end - start) ** 2 / 8, (b - a) / (end - start)
        motion = (start + end) / 2, end - start, place, velocity, gravity * DOWN
        chords.append(Arc(arc.ball, first, last, 2, *motion, arc.noise, arc.size))
    return chords


def _cut(seen: Observed, gravity: float) -> list[Arc]:
    arcs: list[Arc] = []
    for ball in range(len(seen.radii)):
        frames = np.flatnonzero(seen.found[:, ball])
        tracks = seen.times[frames], seen.places[frames, ball], seen.noise[frames, ball] ** -2
        starts, fits = _partition(frames, *tracks, gravity * DOWN)
        sums = np.cumsum([np.append(0, tracks[2]), np.append(0, seen.sizes[frames, ball])], axis=1).tolist()
        own, stop = [], len(frames)
        while stop:
            start, (place, velocity, acceleration) = int(starts[stop - 1]), fits[stop - 1].tolist()
            if (count := stop - start) > 1:
                begin, end = float(tracks[0][start]), float(tracks[0][stop - 1])
                weight, size = ((column[stop] - column[start]) / count for column in sums)
                ends, timing = (int(frames[start]), int(frames[stop - 1])), ((begin + end) / 2, end - begin)
                own.append(Arc(ball, *ends, count, *timing, place, velocity, acceleration, weight**-0.5, size))
            stop = start
        arcs += reversed(own)
    return arcs


@compiled
def _partition(
    frames: np.ndarray, times: np.ndarray, places: np.ndarray, weights: np.ndarray, gravity: complex
) -> tuple[np.ndarray, np.ndarray]:
    """For each sighting, the start of the best arc that ends there, and its place, velocity and acceleration."""
    costs, starts = np.zeros(len(times) + 1), np.zeros(len(times), np.int64)
    fits = np.zeros((len(times), 3), np.complex128)
    for j in range(len(times)):
        costs[j + 1], starts[j] = costs[j] + _PRICE, j
        s0 = s1 = s2 = s3 = s4 = square = 0.0
        z0 = z1 = z2 = 0j
        for i in range(j, max(j - _LONGEST, -1), -1):
            t, z, w = times[i] - times[j], places[i] - places[j], weights[i]
            s0, s1, s2, s3, s4 = s0 + w, s1 + w * t, s2 + w * t * t, s3 + w * t**3, s4 + w * t**4
            z0, z1, z2 = z0 + w * z, z1 + w * z * t, z2 + w * z * t * t
            square += w * (z.real**2 + z.imag**2)
            if i == j:
                continue
            if frames[i + 1] - frames[i] > _LONGEST_GAP + 1:
                break
            # Gram-Schmidt on 1, t and t².
            tt, tq, zt = s2 - s1 * s1 / s0, s3 - s1 * s2 / s0, z1 - z0 * (s1 / s0)
            qq, zq = s4 - s2 * s2 / s0 - tq * tq / tt, z2 - z0 * (s2 / s0) - zt * (tq / tt)
            straight = square - (z0.real**2 + z0.imag**2) / s0 - (zt.real**2 + zt.imag**2) / tt
            bend = zq * (1 / qq) if j - i + 1 >= FREE else gravity / 2
            gain = 2 * (bend.real * zq.real + bend.imag * zq.imag) - (bend.real**2 + bend.imag**2) * qq
            if gain < 0 and j - i > 1:
                bend, gain = 0j, 0.0
            residual = straight - gain
            if costs[i] + residual + _PRICE < costs[j + 1]:
                slope = (zt - bend * tq) * (1 / tt)
                place = places[j] + (z0 - slope * s1 - bend * s2) * (1 / s0) + (slope + bend * t / 2) * t / 2
                costs[j + 1], starts[j] = costs[i] + residual + _PRICE, i
                fits[j, 0], fits[j, 1], fits[j, 2] = place, slope + bend * t, 2 * bend
            elif j - i >= FREE and costs[i] + residual > costs[j + 1] + _PRICE:
                break  # a longer arc does no better than this one with another before it
    return starts, fits
