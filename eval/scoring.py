"""The one scorer that the command line, guidance, sweeps and DPO all call."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, UnscorableError
from ..inference import Simulation, rollout
from ..inference.clock import frame_ticks
from ..inference.simulation import retimed
from ..sim import Scene, SceneSource
from ..sim.scene import Estimate
from ..tracking import MISSING, WRONG_COLOR, DetectorSource
from ..video import Clip, Crop, FrameRange, open_clip
from .difference import Difference, matching_part, reference_distances
from .laws import MeasuredLaws
from .overlap import count_collisions, deepest_overlap
from .speed import HORIZON, measure_speed
from .validity import penalised_distances, transitions
from .verdict import Verdict, Violation, judge

# Raised whenever a change can alter a score: compare only results that carry the same version.
SCORER_VERSION = "3"
RELIABLE_SHARE = 0.9
_DEPARTURE = 0.12  # radii: the most ranking error of a clip that obeys the laws that it was given


@dataclass(frozen=True)
class Score:
    """One clip's result, over the frames after its context. Lengths are world units; see docs/scoring.md."""

    video: str
    verdict: Verdict
    reason: str
    plausibility: float  # from 0 to 1, and over 0.5 only if lawful; comparable between any clips
    frames: int
    balls: int
    rollout_1: float
    rollout_5: float
    scorable: int  # ball-frames, out of `transitions`
    transitions: int
    missing: int
    wrong_color: int
    extra: int
    speed_ratio: float | None  # None when nothing should move
    reliable: bool  # whether enough is scorable for the plain errors to mean anything
    rollout_1_p95: float
    rollout_1_max: float
    rollout_5_p95: float
    rollout_5_max: float
    penalised_1: float
    penalised_5: float
    speed_penalty: float
    ranking_error: float  # penalised_1 + speed_penalty: ranks clips that share a scene, lower first
    collisions: int
    deepest_overlap: float
    laws_energy_loss: float | None  # the share of the context's energy that the scene's own laws lose by the end
    reference_distance: float | None
    scene_origin: str
    uneven_frames: int  # repeated or skipped by a change of frame rate
    first_frame: int  # the file's number for the first frame that was read
    shot_end: str | None  # a cut, a fade or a title card, and its frame
    camera: str  # "still"; "compensated" if it moved; or "unsteady" if that failed, under a given scene
    violations: tuple[Violation, ...]
    not_judged: tuple[str, ...]  # pushes, supports that had to be assumed, and what ends the shot
    laws: Mapping[str, Estimate | None]  # what the clip measures; None where it cannot show it
    scorer_version: str = SCORER_VERSION

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        laws = {name: estimate and estimate._asdict() for name, estimate in self.laws.items()}
        lists = {"violations": list(map(asdict, self.violations)), "not_judged": list(self.not_judged)}
        return vars(self) | lists | {"laws": laws}


def score(
    video: Any,
    scene: SceneSource | None = None,
    *,
    crop: Crop | None = None,
    fps: float | None = None,
    context: int | None = None,
    reference: Any = None,
    frames: FrameRange | None = None,
    ball: Sequence[Any] | None = None,
    detector: DetectorSource = None,
    view: str | None = None,
    ball_diameter: float | None = None,
) -> Score:
    """Score a `Simulation`, or anything that `open_clip` takes, under `scene` or else one inferred from the clip.

    `reference` is the true clip (tracked under the same scene and crop), its `Simulation`, or its centres (T, N, 2).
    `ball_diameter`, in metres, gives gravity in m/s². The other arguments are those of `Simulation.from_video`.
    """
    options: dict[str, Any] = {
        "scene": scene,
        "crop": crop,
        "fps": fps,
        "context": context,
        "frames": frames,
        "ball": ball,
        "detector": detector,
        "view": view,
    }
    if not isinstance(video, Simulation):
        sim = Simulation.from_video(video, **options)
    elif given := [name for name, option in options.items() if option is not None]:
        raise InputError(f"a Simulation is already tracked; give {', '.join(given)} to Simulation.from_video")
    else:
        sim = video
    first = sim.scene.context
    if len(sim) <= first:
        raise InputError(f"{sim.name}: {len(sim)} frames are too few: the first {first} are context and are not scored")
    if not (sim.seen.any() and (sim.tracks is None or sim.tracks.shows_a_ball)):
        raise UnscorableError(f"{sim.name}: no ball in sight; check the clip, its crop and its scene")
    ticks, even, timed = _clocked(sim)
    rollouts = [rollout(timed, horizon) for horizon in (1, HORIZON)]
    next_frame, five_on = _rollout_errors(timed, rollouts[0], 1), _rollout_errors(timed, rollouts[1], HORIZON)
    speed = measure_speed(even, *(rollouts if even is timed else (rollout(even, 1), rollout(even, HORIZON))))
    ranking_error = next_frame.penalised + speed.penalty
    judged = judge(sim, even, ticks, _departure(timed, next_frame, ranking_error) if sim.given else None)
    return Score(
        video=sim.name,
        verdict=judged.verdict,
        reason=judged.reason,
        plausibility=judged.plausibility,
        frames=len(sim),
        balls=sim.scene.balls,
        scorable=next_frame.scorable,
        transitions=next_frame.counted,
        missing=int((sim.status[first:] == MISSING).sum()),
        wrong_color=int((sim.status[first:] == WRONG_COLOR).sum()),
        extra=int(sim.extras[first:].sum()),
        speed_ratio=speed.ratio,
        reliable=next_frame.scorable >= RELIABLE_SHARE * next_frame.counted,
        rollout_1=next_frame.mean,
        rollout_1_p95=next_frame.p95,
        rollout_1_max=next_frame.worst,
        penalised_1=next_frame.penalised,
        rollout_5=five_on.mean,
        rollout_5_p95=five_on.p95,
        rollout_5_max=five_on.worst,
        penalised_5=five_on.penalised,
        speed_penalty=speed.penalty,
        ranking_error=ranking_error,
        collisions=count_collisions(even),
        deepest_overlap=deepest_overlap(even),
        laws_energy_loss=speed.predicted_loss,
        reference_distance=None if reference is None else _reference_distance(sim, reference, options),
        scene_origin=sim.scene.origin,
        uneven_frames=int((ticks != 1).sum()),
        first_frame=sim.first_frame,
        shot_end=sim.shot_end and f"{sim.shot_end.cause} at frame {sim.shot_end.frame}",
        camera="unsteady"
        if sim.unsteady is not None
        else "compensated"
        if sim.tracks and sim.tracks.camera_moves
        else "still",
        violations=judged.violations,
        not_judged=judged.not_judged,
        laws=MeasuredLaws(sim, ball_diameter),
        scorer_version=SCORER_VERSION,
    )


