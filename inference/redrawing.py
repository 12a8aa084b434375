"""A tracked clip drawn again from its detections."""

import numpy as np

from ..sim import Discs, draw_discs
from ..tracking import CLUTTER, SEEN
from .simulation import Simulation


def frame_discs(sim: Simulation, frame: int) -> Discs:
    """One frame's detections, as new arrays: the balls in order, then the extras.

    A ball seen in its own colour has the scene's radius and colour; any other disc has those that were measured.
    """
    if sim.tracks is None:
        raise ValueError("this simulation was not tracked from frames, so it has no detections; use `draw`")
    found, look = sim.tracks.detections, sim.scene.look
    rows = found.rows(range(len(sim))[frame])
    owners = sim.tracks.owners[rows]
    order = np.argsort(np.where(owners < 0, sim.scene.balls, owners), kind="stable")
    order = order[owners[order] != CLUTTER]
    balls, radii, colors = owners[order], found.radii[rows][order], found.colors[rows][order].round().astype(np.uint8)
    proper = (balls >= 0) & (sim.status[frame, np.maximum(balls, 0)] == SEEN)
    radii[proper], colors[proper] = look.radii[balls[proper]], look.colors[balls[proper]]
    return Discs(found.centers[rows][order] / sim.scene.pixels_per_unit, radii, colors, balls)


def redraw(sim: Simulation, frames: slice = slice(None)) -> np.ndarray:
    """Those frames (t, H, W, 3) uint8 drawn from the detections, extras too."""
    chosen = range(len(sim))[frames]
    drawn = np.empty((len(chosen), *sim.scene.look.background.shape), np.uint8)
    for slot, frame in zip(drawn, chosen, strict=True):
        slot[...] = draw_discs(sim.scene, frame_discs(sim, frame))
    return drawn
