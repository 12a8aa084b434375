"""The verdict on a tracked clip, and its plausibility."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from ...inference import Simulation
from ...tracking import SEEN
from .arcs import Arc, find_arcs
from .contacts import Contacts, judge_contacts
from .gravity import falls, judge_gravity
from .observed import Observed, Violation, spans
from .persistence import judge_persistence
from .supports import Supports

Verdict = Literal["lawful", "broken", "unclear"]

_BRISK = 2.0  # radii a second. To show any physics, a ball must cover a radius at this speed, or more at a lower one
_LEAST_FOLLOWED = 0.6  # of the ball-frames
_VAGUE = 0.25  # radii: a place with this standard deviation shows nothing
_FAULT_TRAVEL = 25.0  # radii: one fault in this much travel halves a broken clip's plausibility
_EXCUSE = 0.45  # the severity of having to assume a support, or a push
_SAME_FAULT = 0.12  # seconds within which one ball's faults are one


@dataclass(frozen=True, eq=False)
class Judgement:
    verdict: Verdict
    reason: str
    plausibility: float  # above 0.5 if lawful, and otherwise below
    violations: tuple[Violation, ...]
    not_judged: tuple[str, ...]  # pushes, supports that had to be assumed, and the end of the shot
    supports: np.ndarray  # (T, N) the contacts at which the picture shows a surface


def judge(sim: Simulation, even: Simulation, ticks: np.ndarray, departure: Violation | None = None) -> Judgement:
    """Test what holds in every passive scene. `departure` is from given laws; see `Observed.of` for the rest."""
    seen = Observed.of(sim, even, ticks)
    arcs = find_arcs(seen)
    supports = Supports(seen, falls(seen, arcs), np.zeros(sim.status.shape, bool))
    contacts = judge_contacts(seen, arcs, supports)
    findings = [*judge_persistence(seen), *contacts.faults, *judge_gravity(seen, arcs, contacts, supports.falls)]
    violations = _once([each for each in findings if each.severity > 1], _SAME_FAULT / seen.step)
    departed = departure.severity if departure else 0.0
    violations = violations or ([departure] if departure and departed > 1 else [])
    pushed = np.zeros(seen.places.shape, bool)
    for ball, first, last in contacts.pushes:
        pushed[first : last + 1, ball] = True
    notes = _notes(seen, arcs, pushed, supports)
    travel, followed = _travel(seen, arcs), _followed(seen, arcs, contacts)
    lively = min((travel * (seen.top_speeds / seen.radii / _BRISK).clip(max=1)).max(), 1) ** 2
    if violations:
        worst = max(violations, key=lambda each: each.severity)
        more = f", and {len(violations) - 1} more" * (len(violations) > 1)
        # Faults count for each radius travelled, so that a clip gains nothing by showing less.
        rate = (1 + sum(1 + np.log(each.severity) for each in violations)) / (travel.sum() + 1e-9)
        rate += departed / _FAULT_TRAVEL
        verdict, reason, plausibility = "broken", f"{worst}{more}", 0.5 * followed**2 / (1 + _FAULT_TRAVEL * rate)
    elif lively < 1:
        reason = f"nothing moves enough to judge: no ball covers more than {travel.max():.1f} radii"
        verdict, plausibility = "unclear", 0.5 * lively / (1 + 2 * _FAULT_TRAVEL)
    elif followed < _LEAST_FOLLOWED:
        reason = f"the tracking is too poor to judge: it follows the balls for {followed:.0%} of the time"
        verdict, plausibility = "unclear", 0.5 * followed * travel.sum() / (travel.sum() + 1)
    else:
        doubt = 1 - (1 - _doubt(seen, findings, bool(supports.assumed or contacts.pushes))) * (1 - departed)
        followed *= 1 - pushed[seen.present].mean()
        reason = "; ".join([f"no fault in {travel.sum():.0f} radii of travel", *notes[:2]])
        verdict, plausibility = "lawful", 0.5 + 0.5 * (1 - doubt) * followed * travel.sum() / (travel.sum() + 1)
    return Judgement(verdict, reason, float(plausibility), tuple(violations), tuple(notes), supports.shown)  # type: ignore[arg-type]


def _doubt(seen: Observed, findings: list[Violation], excused: bool) -> float:
    """From 0 to 1, how near a lawful clip came to a fault, and how much a fault could have hidden in it.

    Every allowance that the tests made costs something, or a clip could earn reward by disguising its faults.
    """
    blur = np.median(seen.noise[seen.found] / seen.sizes[seen.found]) / _VAGUE
    hidden = (seen.excused & ~seen.found & np.logical_or.accumulate(seen.found)).mean()
    allowances = [
        hidden,
        _EXCUSE * excused,
        seen.pushed[seen.present].mean(),
        _EXCUSE / 2 * (~seen.flat).mean(),
        blur,
    ]
    severities = np.minimum([max((each.severity for each in findings), default=0.0), *allowances], 1)
    return float(1 - np.prod(1 - severities**2))


def _once(faults: list[Violation], frames: float) -> list[Violation]:
    """In time order, without those that only echo a fault of the same ball. The tests that come first name it best."""
    kept: list[Violation] = []
    taken: set[tuple[int | None, int]] = set()
    reach = max(round(frames), 2)
    for fault in faults:
        if (fault.ball, fault.frame) not in taken:
            kept.append(fault)
            taken |= {(fault.ball, fault.frame + offset) for offset in range(-reach, reach + 1)}
    return sorted(kept, key=lambda fault: fault.frame)


def _travel(seen: Observed, arcs: list[Arc]) -> np.ndarray:
    """(N,) radii that each ball covers, beyond its noise, and leaving out jumps."""
    lengths = [max(arc.length - 4 * arc.noise, 0) for arc in arcs]
    for n, (before, after) in enumerate(pairwise(arcs)):
        if before.ball == after.ball and lengths[n] + lengths[n + 1]:
            speeds = abs(before.velocity_at(before.end)), abs(after.velocity_at(after.start))
            lengths[n] += min(speeds) * min(after.start - before.end, 2 * seen.step)
    return np.bincount([arc.ball for arc in arcs], lengths, len(seen.radii)) / seen.radii


def _followed(seen: Observed, arcs: list[Arc], contacts: Contacts) -> float:
    """The share of the ball-frames that could be judged; an extra ball's count against it."""
    sure = contacts.crowded | contacts.smooth
    for arc in (arc for arc in arcs if arc.sightings > 2):
        sure[max(arc.first - 1, 0) : arc.last + 2, arc.ball] = True
    sure &= (seen.status == SEEN) & (seen.sigmas < _VAGUE * seen.radii)
    return float(sure.sum() / (seen.present.sum() + seen.sim.extras[seen.frames].sum() + 1e-9))


def _notes(seen: Observed, arcs: list[Arc], pushed: np.ndarray, supports: Supports) -> list[str]:
    notes = [
        f"frames {seen.number(first)} to {seen.number(last)} are not judged: something pushes or holds ball {ball}"
        for ball, first, last in spans(pushed)
    ]
    for contact in supports.assumed[:1]:
        notes.append(
            f"assumes a support that is not seen, beside {contact.place.real:.0f},{contact.place.imag:.0f} "
            f"at frame {seen.number(contact.span.first)}"
        )
    for arc in {arc.ball: arc for arc in arcs}.values():
        gone = not seen.found[-1, arc.ball] or seen.margins(arc.at(arc.end), arc.last)[3] < arc.size / 2
        if gone and arc.is_flight and seen.margins(arc.at(arc.end + 2 * seen.step), arc.last)[3] < 0:
            notes.append(f"saw no support: ball {arc.ball} falls out of the picture at frame {seen.number(arc.last)}")
    if (end := seen.sim.shot_end) and end.frame >= seen.sim.first_frame + len(seen.sim):
        notes.append(f"frames from {end.frame} on are not judged: {end.cause} ends the shot")
    return notes
