"""A path bends sharply only at a contact: what each joint between arcs was, and whether that is possible."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arcs import FREE, Arc
from .impulses import NOTABLE, judge_bounce, judge_collision, judge_strike
from .joints import Joint, join
from .neighbours import NOBODY, find_partners, passes, touching
from .observed import Observed, Span, Violation
from .supports import Supports

# A fitted or given world is *trusted* if it explains this share of a clip's contacts. It then also judges those that
# arcs are too short for, and a miss of this severity is surely no noise.
_TRUSTED, _MISSED = 0.7, 1.5
_TOUCH = 0.06, 0.25  # of two radii: how far apart two balls that touch may look, under a trusted world and otherwise
_PUSHES = "gained energy", "lost energy", "turned with no contact"  # what a hand or a cue can do
_LONGEST_JOINT = 7  # frames; across more, only the energy is compared


class Contacts(NamedTuple):
    faults: list[Violation]
    breaks: set[tuple[int, int]]  # the ball and first frame of each arc whose energy may differ from the last one's
    pushes: list[Span]
    crowded: np.ndarray  # (T, N) another ball was within reach since the frame before
    smooth: np.ndarray  # (T, N) at a joint across which the motion hardly changes


def judge_contacts(seen: Observed, arcs: list[Arc], supports: Supports) -> Contacts:
    joints = {after: join(seen, before, after) for before, after in pairwise(arcs) if before.ball == after.ball}
    judge = _JointJudge(seen, arcs, list(joints.values()), supports)
    crowded, previous = judge.partners != NOBODY, None
    result = Contacts(list(passes(seen, arcs, judge.trusted)), set(), [], crowded, np.zeros_like(crowded))
    for arc, joint in joints.items():
        ball, first, last = joint.span
        if previous and previous.span.ball == ball and previous.span.last > first:
            joint = joint._replace(pace=max(joint.pace, previous.pace))  # the chord may hold half of this bounce
        frames, previous = (slice(first, last + 1), ball), joint
        result.smooth[frames] |= max(joint.kick, joint.jump) < 1
        in_sight = seen.present[frames].all()  # anything may happen out of it
        fault = judge(joint) if in_sight else None
        grave = fault is not None and fault.severity > 1
        if fault and fault.kind in _PUSHES and seen.pushed[frames].any():
            result.pushes.extend([joint.span] if grave else [])
        elif fault:
            result.faults.append(fault)
        if grave or not in_sight or crowded[first + 1 : last + 1, ball].any():
            result.breaks.add((ball, arc.first))
    return result


class _JointJudge:
    """Tells a jump from a bounce from a collision, and judges each as what it is."""

    def __init__(self, seen: Observed, arcs: list[Arc], joints: list[Joint], supports: Supports) -> None:
        self.seen, self.supports = seen, supports
        explained = [joint.miss < 1 for joint in joints if joint.kick > 1]
        self.trusted = bool(seen.flat.mean() > _TRUSTED) and sum(explained) >= max(_TRUSTED * (len(explained) - 1), 1)
        self.invents = any(each.touched and not each.seen for each in seen.sim.scene.supports)
        self.radii = seen.radii * (1 + np.where(seen.flat & self.trusted, *_TOUCH))
        self.partners = find_partners(seen, arcs, self.radii)
        self.by_frame: dict[tuple[int, int], list[Joint]] = defaultdict(list)
        for joint in joints:
            for frame in range(joint.span.first + 1, joint.span.last + 1):
                self.by_frame[joint.span.ball, frame].append(joint)
        self.named: dict[tuple[int, int], list[int]] = defaultdict(list)  # the frames of each pair's wrong collisions

    def __call__(self, joint: Joint) -> Violation | None:
        seen, (ball, first, last) = self.seen, joint.span
        crowded = bool((self.partners[first + 1 : last + 1, ball] != NOBODY).any())
        sure = self.trusted and joint.miss > _MISSED * (1 + crowded) and bool(seen.found[first : last + 1, ball].all())
        if last - first > _LONGEST_JOINT or not joint.timed:
            return None
        if joint.miss < 1 and (joint.chords or (crowded and not self.invents)):
            return None  # a passive world does just this
        jump = max(joint.jump, min(joint.gap / seen.radii[ball], joint.miss / _MISSED / 2) * sure)
        if jump > 1 and not (crowded and (joint.gap < joint.travel + self.radii[ball] or not seen.flat[ball])):
            return seen.fault("jumped", joint.frame, ball, f"by {joint.gap / seen.radii[ball]:.1f} radii", jump)
        if (joint := joint._replace(kick=joint.kick * (1 + sure))).kick < NOTABLE:
            return None
        if not (near := touching(seen, joint, self.radii) if crowded else set()):
            return None if joint.chords and crowded and not sure else judge_bounce(seen, joint, self.supports, sure)
        return judge_strike(seen, joint) or (self._collision(joint, near.pop()) if len(near) == 1 else None)

    def _collision(self, joint: Joint, other: int) -> Violation | None:
        """Judged only if no third ball is within reach of either, and only once."""
        ball, first, last = joint.span
        theirs = [each for frame in range(first + 1, last + 1) for each in self.by_frame.get((other, frame), ())]
        ends = [end for each in (joint, *theirs) for end in each.span[1:]]
        near = set(self.partners[min(ends) + 1 : max(ends) + 1, [ball, other]].ravel().tolist())
        if near - {ball, other, NOBODY} or any(abs(joint.frame - frame) <= FREE for frame in self.named[other, ball]):
            return None
        nearest = min(theirs, key=lambda each: abs(each.time - joint.time), default=None)
        fault = judge_collision(self.seen, joint, other, nearest, self.supports)
        self.named[ball, other] += [joint.frame] if fault and fault.severity > 1 else []
        return fault
