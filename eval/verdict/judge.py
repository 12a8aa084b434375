"""The verdict on a tracked clip, and its plausibility."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from ...inference import Simulation
from ...tracking import SEEN
from ...tracking.link import CLEAN_DOUBT
from .arcs import Arc, find_arcs
from .contacts import judge_contacts
from .gravity import falls, judge_gravity
from .joints import misses_nothing
from .observed import Observed, Violation, spans
from .persistence import judge_persistence
from .supports import Supports

Verdict = Literal["lawful", "broken", "unclear"]

_BRISK = 2.0  # radii a second. To show any physics, a ball must cover a radius at this speed, or more at a lower one
_LEAST_FOLLOWED, _WELL_FOLLOWED = 0.6, 0.9  # of the ball-frames
_VAGUE = 0.25  # radii: a place with this standard deviation shows nothing
_FAULT_TRAVEL = 25.0  # radii: one fault in this much travel halves a broken clip's plausibility
_NEGLIGIBLE = 0.1  # a severity that clean clips reach by chance
_HALF_SHOWN = 2.0  # radii of travel that are half the evidence that a lawful clip can give
_EXCUSE = 0.45  # the severity of having to assume a support, or a push
_ROUGH = 0.015, 0.035  # radii: the usual miss of the simulator on a drawing, and on filmed or generated footage
_ROUGH_ALLOWANCE = 0.6
_LONG_TRAVEL = 500.0  # radii
_OBEYED = 0.25  # of the departure from given laws that would be a fault
_SAME_FAULT = 0.12  # seconds within which one ball's faults are one


@dataclass(frozen=True, eq=False)
class Judgement:
    verdict: Verdict
    reason: str
    plausibility: float  # above 0.5 if lawful, and otherwise below
    violations: tuple[Violation, ...]
    not_judged: tuple[str, ...]  # pushes, supports that had to be assumed, and the end of the shot
    supports: np.ndarray  # (T, N) the contacts at which the picture shows a surface


class _Motion(NamedTuple):
    findings: list[Violation]  # of any severity
    travel: np.ndarray  # (N,) radii
    resolved: np.ndarray  # (T, N) the frames are close enough in time to show how a ball moves
    pushed: np.ndarray  # (T, N) a fault was put down to a push
    assumptions: list[str]
    supports: np.ndarray


def judge(sim: Simulation, even: Simulation, ticks: np.ndarray, departure: Violation | None = None) -> Judgement:
    """Test what holds in every passive scene. `departure` is from given laws; see `Observed.of` for the rest."""
    seen, departed = Observed.of(sim, even, ticks), departure.severity if departure else 0.0
    motion = _obeyed(seen) if departure and departed < _OBEYED and misses_nothing(seen) else _motion(seen)
    travel = float(motion.travel.sum())
    allowance = _allowance(seen, travel)
    findings = [
        replace(each, severity=round(each.severity / allowance, 3))
        for each in (*judge_persistence(seen), *motion.findings)
    ]
    violations = _once([each for each in findings if each.severity > 1], _SAME_FAULT / seen.step)
    violations = violations or ([departure] if departure and departed > 1 else [])
    notes = [*motion.assumptions, *_not_judged(seen, motion.pushed)]
    sure = motion.resolved & (seen.status == SEEN) & (seen.sigmas < _VAGUE * seen.radii)
    followed = sure.sum() / (seen.present.sum() + sim.extras[seen.frames].sum() + 1e-9)
    lively = min((motion.travel * (seen.top_speeds / seen.radii / _BRISK).clip(max=1)).max(), 1) ** 2
    # How much evidence there is, from 0 to 1.
    shown = min(followed / _WELL_FOLLOWED, 1) * travel / (travel + _HALF_SHOWN)
    verdict: Verdict
    if violations:
        more = f", and {len(violations) - 1} more" * (len(violations) > 1)
        verdict, reason = "broken", f"{max(violations, key=lambda each: each.severity)}{more}"
        # Faults count for each radius travelled, so that a clip gains nothing by showing less.
        faults = 1 + sum(1 + np.log(each.severity) for each in violations)
        plausibility = 0.5 * followed**2 / (1 + _FAULT_TRAVEL * faults / (travel + 1e-9) + departed)
    elif lively < 1:
        verdict, plausibility = "unclear", 0.5 * lively / (1 + 2 * _FAULT_TRAVEL)
        reason = f"nothing moves enough to judge: no ball covers more than {motion.travel.max():.1f} radii"
    elif followed < _LEAST_FOLLOWED:
        verdict, plausibility = "unclear", 0.5 * shown
        reason = f"the tracking is too poor to judge: it follows the balls' motion for {followed:.0%} of the time"
    else:
        verdict, reason = "lawful", "; ".join([f"no fault in {travel:.3g} radii of travel", *notes[:2]])
        trust = _trust(seen, findings, bool(motion.assumptions or motion.pushed.any())) * (1 - departed)
        plausibility = 0.5 + 0.5 * trust * shown * (1 - motion.pushed[seen.present].mean())
    return Judgement(verdict, reason, float(plausibility), tuple(violations), tuple(notes), motion.supports)


def _motion(seen: Observed) -> _Motion:
    arcs = find_arcs(seen)
    supports = Supports(seen, falls(seen, arcs), np.zeros(seen.sim.status.shape, bool))
    contacts = judge_contacts(seen, arcs, supports)
    findings = [*contacts.faults, *judge_gravity(seen, arcs, contacts, supports.falls)]
    resolved, pushed = contacts.crowded | contacts.smooth, np.zeros(seen.places.shape, bool)
    for arc in (arc for arc in arcs if arc.sightings > 2):
        resolved[max(arc.first - 1, 0) : arc.last + 2, arc.ball] = True
    for ball, first, last in contacts.pushes:
        pushed[first : last + 1, ball] = True
    assumptions = [
        f"assumes a support that is not seen, beside {contact.place.real:.0f},{contact.place.imag:.0f} "
        f"at frame {seen.number(contact.span.first)}"
        for contact in supports.assumed[:1]
    ]
    return _Motion(findings, _travel(seen, arcs), resolved, pushed, assumptions, supports.shown)


def _obeyed(seen: Observed) -> _Motion:
    """A clip that does just what its given laws say needs no arcs: those laws are passive."""
    steps = np.abs(np.diff(seen.places, axis=0))
    travel = np.where(steps > 2 * seen.sigmas[1:], steps, 0).sum(axis=0) / seen.radii
    return _Motion([], travel, seen.found, np.zeros_like(seen.found), [], np.zeros(seen.sim.status.shape, bool))


def _allowance(seen: Observed, travel: float) -> float:
    """What every tolerance is multiplied by: tracking errs more in rough footage, in a crowd, and over a long way."""
    moving = np.abs(np.diff(seen.places, axis=0, prepend=np.nan)) > seen.noise * 2
    misses = ((seen.misses - CLEAN_DOUBT) / seen.radii)[moving & np.isfinite(seen.misses)]
    rough = np.interp(np.median(misses), _ROUGH, (0, 1)) if misses.size else 0.0
    crowd, length = np.log2(max(len(seen.radii) / 2, 1)), np.log10(max(travel / _LONG_TRAVEL, 1))
    return float(1 + rough * (_ROUGH_ALLOWANCE + crowd / 3) + max(crowd - 2, 0) / 4 + length / 3)


def _trust(seen: Observed, findings: list[Violation], excused: bool) -> float:
    """From 1 down to 0, as a lawful clip comes near to a fault, or could hide one.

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
    return float(np.prod(1 - (severities**2 - _NEGLIGIBLE**2).clip(0)))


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
    # Many short arcs each lose a little to the noise, but a ball covers at least the width of its path.
    width = np.nan_to_num(np.fmax.reduce(seen.places.real) - np.fmin.reduce(seen.places.real))
    height = np.nan_to_num(np.fmax.reduce(seen.places.imag) - np.fmin.reduce(seen.places.imag))
    least = np.maximum(width, height) - 6 * np.where(seen.found, seen.sigmas, 0).max(axis=0)
    return np.maximum(np.bincount([arc.ball for arc in arcs], lengths, len(seen.radii)), least) / seen.radii


def _not_judged(seen: Observed, pushed: np.ndarray) -> Iterator[str]:
    for ball, first, last in spans(pushed):
        frames = f"frames {seen.number(first)} to {seen.number(last)}"
        yield f"{frames} are not judged: something pushes or holds ball {ball}"
    for ball, last in enumerate((len(pushed) - 1 - seen.found[::-1].argmax(axis=0)).tolist()):
        before, place = seen.places[[last - 1, last], ball].tolist()
        room = seen.margins(place, last)[3] - (place - before).imag * (last < len(pushed) - 1)
        if last and seen.sim.scene.laws.gravity[1] > 0 and place.imag > before.imag and room < seen.radii[ball] / 3:
            yield f"saw no support: ball {ball} falls out of the picture at frame {seen.number(last)}"
    if (end := seen.sim.shot_end) and end.frame >= seen.sim.first_frame + len(seen.sim):
        yield f"frames from {end.frame} on are not judged: {end.cause} ends the shot"
