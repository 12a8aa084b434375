"""Clips side by side, with each ball's trail, and the simulator's prediction as a ghost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..inference import Simulation

_PANEL_SIDE = 320  # pixels, on the longer side
_HEADER, _GAP = 28, 8
_TRAIL_FRAMES = 10
_SHIFT = 4  # OpenCV takes sub-pixel coordinates as integers with this many fractional bits
_CHROME, _TEXT = (48, 48, 48), (235, 235, 235)


@dataclass(frozen=True, eq=False)
class Panel:
    label: str
    frames: np.ndarray  # (T, H, W, 3) uint8
    sim: Simulation | None  # for the trails; None in a later panel draws it bare
    context: bool = True  # whether to mark the context frames


def side_by_side(panels: Sequence[Panel], ghosts: np.ndarray) -> Iterator[np.ndarray]:
    """Frames (H, W, 3) uint8. `ghosts` (T, N, 2), in world units, are drawn as rings on every panel."""
    for frame in range(len(ghosts)):
        yield np.hstack([_panel(panel, panels[0].sim, ghosts[frame], frame) for panel in panels])


def _panel(panel: Panel, first: Simulation | None, ghosts: np.ndarray, frame: int) -> np.ndarray:
    sim = panel.sim or first
    assert sim is not None
    scene = sim.scene
    zoom = _PANEL_SIDE / max(scene.look.size)
    size = [2 * round(side * zoom / 2) for side in scene.look.size]
    picture = cv2.resize(panel.frames[frame], size, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)

    def fixed(points: np.ndarray) -> np.ndarray:
        return ((points * scene.pixels_per_unit * zoom - 0.5) * 2**_SHIFT).round().astype(np.int32)

    trails = sim.measured[max(frame - _TRAIL_FRAMES, 0) : frame + 1].swapaxes(0, 1)
    contrast = 255 if scene.look.background[::8, ::8].mean() < 128 else 0
    balls = zip(trails, ghosts, scene.look.colors, scene.look.radii, strict=True)
    for trail, ghost, color, radius in balls if panel.sim else ():
        cv2.polylines(picture, [fixed(trail[np.isfinite(trail[:, 0])])], False, color.tolist(), 1, cv2.LINE_AA, _SHIFT)
        if np.isfinite(ghost).all():
            ring = round((radius * zoom + 3) * 2**_SHIFT)
            pale = ((color.astype(float) + contrast) / 2).tolist()
            cv2.circle(picture, fixed(ghost).tolist(), ring, pale, 1, cv2.LINE_AA, _SHIFT)
    edge = _GAP // 2
    picture = cv2.copyMakeBorder(picture, _HEADER, edge, edge, edge, cv2.BORDER_CONSTANT, value=_CHROME)
    label = panel.label + (" (context)" if panel.context and frame < scene.context else "")
    cv2.putText(picture, label, (_GAP, _HEADER - 9), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _TEXT, 1, cv2.LINE_AA)
    return picture
