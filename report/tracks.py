"""Tracks as CSV: ours going out, and another tracker's coming in."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..sim import Simulation
from ..sim.scene import MAX_BALLS
from ..tracking import MISSING, OUTSIDE, SEEN, WRONG_COLOR
from ..tracking.link import EXTRA
from ..video.source import MOST_FRAMES
from .given_tracks import GivenTracks
from .reading import Table
from .tables import Row

FRAME, BALL = ("frame", "frame_index", "frame_id"), ("ball", "particle", "id", "track_id", "track", "ball_id")
X, Y = ("x", "position_x", "center_x", "cx"), ("y", "position_y", "center_y", "cy")
TRACK_LAYOUT = (FRAME, BALL, X, Y)
TRACK_COLUMNS = (
    *("video", "frame", "ball", "status", "x", "y", "radius"),
    *("world_x", "world_y", "world_vx", "world_vy", "width", "height", "fps"),
)

_STATUS_NAMES = {SEEN: "seen", MISSING: "missing", WRONG_COLOR: "wrong_color", OUTSIDE: "outside"}
_STATUS_CODES = {"": SEEN, "extra": EXTRA} | {name: code for code, name in _STATUS_NAMES.items()}


def track_rows(name: str, sim: Simulation) -> Iterator[Row]:
    """A row for each ball in each frame, and for each extra disc."""
    look, scale = sim.scene.look, sim.scene.pixels_per_unit
    shared = {"video": name, "width": look.size[0], "height": look.size[1], "fps": sim.scene.fps}
    pixels = sim.measured * scale if sim.tracks is None else sim.tracks.centers
    columns = np.concatenate([pixels, sim.measured, sim.velocities], axis=2)
    for frame, (values, statuses) in enumerate(zip(columns.round(6), sim.status.tolist(), strict=True)):
        for ball, status in enumerate(statuses):
            row = {"frame": frame, "ball": ball, "status": _STATUS_NAMES[status], "radius": look.radii[ball].round(6)}
            if status in (SEEN, WRONG_COLOR):
                row |= zip(("x", "y", "world_x", "world_y", "world_vx", "world_vy"), values[ball].tolist(), strict=True)
            yield shared | row
        if sim.tracks is not None:
            discs, rows = sim.tracks.detections, sim.tracks.detections.rows(frame)
            for index in rows.start + np.flatnonzero(sim.tracks.owners[rows] == EXTRA):
                (x, y), radius = discs.centers[index].round(6), discs.radii[index].round(6)
                yield shared | {"frame": frame, "status": "extra", "x": x, "y": y, "radius": radius}


def read_tracks(table: Table) -> dict[str, GivenTracks]:
    """The tracks of each clip that the `video` column names; the name is empty if there is no such column."""
    frames, balls = table.numbers(*FRAME), table.text(*BALL)
    points = np.column_stack([table.numbers(*X), table.numbers(*Y)])
    if table.find(BALL) == "particle":  # trackpy counts from the middle of the first pixel
        points += 0.5
    status = np.array([_STATUS_CODES.get(text.lower(), -9) for text in table.text("status")])
    constants = np.column_stack([table.numbers(name) for name in ("radius", "width", "height", "fps")])
    for wrong, message in (
        (~(frames >= 0) | (frames % 1 > 0), "the frame must be a whole number from 0 up"),
        (status == -9, f"the status must be one of {', '.join(filter(None, _STATUS_CODES))}"),
        ((np.array(balls) == "") & (status != EXTRA), "the row names no ball; fill it in"),
        (np.isnan(points).sum(axis=1) == 1, "give both x and y, or neither"),
        ((constants <= 0).any(axis=1), "radius, width, height and fps must be above 0"),
    ):
        if wrong.any():
            raise table.fault(int(wrong.argmax()), message)
    by_clip = defaultdict(list)
    for row, name in enumerate(table.text("video")):
        by_clip[unicodedata.normalize("NFC", name)].append(row)
    return {
        name: _gather(table, np.array(rows), frames, balls, points, status, constants) for name, rows in by_clip.items()
    }


def _gather(
    table: Table,
    rows: np.ndarray,
    frames: np.ndarray,
    balls: list[str],
    points: np.ndarray,
    status: np.ndarray,
    constants: np.ndarray,
) -> GivenTracks:
    first, length = frames[rows].min(), int(np.ptp(frames[rows])) + 1
    extra_rows, rows = rows[status[rows] == EXTRA], rows[status[rows] != EXTRA]
    names = sorted({balls[row] for row in rows}, key=lambda name: (len(name), name))
    if not 1 <= len(names) <= MAX_BALLS or length > MOST_FRAMES:
        raise InputError(
            f"{table.path} has {len(names)} balls over {length} frames; "
            f"give 1 to {MAX_BALLS} balls, each keeping its id, over at most {MOST_FRAMES} frames"
        )
    at = (frames[rows] - first).astype(int), np.array([names.index(balls[row]) for row in rows])
    repeated = np.setdiff1d(np.arange(len(rows)), np.unique(at[0] * len(names) + at[1], return_index=True)[1])
    if len(repeated):
        raise table.fault(rows[repeated[0]], "this ball already has a row for this frame; keep one")
    centers, statuses = np.full((length, len(names), 2), np.nan), np.full((length, len(names)), MISSING)
    centers[at], statuses[at] = points[rows], status[rows]
    centers[(statuses == MISSING) | (statuses == OUTSIDE)] = np.nan
    statuses[np.isnan(centers[..., 0]) & (statuses != OUTSIDE)] = MISSING
    radii = [_median(constants[rows[at[1] == ball], 0]) for ball in range(len(names))]
    width, height, fps = (_median(column) for column in constants[rows, 1:].T)
    one_size = np.unique(constants[rows, 1:3], axis=0).shape == (1, 2)  # or else they are a bounding box's
    return GivenTracks(
        centers=centers,
        status=statuses if table.find(["status"]) else None,
        extras=np.bincount((frames[extra_rows] - first).astype(int), minlength=length),
        radii=np.array(radii) if all(radii) else None,
        size=(width, height) if width and height and one_size else None,
        fps=fps,
    )


def _median(values: np.ndarray) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None
