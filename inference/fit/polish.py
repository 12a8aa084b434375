"""Constants that too few clean bounces measure, chosen as those under which the simulator misses least."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...sim.engines import simulate
from ...sim.scene import Laws
from ..repair import sweep

_MOST_BALL_FRAMES = 3000
_RESTITUTIONS = np.linspace(1, 0, 11).tolist()
_RESTITUTION_NAMES = "restitution", "wall_restitution"
_MASS_POWERS = 0, 2, 3, 5, 8
_STEADY = 1.35  # the most that a quarter's energy may exceed another's, in a clip that keeps it
_FEWEST_FRAMES = 60


def polish(
    laws: Laws,
    centers: np.ndarray,
    drawn: np.ndarray,
    tolerance: float,
    balls: bool,
    walls: bool,
    places: list[np.ndarray],
) -> Laws:
    """Laws in pixels and frames, with better constants for bounces between `balls`, off `walls`, or both.

    `places` are others to try for each side's wall.
    """
    centers = np.ascontiguousarray(centers[: _MOST_BALL_FRAMES // len(drawn)])
    unknown, measured = np.full(centers.shape[1:], np.nan), laws

    def cost(candidate: Laws) -> float:
        misses = sweep(centers, unknown, candidate, np.ones(len(centers))).misses / tolerance
        # A loss that no bounce measured must pay for itself.
        losses = sum(getattr(candidate, name) not in (1, getattr(measured, name)) for name in _RESTITUTION_NAMES)
        return float(np.nansum(np.log1p(misses[..., 0] ** 2 + misses[..., 1] ** 2))) + 2.5 * losses

    def with_radii(now: Laws) -> Iterator[Laws]:
        shift = np.mean(drawn - now.radii) * np.array([-1, -1, 1, 1])
        yield replace(now, radii=drawn, walls=tuple(now.walls + shift), restitution=1.0)

    def with_walls(side: int, now: Laws) -> Iterator[Laws]:
        for place in places[side]:
            yield replace(now, walls=tuple(np.where(np.arange(4) == side, place, now.walls)))

    choices: list[Callable[[Laws], Iterator[Laws]]] = [partial(with_walls, n) for n in range(4) if len(places[n])]
    if walls:
        choices += [lambda now: (replace(now, wall_restitution=value) for value in _RESTITUTIONS)]
    if np.ptp(drawn) > 0 and (balls or np.ptp(laws.masses) == 0):
        choices += [lambda now: (replace(now, masses=(drawn / drawn.min()) ** power) for power in _MASS_POWERS)]
    if balls:
        choices += [with_radii, lambda now: (replace(now, restitution=value) for value in _RESTITUTIONS)]
    least = cost(laws) if choices else 0.0
    for options in choices:
        for candidate in list(options(laws)):
            if (found := cost(candidate)) < least - 1:  # a new value must do clearly better
                laws, least = candidate, found
    return laws


def keeps_energy(laws: Laws, centers: np.ndarray) -> bool:
    """Whether the energy stays level where these laws would lose much. Soft balls' slow bounces read as a loss."""
    steps, gravity = np.diff(centers, axis=0), np.array(laws.gravity)
    whole = np.flatnonzero(np.isfinite(steps).all(axis=(1, 2)))
    if len(whole) < _FEWEST_FRAMES:
        return False
    lowest = np.nanmax(centers @ gravity)

    def quarters(path: np.ndarray) -> np.ndarray:
        moves = np.diff(path, axis=0)[whole - whole[0]]
        heights = lowest - (path[whole - whole[0]] + moves / 2) @ gravity
        energies = ((moves**2).sum(axis=2) / 2 + heights) @ laws.masses
        return np.array([np.median(part) for part in np.array_split(energies, 4)])

    seen = quarters(centers[whole[0] :])
    if not seen.max() < _STEADY * seen.min():
        return False
    lawful = quarters(simulate(laws, centers[whole[0]], steps[whole[0]], len(centers) - whole[0], 1.0, "exact")[0])
    return bool(1 - lawful[-1] / lawful[0] > max(3 * (1 - seen[-1] / seen[0]), 0.15))
