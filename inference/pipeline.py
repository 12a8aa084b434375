"""From a clip to its scene and tracks: read, detect, link, fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError, UnscorableError
from ..sim import Look, Scene, SceneSource, load_scene
from ..sim.scene import MAX_BALLS, check_view
from ..tracking import OUTSIDE, SEEN, Detector, Footage, Point, Tracks, watch
from ..tracking.discs import LENGTHS
from ..tracking.roster import Roster, find_roster
from ..tracking.shots import ShotEnd
from ..video import Clip, open_clip
from .clock import durations_of
from .follow import follow
from .scenes import beyond_the_walls, blank_scene, enlarged, in_the_look, look_of, shrunk, with_laws, world_of

_HALVED_SIDE, _MOST_SIDE = 800, 1000  # pixels: frames over the first are halved until they fit the second, unless
_FEW_BYTES = 32 << 20  # the whole clip is no more than this, as a context is that guidance will paint from, or
_SMALL_RADIUS = 3.0  # pixels: that leaves its balls smaller than this
_SMALLEST_SIDE, _SMALLEST_RADIUS = 12, 1.8  # pixels
_LOST_SHARE = 0.4  # of the context's balls, or of its background: beyond this, a given look is not the clip's
_RELINKED = 0.01  # of the sightings: the robust fit does not notice fewer changes
_OTHER_GROUND = 12  # levels


@dataclass(frozen=True)
class Request:
    """What a user said about a clip; see `Simulation.from_video`. `points` count frames from the file's first."""

    detector: Detector
    points: Sequence[Point] = ()
    world_size: tuple[float, float] | None = None
    fps: float | None = None
    context: int | None = None
    view: str | None = None

    def __post_init__(self) -> None:
        check_view(self.view)
        if self.context is not None and self.context < 1:
            raise InputError(f"the context must be at least 1 frame, not {self.context}")


@dataclass(frozen=True, eq=False)
class TrackedClip:
    scene: Scene
    tracks: Tracks
    clip: Clip  # the frames that were tracked
    end: ShotEnd | None  # what ends its first shot, by the file's frame numbers
    unsteady: int | None  # the file's frame from which the camera's motion could not be compensated


def track_clip(clip: Clip, scene: SceneSource | None, request: Request) -> TrackedClip:
    """Track a clip under a given scene, or else find its balls and fit their laws."""
    if min(clip.size) < _SMALLEST_SIDE:
        raise InputError(f"{clip.name}: a picture of {clip.size[0]}x{clip.size[1]} is too small to find balls in")
    return _infer(clip, request) if scene is None else _track_under(clip, given_scene(scene, request), request)


def _infer(clip: Clip, request: Request) -> TrackedClip:
    world, (clip, footage, roster) = world_of(clip.size, request.world_size), _find_balls(clip, request)
    if clip.times is not None and len(clip) > 1:  # the laws are fitted at the rate of these frames, not the file's
        clip = replace(clip, fps=(len(clip) - 1) / clip.times[-1])
    frames, (height, width, _) = len(clip), footage.background.shape
    unit = footage.reduction * world[0] / clip.size[0]
    span = world if footage.reduction == 1 else (unit * width, unit * height)
    scene = blank_scene(look_of(footage, roster), span, clip.fps, request.context, request.view)
    if not request.points and (scenery := beyond_the_walls(scene, roster, roster.centers(frames), clip.times)).any():
        roster = roster.without(scenery)
        scene = blank_scene(look_of(footage, roster), span, clip.fps, request.context, request.view)
    if scene.balls > MAX_BALLS:
        raise UnscorableError(f"{clip.name}: shows {scene.balls} balls or round marks; the limit is {MAX_BALLS}")
    centers = roster.centers(frames)
    fitted = with_laws(scene, centers, clip.times)
    tracks = _link(clip, footage, fitted, roster)
    # The simulator may tell look-alikes apart where a constant velocity could not.
    if fitted.origin == "fitted" and (abs(tracks.centers - centers) > 0).mean() > _RELINKED:
        fitted = with_laws(scene, tracks.centers, clip.times)
        tracks = _link(clip, footage, fitted, roster)
    return _at_full_size(enlarged(fitted, footage.reduction, clip.size, world), tracks, clip, footage)


