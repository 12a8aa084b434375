"""From a tracked clip to the nearest lawful path: fit each hypothesis, and keep the nearest that the verdict passes."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError, UnscorableError
from ..eval import Score, score
from ..inference import Simulation
from ..sim import Scene
from ..tracking import OUTSIDE, SEEN
from .hypotheses import Hypotheses
from .motion import Motion
from .shooting import Releases, Shot, World, nearest_shot, shoot

_KEPT_PRICE = 0.7  # of the slack: what a frame in motion costs that is kept as it is, and not simulated
_EXPLAINED = 0.75  # the greatest mean miss, over that of balls that stand still in the middle of their tracks
_BESIDE, _LEAST_FOLLOWED = 2.0, 0.25  # radii, and the share of the clip's travel for which a plan must stay that near
_BETTER = 1.5  # times the plausibility
_MOST_LOOSE = 8  # balls that start in motion: the collisions of more are too chaotic to fit
_BLIND_FALL = 3.0  # radii that a ball may fall past the lowest point seen, where the floor is unknown


class PlanDeclined(InputError):
    """No lawful path explains the clip. The message says why."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Where the balls should be, in the world units of `scene`, which has the laws that take them there."""

    scene: Scene
    centers: np.ndarray  # (T, N, 2) as the first frame's camera shows them; NaN out of the picture
    simulated: np.ndarray  # (T, N) False where a ball is left as the clip has it
    reason: str

    @property
    def changes(self) -> bool:
        return bool(self.simulated.any())


def plan_path(sim: Simulation, known: int = 0, motion: Motion | None = None, slack: float = 0.35) -> Plan:
    """The lawful path nearest to a clip's tracks, or else `PlanDeclined`.

    The first `known` frames stay, and fix the state. A scene that `sim` was given fixes the laws. `motion` changes
    the start or the laws afterwards, in the clip's own surroundings. A clip with no fault is moved onto a simulated
    path only if that stays within `slack` radii of it.
    """
    tried = Hypotheses(sim, known)
    if not (sighted := tried.found.any(axis=0)).any() or (sim.given and not sighted.all()):
        raise PlanDeclined(f"ball {sighted.argmin()} is never seen")
    if motion:
        return _asked(tried, motion, slack)
    try:
        judged = score(sim)
    except UnscorableError as error:
        raise PlanDeclined("no ball stays in sight for long enough") from error
    if not tried.moves.any():
        raise PlanDeclined("nothing moves")
    if judged.verdict == "lawful" or (judged.verdict == "unclear" and not sim.given and known < 2):
        return _of_faultless(tried, judged, slack)
    # Given laws hold from the start; other laws might only begin to fail at the first fault.
    fault = None if sim.given else min((each.frame - sim.first_frame for each in judged.violations), default=None)
    objections = []
    for world in tried.worlds(None):
        for shot in sorted(_shots(tried, world, fault), key=lambda shot: _cost(tried, shot, slack)):
            plan = _plan(tried, shot, judged.reason)
            if not (objection := _objection(tried, shot, plan, judged, _trusted(tried, fault))):
                return plan
            objections.append(objection)
    objections.append(f"more than {_MOST_LOOSE} balls move at once")
    raise PlanDeclined(f"no lawful world explains the clip ({judged.reason}): {objections[0]}")


def _shots(tried: Hypotheses, world: World, fault: int | None) -> list[Shot]:
    shots: list[Shot] = []
    for releases in tried.releases(world, fault):
        if tried.sim.given or (~releases.resting).sum() <= _MOST_LOOSE:
            # A path that takes over in mid-flight goes on under the laws that the frames before it show.
            own = World(shots[-1].laws, {}) if shots and releases.anchored > tried.known else world
            shots.append(nearest_shot(own, releases, tried.tracks, tried.durations, _trusted(tried, fault)))
    return shots


def _trusted(tried: Hypotheses, fault: int | None) -> int | None:
    """The frame of the first fault, if enough happens before it to tell the laws."""
    return fault if fault and np.nansum(tried.steps[:fault]) > _LEAST_FOLLOWED * np.nansum(tried.steps) else None


def _of_faultless(tried: Hypotheses, judged: Score, slack: float) -> Plan:
    """The simulator lacks spin, depth and soft balls, so where it disagrees with a lawful clip, the clip stands."""
    for shot in _shots(tried, tried.worlds(None)[0], None):
        if np.nanmax(_misses(tried, shot)) < slack:
            return _plan(tried, shot, "the clip shows no fault")
    if judged.verdict == "unclear":
        raise PlanDeclined(judged.reason)
    reason = "the clip is lawful, and is left as it is: no simulated path follows it closely"
    return Plan(tried.sim.scene, tried.tracks, np.zeros_like(tried.found), reason)


