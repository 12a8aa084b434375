"""A path bends sharply only at a contact, and a collision keeps momentum: what happens at each joint between arcs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...runs.compiled import compiled
from .arcs import Arc
from .observed import Observed, Span, Violation, spans
from .supports import Contact, Supports, dot

_SIGMAS = 3.0  # of noise, that any measurement is allowed
_KICK = 0.3  # of a ball's speed: a smaller change of velocity may be the bend of a smooth path
_SHIFT = 0.2  # radii by which a change of velocity must move the ball, before or after, to count
_MISS = 0.12  # of a step: a glancing contact magnifies any noise
_TRUSTED, _MISSED = 0.7, 1.5  # the share of the contacts that such a world explains, and a miss that it cannot
_JUMP = 0.6  # radii
_GAIN = 1.2  # the most that speed may seem to grow at a contact: spin and perspective add a little
_DENSITY_RATIO = 6.0  # the most between two balls
_TOUCH = 0.06, 0.25  # of two radii: how far apart two balls that touch may look, when flat and in perspective
_NOTABLE = 0.5  # a severity
_PUSHES = "gained energy", "lost energy", "turned with no contact"  # what a hand or a cue can do
_LONGEST_JOINT = 7  # frames; across more, only the energy is compared
_PASSING = 0.5  # of the smaller radius: the deepest that two balls may sink into each other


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


class Contacts(NamedTuple):
    faults: list[Violation]
    breaks: set[tuple[int, int]]  # the ball and first frame of each arc whose energy may differ from the last one's
    pushes: list[Span]
    crowded: np.ndarray  # (T, N) another ball was within reach since the frame before


def judge_contacts(seen: Observed, arcs: list[Arc], supports: Supports) -> Contacts:
    radii = seen.radii * (1 + np.where(seen.flat, *_TOUCH))
    partners = _within_reach(seen.places, _reaches(seen, arcs), radii)
    joints = {after: _joint(seen, before, after) for before, after in pairwise(arcs) if before.ball == after.ball}
    by_frame: dict[tuple[int, int], list[Joint]] = defaultdict(list)
    for joint in joints.values():
        for frame in range(joint.span.first + 1, joint.span.last + 1) if joint.kick > _NOTABLE else ():
            by_frame[joint.span.ball, frame].append(joint)
    # A passive world that explains nearly all of a clip's contacts can also judge those that arcs are too short for.
    explained = [joint.miss < 1 for joint in joints.values() if joint.kick > 1]
    trusted = seen.flat.mean() > _TRUSTED and sum(explained) >= max(_TRUSTED * len(explained), len(explained) and 1)
    result, bounce = Contacts(list(_passes(seen)), set(), [], partners != _NOBODY), None
    for arc, joint in joints.items():
        ball, first, last = joint.span
        near = set(partners[first + 1 : last + 1, ball].tolist()) - {_NOBODY}
        fault, apart = None, bool(near)
        if not seen.present[first : last + 1, ball].all():
            apart = True  # anything may have happened out of sight
        elif last - first > _LONGEST_JOINT or max(joint.kick, joint.jump) < _NOTABLE:
            pass
        elif (near or joint.chords) and joint.miss < 1:
            pass  # the arcs are too short to tell, but a passive world does just this
        elif joint.jump > 1 and not (near and (joint.gap < 2 * joint.travel + radii[ball] / 2 or not seen.flat[ball])):
            fault = seen.fault("jumped", joint.frame, ball, f"by {joint.gap / seen.radii[ball]:.1f} radii", joint.jump)
        elif not (near := _touching(seen, joint, radii) if near else near):
            # The chord before may hold the first half of this bounce.
            soft = bounce and bounce.span.ball == ball and bounce.span.last > first
            joint = joint._replace(pace=max(joint.pace, bounce.pace)) if bounce and soft else joint
            sure = trusted and joint.miss > _MISSED
            fault = (
                None
                if joint.chords and not sure and (apart or not joint.timed)
                else _judge_bounce(seen, joint, supports, sure)
            )
            bounce = joint
        elif not (fault := _judge_strike(seen, joint)) and len(near) == 1:
            other = near.pop()
            theirs = {each for frame in range(first + 1, last + 1) for each in by_frame.get((other, frame), ())}
            start, stop = (
                min(each.span.first for each in {joint, *theirs}),
                max(each.span.last for each in {joint, *theirs}),
            )
            if set(partners[start + 1 : stop + 1, [ball, other]].ravel().tolist()) <= {ball, other, _NOBODY}:
                nearest = min(theirs, key=lambda each: abs(each.time - joint.time), default=None)
                fault = _judge_collision(seen, joint, other, nearest, supports)
        if fault and fault.kind in _PUSHES and seen.pushed[first : last + 1, ball].any():
            result.pushes.extend([joint.span] * (fault.severity > 1))
            apart, fault = apart or fault.severity > 1, None
        if apart or (fault and fault.severity > 1):
            result.breaks.add((ball, arc.first))
        result.faults.extend([fault] if fault else [])
    return result


def _touching(seen: Observed, joint: Joint, radii: np.ndarray) -> set[int]:
    """The balls that may lie against this one at the joint's moment."""
    ball, frame = joint.span.ball, min(max(int(seen.times.searchsorted(joint.time)), 1), len(seen.times) - 1)
    start, end = seen.times[frame - 1 : frame + 1].tolist()
    before, after = seen.places[frame - 1], seen.places[frame]
    places = before + (after - before) * ((joint.time - start) / (end - start))
    places = np.where(np.isnan(places), np.where(np.isnan(before), after, before), places)
    slack = joint.place_error + seen.wanders[frame] + _SIGMAS * seen.noise[frame]
    return set(np.flatnonzero(np.abs(places - joint.place) < radii + radii[ball] + slack).tolist()) - {ball}


