"""Between contacts only gravity and friction act: energy never rises, and every flight has one downward pull."""

import cmath
import math
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from ...runs.compiled import compiled
from .arcs import FREE, Arc, measured_gravity
from .contacts import Contacts
from .observed import DOWN, Observed, Span, Violation

_RISE = 0.07, 0.12  # of a ball's greatest kinetic energy: what a lens and spin may seem to add; and perspective
_SPEED = 0.08  # the share by which a speed may be off, where frames are unevenly timed or a lens bends
_HEIGHT = 0.1  # radii by which a height may be off, as a soft ball's is
_STRENGTHS = np.geomspace(1 / 30, 6, 27)  # of gravity, over the one that would give the top speed in the clip's height
_TILTS = np.exp(1j * np.radians([0, -4, 4]))  # of the camera
_NOTABLE, _PUSHED = 0.1, 0.7  # a severity worth keeping, and the share of a rise that a push must last
_MEMORY = 100  # moments that each later one is compared with
_UNEQUAL = 1.5  # the most that two flights' accelerations may differ by, as a ratio
_PLUMB, _STEEP = np.cos(np.radians(6)), np.cos(np.radians(40))  # of a path's angle from the vertical
_LONG, _QUICKENING = 3.0, 0.08  # radii of steep travel, and the share by which gravity must change its speed
_CURVE = np.radians(50)  # by which spin may bend a rolling ball's path
_SWING = 6.0  # gravities: the most that a string or a bowl pulls with


def falls(seen: Observed, arcs: list[Arc]) -> bool:
    """Whether gravity acts in the picture: if told so, if a ball flies, or if all that moves goes straight down."""
    if seen.view:
        return seen.view == "side"
    return measured_gravity(arcs) is not None or _is_a_drop(seen, arcs)


def _is_a_drop(seen: Observed, arcs: list[Arc]) -> bool:
    firsts = [
        next((arc for arc in own if arc.length > arc.size), None) for _, own in groupby(arcs, lambda arc: arc.ball)
    ]
    return bool(firsts) and all(arc is not None and arc.velocity.imag > _PLUMB * abs(arc.velocity) for arc in firsts)


def judge_gravity(seen: Observed, arcs: list[Arc], contacts: Contacts, falling: bool) -> list[Violation]:
    free = [arc for arc in arcs if arc.sightings >= FREE and not _is_jostled(seen, arc, contacts)]
    rises, gravity = _energy_rises(seen, arcs, contacts)
    steady = _steady_falls(seen, free) if falling else ()
    return [*rises, *_unequal_flights(seen, free), *steady, *_curves(seen, free, gravity)]


def _is_jostled(seen: Observed, arc: Arc, contacts: Contacts) -> bool:
    frames = slice(arc.first + 1, arc.last + 1), arc.ball
    return bool(2 * (contacts.crowded[frames] | seen.pushed[frames]).sum() > arc.last - arc.first)


class _Moments(NamedTuple):
    """(M,) the times at which energy is measured: each arc's ends, and its slowest moment."""

    spells: np.ndarray  # a *spell* is a stretch in which a ball meets no other, and is not pushed
    frames: np.ndarray
    balls: np.ndarray
    places: np.ndarray
    least: np.ndarray  # the bounds of v²/2
    most: np.ndarray
    heights: np.ndarray  # pixels by which the place may be off
    depths: np.ndarray  # the log of the ball's size; 0 if it keeps its depth


def _moments(seen: Observed, arcs: list[Arc], contacts: Contacts) -> _Moments | None:
    rows, spell, last = [], 0, None
    for arc in arcs:
        if contacts.crowded[arc.first + 1 : arc.last + 1, arc.ball].sum() > max(arc.sightings - FREE, 0) / 3:
            last = None
            continue
        spell, last = spell + (last != arc.ball or (arc.ball, arc.first) in contacts.breaks), arc.ball
        height, depth = _HEIGHT * arc.size + 2 * arc.noise, 0.0 if seen.flat[arc.ball] else math.log(arc.size)
        # A short arc's ends are poorly known, and a chord may hold a bounce.
        times = [arc.start, arc.slowest, arc.end] if arc.sightings > FREE + 1 else [arc.middle] * (arc.sightings > 2)
        times = [arc.slowest] if len(times) == 1 and arc.tops_out else times
        for time in dict.fromkeys(times):
            speed, share = abs(arc.velocity_at(time)), (time - arc.start) / arc.duration
            error = _SPEED * speed + arc.velocity_error * (0.6 + 1.4 * abs(2 * share - 1))
            frame, kinetic = arc.first + round(share * (arc.last - arc.first)), max(speed - error, 0) ** 2 / 2
            rows.append((spell, frame, arc.ball, arc.at(time), kinetic, (speed + error) ** 2 / 2, height, depth))
    return _Moments(*map(np.array, zip(*rows, strict=True))) if rows else None


