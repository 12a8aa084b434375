"""A clip with what the scorer saw, and what it expected, drawn on top."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from ..eval import Violation, expected_centers
from ..inference import Simulation
from ..tracking import MISSING, SEEN, WRONG_COLOR
from ..tracking.link import EXTRA
from ..video import Clip, write_video

LEGEND = (
    "Rings: green is a tracked ball, orange a wrong colour, red a missing ball or a violation, and magenta an extra "
    "ball. A cross marks where the simulator expected the ball; grey lines are the walls."
)

_RING_COLORS = {SEEN: (60, 220, 90), MISSING: (255, 50, 50), WRONG_COLOR: (255, 165, 0)}
_RED, _MAGENTA, _GREY, _WHITE, _BLACK = (255, 50, 50), (255, 0, 255), (140, 140, 140), (255, 255, 255), (0, 0, 0)
_CHARCOAL, _FONT = (32, 32, 32), (cv2.FONT_HERSHEY_SIMPLEX, 0.45)
_LONGER_SIDE = (512, 960)
_LEAST_WIDTH, _LINE_HEIGHT, _CAPTION_LINES = 400, 18, 3
_LINGER_SECONDS = 0.5
_SHIFT = 4  # OpenCV's fixed-point bits, for sub-pixel drawing

Color = tuple[int, int, int]


def write_overlay(path: Path, sim: Simulation, violations: Sequence[Violation], clip: Clip | None) -> None:
    """Write the overlay as H.264. Without a `clip` (tracks from elsewhere), it is drawn on the scene's background."""
    if clip is None:
        frames: Iterator[np.ndarray] = (sim.scene.look.background for _ in range(len(sim)))
    else:
        frames = clip.frames()
    write_video(path, _overlaid(frames, sim, violations), sim.scene.fps, crf=25, quick=True)


def _overlaid(frames: Iterator[np.ndarray], sim: Simulation, violations: Sequence[Violation]) -> Iterator[np.ndarray]:
    scene, expected = sim.scene, expected_centers(sim, 1)
    zoom = np.clip(max(scene.look.size), *_LONGER_SIDE) / max(scene.look.size)
    width, height = (2 * round(zoom * side / 2) for side in scene.look.size)
    scale = np.array([width, height]) / scene.world_size
    walls = np.clip(np.reshape(scene.laws.walls, (2, 2)) * scale, -8, [width + 8, height + 8])
    starts, centers = [violation.frame - sim.first_frame for violation in violations], sim.centers
    radii = np.broadcast_to(scene.look.radii, sim.status.shape)
    if tracks := sim.tracks:  # as each frame shows them
        unit, seen = scene.pixels_per_unit, tracks.per_ball(tracks.detections.radii)
        centers = tracks.pictured(np.where(np.isnan(tracks.centers), unit * centers, tracks.centers)) / unit
        expected, radii = tracks.pictured(unit * expected) / unit, np.where(np.isnan(seen), radii, seen)
    for t, frame in enumerate(frames):
        picture = cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR if zoom > 1 else cv2.INTER_AREA)
        first, stop = np.searchsorted(starts, [t - _LINGER_SECONDS * scene.fps, t + 1])
        recent = violations[first:stop]
        if not (tracks and tracks.camera_moves):
            cv2.rectangle(picture, _fixed(walls[0]), _fixed(walls[1]), _GREY, 1, cv2.LINE_AA, _SHIFT)
            for ends in np.reshape(scene.laws.surfaces, (-1, 2, 2)) * scale:
                cv2.line(picture, _fixed(ends[0]), _fixed(ends[1]), _GREY, 1, cv2.LINE_AA, _SHIFT)
        for ball in np.flatnonzero(np.isfinite(sim.centers[t, :, 0])):
            center, radius = centers[t, ball] * scale, radii[t, ball] * zoom
            blamed = any(violation.ball == ball for violation in recent)
            _ring(picture, center, radius, _RED if blamed else _RING_COLORS.get(sim.status[t, ball], _GREY))
            _label(picture, str(ball), center + 0.75 * (radius + 4) * np.array([1, -1]))
            if t >= scene.context and np.isfinite(expected[t, ball, 0]):
                _cross(picture, expected[t, ball] * scale, center)
        if sim.tracks is not None:
            discs, rows = sim.tracks.detections, sim.tracks.detections.rows(t)
            for row in rows.start + np.flatnonzero(sim.tracks.owners[rows] == EXTRA):
                _ring(picture, discs.centers[row] * zoom, discs.radii[row] * zoom, _MAGENTA)
        yield _captioned(picture, f"frame {sim.first_frame + t}" + " (context)" * (t < scene.context), recent)


def _fixed(point: np.ndarray) -> list[int]:
    return [round((min(max(value, -1e4), 1e4) - 0.5) * (1 << _SHIFT)) for value in point.tolist()]


def _ring(picture: np.ndarray, center: np.ndarray, radius: float, color: Color) -> None:
    for ink, thickness in ((_BLACK, 3), (color, 2)):
        cv2.circle(picture, _fixed(center), round((radius + 2) * (1 << _SHIFT)), ink, thickness, cv2.LINE_AA, _SHIFT)


def _cross(picture: np.ndarray, at: np.ndarray, tracked: np.ndarray) -> None:
    (x, y), arm = _fixed(at), 4 << _SHIFT
    lines = np.array([[(x - arm, y), (x + arm, y)], [(x, y - arm), (x, y + arm)], [(x, y), _fixed(tracked)]], np.int32)
    for ink, thickness in ((_BLACK, 3), (_WHITE, 1)):
        cv2.polylines(picture, list(lines), False, ink, thickness, cv2.LINE_AA, _SHIFT)


def _label(picture: np.ndarray, text: str, at: np.ndarray, color: Color = _WHITE) -> None:
    x, y = np.rint(at).astype(int).tolist()
    (width, height), _ = cv2.getTextSize(text, *_FONT, 1)
    cv2.rectangle(picture, (x - 1, y - height - 1), (x + width, y + 2), _CHARCOAL, cv2.FILLED)
    cv2.putText(picture, text, (x, y), *_FONT, color, 1, cv2.LINE_AA)


def _captioned(picture: np.ndarray, title: str, violations: Sequence[Violation]) -> np.ndarray:
    height, width, _ = picture.shape
    below, beside = _CAPTION_LINES * _LINE_HEIGHT + 6, max(_LEAST_WIDTH - width, 0)
    canvas = cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=_CHARCOAL)
    for line, text in enumerate([title, *map(str, violations[1 - _CAPTION_LINES :])], start=1):
        _label(canvas, text, np.array([6, height + line * _LINE_HEIGHT]), _WHITE if line == 1 else (255, 140, 140))
    return canvas
