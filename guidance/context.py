"""All that a method may know about a case: its context frames, and the scene."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..models import Step
from ..sim import Scene, Simulation, estimate_state, simulate
from ..sim.setting import SceneSource
from ..video import open_clip
from .painter import Painter


@dataclass(frozen=True, eq=False)
class Context:
    """Context frames (T, H, W, 3) uint8, and their tracks."""

    frames: np.ndarray
    sim: Simulation

    @classmethod
    def track(cls, video: Any, scene: SceneSource | None = None) -> "Context":
        """From anything that `open_clip` takes. With no scene, it is inferred from these frames alone."""
        clip = open_clip(video)
        return cls(clip.read(), Simulation.from_video(clip, scene=scene, context=len(clip)))

    @property
    def scene(self) -> Scene:
        return self.sim.scene

    @cached_property
    def painter(self) -> Painter:
        return Painter(self.frames, self.sim)

    def under(self, scene: Scene) -> "Context":
        """The same tracks, to be simulated under another scene's laws."""
        return replace(self, sim=replace(self.sim, scene=scene))

    def forecast(self, frames: int) -> np.ndarray:
        """Centres (frames, N, 2): as tracked through the context, then simulated from the state fitted to it."""
        known = len(self.frames)
        future, _ = simulate(self.scene.laws, *estimate_state(self.sim), frames - known + 1, self.scene.fps)
        return np.concatenate([self.sim.centers, future[1:]])


def one_for_each_case(videos: Any, step: Step) -> list[Any]:
    """One clip for the whole batch, or a list or 5-d array with a clip for each case, as a list."""
    listed = isinstance(videos, list | tuple) and (
        isinstance(videos[0], Context | list | tuple) or getattr(videos[0], "ndim", 0) == 4
    )
    each = list(videos) if listed or getattr(videos, "ndim", 0) == 5 else [videos]
    cases = len(step.latents)
    if len(each) not in (1, cases):
        raise InputError(f"guidance got {len(each)} clips for a batch of {cases}; give one, or one for each case")
    return each * (cases // len(each))


def read_contexts(videos: Any, scene: Scene | None, step: Step) -> tuple[list[Context], int]:
    """Each case's context, and how many latent slices a context fills."""
    contexts = [
        video if isinstance(video, Context) else Context.track(video, scene or step.adapter.scene)
        for video in one_for_each_case(videos, step)
    ]
    lengths = {len(context.frames) for context in contexts}
    if len(lengths) > 1:
        raise InputError(f"the contexts of one batch must be equally long, not {sorted(lengths)} frames")
    pinned = step.adapter.slices_in(*lengths)
    if pinned >= step.latents.shape[2]:
        raise InputError(f"the context has {len(contexts[0].frames)} frames, which leaves none to generate; shorten it")
    return contexts, pinned