def _find_balls(clip: Clip, request: Request) -> tuple[Clip, Footage, Roster]:
    """The first shot that has balls, and frames beyond its context."""
    context, reduction = request.context or Scene.context, _reduction(clip)
    while True:
        footage = watch(clip, request.detector, reduction, points := _points_in(clip, request, reduction))
        end, shot = footage.end, open_clip(clip, max_frames=len(footage.poses))
        if end and (len(shot) <= context or any(point.frame >= len(shot) for point in points)):
            roster = None
        else:
            roster = _roster(clip, footage, context, request)
        radius = float(np.median(look_of(footage, roster).radii)) if roster and roster.balls else 0.0
        if end and roster and not points and not roster.is_sure:
            radius = 0.0  # such as the letters of a title card
        if radius and footage.unsteady is not None:
            raise UnscorableError(
                f"{clip.name}: the camera's motion cannot be compensated: from frame {clip.first + footage.unsteady} "
                "on, the background changes by more than a shift, a turn or a zoom; choose a steady part with --frames"
            )
        if reduction > 1 and (0 < radius < _SMALL_RADIUS or not (radius or (end and len(shot) <= context))):
            reduction //= 2
        elif roster and radius >= _SMALLEST_RADIUS:
            return shot, footage, roster
        elif radius:
            raise UnscorableError(
                f"{clip.name}: the balls are too small to track: under {_SMALLEST_RADIUS:g} pixels in radius; "
                "render the clip larger"
            )
        elif end and len(clip) - end.resume > context:
            clip = open_clip(clip, frames=(clip.first + end.resume, None))
        elif end and len(shot) <= context:
            raise UnscorableError(
                f"{clip.name}: {end.cause} at frame {clip.first + end.frame} leaves no shot longer than the "
                f"{context} frames of context; choose other frames"
            )
        else:
            raise UnscorableError(
                f"{clip.name}: no ball in sight; check the clip and its crop, or point at one with --ball"
            )


def _track_under(clip: Clip, scene: Scene, request: Request) -> TrackedClip:
    if request.world_size is not None and not np.allclose(request.world_size, scene.world_size):
        raise InputError(f"world_size {request.world_size} is not the scene's {scene.world_size}; leave it out")
    try:
        scene = scene.resized(clip.size)
    except InputError as error:
        raise InputError(f"{clip.name}: {error}") from None
    tracked = _track_known(clip, scene, request)
    if not _suits(scene.look, tracked) and (own := _own_look(clip, scene, request)):
        return _track_known(clip, own, request)
    return tracked


def _track_known(clip: Clip, scene: Scene, request: Request) -> TrackedClip:
    reduction = _reduction(clip, scene.look.radii.min())
    small, points = shrunk(scene, reduction), _points_in(clip, request, reduction)
    footage = watch(clip, request.detector, reduction, points, small.look)
    roster = _roster(clip, footage, scene.context, request) if points else None
    if roster and len(roster.balls) != scene.balls:
        raise InputError(f"{clip.name}: --ball names {len(roster.balls)} of the scene's {scene.balls} balls; name all")
    return _at_full_size(scene, _link(clip, footage, replace(small, origin="given"), roster), clip, footage)


def _suits(look: Look, tracked: TrackedClip) -> bool:
    """Whether the context has a given look's background and balls."""
    context, stride = tracked.scene.context, 1 + min(look.size) // 16
    status, first = tracked.tracks.status[:context], tracked.clip.opening[::stride, ::stride]
    clean = ((status == SEEN) | (status == OUTSIDE)).all(axis=1) & (tracked.tracks.extras[:context] == 0)
    changed = np.abs(first - look.background[::stride, ::stride].astype(int)).max(axis=2) > _OTHER_GROUND
    return bool(changed.mean() <= _LOST_SHARE and (clean.any() or (status != SEEN).mean() < _LOST_SHARE))


def _own_look(clip: Clip, scene: Scene, request: Request) -> Scene | None:
    """The scene's laws in the look of the clip's context frames; None if those show other balls."""
    try:
        own = _infer(open_clip(clip, max_frames=scene.context), replace(request, context=scene.context)).scene
    except InputError:
        return None
    return in_the_look(scene, own.look)


