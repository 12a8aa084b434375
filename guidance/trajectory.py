"""Trajectory guidance: plan the lawful path nearest to the model's own estimate, and pull the estimate onto it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..models import Step
from ..planning import Motion, Plan, PlanDeclined
from ..sim import Scene
from ..tracking import DetectorSource
from .aiming import Aiming, Target
from .context import MOVING_FRAMES, Context, given_clips
from .hook import Guide
from .settings import TrajectorySettings
from .trace import Trace, Update

# A model cannot draw every target exactly: one from a compressed context may be a little faint, say. The same miss,
# added at every step, would pile up in the noise until it erased the ball. So each step takes it back: all of it,
# or this share where every step has corrections that the denoiser checks.
_TAKEN_BACK = 0.5
_DRIFT = 0.15  # of x0's spread: after a greater change outside the mask, the target shows another picture
_SETTLED = 0.005  # of the loss: a correction that changes it by less is the last
_RELAPSE = 1.5  # times the least loss of a step: after a greater one, the step goes back to its best latent


class TrajectoryGuidance(Guide):
    """At each active step, z += weight * alpha * (r - x0(z)) where balls are or should be; r is the encoded target.

    `context` is one clip's context frames, or one picture, or a list with one of those for each case of the batch; it
    fixes the state. `scene`, or else the model's own, fixes the laws. The rest comes from the model's x0 estimate; see
    `planning.plan_path`. `detector` finds the balls, as in `score`. Other arguments are `TrajectorySettings`.
    """

    def __init__(
        self, context: Any = None, scene: Scene | None = None, *, detector: DetectorSource = None, **settings: Any
    ) -> None:
        self.context, self.scene, self.detector = context, scene, detector
        self.settings = TrajectorySettings(**settings)
        self.window = self.settings.window
        self.motion = Motion(self.settings.velocity, self.settings.gravity, self.settings.restitution)
        self._targets: dict[int, Target] = {}

    @property
    def plans(self) -> dict[int, Plan]:
        return {case: target.plan for case, target in self._targets.items()}

    def start(self, step: Step, active: range) -> None:
        self._aims = [self._aiming(step, each) for each in given_clips(self.context, step)]
        self._targets, self._first_noise = {}, torch.zeros_like(step.latents)
        self._corrections, self._readings = self.settings.corrections_over(active), self.settings.readings_over(active)

    def steer(self, step: Step, trace: Trace) -> None:
        weight, signal, sigma = self.settings.weight, step.level.signal, step.level.sigma
        if weight == 0 or self.settings.corrections == 0:
            return trace.note("the weight or the number of corrections is 0")
        if signal == 0:
            return trace.note("its only active step is pure noise, which no correction moves; use more steps")
        clean = step.clean
        noise = (step.latents - signal * clean) / sigma
        if step.index in self._readings:
            self._plan(clean, noise, step.index < max(self._readings), trace)
        if not self._targets:
            return None
        target, mask = clean.clone(), torch.zeros_like(clean[:, :1])
        for case, each in self._targets.items():
            target[case], mask[case, 0, step.held :] = each.latents, each.mask[step.held :]
        piled_up = (noise - self._first_noise) * mask
        if most := self._corrections[step.index]:
            return self._correct(step, target, mask, sigma * piled_up, most, trace)
        # The next step's own run of the denoiser answers this correction, so it costs nothing.
        miss = (target - clean) * mask
        self._record(step, miss, trace)
        step.nudge = weight * step.next_level.signal * miss - step.next_level.sigma * piled_up
        return None

    def _correct(self, step: Step, target: Tensor, mask: Tensor, piled_up: Tensor, most: int, trace: Trace) -> None:
        """Correct this step's latent and run the denoiser again; by default, only until the miss has settled."""
        miss, fixed = (target - step.clean) * mask, self.settings.corrections is not None
        tried = [(float(miss.square().mean()), step.latents)]
        for turn in range(most):
            self._record(step, miss, trace)
            undone = _TAKEN_BACK * piled_up if fixed and turn == 0 else 0
            clean = step.move_to(step.latents + self.settings.weight * step.level.signal * miss - undone)
            miss = (target - clean) * mask
            tried.append((float(miss.square().mean()), step.latents))
            if not fixed and abs(tried[-1][0] - tried[-2][0]) <= _SETTLED * tried[-2][0]:
                break
        # A model that resists the plan may answer a correction with a second ball.
        least, best = min(tried, key=lambda each: each[0])
        if not fixed and tried[-1][0] > _RELAPSE * least:
            step.move_to(best)

    def _record(self, step: Step, miss: Tensor, trace: Trace) -> None:
        losses = miss.square().flatten(1).mean(1).tolist()
        trace.updates += [
            Update(case, step.index, losses[case], self.settings.weight) for case in sorted(self._targets)
        ]

    def _plan(self, clean: Tensor, noise: Tensor, patient: bool, trace: Trace) -> None:
        """For each case that has no target yet, or whose picture has changed much. An old one stays if none follows."""
        for case, aim in enumerate(self._aims):
            if case in self._targets and self._targets[case].drift(clean[case]) < _DRIFT:
                continue
            try:
                target = aim.target(clean[case], patient)
            except PlanDeclined as declined:
                trace.note(f"the model's estimate was left alone: {declined}", case)
                continue
            if case not in self._targets:
                self._first_noise[case] = noise[case]
            self._targets[case] = target

    def _aiming(self, step: Step, given: Any) -> Aiming:
        adapter, scene = step.adapter, self.scene or step.adapter.scene
        if isinstance(given, Context):
            frames, fps, context = given.frames, given.scene.fps, given if given.sim.given else None
        else:
            frames, context = given.read() if len(given) else np.empty((0, 0, 0, 3), np.uint8), None
            fps = getattr(given, "fps", None) or adapter.fps
        self.motion.check_context(len(frames))
        if len(frames):
            adapter.check_picture(frames, step.latents)
        if context is None and scene and len(frames) >= MOVING_FRAMES:
            context = Context.track(frames, scene, self.detector)
        scene, context = context.scene if context else scene, context if len(frames) >= MOVING_FRAMES else None
        return Aiming(adapter, frames, scene.fps if scene else fps, scene, context, self.motion, self.detector)
