"""What two arcs of one ball say about the moment between them: when it was, and how the velocity changed."""

from typing import NamedTuple

import numpy as np

from .arcs import Arc
from .observed import Observed, Span
from .supports import Contact, dot

SIGMAS = 3.0  # of noise, that any measurement is allowed
KICK = 0.3  # of a ball's speed: a smaller change of velocity may be the bend of a smooth path
_SHIFT = 0.2  # radii by which a change of velocity must move the ball, before or after, to count
_UNEVEN = 0.05  # of a ball's top speed: what a change of depth, or a stutter of the clock, may seem to add
_MISS = 0.12  # of a step: a glancing contact magnifies any noise
_JUMP = 0.6  # radii


class Joint(NamedTuple):
    """Where one arc gives way to the next."""

    span: Span  # the frames in which whatever joins them may have happened
    frame: int
    time: float
    place: complex
    arriving: complex
    leaving: complex
    pace: float  # the speed that it came with
    speed_error: float
    place_error: float
    kick: float  # its change of velocity, and
    jump: float  # its gap between the two arcs, each over the most that would be nothing
    gap: float  # pixels
    travel: float  # pixels that it covers meanwhile
    drop: float  # pixels by which it descends, if no arc shows how
    miss: float  # of the scene's own laws, over what noise and a contact allow
    chords: bool  # whether either arc is one
    timed: bool  # whether the speed that it came with is known

    def contact(self, push: complex) -> Contact:
        return Contact(self.span, self.place, push / abs(push), self.leaving, self.speed_error, self.place_error)


def join(seen: Observed, before: Arc, after: Arc) -> Joint:
    radius, step, time = float(seen.radii[before.ball]), seen.step, (before.end + after.start) / 2
    change, apart = after.velocity_at(time) - before.velocity_at(time), after.at(time) - before.at(time)
    # The two arcs are carried on to where they come nearest each other.
    time = min(max(time - dot(apart, change) / (abs(change) ** 2 + 1e-12), before.end - step), after.start + step)
    arriving, leaving, apart = before.velocity_at(time), after.velocity_at(time), after.at(time) - before.at(time)
    seconds, noise = after.start - before.end, max(before.noise, after.noise)
    error = SIGMAS * (before.velocity_error**2 + after.velocity_error**2) ** 0.5
    # When one acceleration gave way to the other is known only to a frame or two.
    error += (abs(before.acceleration) / 2 + abs(after.acceleration - before.acceleration)) * max(seconds, 1.5 * step)
    error += _UNEVEN * float(seen.top_speeds[before.ball]) * bool(not seen.flat[before.ball] or seen.uneven)
    change, speed = abs(leaving - arriving), max(abs(arriving), abs(leaving))
    shift = change * (min(before.duration, after.duration) + step) / (_SHIFT * radius + 2 * SIGMAS * noise)
    kick = min(change / (KICK * speed + error), shift)
    # A dropped or repeated frame moves a ball one step along its path; two contacts between frames move it aside.
    slip = min(abs(dot(apart, leaving)) / (abs(leaving) + 1e-12), min(abs(arriving), abs(leaving)) * step)
    allowed = _JUMP * radius + 1.4 * SIGMAS * noise + (change + error) * seconds
    jump = max(abs(apart) ** 2 - 2 * slip * abs(apart) + slip**2, 0) ** 0.5 / allowed
    # A contact may hide inside a chord.
    chords = min(before.sightings, after.sightings) == 2
    first = before.last - 1 if before.sightings == 2 or time < before.end + step / 4 else before.last
    last = after.first + 1 if after.sightings == 2 or time > after.start - step / 4 else after.first
    frame = min(max(after.first + round((time - after.start) / step + 0.3), before.last), after.first)
    place, travel = (before.at(time) + after.at(time)) / 2, speed * max(seconds, step)
    place_error = SIGMAS * noise + abs(apart) + travel - speed * step * (0.5 if chords else 0.9)
    drop = (after.at(after.start) - before.at(before.end)).imag * (chords or after.first - before.last > 2)
    # What happens late in a step shows only in the next.
    stop = max(last, after.first + (after.sightings > 2)) + 1
    miss = max((each for each in seen.misses[first + 1 : stop, before.ball].tolist() if each >= 0), default=np.inf)
    touched = seen.hits[max(first - 1, 0) : last + 1, before.ball].any()
    miss /= 2 * SIGMAS * noise + (_MISS * max(change, speed) * step if touched else 0)
    return Joint(
        Span(before.ball, first, last),
        *(frame, time, place, arriving, leaving, abs(arriving), error, place_error),
        *(kick, jump, abs(apart), travel, drop, miss, chords),
        timed=before.first > 0 or before.sightings > 2,
    )


def misses_nothing(seen: Observed) -> bool:
    """Whether the scene's own laws explain every step, so that there is no joint to judge."""
    steps = np.abs(np.diff(seen.places, axis=0, prepend=np.nan))
    return not (seen.misses > 2 * SIGMAS * seen.noise + 2 * _MISS * steps).any()