def given_scene(source: SceneSource, request: Request) -> Scene:
    scene = load_scene(source)
    fps, context = request.fps or scene.fps, request.context or scene.context
    return replace(scene, fps=fps, context=context, view=request.view or scene.view)


def _reduction(clip: Clip, radius: float = np.inf) -> int:
    reduction, large = 1, 3 * len(clip) * clip.size[0] * clip.size[1] > _FEW_BYTES or radius < np.inf
    while (
        large
        and max(clip.size) > (_MOST_SIDE * reduction if reduction > 1 else _HALVED_SIDE)
        and min(radius, min(clip.size) / 8) > 2 * _SMALL_RADIUS * reduction
    ):
        reduction *= 2
    return reduction


def _roster(clip: Clip, footage: Footage, context: int, request: Request) -> Roster:
    roster = find_roster(footage, context, _points_in(clip, request, footage.reduction))
    for x, y, frame in (request.points[n] for n in roster.missed):
        raise InputError(
            f"{clip.name}: no ball is near {x:g},{y:g} in frame {frame}; point at one, or try --detector sam2"
        )
    return roster


def _points_in(clip: Clip, request: Request, reduction: int) -> list[Point]:
    return [Point(x / reduction, y / reduction, frame - clip.first) for x, y, frame in request.points]


def _link(clip: Clip, footage: Footage, scene: Scene, roster: Roster | None) -> Tracks:
    # A GIF's long frame is a picture that really stood still; another file's stands for frames that were dropped.
    dropped = clip.held & (clip.path is None or clip.path.suffix.lower() != ".gif")
    return follow(footage, scene, durations_of(times_under(clip, scene), scene.fps, len(clip)), dropped, roster)


def times_under(clip: Clip, scene: Scene) -> np.ndarray | None:
    """(T,) an unevenly timed clip's times, scaled so that its mean frame lasts one of the scene's."""
    return None if clip.times is None or not clip.fps else clip.times * clip.fps / scene.fps


def file_clock(clip: Clip, fps: float) -> np.ndarray:
    """(T,) seconds since the file's first frame, if its mean frame lasts 1 / `fps`."""
    if clip.times is None or not clip.fps:
        return (clip.first + np.arange(len(clip))) / fps
    return (clip.start + clip.times) * clip.fps / fps


def _at_full_size(scene: Scene, tracks: Tracks, clip: Clip, footage: Footage) -> TrackedClip:
    if (factor := footage.reduction) > 1:
        found = replace(tracks.detections, discs=tracks.detections.discs.copy())
        found.discs[:, LENGTHS] *= factor
        tracks = replace(tracks, detections=found, centers=factor * tracks.centers, poses=tracks.poses * (1, factor))
    end = footage.end and footage.end._replace(frame=clip.first + footage.end.frame)
    return TrackedClip(scene, tracks, clip, end, None if footage.unsteady is None else clip.first + footage.unsteady)


def checked_points(clip: Clip, points: Any) -> list[Point]:
    """One (x, y) or (x, y, frame), or a list of them, as points inside the clip. The frame is by default its first."""
    rows = [points] if len(points) and np.ndim(points[0]) == 0 else points
    checked = []
    for row in rows:
        if np.shape(row) not in ((2,), (3,)) or not np.isfinite(row).all() or any(value % 1 for value in row[2:]):
            raise InputError(f"a ball is given as x, y, and perhaps a whole frame number, not as {row!r}")
        point = Point(float(row[0]), float(row[1]), int(row[2]) if len(row) > 2 else clip.first)
        if not (
            0 <= point.x <= clip.size[0] and 0 <= point.y <= clip.size[1] and 0 <= point.frame - clip.first < len(clip)
        ):
            raise InputError(
                f"{clip.name}: --ball {point.x:g},{point.y:g},{point.frame} is outside the "
                f"{clip.size[0]}x{clip.size[1]} picture, or its frames {clip.first} to {clip.first + len(clip) - 1}"
            )
        checked.append(point)
    return checked