def _energy_rises(seen: Observed, arcs: list[Arc], contacts: Contacts) -> tuple[list[Violation], float]:
    """Each spell's greatest rise of v²/2 + g h, under the most forgiving gravity; and the strongest that would do."""
    if (moments := _moments(seen, arcs, contacts)) is None:
        return [], 0.0
    spells, frames, balls, places, least, *_ = moments
    peaks = np.full(spells[-1] + 1, least.max() / 4 + (seen.radii.mean() / (seen.times[-1] + seen.step)) ** 2)
    np.maximum.at(peaks, spells, least)
    strengths = np.append(0, _STRENGTHS * peaks.max() / (np.ptp(places.imag) + seen.radii.mean()))
    directions = DOWN * _TILTS
    flights = [arc for arc in arcs if arc.tops_out and seen.flat[arc.ball]]
    if flights and measured_gravity(arcs):  # these leave little to forgive
        strengths = np.maximum(strengths, (1 - _SPEED) * min(arc.acceleration.imag for arc in flights))
        pull = max(flights, key=lambda arc: arc.duration).acceleration
        directions = np.array([DOWN, pull / abs(pull)])
    gravities = np.unique(np.outer(strengths * (seen.view != "top"), directions))
    shares = np.where(seen.flat[balls], *_RISE)
    severities, sources = _rises(gravities, moments, shares * peaks[spells], seen.size[1] / 2)
    # Balls at one depth share their gravity; in the picture, any other has its own.
    groups, costs = np.where(seen.flat[balls], -1, balls), np.log1p(severities**2)
    totals = {group: costs[:, groups == group].sum(axis=1) for group in np.unique(groups).tolist()}
    chosen = np.array([totals[group].argmin() for group in groups.tolist()]), np.arange(len(spells))
    severities, sources, faults = severities[chosen], sources[chosen], []
    for spell in np.unique(spells[severities > _NOTABLE]):
        worst = int(np.where(spells == spell, severities, 0).argmax())
        severity, ball, source = severities[worst], int(balls[worst]), sources[worst]
        onset = next(n for n in range(source + 1, worst + 1) if severities[n] >= severity / 3)
        span = Span(ball, frames[onset - 1], frames[onset])
        if seen.pushed[span.first : span.last + 1, ball].mean() > _PUSHED:
            contacts.pushes.extend([span] * int(severity > 1))
        else:
            detail = f"at least {severity * shares[worst]:.0%} more than at frame {seen.number(frames[source])}"
            faults.append(seen.fault("gained energy", frames[onset], ball, detail, severity))
    return faults, max(float(np.abs(gravities[cost < cost.min() + 0.5]).max()) for cost in totals.values())


@compiled
def _rises(
    gravities: np.ndarray, moments: _Moments, allowed: np.ndarray, horizon: float
) -> tuple[np.ndarray, np.ndarray]:
    """(G, M) for each gravity and moment, its greatest rise over `allowed`, and the moment that it rose from.

    Where a ball's size changes, its speed in the picture may change with the square of that, and its height by the
    same share of the distance to the `horizon`.
    """
    spells, _, _, places, least, most, heights, depths = moments
    severities, sources = np.zeros((len(gravities), len(spells))), np.zeros((len(gravities), len(spells)), np.int64)
    for g in range(len(gravities)):
        gravity, strength = gravities[g], abs(gravities[g])
        for j in range(len(spells)):
            sources[g, j] = j
            for i in range(j - 1, max(j - _MEMORY, -1), -1):
                if spells[i] != spells[j]:
                    break
                drop, depth = places[j] - places[i], abs(depths[j] - depths[i])
                rise = least[j] - most[i] - gravity.real * drop.real - gravity.imag * drop.imag
                rise -= depth * (4 * least[j] + strength * horizon) + strength * max(heights[i], heights[j])
                if rise > severities[g, j] * allowed[j]:
                    severities[g, j], sources[g, j] = rise / allowed[j], i
    return severities, sources


