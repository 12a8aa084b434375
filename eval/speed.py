"""Whether the balls keep the speed that the laws predict. Slow balls score well on rollout error, frozen ones best."""

from dataclasses import dataclass

import numpy as np

from ..inference import Simulation
from ..sim import simulate
from ..sim.exact import HOP

_STILL_PIXELS = 0.15  # a frame: below this RMS speed, nothing should move
_STILL_SHARE = 0.05  # nor below this share of the speed at the start


@dataclass(frozen=True)
class Speed:
    ratio: float | None  # RMS speed over the clip's last quarter, over the predicted one
    penalty: float  # world units, for the worst quarter
    predicted_loss: float | None  # the share of the context's energy that the laws themselves lose by the end


def energies(sim: Simulation, centers: np.ndarray, velocities: np.ndarray) -> np.ndarray:
    """(T, N) kinetic plus potential energy, the latter from the lowest place that a ball can be seen at."""
    laws = sim.scene.laws
    gravity = np.array(laws.gravity, float)
    low = np.maximum(np.add(laws.walls[:2], laws.radii[:, None]), 0)
    high = np.minimum(np.subtract(laws.walls[2:], laws.radii[:, None]), sim.scene.world_size)
    return laws.masses * (0.5 * _squares(velocities) + (np.where(gravity > 0, high, low) - centers) @ gravity)


def _squares(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., 0] ** 2 + vectors[..., 1] ** 2


def measure_speed(sim: Simulation) -> Speed:
    """Compare the visible balls' repaired speeds, weighted by mass, with one long simulation from the context."""
    scene, frames = sim.scene, len(sim)
    moving = sim.seen & np.isfinite(sim.misses[..., 0])
    start = _start_frame(moving, scene.context)
    if start >= frames - 1 or not moving[start].any():
        return Speed(None, 0.0, None)
    first = np.where(moving[start, :, None], sim.centers[start], np.nan)
    initial = sim.velocities[start] * _steadying(sim, moving, start)
    ticks = np.rint((sim.clock[start:] - sim.clock[start]) * scene.fps).astype(int)
    centers, velocities = (
        path[ticks] for path in simulate(scene.laws, first, initial, ticks[-1] + 1, scene.fps, "exact")
    )
    counted = moving[start:] & moving[start]
    weights = counted * scene.laws.masses
    sums = [(weights * np.where(counted, _squares(v), 0)).sum(axis=1) for v in (sim.velocities[start:], velocities)]
    totals = np.cumsum([*sums, weights.sum(axis=1)], axis=1)
    edges = np.maximum(np.linspace(0, frames, 5).round().astype(int) - 1 - start, 0)
    observed, predicted, mass = np.diff(totals[:, edges], axis=1)
    still = max(
        _STILL_PIXELS * scene.fps / scene.pixels_per_unit,
        _STILL_SHARE * np.sqrt(totals[1, 0] / totals[2, 0]),
        2 * HOP * np.hypot(*scene.laws.gravity) / scene.fps,
    )
    judged = np.flatnonzero(predicted > still**2 * mass)
    ratios = np.sqrt(observed[judged] / predicted[judged])
    # The linear term outweighs what slowing saves; the square makes a frozen clip cost as much as lost balls.
    wrong = 1 - np.minimum(ratios, 1 / np.maximum(ratios, 1e-9))
    steps = np.sqrt(predicted[judged] / mass[judged]) / scene.fps
    penalty = (steps * wrong + scene.diagonal * wrong**2).max(initial=0.0)
    before, after = np.nansum(energies(sim, centers[[0, -1]], velocities[[0, -1]]), axis=1)
    loss = float(np.clip(1 - after / before, 0, 1)) if scene.laws.lossy and before > 0 else 0.0
    return Speed(float(ratios[-1]) if 3 in judged else None, float(penalty), loss)


def _steadying(sim: Simulation, moving: np.ndarray, start: int) -> float:
    """The factor that gives the speeds at `start` the median energy of three frames, where the laws keep energy."""
    recent, balls = slice(start - 2, start + 1), moving[start]
    if start < 2 or sim.scene.laws.lossy or not moving[recent][:, balls].all():
        return 1.0
    totals = np.where(balls, energies(sim, sim.centers[recent], sim.velocities[recent]), 0).sum(axis=1)
    kinetic = (sim.scene.laws.masses * _squares(sim.velocities[start]))[balls].sum() / 2
    steady = kinetic + np.sort(totals)[1] - totals[-1]
    paused = steady < (_STILL_PIXELS * sim.scene.fps / sim.scene.pixels_per_unit) ** 2
    return 1.0 if paused or kinetic == 0 else float(np.sqrt(steady / kinetic))


def _start_frame(moving: np.ndarray, context: int) -> int:
    """The context's last frame, or the first after it in which anything moves in view."""
    last = min(context, len(moving)) - 1
    return last + int(moving[last:].any(axis=1).argmax())
