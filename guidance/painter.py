"""Draws balls in a clip's own look: its background, and its balls' own pixels, moved."""

import cv2
import numpy as np
from scipy.ndimage import binary_erosion, distance_transform_edt

from ..inference import Simulation
from ..sim import Discs
from ..tracking import CLUTTER, SEEN

# Where a ball is blurred or half formed, the background shows through: such pixels count only if none is better,
# since a real ball may have a patch of the background's colour; and in a model's draft, never.
_FAINT_WEIGHT = 1e-3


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


class Painter:
    """Cuts each ball out of some tracked frames (T, H, W, 3), averaged over the frames in which it is seen."""

    def __init__(self, frames: np.ndarray, sim: Simulation, drafted: bool = False) -> None:
        self.scene, self.look = sim.scene, sim.scene.look
        self._faint_weight = 0 if drafted else _FAINT_WEIGHT
        self.skins = [self._cut_out(frames, sim, ball) for ball in range(sim.scene.balls)]

    def paint_path(self, centers: np.ndarray) -> np.ndarray:
        """Frames (T, H, W, 3) uint8 for centres (T, N, 2) in world units. NaN is not drawn."""
        balls = np.arange(self.scene.balls)
        return np.stack([self.paint(Discs(each, self.look.radii, self.look.colors, balls)) for each in centers])

    def paint(self, discs: Discs) -> np.ndarray:
        """One frame (H, W, 3) uint8. An extra or miscoloured disc gets the likest ball's pixels, in its own colour."""
        frame = self.look.background.copy()
        for center, radius, color, ball in zip(*discs, strict=True):
            if np.isfinite(center).all():
                tints = color.astype(np.float32) - self.look.colors
                like = ball if ball >= 0 else np.abs(tints).sum(axis=1).argmin()
                skin, zoom = (self.skins[like] + tints[like]).clip(0, 255), radius / self.look.radii[like]
                x, y = (center * self.scene.pixels_per_unit).tolist()
                self._stamp(frame, x, y, float(radius), skin, float(zoom))
        return frame

    def _stamp(self, frame: np.ndarray, x: float, y: float, radius: float, skin: np.ndarray, zoom: float) -> None:
        reach = radius + self.look.softness / 2
        left, right = max(int(x - reach), 0), min(int(x + reach) + 1, frame.shape[1])
        top, bottom = max(int(y - reach), 0), min(int(y + reach) + 1, frame.shape[0])
        if left >= right or top >= bottom:
            return
        distance = np.hypot(np.arange(left, right) + 0.5 - x, np.arange(top, bottom)[:, None] + 0.5 - y)
        cover = ((reach - distance) / self.look.softness).clip(0, 1)[..., None]
        middle = len(skin) // 2 * zoom
        shift = np.array([[zoom, 0, x - 0.5 - left - middle], [0, zoom, y - 0.5 - top - middle]])
        colors = cv2.warpAffine(skin, shift, (right - left, bottom - top), borderMode=cv2.BORDER_REPLICATE)
        patch = frame[top:bottom, left:right]
        patch[...] = patch + cover * (colors - patch) + 0.5

    def _cut_out(self, frames: np.ndarray, sim: Simulation, ball: int) -> np.ndarray:
        """(S, S, 3) float32 around the ball's centre. The rim, which mixes with the ground, is filled from inside."""
        radii, rim = self.look.radii, self.look.softness / 2 + 1
        half = int(radii[ball] + rim) + 1
        offsets = np.stack(np.meshgrid(*[np.arange(-half, half + 1)] * 2), axis=-1)
        core = np.linalg.norm(offsets, axis=-1) <= max(radii[ball] - rim, radii[ball] / 2)
        total, sightings = np.zeros((*core.shape, 3)), np.zeros(core.shape)
        for index in np.flatnonzero(sim.seen[:, ball]):
            centers = sim.centers[index] * self.scene.pixels_per_unit
            places = centers[ball] + offsets
            hidden = np.linalg.norm(places[:, :, None] - centers, axis=-1) < radii + rim
            clear = core & ~np.delete(hidden, ball, axis=-1).any(axis=-1)
            clear &= ((places > 0) & (places < self.look.size)).all(axis=-1)
            patch, behind = (
                cv2.getRectSubPix(picture, core.shape, (centers[ball] - 0.5).tolist(), patchType=cv2.CV_32F)
                for picture in (frames[index], self.look.background)
            )
            solid = binary_erosion(np.linalg.norm(patch - behind, axis=-1) > self.look.threshold, np.ones((3, 3)))
            weights = clear * np.where(solid, 1, self._faint_weight)
            total += patch * weights[..., None]
            sightings += weights
        if not sightings.any():
            return np.tile(self.look.colors[ball].astype(np.float32), (*core.shape, 1))
        nearest = tuple(distance_transform_edt(sightings == 0, return_distances=False, return_indices=True))
        return (total[nearest] / sightings[nearest][..., None]).astype(np.float32)
