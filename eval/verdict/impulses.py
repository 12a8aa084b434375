"""What a contact can do to a ball's velocity: against a fixed surface, or against another ball of any mass."""

import cmath

import numpy as np

from .joints import KICK, SIGMAS, Joint
from .observed import Observed, Span, Violation
from .supports import Supports, dot

_GAIN = 1.2  # the most that speed may seem to grow at a contact: spin and perspective add a little
_FRICTION_ANGLE = 0.25  # radians
_DENSITY_RATIO = 6.0  # the most between two balls
NOTABLE = 0.5  # the least severity that is worth judging


def judge_bounce(seen: Observed, joint: Joint, supports: Supports, sure: bool) -> Violation | None:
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


def judge_strike(seen: Observed, joint: Joint) -> Violation | None:
    """However heavy they are, other balls cannot add more than twice their own speed to a ball's."""
    ball, first, _ = joint.span
    steps = np.abs(np.diff(seen.places[max(first - 2, 0) : first + 1], axis=0))
    if len(steps) < 2 or abs(joint.leaving) < _GAIN * joint.pace or np.isnan(steps[:, seen.present[first]]).any():
        return None
    own, steps[:, ball] = np.nanmax(steps[:, ball], initial=0) / seen.step, 0
    most = _GAIN * (max(own, joint.pace) + 2 * np.nanmax(steps) / seen.step) + joint.speed_error
    detail, severity = "faster than any ball could have struck it", min(abs(joint.leaving) / most, joint.kick)
    return seen.fault("gained energy", joint.frame, ball, detail, severity) if severity > 1 else None


def judge_collision(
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
    if severity < NOTABLE:
        return None
    for each, rest in [*rests, (joint, -line), (theirs, line)]:
        if dot(each.arriving, rest) < each.speed_error and supports.backs(each.contact(rest)):
            return None
    if momentum > min(energy, 1):
        return seen.fault("bounced wrongly", joint.frame, ball, f"with ball {other}: momentum is not kept", severity)
    return seen.fault("gained energy", joint.frame, ball, f"it leaves ball {other} faster than they met", severity)
