"""Whether the balls keep the speed that the laws predict. Slow balls score well on rollout error, frozen ones best.

One long simulation would diverge from any true clip, so each frame is predicted from a few frames before. Energy that
went missing earlier, kinetic or potential, is carried forward, so that a gradual slowing counts in full.
"""

from dataclasses import dataclass

import numpy as np

from ..inference import Simulation
from ..inference.simulation import source_frames
from ..sim.exact import HOP

HORIZON = 5  # frames
_STILL_PIXELS = 0.15  # a frame: below this RMS speed, nothing should move
_STILL_SHARE = 0.15  # nor below this share of the clip's top speed
_LET_GO = 0.1  # radii from its first place
_MOST_DRIFT = 10.0  # in the log of the energy
_TOLERANCE = 0.1  # of the speed: what the noise of many bounces may add up to


@dataclass(frozen=True)
class Speed:
    ratio: float | None  # RMS speed over the clip's last quarter, over the predicted one
    penalty: float  # world units, for the worst quarter
    predicted_loss: float | None  # the share of the context's energy that the laws themselves lose by the end


def measure_speed(sim: Simulation, next_frame: Simulation, later: Simulation) -> Speed:
    """From the visible balls' repaired velocities, weighted by mass, and their rollouts over 1 and `HORIZON` frames."""
    scene, frames, first = sim.scene, len(sim), min(sim.scene.context, len(sim) - 1)
    moving = sim.seen & np.isfinite(sim.misses[..., 0])
    # A ball that reaches out of an open side may meet one that has left the picture.
    margins = np.concatenate([sim.centers, scene.world_size - sim.centers], axis=2)[..., np.isinf(scene.laws.walls)]
    moving &= ~(margins < scene.laws.radii[:, None]).any(axis=2)
    if not moving[first:].any():
        return Speed(None, 0.0, None)
    still = max(_STILL_PIXELS / scene.pixels_per_unit, 2 * HOP * np.hypot(*scene.laws.gravity) / scene.fps**2)
    still *= scene.fps
    kept, floor, loss = _energy_kept(sim, next_frame, moving, still)
    sources = source_frames(frames, HORIZON)
    if _is_own_fit(sim):  # such laws say nothing of a ball that is held until it is let go
        held = np.logical_and.accumulate(_squares(sim.centers - sim.centers[0]) < (_LET_GO * scene.laws.radii) ** 2)
        moving &= ~held[sources] | (not any(scene.laws.gravity))
    counted = moving & sim.seen[sources] & np.isfinite(later.velocities[..., 0]) & (np.arange(frames) >= first)[:, None]
    weights = counted * scene.laws.masses
    observed, predicted = (
        (weights * np.where(counted, _squares(each.velocities), 0)).sum(axis=1) for each in (sim, later)
    )
    predicted = ((predicted + 2 * floor) / kept[sources] - 2 * floor) * counted.any(axis=1)
    totals = np.cumsum([observed, predicted, weights.sum(axis=1)], axis=1)
    observed, predicted, mass = np.diff(totals[:, np.maximum(np.linspace(0, frames, 5).round().astype(int) - 1, 0)])
    squares = predicted.clip(0) / np.maximum(mass, 1e-300)
    judged = np.flatnonzero(squares > max(still**2, _STILL_SHARE**2 * squares.max()))
    ratios = np.sqrt(observed[judged] / predicted[judged])
    # The linear term outweighs what slowing saves; the square makes a frozen clip cost as much as lost balls.
    wrong = 1 - np.minimum(ratios, 1 / np.maximum(ratios, 1e-9))
    beyond = (wrong - _TOLERANCE).clip(0) / (1 - _TOLERANCE)
    steps = (np.sqrt(squares[judged]) / scene.fps).clip(max=scene.diagonal / HORIZON)
    penalty = (steps * wrong + scene.diagonal * beyond**2).max(initial=0.0)
    return Speed(float(ratios[-1]) if 3 in judged else None, float(penalty), loss)


def _energy_kept(
    sim: Simulation, predicted: Simulation, moving: np.ndarray, still: float
) -> tuple[np.ndarray, float, float]:
    """(T,) the energy of each frame over what the laws would have left of the context's, each with a floor added;
    that floor; and the share that the laws themselves lose in all.
    """
    laws, first = sim.scene.laws, sim.scene.context
    pull = np.array(laws.gravity, float)
    lowest = np.fmax.reduce(np.where(moving, sim.centers @ pull, np.nan), axis=None)
    known = moving & np.roll(moving, 1, axis=0) & np.isfinite(predicted.velocities[..., 0])
    known[:first] = False
    now, lawful = (_squares(each.velocities) / 2 + lowest - each.centers @ pull for each in (sim, predicted))
    before, now, lawful = (
        (np.where(known, each, 0) @ laws.masses).clip(0) for each in (np.roll(now, 1, axis=0), now, lawful)
    )
    # A ball that has all but stopped has too little energy for a ratio.
    floor = max(laws.masses.mean() * still**2, laws.lossy * _STILL_SHARE**2 * lawful.max())
    loss = 1 - np.prod((lawful + floor) / (before + floor)) if laws.lossy else 0.0
    # Laws that were fitted to this very clip have no account to keep: their own small errors would add up.
    logs = np.cumsum(np.log((now + floor) / (lawful + floor))) * (not _is_own_fit(sim))
    return np.exp(logs.clip(-_MOST_DRIFT, _MOST_DRIFT)), floor, float(np.clip(loss, 0, 1))


def _is_own_fit(sim: Simulation) -> bool:
    return sim.scene.origin == "fitted" and not sim.given


def _squares(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., 0] ** 2 + vectors[..., 1] ** 2
