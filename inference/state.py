"""One state fitted to all the frames of a short clip."""

import numpy as np

from ..errors import InputError
from ..sim.engines import simulate
from ..tracking import OUTSIDE
from .simulation import Simulation

_MOST_FRAMES = 12  # over more, collisions amplify any error of the laws beyond what averaging gains
_NOISE_PIXELS = 0.25  # misses beyond this count less than their square
_SIGHTINGS = 2


def estimate_state(sim: Simulation) -> tuple[np.ndarray, np.ndarray]:
    """Centres and velocities (N, 2) at the last frame, of the simulated path that passes nearest all measured centres.

    Contacts among the frames are part of that path. A ball that has left the picture is NaN.
    """
    from scipy.optimize import least_squares

    scene = sim.scene
    measured, velocities = sim.measured[-_MOST_FRAMES:], sim.velocities[-_MOST_FRAMES:]
    found = np.isfinite(measured[..., 0])
    active = found.sum(axis=0) >= _SIGHTINGS
    lost = np.flatnonzero(~active & (sim.status[-1] != OUTSIDE))
    if len(lost) or not active.any():
        which = f"ball {lost[0]} is" if len(lost) else "every ball is"
        raise InputError(
            f"{sim.name}: the context cannot be tracked: {which} seen in under {_SIGHTINGS} of {len(found)} frames; "
            "give context frames that show every ball, or the scene that they show"
        )
    frames, backward, noise = len(found), scene.laws.reversed(), _NOISE_PIXELS / scene.pixels_per_unit

    def path(state: np.ndarray, anchor: int) -> tuple[np.ndarray, np.ndarray]:
        x, step = np.full((2, scene.balls, 2), np.nan)
        x[active], step[active] = state.reshape(2, -1, 2)
        before, _ = simulate(backward, x, -step * scene.fps, anchor + 1, scene.fps, "exact")
        after, speeds = simulate(scene.laws, x, step * scene.fps, frames - anchor, scene.fps, "exact")
        return np.concatenate([before[:0:-1], after]), speeds[-1]

    def misses(state: np.ndarray, anchor: int) -> np.ndarray:
        return (path(state, anchor)[0] - measured)[found & active].ravel() / noise

    # Which contacts happen is not smooth in the state, so start from each frame's own, and try the best few.
    starts = [(_start(measured, velocities / scene.fps, anchor)[:, active].ravel(), anchor) for anchor in range(frames)]
    starts.sort(key=lambda start: np.abs(misses(*start)).sum())
    fits = []
    for state, anchor in starts:
        fits.append((least_squares(misses, state, args=(anchor,), loss="soft_l1", max_nfev=25, ftol=1e-4), anchor))
        if np.abs(fits[-1][0].fun).max() < 0.5 or len(fits) * scene.balls > 50:
            break
    best, anchor = min(fits, key=lambda fit: fit[0].cost)
    centers, last_velocities = path(best.x, anchor)
    return centers[-1], last_velocities


def _start(measured: np.ndarray, steps: np.ndarray, anchor: int) -> np.ndarray:
    """(2, N, 2) centres and steps at `anchor`, carried over from each ball's nearest sighting."""
    frames, balls = np.arange(len(measured)), np.arange(measured.shape[1])
    nearest = np.where(np.isfinite(measured[..., 0]), np.abs(frames - anchor - 0.1)[:, None], np.inf).argmin(axis=0)
    step = np.nan_to_num(steps[nearest, balls])
    return np.stack([measured[nearest, balls] + (anchor - nearest)[:, None] * step, step])
