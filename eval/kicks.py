"""Changes of motion that the laws do not explain: sudden ones, and a slow drift of energy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..sim import Simulation, rollout, simulate
from ..sim.repair import HIT_BALL, HIT_WALL
from .overlap import nearest_balls, wall_gaps
from .speed import energies

Fault = tuple[str, int, int, str]  # kind, frame, ball, detail

# A miss is a fault beyond this many times the clip's median miss, within bounds: a clip that is wrong everywhere must
# not pass for a noisy one. The upper bound allows for balls drawn at whole pixels.
_NOISE_FACTOR = 6.0
_LEAST_PIXELS, _LEAST_RADII = 0.5, 0.04
_MOST_PIXELS, _MOST_RADII = 3.0, 0.25
_CONTACT_SHARES = 0.15, 0.4  # of a frame's travel: a glancing contact magnifies any noise
_SPEED_CHANGE = 1.2
_DRIFT_SHARE = 0.3  # of the clip's kinetic energy


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the search for violations reads. Arrays are (T, N), lengths are world units."""

    tolerance: float  # of one frame's miss in free flight
    gaps: np.ndarray  # to the nearest ball
    partners: np.ndarray  # that ball
    wall_gaps: np.ndarray
    touching: np.ndarray  # a contact may have fallen in this frame or the one before
    kicked: np.ndarray  # the miss is beyond tolerance


def gather_evidence(sim: Simulation) -> Evidence:
    scene, pixel = sim.scene, 1 / sim.scene.pixels_per_unit
    misses, radius = np.hypot(sim.misses[..., 0], sim.misses[..., 1]), float(scene.laws.radii.mean())
    steps = np.fmax(np.hypot(sim.velocities[..., 0], sim.velocities[..., 1]) / scene.fps, 0)
    moving = misses[np.isfinite(misses) & (steps > 0.3 * pixel)]
    noise = _NOISE_FACTOR * float(np.median(moving)) if moving.size else 0.0
    least, most = max(_LEAST_PIXELS * pixel, _LEAST_RADII * radius), max(_MOST_PIXELS * pixel, _MOST_RADII * radius)
    tolerance = min(max(noise, least), most)
    gaps, partners = nearest_balls(sim)
    to_walls = wall_gaps(sim)
    # A jump has a long step too, so travel is the shorter of this step and the last.
    steps[1:] = np.minimum(steps[1:], steps[:-1])
    shared = steps + np.take_along_axis(steps, partners, axis=1)
    drawn = np.maximum(scene.look.radii * pixel - scene.laws.radii, 0)
    travel = np.where(gaps < 0.25 * shared + tolerance + 2 * drawn, shared, 0.0)
    travel = np.where(sim.hits > 0, np.where(sim.hits > 1, shared, steps) + tolerance, travel)
    travel = np.maximum(travel, np.where(to_walls < tolerance, steps + tolerance, 0.0))
    travel *= 1 + (sim.hits == HIT_WALL | HIT_BALL)
    travel[1:] += travel[:-1]
    # Engines with a fixed time step place every contact loosely.
    shares = np.sort((misses / np.maximum(travel, 1e-9))[(travel > tolerance) & np.isfinite(misses)])
    looseness = 5 * shares[int(0.8 * len(shares))] if len(shares) >= 100 else 0.0
    kicked = misses > tolerance * (1 + (travel > 0)) + np.clip(looseness, *_CONTACT_SHARES) * travel
    return Evidence(tolerance, gaps, partners, to_walls, travel > 0, kicked)


def kicks(sim: Simulation, evidence: Evidence) -> Iterator[Fault]:
    """Name each sudden change. Its miss spills into the next two frames, which are not named again."""
    named = np.full(sim.scene.balls, -3)
    for frame, ball in np.argwhere(evidence.kicked).tolist():
        if frame > named[ball] + 2:
            named[ball] = frame
            kind, detail = _name_kick(sim, evidence, frame, ball)
            yield kind, frame, ball, detail


