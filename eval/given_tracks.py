"""Another tracker's tracks: read from a table, and set in a scene."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..inference import Simulation
from ..sim import Scene
from ..sim.scene import MAX_BALLS
from ..tracking import EXTRA, MISSING, OUTSIDE, SEEN, WRONG_COLOR
from ..video.source import MOST_FRAMES, MOST_SIDE
from .reading import Table

FRAME, BALL = ("frame", "frame_index", "frame_id"), ("ball", "particle", "id", "track_id", "track", "ball_id")
X, Y = ("x", "position_x", "center_x", "cx"), ("y", "position_y", "center_y", "cy")
TRACK_LAYOUT = (FRAME, BALL, X, Y)
STATUS_NAMES = {SEEN: "seen", MISSING: "missing", WRONG_COLOR: "wrong_color", OUTSIDE: "outside"}
_STATUS_CODES = {"": SEEN, "extra": EXTRA} | {name: code for code, name in STATUS_NAMES.items()}
_PIXEL_SIDES, _NOMINAL_SIDE = (32, MOST_SIDE), 512  # a size beyond these is in other units, and is scaled to pixels
_ROUNDING = 0.0015  # seconds: steps that differ by less are even ones, written to the millisecond


@dataclass(frozen=True, eq=False)
class GivenTracks:
    """One clip's tracks, from the picture's top left corner, in the units of `size`."""

    centers: np.ndarray  # (T, N, 2), NaN where a ball was not found
    status: np.ndarray | None  # (T, N), if the file says
    extras: np.ndarray  # (T,)
    radii: np.ndarray | None  # (N,)
    size: tuple[float, float] | None
    fps: float | None
    first: int = 0  # the first frame's number, and
    clock: np.ndarray | None = None  # (T,) each frame's time, if the file has `seconds`
    doubts: np.ndarray | None = None  # (T, N) how far a centre may be off
    sizes: np.ndarray | None = None  # (T, N) the radius in each frame, where that changes
    pushed: np.ndarray | None = None  # (T, N); these three are as in `Simulation`
    supports: np.ndarray | None = None
    strays: np.ndarray | None = None

    def with_geometry(self, size: tuple[float, float] | None, radius: float | None) -> GivenTracks:
        """With these in place of the file's own, where given."""
        own = self if radius is None else replace(self, radii=np.full(self.centers.shape[1], radius), sizes=None)
        return replace(own, size=size or self.size)

    def simulation(
        self, name: str, scene: Scene | None, fps: float | None, context: int | None, view: str | None = None
    ) -> Simulation:
        """Under `scene`, or else under laws fitted to the tracks."""
        size = self.size or (scene.look.size if scene else None)
        if size is None or (scene is None and self.radii is None):
            raise InputError("tracks need --scene, or else both --size and --radius (or width, height, radius columns)")
        if scene and scene.balls != self.centers.shape[1]:
            raise InputError(
                f"the tracks have {self.centers.shape[1]} ids for the scene's {scene.balls} balls; relink them"
            )
        self._check_extent(size)
        zoom = 1.0 if _PIXEL_SIDES[0] <= max(size) <= _PIXEL_SIDES[1] else _NOMINAL_SIDE / max(size)
        order, times = self._order_for(scene), None
        rate = fps or (scene.fps if scene else self.fps)
        clock = None if self.clock is None else self.clock * (self.fps / rate if self.fps and rate else 1)
        if clock is not None and len(clock) > 2 and np.ptp(np.diff(clock)) > _ROUNDING:
            times = clock - clock[0]
        sim = Simulation.from_tracks(
            zoom * self.centers[:, order],
            scene=scene,
            size=(round(zoom * size[0]), round(zoom * size[1])),
            radii=None if self.radii is None else zoom * self.radii,
            fps=fps,
            context=context,
            times=times,
            view=view,
        )
        if self.status is not None:
            centers = zoom * self.centers[:, order] / sim.scene.pixels_per_unit
            sim = Simulation.from_centers(centers, sim.scene, status=self.status[:, order], times=times)
        unit, start = zoom / sim.scene.pixels_per_unit, 0.0 if clock is None else float(clock[0])
        tables = {name: vars(self)[name] for name in ("doubts", "sizes", "pushed", "supports")}
        tables = {
            name: each[:, order] if each.dtype == bool else unit * each[:, order]
            for name, each in tables.items()
            if each is not None
        }
        tables["strays"] = None if self.strays is None else self.strays * [1, unit, unit, unit, unit]
        return replace(
            sim, extras=self.extras, name=name, first_frame=self.first, start=start, given=scene is not None, **tables
        )

    def assumption(self, sim: Simulation) -> str:
        return "x and y count from the top left corner of a {:g} x {:g} picture".format(
            *self.size or sim.scene.look.size
        )

    def _order_for(self, scene: Scene | None) -> np.ndarray:
        """Which track each of the scene's balls is: by size where the sizes tell, and else by id."""
        by_id = np.arange(self.centers.shape[1])
        if scene is None or self.radii is None or np.ptp(scene.look.radii) == 0 or np.ptp(self.radii) == 0:
            return by_id
        return np.argsort(self.radii, kind="stable")[np.argsort(np.argsort(scene.look.radii, kind="stable"))]

    def _check_extent(self, size: tuple[float, float]) -> None:
        """Tracks in other units than the picture's would be scored as nonsense."""
        shares = self.centers[np.isfinite(self.centers[..., 0])] / size
        outside = (np.abs(shares - 0.5) > 0.6).any(axis=1)
        if len(shares) and (outside.mean() > 0.1 or (self.size is None and shares.max() < 0.55)):
            low, high = np.nanmin(self.centers), np.nanmax(self.centers)
            raise InputError(
                f"x and y run from {low:g} to {high:g}, which does not fit a {size[0]:g} x {size[1]:g} picture; "
                "count them from its top left corner, and give its size in their units with --size W,H"
            )