def _asked(tried: Hypotheses, motion: Motion, slack: float) -> Plan:
    motion.check_context(tried.known)
    world, scene = tried.worlds(motion.gravity)[0], tried.sim.scene
    if not (shots := _shots(tried, world, None)):
        raise PlanDeclined(f"more than {_MOST_LOOSE} balls move at once")
    shot = min(shots, key=lambda shot: _cost(tried, shot, slack))
    laws, reason = motion.applied_to(replace(scene, laws=shot.laws)), "the motion that was asked for"
    if laws.gravity[1] > 0 and np.isinf(laws.walls[3]) and not (tried.sim.given or laws.pendulums):
        laws = replace(laws, walls=(*laws.walls[:3], scene.laws.walls[3]))
        reason += "; no ball shows where the floor is, so give a scene if it matters"
    releases, states = shot.releases, shot.states.copy()
    if motion.velocity is not None:
        starts = tried.tracks[tried.entries.clip(0, len(tried.tracks) - 1), np.arange(scene.balls)]
        releases, states = (
            Releases(tried.entries, ~tried.moves, 0),
            np.hstack([starts, motion.velocities(scene, starts)]),
        )
    elif (last := tried.known - 1) > 0:  # the new laws begin where the context ends
        early, after = releases.frames < last, min(last + 1, len(tried.tracks) - 1)
        velocities = (shot.centers[after] - shot.centers[last - 1]) / tried.durations[last : after + 1].sum()
        states[early] = np.hstack([shot.centers[last], velocities])[early]
        releases = releases._replace(frames=np.maximum(releases.frames, last))
    return _plan(tried, shoot(laws, releases, states, tried.tracks, tried.durations), reason)


def _misses(tried: Hypotheses, shot: Shot) -> np.ndarray:
    """(T, N) radii from each sighting; NaN where there is none."""
    return np.linalg.norm(shot.centers - tried.tracks, axis=2) / tried.radii


def _cost(tried: Hypotheses, shot: Shot, slack: float) -> float:
    frames = np.arange(len(tried.tracks))[:, None]
    kept = (frames >= tried.onsets) & (frames < shot.releases.frames)
    return float(np.nansum(_misses(tried, shot)) + _KEPT_PRICE * slack * kept.sum())


def _plan(tried: Hypotheses, shot: Shot, cause: str) -> Plan:
    sim, frames = tried.sim, np.arange(len(tried.tracks))[:, None]
    simulated = frames >= np.maximum(shot.releases.frames, tried.known)
    centers = np.where(simulated[..., None], shot.centers, tried.tracks)
    shown, size = _shown(sim, centers), np.array(sim.scene.world_size)
    centers[simulated & (np.maximum(-shown, shown - size).max(axis=2) > tried.radii)] = np.nan
    first = sim.first_frame + int(simulated[:, tried.moves | ~tried.moves.any()].any(axis=1).argmax())
    misses = _misses(tried, shot)[simulated & tried.found]
    reason = f"{cause}; simulated from frame {first}, at most {misses.max(initial=0):.2f} radii from the clip"
    return Plan(replace(sim.scene, laws=shot.laws, supports=(), notes=()), centers, simulated, reason)


def _shown(sim: Simulation, centers: np.ndarray) -> np.ndarray:
    scale = sim.scene.pixels_per_unit
    return centers if sim.tracks is None else sim.tracks.pictured(centers * scale) / scale


def _objection(tried: Hypotheses, shot: Shot, plan: Plan, before: Score, trusted: int | None) -> str | None:
    """Why this plan might do harm."""
    sim = tried.sim
    whole = (shot.releases.frames <= tried.entries)[tried.moves].all()  # then it obeys the simulator throughout
    if sim.given and whole:
        return None
    moving, misses = tried.tracks[:, tried.moves], _misses(tried, shot)[:, tried.moves]
    spread = np.nanmean(np.linalg.norm(moving - np.nanmedian(moving, axis=0), axis=2) / tried.radii[tried.moves])
    followed = np.nansum(tried.steps * (misses[1:] < _BESIDE)) / (np.nansum(tried.steps) + 1e-9)
    if tried.known < 2 and (
        np.nanmean(misses[:trusted]) > max(_EXPLAINED * spread, _BESIDE) or followed < _LEAST_FOLLOWED
    ):
        return f"the nearest path misses by {np.nanmean(misses):.1f} radii, and follows {followed:.0%} of the travel"
    if shot.laws.gravity[1] > 0 and np.isinf(shot.laws.walls[3]):
        deepest = min(np.nanmax(shot.centers[..., 1] + tried.radii), sim.scene.world_size[1])
        if deepest > tried.lowest + _BLIND_FALL * tried.radius:
            return "the ball must fall further, and the clip does not show where the floor is"
    try:
        judged = score(_as_tracked(tried, plan))
    except UnscorableError:
        return "on the nearest path no ball stays in sight"
    # The verdict can misread several contacts within a frame, so a simulated path need only do better than the clip.
    if judged.verdict == "lawful" or (
        whole and judged.verdict == "broken" and judged.plausibility > _BETTER * before.plausibility
    ):
        return None
    return f"the nearest path is {judged.verdict} too ({judged.reason})"


def _as_tracked(tried: Hypotheses, plan: Plan) -> Simulation:
    """The plan as the tracker would report it; frames that it keeps are as the tracker did."""
    sim, new = tried.sim, plan.simulated
    shown = _shown(sim, plan.centers)
    inside = ((shown > 0) & (shown < sim.scene.world_size)).all(axis=2)
    status = np.where(new, np.where(inside, SEEN, OUTSIDE), sim.status)
    centers = np.where((new & ~inside)[..., None], np.nan, plan.centers)
    planned = Simulation.from_centers(centers, plan.scene, status=status, clipped=False, times=sim.times)
    doubts = None if sim.doubts is None else np.where(new, 0.0, sim.doubts)
    pushed = None if sim.pushed is None else sim.pushed & ~np.vstack([new[:1], new[:-1]])
    return replace(planned, doubts=doubts, pushed=pushed, given=False, first_frame=sim.first_frame)
