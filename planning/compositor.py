"""The target: a clip with each ball and its shadow moved onto a plan. Every other pixel is the clip's own."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from ..errors import InputError
from ..inference import Simulation
from ..tracking import EXTRA
from ..tracking.discs import RADIUS, SIGMA
from ..video import open_clip
from .cutouts import Shadow, Sprite, box_around, distances, find_shadows
from .planner import Plan
from .plate import as_seen, clean_plate, sample_frames

_STAYS = 0.02  # radii: a ball that is this near its plan is left alone
_SAME_SIZE = 0.1  # of a radius
_SAME_COLOR = 20.0  # RGB distance
_PLAIN = 2.0  # times a ball's usual uncertainty: a sighting with more is blurred, squashed or half formed
_ERASED, _FRINGE = 1.12, 1.9  # radii that are always erased, and within which the ball's colour is too
_SHUTTER = 0.3  # of a frame's travel, to either side: how far motion blur may reach
_DRIFT = 20.0  # levels: a greater difference from the plate is a thing, and not a change of light
_CROWD = 4.0  # radii within which another ball's shadow runs into a ball's own
_LEAST_SHADE = 0.03
_HEIGHT_WEIGHT = 4.0  # a shadow depends on the ball's height far more than on its place


class Compositor:
    """`video` is what `sim` tracked. Its first `known` frames are real, so their balls are the best to copy."""

    def __init__(self, video: Any, sim: Simulation, plan: Plan, known: int = 0) -> None:
        if sim.tracks is None:
            raise InputError(f"{sim.name}: tracks alone have no pixels to move; give the clip")
        self.clip, self.tracks, scale = open_clip(video), sim.tracks, sim.scene.pixels_per_unit
        self.softness, zooms = sim.scene.look.softness, np.abs(self.tracks.poses[:, :1])
        self.old, self.new = self.tracks.pictured(self.tracks.centers), self.tracks.pictured(plan.centers * scale)
        sizes = self.tracks.per_ball(self.tracks.detections.discs[:, RADIUS])
        usual = _sizes_at_release(sim, plan)
        self.radii = np.where(plan.simulated, usual / zooms, sizes)
        self.sharp = self._sharp(sim, sizes * zooms / usual)
        stays = (np.linalg.norm(self.new - self.old, axis=2) < _STAYS * self.radii) & sim.seen
        self.moved = plan.simulated & ~(stays & (np.abs(sizes / self.radii - 1) < _SAME_SIZE))
        self.mends = plan.simulated.any(axis=1)  # frames from which extra balls are removed
        self.sizes = sizes
        self.falls = plan.scene.laws.gravity[1] > 0
        self.floor = plan.scene.laws.walls[3] * scale if self.falls and np.isfinite(plan.scene.laws.walls[3]) else None
        self.sources = _sources(self.sharp, known)
        self.sprites: dict[tuple[int, int], Sprite] = {}
        self.shadows: list[dict[int, Shadow]] = []
        if self.mends.any():
            self._cut_out(float(np.median(usual)))

    def frames(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each frame (H, W, 3) uint8, and its mask (H, W) bool: where balls were and are, and every pixel changed."""
        for t, source in enumerate(self.clip.frames()):
            frame, mask = source.copy(), np.zeros(source.shape[:2], bool)
            if self.mends[t]:
                self._erase(t, frame, mask)
                moved = np.flatnonzero(self.moved[t] & np.isfinite(self.new[t, :, 0])).tolist()
                for ball in moved:
                    self._shade(t, ball, frame, mask)
                for ball in moved:
                    self.sprites[self.sources[t, ball], ball].draw(frame, self.new[t, ball], self.radii[t, ball])
                mask |= cv2.cvtColor(255 * (frame != source).view(np.uint8), cv2.COLOR_RGB2GRAY) > 0
            for center, radius in zip(self.new[t], self.radii[t] + self.softness, strict=True):
                if np.isfinite(center[0] + radius):
                    box = box_around(center, radius, mask.shape)
                    mask[box] |= distances(box, center) < radius
            yield frame, mask

    def _sharp(self, sim: Simulation, swellings: np.ndarray) -> np.ndarray:
        """(T, N) the higher, the better a sighting is to copy; NaN where there is none."""
        sigmas = self.tracks.per_ball(self.tracks.detections.discs[:, SIGMA])
        radii = sim.scene.look.radii
        usual = np.sort(sigmas, axis=0)[np.isfinite(sigmas).sum(axis=0) // 4, np.arange(len(radii))]
        inside = np.minimum(self.old, sim.scene.look.size - self.old).min(axis=2) > radii + self.softness
        apart = np.linalg.norm(self.old[:, :, None] - self.old[:, None], axis=3) - radii - radii[:, None]
        alone = (apart < self.softness + 2).sum(axis=2) <= 1
        plain = (np.abs(swellings - 1) < _SAME_SIZE).astype(int) + (sigmas < _PLAIN * usual + _STAYS)
        colors = np.stack([self.tracks.per_ball(each) for each in self.tracks.detections.colors.T], axis=2)
        fading = np.linalg.norm(colors - sim.scene.look.colors, axis=2)
        plain += fading < np.fmin.reduce(fading) + _SAME_COLOR
        return np.where(np.isfinite(self.old[..., 0]), 16 * sim.seen + 8 * inside + 4 * alone + plain, np.nan)

    def _discs(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """A frame's balls and extra balls (n, 3) as x, y and radius, and the owner of each."""
        rows = self.tracks.detections.rows(t)
        owners = self.tracks.owners[rows]
        return self.tracks.detections.discs[rows][owners >= EXTRA, : RADIUS + 1], owners[owners >= EXTRA]

    def _cut_out(self, radius: float) -> None:
        chosen, poses = sample_frames(self.old), self.tracks.poses
        samples = ((frame, poses[t], self._discs(t)[0]) for t, frame in enumerate(self.clip.frames()) if t in chosen)
        self.plate = clean_plate(samples, radius)
        wanted = {(self.sources[t, ball], ball) for t, ball in np.argwhere(self.moved)}
        for t, frame in enumerate(self.clip.frames()):
            plate, (discs, owners) = as_seen(self.plate, poses[t]), self._discs(t)
            found = find_shadows(frame, plate, discs, self.floor)
            # Extra balls get keys of their own, below 0.
            self.shadows.append({int(owners[k]) if owners[k] >= 0 else -1 - k: each for k, each in found.items()})
            for ball in (ball for ball in range(self.old.shape[1]) if (t, ball) in wanted):
                center, size = self.old[t, ball], self.sizes[t, ball]
                self.sprites[t, ball] = Sprite.cut(frame, plate, center, size, self.softness)
        self.moved &= np.isfinite(self.sharp).any(axis=0)

    def _erase(self, t: int, frame: np.ndarray, mask: np.ndarray) -> None:
        """Put the plate, in this frame's light, over each ball that moves, each extra ball, and their shadows."""
        plate, cover = as_seen(self.plate, self.tracks.poses[t]), np.zeros(mask.shape, np.float32)
        (discs, owners), rows = self._discs(t), self.tracks.detections.rows(t)
        colors = self.tracks.detections.colors[rows][self.tracks.owners[rows] >= EXTRA].astype(np.float32)
        goes = (owners < 0) | self.moved[t, owners.clip(0)]
        for disc, owner, color in zip(discs[goes], owners[goes], colors[goes], strict=True):
            around = self.old[max(t - 1, 0) : t + 2, owner] if owner >= 0 else np.zeros((2, 2))
            steps = np.nan_to_num(np.diff(around, axis=0))
            sweep = _SHUTTER * steps[np.linalg.norm(steps, axis=1).argmax()] if len(steps) else np.zeros(2)
            self._cover_ball(frame, plate, cover, disc, sweep, color)
        for owner, shadow in self.shadows[t].items():
            if owner < 0 or self.moved[t, owner]:
                box, shaded = shadow.placed(np.zeros(2), mask.shape, grown=True)
                cover[box] = np.maximum(cover[box], shaded)
        for disc in discs[~goes]:
            box = box_around(disc[:2], disc[2] + self.softness, mask.shape)
            cover[box] *= (0.5 + (distances(box, disc[:2]) - disc[2]) / self.softness).clip(0, 1)
        left, top, width, height = cv2.boundingRect((cover > 0).view(np.uint8))
        if width:
            reach = max(int(np.median(discs[:, 2])), 4) if len(discs) else 4
            box = slice(max(top - reach, 0), top + height + reach), slice(max(left - reach, 0), left + width + reach)
            fill = _relit(plate[box], frame[box], cover[box], reach)
            frame[box] = cv2.blendLinear(fill, frame[box], cover[box], 1 - cover[box])
            mask[box] |= cover[box] > 0.5

    def _cover_ball(
        self, frame: np.ndarray, plate: np.ndarray, cover: np.ndarray, disc: np.ndarray, sweep: np.ndarray, color: Any
    ) -> None:
        """The disc, and around it whatever departs from the plate toward its colour: blur, or a misshapen rim."""
        center, radius, feather = disc[:2], float(disc[2]), max(0.06 * float(disc[2]), 1.0)
        box = box_around(center, _FRINGE * radius + np.abs(sweep).max() + 2 * feather, cover.shape)
        if not cover[box].size:
            return
        behind = plate[box].astype(np.float32)
        change, toward = frame[box] - behind, color - behind
        dot = np.einsum("ijk,ijk->ij", change, toward)
        sizes, spans = (np.einsum("ijk,ijk->ij", each, each) for each in (change, toward))
        tinted = (dot > 0.8 * np.sqrt(sizes * spans)) & (sizes > (_DRIFT / 2) ** 2)
        ball = distances(box, center) < _ERASED * radius + self.softness
        ball |= tinted & (distances(box, center, sweep) < _FRINGE * radius)
        gaps = cv2.distanceTransform((~ball).view(np.uint8), cv2.DIST_L2, 3)
        cover[box] = np.maximum(cover[box], (1.5 - gaps / feather).clip(0, 1))

    def _shade(self, t: int, ball: int, frame: np.ndarray, mask: np.ndarray) -> None:
        """Cast the shadow of the frame in which the clip's ball is nearest this place. On a floor it moves sideways."""
        shifts = self.new[t, ball] - self.old[:, ball]
        costs = np.linalg.norm(shifts * (1, _HEIGHT_WEIGHT if self.falls else 1), axis=1)
        others = np.linalg.norm(np.delete(self.old, ball, axis=1) - self.old[:, ball, None], axis=2)
        costs += _CROWD * self.sizes[:, ball] * (others < _CROWD * self.sizes[:, ball, None]).any(axis=1)
        source = int(np.nanargmin(costs + 1e-3 * np.abs(np.arange(len(costs)) - t)))
        if shadow := self.shadows[source].get(ball):
            box, darkness = shadow.placed(shifts[source] * (1, self.floor is None), mask.shape)
            for other in np.flatnonzero(~self.moved[t] & np.isfinite(self.old[t, :, 0])):
                darkness *= distances(box, self.old[t, other]) > self.sizes[t, other]
            frame[box] = frame[box] * (1 - darkness[..., None]) + 0.5
            mask[box] |= darkness > _LEAST_SHADE


def _sizes_at_release(sim: Simulation, plan: Plan) -> np.ndarray:
    """(N,) pixels. A ball that the clip has shown for a while goes on at the size that it had then."""
    assert sim.tracks is not None
    radii = sim.scene.look.radii.copy()
    for ball, sizes in enumerate(sim.tracks.sizes.T):
        if len(before := sizes[~plan.simulated[:, ball] & np.isfinite(sizes)]) and not sim.given:
            radii[ball] = np.median(before[-5:])
    return radii


def _sources(quality: np.ndarray, known: int) -> np.ndarray:
    """(T, N) the frame that each ball is copied from: the nearest in time among its best sightings."""
    frames = np.arange(len(quality))
    quality = np.nan_to_num(quality + 2.5 * (frames < known)[:, None], nan=-1)
    best = [np.flatnonzero(column == column.max()) for column in quality.T]
    return np.column_stack([each[np.abs(frames[:, None] - each).argmin(axis=1)] for each in best])


def _relit(plate: np.ndarray, frame: np.ndarray, cover: np.ndarray, reach: int) -> np.ndarray:
    """The plate plus its smooth difference from the frame, carried in from outside the cover."""
    size = max(4 * plate.shape[1] // reach, 1), max(4 * plate.shape[0] // reach, 1)
    now, before, hidden = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (frame, plate, cover))
    change = now.astype(np.float32) - before
    weights = ((hidden == 0) & (np.abs(change).max(axis=2) < _DRIFT)).astype(np.float32)
    total, count = (cv2.GaussianBlur(each, (0, 0), 3) for each in (change * weights[..., None], weights))
    offset = cv2.resize(total / (count[..., None] + 1e-3), plate.shape[1::-1])
    return cv2.add(plate, offset, dtype=cv2.CV_8U)