def worst_ranking_error(scene: Scene) -> float:
    """That of a clip with no ball to follow: all are lost, and none moves."""
    return 2 * scene.diagonal


def expected_centers(sim: Simulation, horizon: int) -> np.ndarray:
    """(T, N, 2) where `score`'s rollout puts the balls, for each frame of the file."""
    ticks, _, timed = _clocked(sim)
    return rollout(timed, horizon).centers[slice(None) if timed is sim else np.cumsum(ticks) - 1]


def _clocked(sim: Simulation) -> tuple[np.ndarray, Simulation, Simulation]:
    """The source frames that pass in each frame; the clip on that clock; and the one whose rollouts are scored."""
    ticks = frame_ticks(sim.measured * sim.scene.pixels_per_unit) if sim.times is None else np.ones(len(sim), int)
    even = retimed(sim, ticks)
    # Given laws fix what a frame lasts, so under them a stutter counts as error.
    return ticks, even, even if sim.scene.origin == "fitted" and len(even) > sim.scene.context + 6 else sim


class _Errors(NamedTuple):
    mean: float
    p95: float
    worst: float
    penalised: float
    scorable: int
    counted: int
    worst_at: tuple[int, int]  # the frame and the ball


def _rollout_errors(sim: Simulation, predicted: Simulation, horizon: int) -> _Errors:
    scored = slice(sim.scene.context, None)
    distances = Difference.from_simulations(sim, predicted).distances[scored]
    counted, scorable = (marks[scored] for marks in transitions(sim, horizon))
    errors = np.sort(distances[np.isfinite(distances)])
    charged = penalised_distances(distances, counted, scorable, sim.scene.diagonal)
    if not errors.size or not (charged := charged[np.isfinite(charged)]).size:
        raise UnscorableError(
            f"{sim.name}: no ball stays in sight for {horizon + 2} frames; check the clip, its crop and its scene"
        )
    p95 = float(np.interp(0.95 * (errors.size - 1), np.arange(errors.size), errors))
    frame, ball = divmod(int(np.nanargmax(distances)), sim.scene.balls)
    counts = int(scorable.sum()), int(counted.sum())
    return _Errors(
        float(errors.mean()), p95, float(errors[-1]), float(charged.mean()), *counts, (scored.start + frame, ball)
    )


def _departure(sim: Simulation, errors: _Errors, ranking_error: float) -> Violation | None:
    """Laws that the user gave are one more thing that must hold. Those fitted to another clip are only a guess."""
    if sim.scene.origin == "fitted":
        return None
    (frame, ball), radii = errors.worst_at, ranking_error * sim.scene.pixels_per_unit / sim.scene.look.radii.mean()
    detail = f"a ranking error of {radii:.2f} radii"
    return Violation("left the given laws", sim.first_frame + frame, ball, detail, float(radii / _DEPARTURE))


def seen_supports(sim: Simulation) -> np.ndarray | None:
    """(T, N) the contacts at which the verdict finds a surface in the picture; None if there is no picture."""
    if sim.supports is not None or sim.tracks is None:
        return sim.supports
    ticks, even, _ = _clocked(sim)
    # Tracks have no picture, so their fit may explain other contacts, and leave other ones to ask about.
    unexplained = replace(even, misses=np.full_like(even.misses, np.nan))
    return judge(sim, even, ticks).supports | judge(sim, unexplained, ticks).supports


def on_own_clock(scene: Scene, clip: Clip) -> Scene:
    """Another clip's scene, for this one. Fitted laws hold in seconds; given ones fix what a frame lasts."""
    return replace(scene, fps=clip.fps or scene.fps) if scene.origin == "fitted" else scene


def _reference_distance(sim: Simulation, reference: Any, options: dict[str, Any]) -> float | None:
    is_centers = isinstance(reference, np.ndarray) and reference.ndim == 3 and reference.shape[2] == 2
    if not is_centers and not isinstance(reference, Simulation):
        clip = open_clip(reference, crop=options["crop"], fps=options["fps"])
        scene = on_own_clock(sim.scene, clip)
        clip, ball = matching_part(clip, scene.fps, sim.first_frame, sim.start + sim.clock, options["ball"])
        reference = Simulation.from_video(clip, scene=scene, ball=ball, detector=options["detector"])
    distances = reference_distances(sim, reference)[sim.scene.context :]
    return float(np.nanmean(distances)) if np.isfinite(distances).any() else None
