"""Changes of motion that the laws do not explain: sudden ones, and a slow drift of energy."""

from collections.abc import Iterator

import numpy as np

from ..inference import Simulation, rollout
from ..inference.repair import HIT_BALL
from ..sim import simulate
from ..sim.exact import HOP
from ..tracking.background import PLAIN, is_flat
from .evidence import Evidence
from .speed import energies

Fault = tuple[str, int, int, str]  # kind, frame, ball, detail

_SPEED_CHANGE = 1.2
_VAGUE = 0.15  # of a radius: a centre in this much doubt gives no energy
_DRIFT_SHARE = 0.3  # of the clip's kinetic energy


def kicks(sim: Simulation, evidence: Evidence) -> Iterator[Fault]:
    """Name each sudden change. Its miss spills into the next two frames, which are not named again."""
    named = np.full(sim.scene.balls, -3)
    for frame, ball in np.argwhere(evidence.kicked).tolist():
        if frame > named[ball] + 2 and not _is_jitter(sim, evidence, frame, ball):
            named[ball] = frame
            kind, detail = _name_kick(sim, evidence, frame, ball)
            yield kind, frame, ball, detail


def _is_jitter(sim: Simulation, evidence: Evidence, frame: int, ball: int) -> bool:
    """Whether a miss is small, and undoes the one before or is undone by the next: the ball's path does not change."""
    miss, beside = sim.misses[frame, ball], sim.misses[frame - 1 : frame + 2 : 2, ball]
    small = np.hypot(*miss) < max(0.35 * sim.scene.laws.radii[ball], 3 * evidence.tolerance)
    return bool(small and (np.nansum(beside, axis=0) @ miss < -0.7 * (miss @ miss)))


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
    detail = f"by {angle:.0f} degrees"
    if free and _beside_a_mark(sim, frame, ball, earlier):
        detail += ", beside a shape in the background: the laws have no obstacles or curved walls"
    return "turned with no contact" if free else "bounced wrongly", detail


def _beside_a_mark(sim: Simulation, frame: int, ball: int, step: float) -> bool:
    look, scale = sim.scene.look, sim.scene.pixels_per_unit
    reach = look.radii[ball] + step * scale + 2
    x, y = sim.centers[frame, ball] * scale
    patch = look.background[
        max(int(y - reach), 0) : max(int(y + reach), 1), max(int(x - reach), 0) : max(int(x + reach), 1)
    ]
    return patch.size > 0 and not is_flat(patch, 0.97) and is_flat(look.background, PLAIN)


def _hop_energy(sim: Simulation) -> float:
    """What the simulator's resting balls gain by hopping, over the whole clip."""
    scene = sim.scene
    return len(sim) * scene.laws.masses.max() * (2 * HOP * np.hypot(*scene.laws.gravity) / scene.fps) ** 2


def energy_drift(sim: Simulation, evidence: Evidence) -> Iterator[Fault]:
    """Name the frame by which small unexplained changes add up to a large share of the kinetic energy."""
    scene, predicted = sim.scene, rollout(sim, 1)
    changes = energies(sim, sim.centers, sim.velocities) - energies(sim, predicted.centers, predicted.velocities)
    upset = (evidence.kicked | (np.isnan(sim.misses[..., 0]) & np.isfinite(changes))).any(axis=1)
    upset = np.convolve(upset, np.ones(4))[1 : len(sim) + 1] > 0
    upset[: scene.context] = True
    if upset.all():
        return
    vague = np.pad(evidence.doubts > _VAGUE * scene.laws.radii, ((2, 0), (0, 0)))  # a change rests on three centres
    known = np.isfinite(changes) & ~(upset[:, None] | evidence.blind | vague[2:] | vague[1:-1] | vague[:-2])
    changes = np.where(known, changes, 0.0)
    kinetic = np.nansum(scene.laws.masses[:, None] * sim.velocities[~upset] ** 2, axis=(1, 2)) / 2
    closed = np.isfinite(scene.laws.walls).all() and not scene.laws.lossy and not any(scene.laws.gravity)
    scale = kinetic[0] if closed else kinetic.max()
    # Noise cancels from one frame to the next, but for each stretch's ends.
    jitter = scene.laws.masses.mean() * (evidence.tolerance * scene.fps) ** 2
    stretches = np.count_nonzero(upset[:-1] & ~upset[1:])
    allowed = _DRIFT_SHARE * scale + np.sqrt(stretches * scale * jitter) + scene.balls * (jitter / 4 + _hop_energy(sim))
    if scene.origin == "fitted":  # masses are guesses, so a few collisions prove little, and only many alike do
        near = np.convolve((sim.hits & HIT_BALL).any(axis=1), np.ones(2))[: len(sim)] > 0
        allowed += np.sqrt(np.cumsum(near * changes.sum(axis=1) ** 2))
    drift = np.cumsum(changes.sum(axis=1))
    beyond = np.abs(drift) > allowed
    lasting = beyond[:-2] & beyond[1:-1] & beyond[2:]
    if lasting.any():
        frame = int(lasting.argmax())
        ball = int((np.sign(drift[frame]) * changes[: frame + 1].sum(axis=0)).argmax())
        kind = "gained energy" if drift[frame] > 0 else "lost energy"
        yield kind, frame, ball, "gradually, up to this frame"
