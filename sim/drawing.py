"""Anti-aliased discs on a scene's background."""

from typing import NamedTuple

import numpy as np

from ..tracking import PART, SEEN
from ..tracking.compiled import compiled
from .scene import Scene
from .simulation import Simulation


class Discs(NamedTuple):
    """What one frame shows."""

    centers: np.ndarray  # (D, 2) world units
    radii: np.ndarray  # (D,) pixels
    colors: np.ndarray  # (D, 3) uint8 RGB
    balls: np.ndarray  # (D,) which ball each is, or tracking.EXTRA


def draw(scene: Scene, centers: np.ndarray) -> np.ndarray:
    """Frames (T, H, W, 3) uint8 for centres (T, N, 2) in world units. Later balls lie on top; NaN is not drawn."""
    if np.shape(centers)[1:] != (scene.balls, 2):
        raise ValueError(f"expected centres of shape (frames, {scene.balls}, 2), got {np.shape(centers)}")
    frames = np.repeat(scene.look.background[None], len(centers), axis=0)
    for frame, positions in zip(frames, centers, strict=True):
        _paint_discs(frame, scene, positions, scene.look.radii, scene.look.colors)
    return frames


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
    order = order[owners[order] != PART]
    balls, radii, colors = owners[order], found.radii[rows][order], found.colors[rows][order].round().astype(np.uint8)
    proper = (balls >= 0) & (sim.status[frame, np.maximum(balls, 0)] == SEEN)
    radii[proper], colors[proper] = look.radii[balls[proper]], look.colors[balls[proper]]
    return Discs(found.centers[rows][order] / sim.scene.pixels_per_unit, radii, colors, balls)


def draw_discs(scene: Scene, discs: Discs) -> np.ndarray:
    """One frame (H, W, 3) uint8."""
    frame = scene.look.background.copy()
    _paint_discs(frame, scene, discs.centers, discs.radii, discs.colors)
    return frame


def redraw(sim: Simulation, frames: slice = slice(None)) -> np.ndarray:
    """Those frames (t, H, W, 3) uint8 drawn from the detections, extras too."""
    chosen = range(len(sim))[frames]
    drawn = np.empty((len(chosen), *sim.scene.look.background.shape), np.uint8)
    for slot, frame in zip(drawn, chosen, strict=True):
        slot[...] = draw_discs(sim.scene, frame_discs(sim, frame))
    return drawn


def _paint_discs(frame: np.ndarray, scene: Scene, centers: np.ndarray, radii: np.ndarray, colors: np.ndarray) -> None:
    pixels = np.ascontiguousarray(centers * scene.pixels_per_unit, float)
    _paint(frame, pixels, np.array(radii, float), np.array(colors, float))


@compiled
def _paint(frame: np.ndarray, centers: np.ndarray, radii: np.ndarray, colors: np.ndarray) -> None:
    height, width, _ = frame.shape
    for ball in range(len(centers)):
        x, y, reach = centers[ball, 0], centers[ball, 1], radii[ball] + 0.5
        if not abs(x) + abs(y) < 1e9:
            continue
        for i in range(max(int(y - reach), 0), min(int(y + reach) + 1, height)):
            for j in range(max(int(x - reach), 0), min(int(x + reach) + 1, width)):
                cover = min(reach - np.sqrt((j + 0.5 - x) ** 2 + (i + 0.5 - y) ** 2), 1.0)
                if cover > 0:
                    for c in range(3):
                        frame[i, j, c] = cover * colors[ball, c] + (1 - cover) * frame[i, j, c] + 0.5
