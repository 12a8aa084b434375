"""Tracks as the rows of a CSV file."""

from collections.abc import Iterator

import numpy as np

from ..eval.given_tracks import STATUS_NAMES
from ..eval.scoring import seen_supports
from ..inference import Simulation
from ..tracking import SEEN, WRONG_COLOR
from ..tracking.link import EXTRA
from .tables import Row

TRACK_COLUMNS = (
    *("video", "frame", "ball", "status", "x", "y", "radius"),
    *("world_x", "world_y", "world_vx", "world_vy", "width", "height", "fps", "stabilised_x", "stabilised_y"),
    *("seconds", "uncertainty", "apparent_radius", "pushed", "support"),
)
_MEASURED = ("x", "y", "world_x", "world_y", "world_vx", "world_vy", "stabilised_x", "stabilised_y")


def track_rows(name: str, sim: Simulation) -> Iterator[Row]:
    """A row for each ball in each frame, and for each extra disc."""
    look, scale = sim.scene.look, sim.scene.pixels_per_unit
    shared = {"video": name, "width": look.size[0], "height": look.size[1], "fps": sim.scene.fps}
    pixels = sim.measured * scale if sim.tracks is None else sim.tracks.centers
    shown = pixels if sim.tracks is None else sim.tracks.pictured(pixels)
    columns = np.concatenate([shown, sim.measured, sim.velocities, pixels], axis=2)
    flags, strays = {"pushed": sim.pushed, "support": seen_supports(sim)}, iter(sim.tracks.strays if sim.tracks else ())
    clock = (sim.start + sim.clock).round(6)
    for frame, (values, statuses) in enumerate(zip(columns.round(6), sim.status.tolist(), strict=True)):
        shared |= {"frame": sim.first_frame + frame, "seconds": clock[frame]}
        for ball, status in enumerate(statuses):
            row = {"ball": ball, "status": STATUS_NAMES[status], "radius": look.radii[ball].round(6)}
            if sim.doubts is not None:
                row["uncertainty"] = (sim.doubts[frame, ball] * scale).round(6)
            row |= {name: int(marks[frame, ball]) for name, marks in flags.items() if marks is not None}
            if sim.sizes is not None and np.isfinite(sim.sizes[frame, ball]):
                row["apparent_radius"] = (sim.sizes[frame, ball] * scale).round(6)
            if status in (SEEN, WRONG_COLOR):
                row |= zip(_MEASURED, values[ball].tolist(), strict=True)
            yield shared | row
        if sim.tracks is not None:
            discs, rows = sim.tracks.detections, sim.tracks.detections.rows(frame)
            for index in rows.start + np.flatnonzero(sim.tracks.owners[rows] == EXTRA):
                (x, y), radius = discs.centers[index].round(6), discs.radii[index].round(6)
                _, steady_x, steady_y, _, sigma = next(strays)
                row = {"stabilised_x": steady_x, "stabilised_y": steady_y, "uncertainty": 3 * sigma}
                row = {name: round(value, 6) for name, value in row.items()}
                yield shared | row | {"status": "extra", "x": x, "y": y, "radius": radius}