def _joint(seen: Observed, before: Arc, after: Arc) -> Joint:
    radius, step, time = float(seen.radii[before.ball]), seen.step, (before.end + after.start) / 2
    change, apart = after.velocity_at(time) - before.velocity_at(time), after.at(time) - before.at(time)
    # The two arcs are carried on to where they come nearest each other.
    time = min(max(time - dot(apart, change) / (abs(change) ** 2 + 1e-12), before.end - step), after.start + step)
    arriving, leaving, apart = before.velocity_at(time), after.velocity_at(time), after.at(time) - before.at(time)
    seconds, noise = after.start - before.end, max(before.noise, after.noise)
    error = _SIGMAS * (before.velocity_error**2 + after.velocity_error**2) ** 0.5
    # When one acceleration gave way to the other is known only to a frame or two.
    error += (abs(before.acceleration) / 2 + abs(after.acceleration - before.acceleration)) * max(seconds, 1.5 * step)
    change, speed = abs(leaving - arriving), max(abs(arriving), abs(leaving))
    shift = change * (min(before.duration, after.duration) + step) / (_SHIFT * radius + 2 * _SIGMAS * noise)
    kick = min(change / (_KICK * speed + error), shift)
    # A dropped or repeated frame moves a ball one step along its path; two contacts between frames move it aside.
    slip = min(abs(dot(apart, leaving)) / (abs(leaving) + 1e-12), min(abs(arriving), abs(leaving)) * step)
    allowed = _JUMP * radius + 1.4 * _SIGMAS * noise + (change + error) * seconds
    jump = max(abs(apart) ** 2 - 2 * slip * abs(apart) + slip**2, 0) ** 0.5 / allowed
    # A contact may hide inside a chord.
    chords = min(before.sightings, after.sightings) == 2
    first = before.last - 1 if before.sightings == 2 or time < before.end + step / 4 else before.last
    last = after.first + 1 if after.sightings == 2 or time > after.start - step / 4 else after.first
    frame = min(max(after.first + round((time - after.start) / step + 0.3), before.last), after.first)
    place, travel = (before.at(time) + after.at(time)) / 2, speed * max(seconds, step)
    place_error = _SIGMAS * noise + abs(apart) + travel - speed * step * (0.5 if chords else 0.9)
    drop = (after.at(after.start) - before.at(before.end)).imag * (chords or after.first - before.last > 2)
    miss = np.fmax.reduce(seen.misses[first + 1 : last + 1, before.ball], initial=0.0)
    miss /= 2 * _SIGMAS * noise + _MISS * max(change, speed) * step
    motion = (
        arriving,
        leaving,
        abs(arriving),
        error,
        place_error,
        kick,
        jump,
        abs(apart),
        travel,
        drop,
        miss,
        chords,
        before.first > 0 or before.sightings > 2,
    )
    return Joint(Span(before.ball, first, last), frame, time, place, *motion)


def _judge_bounce(seen: Observed, joint: Joint, supports: Supports, sure: bool) -> Violation | None:
    """With no ball near, only a fixed surface can change a ball's velocity, and that never speeds it up."""
    ball, before, after = joint.span.ball, abs(joint.arriving), abs(joint.leaving)
    if joint.drop > seen.radii[ball] and not (seen.view == "top" or seen.flat[ball]):
        return None  # a fall too brief to make an arc
    ratio = f"speed x{after / before:.2f}" if after < 20 * before else "from rest"
    if (gain := (after - joint.pace) / ((_GAIN - 1) * joint.pace + joint.speed_error)) > 1:
        return seen.fault("gained energy", joint.frame, ball, ratio, min(joint.kick, gain))
    if supports.holds(joint.contact(joint.leaving - joint.arriving), assuming=not sure):
        return None
    angle = abs(np.angle(joint.leaving * joint.arriving.conjugate())) * (min(before, after) > joint.speed_error)
    if angle > abs(np.log(after / (before + 1e-12) + 1e-12)):
        detail = f"by {np.degrees(angle):.0f} degrees"
        return seen.fault("turned with no contact", joint.frame, ball, detail, joint.kick)
    return seen.fault("lost energy" if after < before else "gained energy", joint.frame, ball, ratio, joint.kick)


