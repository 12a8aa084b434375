"""Balls persist: none appears, vanishes or changes its colour, or changes its size unless its depth changes."""

from collections.abc import Iterator

import numpy as np

from ...tracking import MISSING, OUTSIDE, WRONG_COLOR
from ...tracking.link import BRIEF
from .observed import Observed, Violation, quantiles, spans

PERSISTENCE_KINDS = "vanished", "appeared", "recoloured", "changed size"

_CRISP, _BLURRED = 0.015, 0.04  # radii: the standard deviation of a place that is plain to see, and of one that is not
_LAPSE = 0.4  # seconds for which the tracker may lose or double a ball that is hard to see
_CROWD = 1.3  # sums of radii within which one ball may hide another
_SWELLING = 1.35  # the most that a ball's size may seem to change by, as a ratio
_DEPTH_DOUBT = 2.2  # times more, where its path agrees with a change of depth
_LEAST_PIXELS = 0.05  # a standard deviation that says nothing of how plain a ball is


def judge_persistence(seen: Observed) -> list[Violation]:
    return [*_absences(seen), *_arrivals(seen), *_strays(seen), *_recolorings(seen), *_swellings(seen)]


def _lapse(seen: Observed, sigma: float, radius: float) -> float:
    """Frames for which a ball with this uncertainty may be misread."""
    blur = np.clip(((sigma - _LEAST_PIXELS) / radius - _CRISP / 2) / (_BLURRED - _CRISP), 0, 1)
    return 0.7 + float(blur) * max(_LAPSE / seen.step, BRIEF)


def _is_crowded(seen: Observed, frame: int, place: complex, radius: float, ball: int | None) -> bool:
    near = np.abs(seen.places[frame] - place) < _CROWD * (radius + seen.radii)
    return any(other != ball for other in np.flatnonzero(near))


def _lasting(frames: int) -> str:
    return f"for {frames} frame{'s' * (frames > 1)}"


def _worst_sigma(seen: Observed, ball: int, first: int, last: int) -> float:
    """Of the sightings just before and after these frames."""
    around = slice(max(first - BRIEF, 0), last + BRIEF + 1), ball
    return float((seen.noise if seen.foreign else seen.sigmas)[around][seen.found[around]].max(initial=0))


def _absences(seen: Observed) -> Iterator[Violation]:
    for ball, first, last in spans(seen.status == MISSING):
        frames, radius = last + 1 - first, seen.radii[ball]
        lapse = _lapse(seen, _worst_sigma(seen, ball, first, last), radius)
        if not seen.found[:first, ball].any():
            kind = "appeared" if last + 1 < len(seen.times) else "vanished"
            if last >= seen.sim.scene.context:
                yield seen.fault(kind, (last + 1) % len(seen.times), ball, f"unseen {_lasting(frames)}", frames / lapse)
            continue
        place, before = seen.places[first - 1, ball], seen.places[max(first - 2, 0), ball]
        ahead = place + np.nan_to_num(place - before)
        behind = np.abs(seen.places[first] - ahead) < seen.radii  # another ball may hide it
        if seen.excused[first : last + 1, ball].all() or behind.any() or seen.pushed[first - 1, ball]:
            continue
        lapse += last + 1 == len(seen.times)  # a last frame may be the first of a cut or a fade
        if not min(seen.margins(ahead, first)) < 0:
            yield seen.fault("vanished", first, ball, _lasting(frames), frames / lapse)


def _arrivals(seen: Observed) -> Iterator[Violation]:
    """A ball comes in by a border, or from behind something."""
    for ball, first, last in spans(seen.status == OUTSIDE):
        if last + 2 < len(seen.times) and last >= seen.sim.scene.context - 1 and not seen.excused[last, ball]:
            place, radius = seen.places[last + 1, ball], seen.radii[ball]
            step = np.nan_to_num(abs(seen.places[last + 2, ball] - place))
            lapse = _lapse(seen, _worst_sigma(seen, ball, first, last), radius)
            room = min(seen.margins(place, last + 1)) / (2 * radius + (1.5 + lapse) * step)
            if room > 0.5 and not (seen.pushed[last + 1, ball] or _is_crowded(seen, last + 1, place, radius, ball)):
                yield seen.fault("appeared", last + 1, ball, "away from any border", room)


def _strays(seen: Observed) -> Iterator[Violation]:
    """Discs that are none of the balls."""
    sim, counts = seen.sim, seen.sim.extras[seen.frames]
    strays = None if sim.strays is None else sim.strays * [1, *[sim.scene.pixels_per_unit] * 4]
    for _, first, last in spans(counts[:, None] > np.arange(counts.max())):
        lapse, frames = 0.7, last + 1 - first
        if strays is not None:
            own = strays[(strays[:, 0] >= seen.frames[first]) & (strays[:, 0] <= seen.frames[last])]
            (_, x, y, radius, _), sigma = own[0], float(np.median(own[:, 4]))
            lapse = _lapse(seen, sigma, radius)
            if lapse > BRIEF and _is_crowded(seen, first, complex(x, y), radius, None):
                continue  # it may have been hidden in a heap all along
        if last >= sim.scene.context:
            yield seen.fault("appeared", first, None, _lasting(frames), frames / lapse)


def _recolorings(seen: Observed) -> Iterator[Violation]:
    for ball, first, last in spans(seen.status == WRONG_COLOR):
        lapse = _lapse(seen, float(np.median(seen.sigmas[first : last + 1, ball])), seen.radii[ball])
        yield seen.fault("recoloured", first, ball, _lasting(last + 1 - first), (last + 1 - first) / lapse)


def _swellings(seen: Observed) -> Iterator[Violation]:
    """A ball that comes nearer grows. It also moves faster in the picture, or the ground under it lies lower."""
    for ball in np.flatnonzero(np.fmax.reduce(seen.sizes) > _SWELLING**0.3 * np.fmin.reduce(seen.sizes)).tolist():
        frames = np.flatnonzero(seen.found[:, ball])
        sizes, places, margins = seen.sizes[frames, ball], seen.places[frames, ball], 2 * seen.sigmas[frames, ball]
        window = min(max(round(_LAPSE / 2 / seen.step), 3), len(frames))
        low, high = (
            quantiles(np.lib.stride_tricks.sliding_window_view(sizes + sign * margins, window).T, 0.5)
            for sign in (1, -1)
        )
        small, large = low.min(), high.max()
        if large <= small:
            continue
        smaller, larger = sizes < (2 * small + large) / 3, sizes > (small + 2 * large) / 3
        speeds, ratio = np.abs(np.gradient(places.real, seen.times[frames])), large / small
        lower = places.imag[larger].max() - places.imag[smaller].max() > 1.5 * (large - small)
        faster = (
            np.median(speeds[larger]) > np.sqrt(ratio) * np.median(speeds[smaller]) + 0.1 * large / seen.step / window
        )
        severity = np.log(ratio) / np.log(_SWELLING) / (_DEPTH_DOUBT if lower or faster else 1)
        grew, onset = high.argmax() > low.argmin(), frames[min(high.argmax(), low.argmin()) :]
        onset = onset[((sizes > small * ratio**0.3) if grew else (sizes < large / ratio**0.3))[-len(onset) :].argmax()]
        yield seen.fault("changed size", onset, ball, f"radius x{ratio if grew else 1 / ratio:.2f}", severity)