def _unequal_flights(seen: Observed, arcs: list[Arc]) -> Iterator[Violation]:
    """Every flight has the same acceleration, but for what a change of depth adds."""
    pulls = []
    for arc in arcs:
        if arc.tops_out:
            doubt = 4 * arc.velocity_error / arc.duration / arc.acceleration.imag
            pulls.append((np.log(arc.acceleration.imag), doubt + abs(np.log(arc.size / seen.radii[arc.ball])), arc))
    if len(pulls) > 1:
        usual, doubt, first = min(pulls, key=lambda each: each[1])
        severities = [abs(pull - usual) / (np.log(_UNEQUAL) + doubt + own) for pull, own, _ in pulls]
        pull, _, arc = pulls[int(np.argmax(severities))]
        detail = f"gravity x{np.exp(pull - usual):.2f} of that at frame {seen.number(first.first)}"
        yield seen.fault("fell wrongly", arc.first, arc.ball, detail, max(severities))


def _chains(arcs: list[Arc]) -> Iterator[list[Arc]]:
    """Runs of arcs that follow each other with no sharp turn."""
    chain = arcs[:1]
    for before, after in pairwise(arcs):
        was, now = before.velocity_at(before.end), after.velocity_at(after.start)
        if before.ball != after.ball or after.first - before.last > 2 or abs(now - was) > abs(now + was) / 4:
            yield chain
            chain = []
        chain.append(after)
    yield from [chain] if chain else ()


def _steady_falls(seen: Observed, arcs: list[Arc]) -> Iterator[Violation]:
    """Nothing holds a ball on a steep path, so it quickens on the way down and slows on the way up."""
    limit = _STEEP if seen.view else _PLUMB
    worst: dict[int, tuple[float, int, str]] = {}
    for chain in _chains([arc for arc in arcs if abs(arc.velocity.imag) > limit * abs(arc.velocity)]):
        first, last = chain[0], chain[-1]
        # In radii at its own depth, since a ball that comes nearer seems to quicken.
        then, size = (
            np.nanmean(seen.sizes[first.first :][:3, first.ball]),
            np.nanmean(seen.sizes[: last.last + 1][-3:, first.ball]),
        )
        was, now = first.velocity_at(first.start).imag, last.velocity_at(last.end).imag * then / size
        length = abs((last.at(last.end) - first.at(first.start)).imag) / first.size
        gain = (now - was + first.velocity_error + last.velocity_error) / max(abs(was), abs(now))
        severity = min(length / _LONG, 2 - gain / _QUICKENING)
        if severity > worst.get(first.ball, (0.0,))[0]:
            worst[first.ball] = severity, first.first, f"{length:.0f} radii {'up' if was < 0 else 'down'}"
    for ball, (severity, frame, way) in worst.items():
        yield seen.fault("fell wrongly", frame, ball, f"{way} with no pull of gravity", severity)


def _curves(seen: Observed, arcs: list[Arc], gravity: float) -> Iterator[Violation]:
    """A smooth bend is gravity's in a flight, or else that of a string or a bowl, which holds a ball up against it."""
    for chain in _chains(arcs):
        turn, held, ball = 0.0, 0.0, chain[0].ball
        for arc in (arc for arc in chain if arc.length > arc.size and not (arc.is_flight and gravity)):
            was, now = arc.velocity_at(arc.start), arc.velocity_at(arc.end)
            if abs(arc.velocity_at(arc.slowest)) > max(abs(was), abs(now)) / 3:
                across = (arc.acceleration / arc.velocity).imag * 1j * arc.velocity
                angle = max(abs(cmath.phase(now / was)) - 2 * arc.velocity_error / abs(arc.velocity), 0)
                swings = abs(across) < _SWING * gravity and (across.imag < 0 or arc.acceleration.imag > abs(across) / 2)
                turn, held = turn + angle * (not swings), held + angle * swings
        # A string or a bowl that the fit does not find either is taken on trust, at a cost.
        held *= all(each.ball != ball for each in seen.sim.scene.laws.pendulums)
        if severity := max(turn / _CURVE / (2 - seen.flat[ball]), min(held / _CURVE, 1) / 2):
            detail = f"it curves by {np.degrees(turn):.0f} degrees"
            yield seen.fault("turned with no contact", chain[0].first, ball, detail, severity)
