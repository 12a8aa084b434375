"""Collision radius, restitution and mass ratios, from the bounces that two balls share."""

from typing import NamedTuple

import numpy as np

from .bounces import Bounces, fit_restitution, weighted_median

# Bounds on the collision radius, so that a fit cannot excuse passing through a ball, or bouncing off thin air.
_LEAST_REACH, _MOST_REACH = 0.7, 1.3
_MASS_POWERS = np.array([0.0, 1.0, 2.0, 3.0])


class Collisions(NamedTuple):
    radii_delta: float | None  # None where the clip does not tell
    restitution: float | None
    masses: np.ndarray | None
    paired: np.ndarray  # which of the bounces were between balls


def fit_collisions(bounces: Bounces, radii: np.ndarray, tolerance: float) -> Collisions:
    a, b = _simultaneous(bounces.frames)
    sizes = np.hypot(*bounces.impulses.T)
    # The ball that was hit harder tells the time better; both moved straight until then.
    time = (sizes[a] ** 2 * bounces.times[a] + sizes[b] ** 2 * bounces.times[b]) / (sizes[a] ** 2 + sizes[b] ** 2)
    place_a, place_b = (bounces.places[n] + (time - bounces.times[n])[:, None] * bounces.arrivals[n] for n in (a, b))
    distance = np.hypot(*(place_a - place_b).T)
    reach, change = radii[bounces.balls[a]] + radii[bounces.balls[b]], bounces.impulses[a] - bounces.impulses[b]
    normal = change / np.maximum(np.hypot(*change.T), 1e-9)[:, None]
    closing = ((bounces.arrivals[b] - bounces.arrivals[a]) * normal).sum(axis=1)
    met = (distance > _LEAST_REACH * reach) & (distance < _MOST_REACH * reach + tolerance) & (closing > tolerance)
    met &= ((place_a - place_b) * normal).sum(axis=1) > 0.9 * distance
    met &= (bounces.impulses[a] * bounces.impulses[b]).sum(axis=1) < -0.9 * sizes[a] * sizes[b]
    paired = np.isin(np.arange(len(sizes)), [a[met], b[met]])
    alone = bounces.alone[a] & bounces.alone[b]
    met &= alone | ~(met & alone).any()
    if not met.any():
        return Collisions(None, None, None, paired)
    a, b, closing = a[met], b[met], closing[met]
    delta = weighted_median((distance - reach)[met] / 2, closing)
    delta = float(np.clip(delta, (_LEAST_REACH - 1) * radii.min(), (_MOST_REACH - 1) * radii.min()))
    restitution = fit_restitution(closing, np.hypot(*change[met].T) - closing, alone[met], 1.5 * tolerance)
    doubts = 0.02 + 0.4 * tolerance * np.hypot(1 / sizes[a], 1 / sizes[b]) + 0.3 * ~alone[met]
    masses = _fit_masses(bounces.balls[a], bounces.balls[b], np.log(sizes[b] / sizes[a]), doubts, radii)
    return Collisions(delta, restitution, masses, paired)


def _simultaneous(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of indices into sorted `frames` that share a frame."""
    later = np.searchsorted(frames, frames, side="right") - np.arange(len(frames)) - 1
    first = np.repeat(np.arange(len(frames)), later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)


def _fit_masses(a: np.ndarray, b: np.ndarray, ratios: np.ndarray, doubts: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Masses from measured log(m_a / m_b): a power of the radius, unless the collisions plainly say otherwise."""
    sizes = np.log(radii / radii.min())
    spans = sizes[a] - sizes[b]

    def misfit(residuals: np.ndarray) -> np.ndarray:
        return np.minimum((residuals / doubts) ** 2, 9).sum(axis=-1)

    power = _MASS_POWERS[misfit(ratios - _MASS_POWERS[:, None] * spans).argmin()]
    if np.abs(spans).max() > 0.05:
        free = float(np.clip(weighted_median(ratios / np.where(spans, spans, 1), np.abs(spans) / doubts), 0, 12))
        power = free if misfit(ratios - free * spans) + 6 < misfit(ratios - power * spans) else power
    residuals = ratios - power * spans
    design = np.eye(len(radii))[a] - np.eye(len(radii))[b]
    own, weights = np.zeros(len(radii)), doubts**-2
    for _ in range(4):
        own = np.linalg.solve(
            (design.T * weights) @ design + 0.2 * np.eye(len(radii)), (design.T * weights) @ residuals
        )
        weights = 1 / (doubts**2 + (residuals - design @ own) ** 2)
    # Each mass of its own must pay for itself in fit.
    needed = misfit(residuals - design @ own) + 3 * (len(np.union1d(a, b)) - 1) + 3 < misfit(residuals)
    masses = np.exp(power * sizes + needed * own)
    return masses / masses.min()
