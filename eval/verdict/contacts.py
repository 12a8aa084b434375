"""A path bends sharply only at a contact, and a collision keeps momentum: what happens at each joint between arcs."""

import cmath
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...runs.compiled import compiled
from .arcs import FREE, Arc
from .joints import KICK, SIGMAS, Joint, join
from .observed import Observed, Span, Violation, spans
from .supports import Supports, dot

_TRUSTED, _MISSED = 0.7, 1.5  # the share of the contacts that such a world explains, and a miss that it cannot
_GAIN = 1.2  # the most that speed may seem to grow at a contact: spin and perspective add a little
_FRICTION_ANGLE = 0.25  # radians
_DENSITY_RATIO = 6.0  # the most between two balls
_TOUCH = 0.06, 0.25  # of two radii: how far apart two balls that touch may look, in such a world and else
_NOTABLE = 0.5  # a severity
_PUSHES = "gained energy", "lost energy", "turned with no contact"  # what a hand or a cue can do
_LONGEST_JOINT = 7  # frames; across more, only the energy is compared
_PASSING = 0.5  # of the smaller radius: the deepest that two balls may sink into each other


class Contacts(NamedTuple):
    faults: list[Violation]
    breaks: set[tuple[int, int]]  # the ball and first frame of each arc whose energy may differ from the last one's
    pushes: list[Span]
    crowded: np.ndarray  # (T, N) another ball was within reach since the frame before
    smooth: np.ndarray  # (T, N) at a joint across which the motion hardly changes


def judge_contacts(seen: Observed, arcs: list[Arc], supports: Supports) -> Contacts:
    joints = {after: join(seen, before, after) for before, after in pairwise(arcs) if before.ball == after.ball}
    by_frame: dict[tuple[int, int], list[Joint]] = defaultdict(list)
    for joint in joints.values():
        for frame in range(joint.span.first + 1, joint.span.last + 1):
            by_frame[joint.span.ball, frame].append(joint)
    # A passive world that explains nearly all of a clip's contacts can also judge those that arcs are too short for.
    explained = [joint.miss < 1 for joint in joints.values() if joint.kick > 1]
    trusted = seen.flat.mean() > _TRUSTED and sum(explained) >= max(_TRUSTED * (len(explained) - 1), 1)
    named: dict[tuple[int, int], list[int]] = defaultdict(list)  # the frames of each pair's wrong collisions
    invents = any(each.touched and not each.seen for each in seen.sim.scene.supports)
    radii = seen.radii * (1 + np.where(seen.flat & trusted, *_TOUCH))
    partners = _within_reach(seen.places, _reaches(seen, arcs), radii)
    partners[seen.struck & (partners == _NOBODY)] = _SEVERAL
    result, previous = (
        Contacts(list(_passes(seen)), set(), [], partners != _NOBODY, np.zeros(partners.shape, bool)),
        None,
    )
    for arc, joint in joints.items():
        ball, first, last = joint.span
        if previous and previous.span.ball == ball and previous.span.last > first:
            joint = joint._replace(pace=max(joint.pace, previous.pace))  # the chord may hold half of this bounce
        near, previous = set(partners[first + 1 : last + 1, ball].tolist()) - {_NOBODY}, joint
        result.smooth[first : last + 1, ball] |= max(joint.kick, joint.jump) < 1
        fault, apart, sure = None, bool(near), trusted and joint.miss > _MISSED
        joint = joint._replace(kick=joint.kick * (1 + sure))
        jump = max(joint.jump, min(joint.gap / seen.radii[ball], joint.miss / _MISSED / 2) * sure)
        if not seen.present[first : last + 1, ball].all():
            apart = True  # anything may have happened out of sight
        elif last - first > _LONGEST_JOINT or max(joint.kick, jump) < _NOTABLE or not joint.timed:
            pass
        elif joint.miss < 1 and (joint.chords or (near and not invents)):
            pass  # the arcs are too short to tell, but a passive world does just this
        elif jump > 1 and not (near and (joint.gap < joint.travel + radii[ball] or not seen.flat[ball])):
            fault = seen.fault("jumped", joint.frame, ball, f"by {joint.gap / seen.radii[ball]:.1f} radii", jump)
        elif not (near := _touching(seen, joint, radii) if near else near):
            fault = None if joint.chords and apart and not sure else _judge_bounce(seen, joint, supports, sure)
        elif not (fault := _judge_strike(seen, joint)) and len(near) == 1:
            other = near.pop()
            theirs = {each for frame in range(first + 1, last + 1) for each in by_frame.get((other, frame), ())}
            ends = [end for each in (joint, *theirs) for end in each.span[1:]]
            if set(partners[min(ends) + 1 : max(ends) + 1, [ball, other]].ravel().tolist()) <= {ball, other, _NOBODY}:
                nearest = min(theirs, key=lambda each: abs(each.time - joint.time), default=None)
                echo = any(abs(joint.frame - frame) <= FREE for frame in named[other, ball])
                fault = None if echo else _judge_collision(seen, joint, other, nearest, supports)
                named[ball, other] += [joint.frame] if fault and fault.severity > 1 else []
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
    slack = joint.place_error + seen.wanders[frame] + SIGMAS * seen.noise[frame]
    return set(np.flatnonzero(np.abs(places - joint.place) < radii + radii[ball] + slack).tolist()) - {ball}


def _judge_bounce(seen: Observed, joint: Joint, supports: Supports, sure: bool) -> Violation | None:
    """With no ball near, only a fixed surface can change a ball's velocity, and that never speeds it up."""
    ball, before, after = joint.span.ball, abs(joint.arriving), abs(joint.leaving)
    if joint.drop > seen.radii[ball] and not (seen.view == "top" or seen.flat[ball]):
        return None  # a fall too brief to make an arc
    ratio = f"speed x{after / before:.2f}" if after < 20 * before else "from rest"
    gain = (after - joint.pace) / ((_GAIN - 1) * joint.pace + joint.speed_error) * (1 + sure)
    if gain > 1 or supports.holds(joint.contact(joint.leaving - joint.arriving), strict=sure):
        return seen.fault("gained energy", joint.frame, ball, ratio, min(joint.kick, gain)) if gain > 0 else None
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
        theirs = theirs._replace(speed_error=SIGMAS * seen.noise[first, other] / seen.step, place_error=0.0)
    elif (theirs.kick, other) > (joint.kick, ball) and theirs.miss > 1:
        return None  # it is judged from the other side
    later = joint.time - theirs.time
    line = joint.place - theirs.place - later * (theirs.arriving if later < 0 else theirs.leaving)
    if not abs(line) > 0:
        return None
    line, error = line / abs(line), joint.speed_error + theirs.speed_error
    own, reaction = joint.leaving - joint.arriving, theirs.leaving - theirs.arriving
    approach, parting = dot(theirs.arriving - joint.arriving, line), dot(joint.leaving - theirs.leaving, line)
    # The line between them is only as sure as their places, and friction between them turns an impulse a little.
    turning = (joint.place_error + theirs.place_error) / (seen.radii[ball] + seen.radii[other])
    momentum, rests = 0.0, []
    for each, impulse, away in ((joint, own, line), (theirs, reaction, -line)):
        astray = abs(cmath.phase(impulse / away)) - _FRICTION_ANGLE - min(turning, 1)
        if astray > 0 and abs(impulse) > each.speed_error:
            momentum = max(momentum, abs(impulse) * min(astray, 1) / (each.speed_error + KICK / 2 * abs(impulse)))
            rests.append((each, impulse - max(dot(impulse, away), 0) * away))  # what a surface would have to supply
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
    return reaches + SIGMAS * seen.noise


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