def _name_kick(sim: Simulation, evidence: Evidence, frame: int, ball: int) -> tuple[str, str]:
    scene, measured = sim.scene, sim.measured[max(frame - 2, 0) : frame + 3, ball, 0]
    nearby = max(frame - 2, 0) + np.flatnonzero(np.isfinite(measured))
    before, after = nearby[nearby < frame].max(), min(nearby[nearby > frame], default=frame)
    miss, echo = sim.misses[frame, ball], np.nan_to_num(sim.misses[after, ball])
    size = float(np.hypot(*miss))
    earlier, step, later = np.linalg.norm(sim.velocities[[before, frame, after], ball], axis=1) / scene.fps
    leapt = step > 1.5 * max(earlier, later if after > frame else 2 * scene.laws.radii[ball]) + evidence.tolerance
    if leapt or (miss @ echo < -0.6 * size**2 and np.hypot(*(miss + echo)) < 0.5 * size):
        return "jumped", f"by {size:.2g} units"
    group = [ball]
    partner = evidence.partners[frame, ball]
    near = evidence.gaps[before : after + 1, ball].min() < 0.5 * (earlier + later) + evidence.tolerance
    if near and (evidence.touching[frame, ball] or evidence.kicked[frame : after + 1, partner].any()):
        group.append(partner)
    centers, velocities = simulate(
        scene.laws, sim.centers[before], sim.velocities[before], after - before + 1, scene.fps, "exact"
    )
    expected = np.nansum(scene.laws.masses[group, None] * velocities[-1, group] ** 2) / 2
    surplus = energies(sim, sim.centers[after], sim.velocities[after]) - energies(sim, centers[-1], velocities[-1])
    ratio = np.sqrt(max(expected + np.nansum(surplus[group]), 0) / max(expected, 1e-12))
    was, now = np.nan_to_num(velocities[-1, ball]), sim.velocities[after, ball]
    angle = np.degrees(np.arccos(np.clip(was @ now / max(np.hypot(*was) * np.hypot(*now), 1e-12), -1, 1)))
    free = len(group) == 1 and not evidence.touching[frame, ball]
    steered = free and min(earlier, later) > evidence.tolerance and np.radians(angle) > abs(np.log(ratio + 1e-9))
    if not steered and not 1 / _SPEED_CHANGE < ratio < _SPEED_CHANGE:
        return "gained energy" if ratio > 1 else "lost energy", f"speed x{ratio:.2f}" if ratio < 20 else "from rest"
    if free and not steered:
        return "gained energy" if ratio > 1 else "lost energy", f"speed x{ratio:.2f}"
    return "turned with no contact" if free else "bounced wrongly", f"by {angle:.0f} degrees"


def energy_drift(sim: Simulation, evidence: Evidence) -> Iterator[Fault]:
    """Name the frame by which small unexplained changes add up to a large share of the kinetic energy."""
    scene, predicted = sim.scene, rollout(sim, 1)
    changes = energies(sim, sim.centers, sim.velocities) - energies(sim, predicted.centers, predicted.velocities)
    upset = (evidence.kicked | (np.isnan(sim.misses[..., 0]) & np.isfinite(changes))).any(axis=1)
    upset = np.convolve(upset, np.ones(4))[1 : len(sim) + 1] > 0
    upset[: scene.context] = True
    if upset.all():
        return
    changes = np.where(np.isfinite(changes) & ~upset[:, None], changes, 0.0)
    kinetic = np.nansum(scene.laws.masses[:, None] * sim.velocities[~upset] ** 2, axis=(1, 2)) / 2
    scale = kinetic.max() if scene.laws.lossy or any(scene.laws.gravity) else kinetic[0]
    # Noise cancels from one frame to the next, but for each stretch's ends.
    jitter = scene.laws.masses.mean() * (evidence.tolerance * scene.fps) ** 2
    stretches = np.count_nonzero(upset[:-1] & ~upset[1:])
    allowed = _DRIFT_SHARE * scale + np.sqrt(stretches * scale * jitter) + scene.balls * jitter / 4
    drift = np.cumsum(changes.sum(axis=1))
    beyond = np.abs(drift) > allowed
    lasting = beyond[:-2] & beyond[1:-1] & beyond[2:]
    if lasting.any():
        frame = int(lasting.argmax())
        ball = int((np.sign(drift[frame]) * changes[: frame + 1].sum(axis=0)).argmax())
        kind = "gained energy" if drift[frame] > 0 else "lost energy"
        yield kind, frame, ball, "gradually, up to this frame"
