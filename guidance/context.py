"""All that a method may know about a case: its context frames, and the scene."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..inference import Simulation, estimate_state
from ..models import Step, to_frames
from ..sim import Laws, Scene, SceneSource, simulate
from ..tracking import OUTSIDE, DetectorSource
from ..video import Clip, open_clip
from .painter import Painter

MOVING_FRAMES = 2  # the fewest that show a velocity


class DraftNotReady(Exception):
    """A guide has no context, and must wait for the model's draft. The message says why."""


@dataclass(frozen=True, eq=False)
class Context:
    """Context frames (T, H, W, 3) uint8, and their tracks."""

    frames: np.ndarray
    sim: Simulation
    drafted: bool = False  # the frames are the model's own early estimate, which sampling has yet to settle
    detector: DetectorSource = None  # what tracked them, and tracks the model's drafts

    @classmethod
    def track(cls, video: Any, scene: SceneSource | None = None, detector: DetectorSource = None) -> Context:
        """From anything that `open_clip` takes. With no scene, it is inferred from these frames alone."""
        clip = open_clip(video)
        sim = Simulation.from_video(clip, scene=scene, context=len(clip), detector=detector)
        if len(sim) < len(clip):
            raise InputError(f"{clip.name}: the context is not all one shot; start it after the cut or the fade")
        return cls(clip.read(), sim, detector=detector)

    @classmethod
    def of_draft(cls, frames: np.ndarray, scene: Scene | None, fps: float, detector: DetectorSource = None) -> Context:
        """From the first frames of the model's estimate, if each of them shows every ball and nothing else."""
        try:
            context = cls.track(open_clip(frames, fps=scene.fps if scene else fps), scene, detector)
            estimate_state(context.sim)
        except InputError as error:
            raise DraftNotReady("no ball could be tracked in the model's draft") from error
        sim = context.sim
        if sim.extras.any() or not (sim.seen | (sim.status == OUTSIDE)).all():
            raise DraftNotReady("balls came and went in the first frames of the model's draft")
        return replace(context, drafted=True)

    @property
    def scene(self) -> Scene:
        return self.sim.scene

    @cached_property
    def painter(self) -> Painter:
        return Painter(self.frames, self.sim, self.drafted)

    def under(self, scene: Scene) -> Context:
        """The same tracks, to be simulated under another scene's laws."""
        return replace(self, sim=replace(self.sim, scene=scene, given=True))

    def forecast(self, frames: int, laws: Laws | None = None) -> np.ndarray:
        """Centres (frames, N, 2): as tracked through the context, then simulated from the state fitted to it, under
        the scene's laws or these.
        """
        known, scene, past = len(self.frames), self.scene, self.sim.centers
        centers, velocities = estimate_state(self.sim)
        future, _ = simulate(laws or scene.laws, centers, velocities, frames - known + 1, scene.fps)
        return np.concatenate([past, future[1:]])


def one_for_each_case(videos: Any, step: Step) -> list[Any]:
    """One clip for the whole batch, or a list or 5-d array with a clip for each case, as a list."""
    listed = isinstance(videos, list | tuple) and (
        isinstance(videos[0], Context | Clip | list | tuple | os.PathLike | str) or getattr(videos[0], "ndim", 0) == 4
    )
    each = list(videos) if listed or getattr(videos, "ndim", 0) == 5 else [videos]
    cases = len(step.latents)
    if len(each) not in (1, cases):
        raise InputError(f"guidance got {len(each)} clips for a batch of {cases}; give one, or one for each case")
    return each * (cases // len(each))


def given_clips(videos: Any, step: Step) -> list[Context | Clip | tuple[()]]:
    """Each case's context, opened and checked; it is empty if there is none."""
    given = [_opened(video) for video in one_for_each_case(videos, step)]
    lengths = {_length(each) for each in given}
    if len(lengths) > 1:
        raise InputError(f"the contexts of one batch must be equally long, not {sorted(lengths)} frames")
    _slices_of(lengths.pop(), step)
    return given


def _length(given: Context | Clip | tuple[()]) -> int:
    return len(given.frames if isinstance(given, Context) else given)


def _slices_of(frames: int, step: Step) -> int:
    if (slices := step.adapter.slices_in(frames)) >= step.latents.shape[2]:
        raise InputError(f"the context has {frames} frames, which leaves none to generate; shorten it")
    return slices


def read_contexts(
    videos: Any, scene: Scene | None, step: Step, active: range, detector: DetectorSource
) -> tuple[list[Context], int]:
    """Each case's context, and how many latent slices guidance must leave to it.

    Where no frames are given, or one, the context is the start of the model's draft at the first active step at which
    it can be tracked; until then this raises `DraftNotReady`.
    """
    scene, adapter = scene or step.adapter.scene, step.adapter
    given = given_clips(videos, step)
    length = _length(given[0])
    needed = length if length >= MOVING_FRAMES else adapter.whole_frames(scene.context if scene else Scene.context)
    slices = _slices_of(needed, step)
    if length >= MOVING_FRAMES:
        contexts = [each if isinstance(each, Context) else Context.track(each, scene, detector) for each in given]
        for context in contexts:
            adapter.check_picture(context.frames, step.latents)
        return contexts, slices
    if step.index not in active:
        raise DraftNotReady("no active step was reached" if active else "the method is active at no step")
    drafts = to_frames(adapter.decode(step.clean[:, :, :slices]))
    return [Context.of_draft(draft, scene, adapter.fps, detector) for draft in drafts], step.held


def _opened(video: Any) -> Context | Clip | tuple[()]:
    if video is None or getattr(video, "shape", (None,))[0] == 0:
        return ()
    return video if isinstance(video, Context) else open_clip(video)
