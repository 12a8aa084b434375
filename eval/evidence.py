"""Which misses of the simulator are beyond what tracking noise and contacts can explain."""

from dataclasses import dataclass

import numpy as np

from ..inference import Simulation
from ..inference.repair import HIT_BALL
from ..tracking import OUTSIDE
from .overlap import count_within_reach, nearest_balls, wall_gaps

# A miss is a fault beyond this many times the clip's median miss, within bounds: a clip that is wrong everywhere must
# not pass for a noisy one. The upper bound allows for balls drawn at whole pixels.
_NOISE_FACTOR = 6.0
_LEAST_PIXELS, _LEAST_RADII = 0.5, 0.04
_MOST_PIXELS, _MOST_RADII = 3.0, 0.25
_CONTACT_SHARES = 0.15, 0.4  # of a frame's travel: a glancing contact magnifies any noise
_FITTED_MASS_SHARE = 0.5  # the same, where unequal masses were fitted to a few collisions
_USELESS_DOUBT = 0.5  # of a radius


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the search for violations reads. Arrays are (T, N), lengths are world units."""

    tolerance: float  # of one frame's miss in free flight
    gaps: np.ndarray  # to the nearest ball
    partners: np.ndarray  # that ball
    wall_gaps: np.ndarray
    doubts: np.ndarray  # how far a centre may be off; for a missing ball, above zero if it may only be hidden
    touching: np.ndarray  # a contact may have fallen in this frame or the one before
    blind: np.ndarray  # too little shows to judge the miss
    kicked: np.ndarray  # the miss is beyond tolerance


def gather_evidence(sim: Simulation) -> Evidence:
    scene = sim.scene
    misses = np.hypot(sim.misses[..., 0], sim.misses[..., 1])
    steps = np.fmax(np.hypot(sim.velocities[..., 0], sim.velocities[..., 1]) / scene.fps, 0)
    tolerance, (gaps, partners), to_walls = _tolerance(sim, misses, steps), nearest_balls(sim), wall_gaps(sim)
    # A jump has a long step too, so travel is the shorter of this step and the last.
    travel = np.vstack([steps[:1], np.minimum(steps[1:], steps[:-1])])
    shared = travel + np.take_along_axis(travel, partners, axis=1)
    drawn = np.maximum(scene.look.radii / scene.pixels_per_unit - scene.laws.radii, 0)
    near_ball = (gaps < 0.25 * shared + tolerance + 2 * drawn) | (sim.hits & HIT_BALL > 0)
    doubts = np.zeros_like(misses) if sim.doubts is None else sim.doubts
    unseen_rim = 0.3 * scene.laws.radii * (scene.origin == "fitted")  # shading or an outline may hide a ball's edge
    near_wall = (to_walls < 0.25 * travel + tolerance + 2 * doubts + unseen_rim) | (sim.hits > 0)
    travel = np.where(near_ball, shared, travel) + tolerance
    contact = _with_last(np.where(near_ball | near_wall, travel, 0.0))
    allowed = tolerance * (1 + (contact > 0)) + _contact_share(sim, misses, contact, tolerance) * contact
    if scene.origin == "fitted" and np.ptp(scene.laws.masses) > 0:
        allowed = np.maximum(allowed, _FITTED_MASS_SHARE * _with_last(near_ball * travel))
    allowed += _ambiguity(sim, misses, steps, tolerance, partners, to_walls)
    allowed += _with_last(_with_last(doubts)) * (1 + (contact > 0))  # a miss is a second difference of three centres
    # A ball that reaches out of an open side may meet one that has left the picture.
    to_borders = np.concatenate([sim.centers, scene.world_size - sim.centers], axis=2) - scene.laws.radii[:, None]
    leaving = (to_borders[..., np.isinf(scene.laws.walls)] < 0).any(axis=2)
    leaving &= (sim.status == OUTSIDE).any(axis=1, keepdims=True)
    blind = _with_last(leaving | _with_last(doubts >= _USELESS_DOUBT * scene.laws.radii))
    kicked = (misses > allowed) & ~blind
    # The first step shows no velocity if a contact may fall in it, or if the clip opens on a pause.
    room = np.fmin(np.minimum(gaps, to_walls)[:2], to_borders[:2].min(axis=2))
    kicked[:3] &= (room > 2 * steps[:3].max(axis=0)).all(axis=0)
    moves = np.nan_to_num(np.abs(np.diff(sim.measured[: scene.context], axis=0))).max(axis=(1, 2))
    moves = moves * scene.pixels_per_unit > 0.3
    if moves.any() and not moves[0]:
        kicked[: moves.argmax() + 3] = False
    return Evidence(tolerance, gaps, partners, to_walls, doubts, contact > 0, blind, kicked)


def _ambiguity(
    sim: Simulation, misses: np.ndarray, steps: np.ndarray, tolerance: float, partners: np.ndarray, to_walls: np.ndarray
) -> np.ndarray:
    """(T, N) the miss that is allowed because the frames do not tell which contacts happened, or in what order."""
    reach = np.vstack([steps[:1], steps[:-1]]) + tolerance
    for _ in range(2):  # a ball that is struck may fly on as fast as the one that struck it
        neighbours, pace = count_within_reach(sim.measured, sim.scene.laws.radii, reach, to_walls)
        reach = np.maximum(reach, pace - reach)
    tangled = (neighbours > 1) | ((neighbours > 0) & (np.take_along_axis(neighbours, partners, axis=1) > 1))
    allowed = _with_last(tangled * pace)
    # A contact that was not quite explained leaves the velocity in doubt.
    unexplained = (neighbours > 0) & (misses > tolerance)
    either_way = 2 * steps * (to_walls < 1.5 * misses)  # the ball may have turned at the wall already, or not yet
    allowed[1:] += np.where(unexplained, 1.5 * misses + either_way, 0.0)[:-1]
    return allowed


def _with_last(values: np.ndarray) -> np.ndarray:
    """Each frame's values plus those of the frame before."""
    return np.vstack([values[:1], values[1:] + values[:-1]])


def _tolerance(sim: Simulation, misses: np.ndarray, steps: np.ndarray) -> float:
    pixel, radius = 1 / sim.scene.pixels_per_unit, float(sim.scene.laws.radii.mean())
    moving = misses[np.isfinite(misses) & (steps > 0.3 * pixel)]
    noise = _NOISE_FACTOR * float(np.median(moving)) if moving.size else 0.0
    least, most = max(_LEAST_PIXELS * pixel, _LEAST_RADII * radius), max(_MOST_PIXELS * pixel, _MOST_RADII * radius)
    return min(max(noise, least), most)


def _contact_share(sim: Simulation, misses: np.ndarray, contact: np.ndarray, tolerance: float) -> float:
    """Engines with a fixed time step place every contact loosely. The billiards world has no such excuse."""
    shares = np.sort((misses / np.maximum(contact, 1e-9))[(contact > 2 * tolerance) & np.isfinite(misses)])
    loose = len(shares) >= 40 and sim.scene.origin != "billiards"
    return float(np.clip(5 * shares[int(0.8 * len(shares))] if loose else 0.0, *_CONTACT_SHARES))