def _judge_strike(seen: Observed, joint: Joint) -> Violation | None:
    """However heavy they are, other balls cannot add more than twice their own speed to a ball's."""
    ball, first, _ = joint.span
    steps = np.abs(np.diff(seen.places[max(first - 2, 0) : first + 1], axis=0))
    if len(steps) < 2 or abs(joint.leaving) < _GAIN * joint.pace or np.isnan(steps[:, seen.present[first]]).any():
        return None
    own, steps[:, ball] = np.nanmax(steps[:, ball], initial=0) / seen.step, 0
    most = _GAIN * (max(own, joint.pace) + 2 * np.nanmax(steps) / seen.step) + joint.speed_error
    detail, severity = "faster than any ball could have struck it", min(abs(joint.leaving) / most, joint.kick)
    return seen.fault("gained energy", joint.frame, ball, detail, severity) if severity > 1 else None


def _judge_collision(
    seen: Observed, joint: Joint, other: int, theirs: Joint | None, supports: Supports
) -> Violation | None:
    """Whatever their masses, two balls push each other apart along one line, and part no faster than they met."""
    ball, first, last = joint.span
    if theirs is None:
        path, times = seen.places[[first, last], other], seen.times[[first, last]]
        velocity = complex(path[1] - path[0]) / float(times[1] - times[0])
        place, span = complex(path[0]) + velocity * (joint.time - times[0]), Span(other, first, last)
        theirs = joint._replace(span=span, place=place, arriving=velocity, leaving=velocity, kick=0.0)
        theirs = theirs._replace(speed_error=_SIGMAS * seen.noise[first, other] / seen.step, place_error=0.0)
    elif (theirs.kick, other) > (joint.kick, ball):
        return None  # it is judged from the other side
    later = joint.time - theirs.time
    line = joint.place - theirs.place - later * (theirs.arriving if later < 0 else theirs.leaving)
    if not abs(line) > 0:
        return None
    line, error = line / abs(line), joint.speed_error + theirs.speed_error
    own, reaction = joint.leaving - joint.arriving, theirs.leaving - theirs.arriving
    approach, parting = dot(theirs.arriving - joint.arriving, line), dot(joint.leaving - theirs.leaving, line)
    slack = error + _KICK * max(abs(own), abs(reaction))
    turning = (joint.place_error + theirs.place_error) / (seen.radii[ball] + seen.radii[other])  # the line's own doubt
    # What is left of each impulse once the other ball's push is taken out, if a surface has to supply it.
    rests = [(joint, own - max(dot(own, line), 0) * line), (theirs, reaction - min(dot(reaction, line), 0) * line)]
    rests = [(each, rest) for each, rest in rests if abs(rest) > 0]
    momentum = max((abs(rest) / (slack + turning * abs(own)) for _, rest in rests), default=0.0)
    least = abs(own) / _DENSITY_RATIO / max(seen.radii[other] / seen.radii[ball], 1) ** 3
    momentum = max(momentum, least / (abs(reaction) + theirs.speed_error / 2))
    energy = (parting - approach) / ((_GAIN - 1 + turning) * max(approach, parting) + error) if parting > 0 else 0.0
    severity = min(max(momentum, energy), joint.kick)
    if severity < _NOTABLE:
        return None
    for each, rest in [*rests, (joint, -line), (theirs, line)]:
        if dot(each.arriving, rest) < each.speed_error and supports.backs(each.contact(rest)):
            return None
    if momentum > min(energy, 1):
        return seen.fault("bounced wrongly", joint.frame, ball, f"with ball {other}: momentum is not kept", severity)
    return seen.fault("gained energy", joint.frame, ball, f"it leaves ball {other} faster than they met", severity)


def _passes(seen: Observed) -> Iterator[Violation]:
    """Two balls in one place. Where either changes its depth, it may only be in front of the other."""
    solid = np.where(seen.flat, seen.places, np.nan)
    depths, others = _deepest_overlaps(solid, seen.radii, seen.noise)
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
    return reaches + _SIGMAS * seen.noise


_NOBODY, _SEVERAL = -1, -2


@compiled
def _within_reach(places: np.ndarray, reaches: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(T, N) the ball that each may have met since the frame before; or _NOBODY, or _SEVERAL."""
    partners = np.full(places.shape, _NOBODY)
    for t in range(1, len(places)):
        for a in range(len(radii)):
            for b in range(len(radii)):
                now, then = places[t, a] - places[t, b], places[t - 1, a] - places[t - 1, b]
                far, near = np.sqrt(now.real**2 + now.imag**2), np.sqrt(then.real**2 + then.imag**2)
                way = (far if far >= 0 else near) + (near if near >= 0 else far) - 2 * (radii[a] + radii[b])
                if a != b and way < reaches[t, a] + reaches[t, b]:
                    partners[t, a] = b if partners[t, a] == _NOBODY else _SEVERAL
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
