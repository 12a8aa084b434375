"""Changes of motion that the laws do not explain: sudden ones, and a slow drift of energy."""

from collections.abc import Iterator

import numpy as np

from ..sim import Simulation, rollout, simulate
from .evidence import Evidence
from .speed import energies

Fault = tuple[str, int, int, str]  # kind, frame, ball, detail

_SPEED_CHANGE = 1.2
_DRIFT_SHARE = 0.3  # of the clip's kinetic energy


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