def read_tracks(table: Table) -> dict[str, GivenTracks]:
    """The tracks of each clip that the `video` column names; the name is empty if there is no such column."""
    frames, balls = table.numbers(*FRAME), table.text(*BALL)
    points = np.column_stack([table.numbers(*X), table.numbers(*Y)])
    stabilised = np.column_stack([table.numbers("stabilised_x"), table.numbers("stabilised_y")])
    if table.find(BALL) == "particle":  # trackpy counts from the middle of the first pixel
        points += 0.5
    status = np.array([_STATUS_CODES.get(text.lower(), -9) for text in table.text("status")])
    constants = np.column_stack([table.numbers(name) for name in ("radius", "width", "height", "fps")])
    measured = {
        name: table.numbers(name) for name in ("seconds", "uncertainty", "apparent_radius", "pushed", "support")
    }
    for wrong, message in (
        (~(frames >= 0) | (frames % 1 > 0), "the frame must be a whole number from 0 up"),
        (status == -9, f"the status must be one of {', '.join(filter(None, _STATUS_CODES))}"),
        ((np.array(balls) == "") & (status != EXTRA), "the row names no ball; fill it in"),
        (np.isnan(points).sum(axis=1) == 1, "give both x and y, or neither"),
        ((constants <= 0).any(axis=1), "radius, width, height and fps must be above 0"),
        (measured["uncertainty"] < 0, "the uncertainty must not be negative"),
        (measured["apparent_radius"] <= 0, "the apparent_radius must be above 0"),
        *(
            (~np.isin(np.nan_to_num(measured[name]), (0, 1)), f"{name} must be 0 or 1")
            for name in ("pushed", "support")
        ),
    ):
        if wrong.any():
            raise table.fault(int(wrong.argmax()), message)
    points = np.where(np.isnan(stabilised + points), points, stabilised)
    by_clip = defaultdict(list)
    for row, name in enumerate(table.text("video")):
        by_clip[unicodedata.normalize("NFC", name)].append(row)
    return {
        name: _gather(table, np.array(rows), frames, balls, points, status, constants, measured)
        for name, rows in by_clip.items()
    }


def _gather(
    table: Table,
    rows: np.ndarray,
    frames: np.ndarray,
    balls: list[str],
    points: np.ndarray,
    status: np.ndarray,
    constants: np.ndarray,
    measured: dict[str, np.ndarray],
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
    clock, (bounds, sizes, pushed, supports) = np.full(length, np.nan), np.full((4, *statuses.shape), np.nan)
    clock[at[0]], bounds[at], pushed[at], supports[at] = (
        measured[name][rows] for name in ("seconds", "uncertainty", "pushed", "support")
    )
    sizes[at] = measured["apparent_radius"][rows] if table.find(["apparent_radius"]) else constants[rows, 0]
    sigmas = np.nan_to_num(measured["uncertainty"][extra_rows]) / 3
    strays = np.column_stack([frames[extra_rows] - first, points[extra_rows], constants[extra_rows, 0], sigmas])
    if (backward := np.diff(clock) <= 0).any():
        raise table.fault(rows[at[0] == backward.argmax() + 1][0], "the seconds must grow from each frame to the next")
    timed = bool(np.isfinite(clock).all())
    return GivenTracks(
        centers=centers,
        status=statuses if table.find(["status"]) else None,
        extras=np.bincount((frames[extra_rows] - first).astype(int), minlength=length),
        radii=np.array(radii) if all(radii) else None,
        size=(width, height) if width and height and one_size else None,
        fps=fps,
        first=int(first) if timed else 0,
        clock=clock if timed else None,
        doubts=np.nan_to_num(bounds) if (bounds > 0).any() else None,
        sizes=sizes if np.isfinite(sizes).any() else None,
        pushed=pushed == 1,
        supports=supports == 1 if np.isfinite(supports).any() else None,
        strays=strays if np.isfinite(strays).all() else None,
    )


def _median(values: np.ndarray) -> float | None:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else None
