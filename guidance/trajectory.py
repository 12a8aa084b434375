"""Trajectory guidance: simulate the whole future once, and pull the model's clean estimate onto it."""

from typing import Any

import torch
from torch import Tensor

from ..models import Step, to_video
from ..sim import Scene
from ..tracking import DetectorSource
from .context import Context, read_contexts
from .hook import Guide
from .region import BallRegion
from .settings import TrajectorySettings
from .trace import Trace, Update

# A model cannot draw every target exactly: one from a compressed context may be a little faint, say. The same miss,
# added at every step, would pile up in the noise until it erased the ball. So each step takes back this share of it.
_TAKEN_BACK = 0.5


class TrajectoryGuidance(Guide):
    """At each active step, z += weight * alpha * (r - x0(z)) where balls are or should be; r is the encoded target.

    `context` is one clip's context frames, or a list of them with one for each case of the batch. With no `scene`,
    the model's own is used, or one is inferred from the context. With no context, or one image, the first frames of
    the model's own draft serve as one. `detector` finds the balls, as in `score`. Other arguments are
    `TrajectorySettings`.
    """

    def __init__(
        self, context: Any = None, scene: Scene | None = None, *, detector: DetectorSource = None, **settings: Any
    ) -> None:
        self.context, self.scene, self.detector = context, scene, detector
        self.settings = TrajectorySettings(**settings)
        self.window = self.settings.window

    def start(self, step: Step, active: range) -> None:
        self.contexts, _ = read_contexts(self.context, self.scene, step, active, self.detector)
        self._corrections = self.settings.corrections_over(active)
        plans = [_plan(context, step) for context in self.contexts]
        self._target = torch.stack([target for target, _ in plans])
        self._regions = [region for _, region in plans]
        self._first_noise: Tensor | None = None

    def steer(self, step: Step, trace: Trace) -> None:
        trace.note("the weight or the number of corrections is 0")
        weight = self.settings.weight
        if weight == 0 or self._corrections[step.index] == 0:
            return
        clean, signal, sigma = step.clean, step.level.signal, step.level.sigma
        if signal == 0:
            trace.note("its only active step is pure noise, which no correction moves; use more steps")
            return
        noise = (step.latents - signal * clean) / sigma
        if self._first_noise is None:
            self._first_noise = noise
        piled_up = sigma * (noise - self._first_noise)
        for turn in range(self._corrections[step.index]):
            mask = torch.stack([region.mask(each) for region, each in zip(self._regions, clean, strict=True)])
            mask[:, : step.held] = False
            miss = (self._target - clean) * mask[:, None]
            for case, loss in enumerate(miss.square().flatten(1).mean(1).tolist()):
                trace.updates.append(Update(case, step.index, loss, weight))
            taken_back = _TAKEN_BACK * piled_up * mask[:, None] if turn == 0 else 0
            clean = step.move_to(step.latents + weight * signal * miss - taken_back)


def _plan(context: Context, step: Step) -> tuple[Tensor, BallRegion]:
    """The encoded target (C, F, H, W), and its region."""
    centers = context.forecast(step.adapter.frames_in(step.latents.shape[2]))
    target = step.adapter.encode(to_video(context.painter.paint_path(centers)))[0].to(step.latents)
    return target, BallRegion(step.adapter, target, centers, context.scene)
