"""What the planner tries: the worlds that a clip may show, and the moments at which its balls may be let go."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..eval.verdict.arcs import find_arcs
from ..eval.verdict.gravity import falls
from ..eval.verdict.observed import Observed
from ..inference import Simulation
from ..inference.clock import durations_of, frame_ticks
from ..inference.fit.supports import _edges_across
from ..inference.simulation import retimed
from ..sim import Laws
from ..sim.scene import OPEN_WALLS, SIDES
from ..tracking import MISSING
from .motion import radius_of
from .shooting import Range, Releases, World

MOVED = 0.2  # radii from where it was: less is a tracker's wobble
_REST_SECONDS = 0.25  # a ball that has not moved for so long is at rest, or held
_STRUCK = 1.4  # sums of radii: a ball that starts this near a moving one was hit by it
_REBOUND = 1.0  # radii that a ball must rise from its lowest point to show a floor there, unless it stays
_FLOOR_SLACK = 0.08  # radii by which a plan may move the floor
_DRAWN = 0.3  # radii
_LONG_DROP = 5.0  # radii: gravity, and not a throw, must account for half of a longer one
_INWARD = np.array([1, 1, -1, -1])  # from each wall
_ANCHORS = 3  # frames that carry a velocity over from the tracks to the simulator


class Hypotheses:
    """For a tracked clip whose first `known` frames may not change. Lengths are world units."""

    def __init__(self, sim: Simulation, known: int) -> None:
        self.sim, self.known, self.radius = sim, known, radius_of(sim.scene)
        self.tracks = np.ascontiguousarray(sim.measured)
        self.found = np.isfinite(self.tracks[..., 0])
        self.radii = sim.scene.look.radii / sim.scene.pixels_per_unit
        # Given laws fix what a frame lasts. Otherwise a frame that only repeats the last takes no time.
        even = sim.times is not None or sim.given
        self.ticks = np.ones(len(sim), int) if even else frame_ticks(self.tracks * sim.scene.pixels_per_unit)
        self.durations = self.ticks * durations_of(sim.times, sim.scene.fps, len(sim))
        self.rest_frames = max(round(_REST_SECONDS * sim.scene.fps), _ANCHORS)
        self.entries = np.where(self.found.any(axis=0), self.found.argmax(axis=0), len(sim))
        away = self.away_from(self.entries)
        self.moves = away.any(axis=0)
        self.steps = np.linalg.norm(np.diff(self.tracks[:, self.moves], axis=0), axis=2)  # of the balls that move
        self.onsets = np.where(self.moves, away.argmax(axis=0), len(sim))  # the first frame in which each has moved

    def away_from(self, frames: np.ndarray) -> np.ndarray:
        """(T, N) whether each ball is seen away from where it is in its one of `frames` (N,)."""
        origins = self.tracks[frames.clip(0, len(self.sim) - 1), np.arange(len(frames))]
        return np.linalg.norm(self.tracks - origins, axis=2) > MOVED * self.radii

    # Worlds.

    def worlds(self, gravity: float | None) -> list[World]:
        """The likelier first. `gravity` is what a user asks for."""
        scene = self.sim.scene
        if self.sim.given:
            return [World(scene.laws, {})]
        if scene.view == "top":
            return [self._level()]
        seen = Observed.of(self.sim, retimed(self.sim, self.ticks), self.ticks) if self.moves.any() else None
        if gravity or scene.laws.gravity[1] > 0 or (seen and falls(seen, find_arcs(seen))):
            return [self._falling()]
        return [self._level(), self._falling()]

    @cached_property
    def lowest(self) -> float:
        """The y that the underside of a moving ball reaches."""
        return float(np.nanmax((self.tracks[..., 1] + self.radii)[:, self.moves], initial=-np.inf))

    @cached_property
    def floor(self) -> float | None:
        """Where a ball that has come down turns back or stays. A ball that is still on its way shows none."""
        undersides = np.where(self.moves, self.tracks[..., 1] + self.radii, np.nan)
        if not self.moves.any() or self.lowest > self.sim.scene.world_size[1] + self.radius / 2:
            return None
        frame, ball = divmod(int(np.nanargmax(undersides)), len(self.radii))
        heights = (self.lowest - undersides[:, ball]) / self.radii[ball]
        after = heights[(heights < MOVED).argmax() :]
        if not ((after > _REBOUND).any() or np.isfinite(after).sum() >= 2 * self.rest_frames):
            return None
        fitted = self.sim.scene.laws.walls[3] - float(np.mean(self.sim.scene.laws.radii - self.radii))
        touched = any(each.name == SIDES[3] and each.touched for each in self.sim.scene.supports)
        if touched and -_FLOOR_SLACK < (fitted - self.lowest) / self.radius < 0.5:
            floor, unseen = fitted, 0.0
        else:  # a bounce falls between frames, up to half a step lower
            floor, unseen = self.lowest, np.nanmax(heights[max(frame - 1, 0) : frame + 2]) * self.radii[ball] / 2
        # Where the picture draws a line just there, the bounces belong on it. In perspective they lie well below it.
        lines = _edges_across(self.sim.scene.look.background, 1) / self.sim.scene.pixels_per_unit
        near = lines[np.abs(lines - lines.clip(floor, floor + unseen)) < _DRAWN * self.radius]
        return float(min(near, key=lambda y: abs(y - floor), default=floor))

    @cached_property
    def _evident(self) -> Laws:
        """The fitted laws without what a broken clip makes a fit invent: unseen supports, drag and a tilt."""
        scene, laws = self.sim.scene, self.sim.scene.laws
        real = {each.name for each in scene.supports if each.touched and each.seen}
        real |= set(SIDES) if scene.origin == "billiards" or len(real & set(SIDES)) > 2 else set()  # a box
        places = self.tracks[self.found]
        holds = np.append(places.min(axis=0) - laws.walls[:2], laws.walls[2:] - places.max(axis=0)) > self.radius / 2
        left, top, right, bottom = np.where(np.isin(SIDES, list(real)) & holds, laws.walls, OPEN_WALLS).tolist()
        surfaces = tuple(each for k, each in enumerate(laws.surfaces) if f"surface {k}" in real)
        drag = laws.drag if laws.pendulums else 0.0
        if scene.origin == "fitted":  # a collision from afar, or one that needs odd masses, is a fault too
            left, top, right, bottom = np.add((left, top, right, bottom), np.mean(laws.radii - self.radii) * _INWARD)
            laws = replace(laws, radii=self.radii, masses=(self.radii / self.radii.min()) ** 3)
        return replace(laws, walls=(left, top, right, bottom), surfaces=surfaces, drag=drag, gravity=(0.0, 0.0))

    def _losses(self) -> dict[str, Range]:
        laws, steps = self.sim.scene.laws, self.steps
        speed = np.nansum(steps) / max(np.isfinite(steps).sum(), 1) * self.sim.scene.fps
        stopping = max(speed, self.radius) / self.durations.sum()
        free = {
            "wall_restitution": Range(float(np.clip(laws.wall_restitution, 0.3, 0.95)), 0.0, 1.0, 0.3),
            "friction": Range(min(laws.friction, stopping), 0.0, np.inf, stopping),
        }
        return free | ({"restitution": Range(max(laws.restitution, 0.5), 0.0, 1.0, 0.3)} if len(self.radii) > 1 else {})

    def _level(self) -> World:
        return World(replace(self._evident, pendulums=()), self._losses())

    def _falling(self) -> World:
        laws, fitted = self._evident, self.sim.scene.laws.gravity[1]
        free = self._losses()
        if self.moves.any():
            # With no fitted gravity, the one that drops a ball from its start to the lowest point in the time taken.
            heights = np.where(self.moves, self.tracks[..., 1], np.nan)
            frame, ball = np.unravel_index(np.nanargmax(heights), heights.shape)
            seconds = max(self.durations[self.onsets[ball] : frame + 1].sum(), _REST_SECONDS)
            drop = heights[frame, ball] - heights[self.entries[ball], ball]
            dropping = 2 * max(drop, self.radius) / seconds**2
            # A steady fall is nearest to a throw under almost no gravity, which would keep the fault.
            long = drop > _LONG_DROP * self.radius and self.entries[ball] == 0 and self.known < 2
            least = dropping / 2 if long else (fitted or dropping) / 10
            pull = max(fitted or dropping, least)
            free["gravity"] = Range(pull, least, np.inf, pull / 2)
        else:
            laws = replace(laws, gravity=self.sim.scene.laws.gravity)
        if self.floor is not None and not laws.pendulums:
            slack = _FLOOR_SLACK * self.radius
            free["floor"] = Range(self.floor, self.floor - slack / 3, self.floor + slack, slack)
        return World(laws, free)

    # Releases.

    def releases(self, world: World, fault: int | None) -> Iterator[Releases]:
        """From the first sighting; from the first motion, as a hand or a cue would cause it; and from just before
        the frame of the clip's first `fault`, unless context frames fix the state.
        """
        # Under gravity, what never moves may lie on something that the laws lack.
        fixed = ~self.moves & ("gravity" in world.free) & ~self._grounded
        never, waits = len(self.sim), self.onsets - self.entries > self.rest_frames
        # A ball that is only missing from the first frames has been there all along.
        at_once = np.where(
            fixed, never, np.where((self.sim.status[0] == MISSING) & (self.entries < never), 0, self.entries)
        )
        yield Releases(at_once, ~self.moves | self._struck, self.known)
        held = self.moves & ~self._struck & (waits | (at_once == self.entries) & (not self.sim.given))
        later = np.where(held, self._after_pushes(np.where(waits, self.onsets, at_once)), at_once)
        if (later != at_once).any():
            yield Releases(later, ~self.moves | self._struck, self.known)
        if fault is not None and self.known < 2 and (stop := fault - self.rest_frames) - _ANCHORS > later.min():
            frames = self._next_sightings(np.maximum(later, stop - _ANCHORS))
            soon = np.arange(never)[:, None] - frames
            resting = ~(self.away_from(frames) & (soon > 0) & (soon <= self.rest_frames)).any(axis=0)
            yield Releases(frames, resting & ("gravity" not in world.free), stop)

    @cached_property
    def _grounded(self) -> np.ndarray:
        """(N,) whether a ball lies on the floor, where it is safe to let it go."""
        undersides = np.fmax.reduce(self.tracks[..., 1], axis=0) + self.radii
        return np.abs(undersides - (np.inf if self.floor is None else self.floor)) < MOVED * self.radii

    @cached_property
    def _struck(self) -> np.ndarray:
        """(N,) whether a ball waits at rest until one that was already moving is beside it."""
        struck = np.zeros(len(self.radii), bool)
        for ball in np.flatnonzero(self.moves & (self.onsets - self.entries > _ANCHORS)):
            around = self.tracks[self.onsets[ball] - _ANCHORS : self.onsets[ball] + 1]
            near = np.linalg.norm(around - around[:, ball, None], axis=2) < _STRUCK * (self.radii + self.radii[ball])
            struck[ball] = (near.any(axis=0) & (self.onsets < self.onsets[ball])).any()
        return struck

    def _after_pushes(self, frames: np.ndarray) -> np.ndarray:
        """(N,) the first frames, from these on, in which nothing is seen to push each ball."""
        return self._next_sightings(frames, None if self.sim.pushed is None else ~self.sim.pushed)

    def _next_sightings(self, frames: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        fit = self.found & (np.arange(len(self.sim))[:, None] >= frames) & (True if allowed is None else allowed)
        return np.where(fit.any(axis=0), fit.argmax(axis=0), frames)
