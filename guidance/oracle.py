"""The oracle: gradient guidance toward the true clip. It sees the future, so it is a reference and not a method."""

from typing import Any

import torch

from ..errors import InputError
from ..models import Step, to_video
from ..video import open_clip
from .context import one_for_each_case
from .hook import Guide
from .rules import normalised_gradient
from .settings import OracleSettings
from .trace import Trace, Update


class OracleGuidance(Guide):
    """Subtracts strength * |delta sigma| * u from each step's result; u is the normalised gradient of the MSE
    between x0 and the encoded `truth`, one whole clip or one for each case.
    """

    def __init__(self, truth: Any, **settings: Any) -> None:
        self.truth, self.settings = truth, OracleSettings(**settings)
        self.window = self.settings.window

    def start(self, step: Step, active: range) -> None:
        step.require_gradients()
        adapter = step.adapter
        frames = adapter.frames_in(step.latents.shape[2])
        clips = [open_clip(each, max_frames=frames).read() for each in one_for_each_case(self.truth, step)]
        if (shortest := min(map(len, clips))) < frames:
            raise InputError(f"the oracle needs all {frames} frames of the true clip, which has {shortest}")
        self._target = torch.cat([adapter.encode(to_video(clip)) for clip in clips]).to(step.latents)
        self._pinned = adapter.slices_in(adapter.context_frames)

    def steer(self, step: Step, trace: Trace) -> None:
        with torch.enable_grad():
            latents = step.latents.detach().requires_grad_()
            losses = (step.denoise(latents) - self._target).square().flatten(1).mean(1)
            direction = normalised_gradient(losses.sum(), latents, self._pinned)
        strength = self.settings.strength
        step.nudge = -strength * step.size * direction
        trace.updates += [Update(case, step.index, loss, strength) for case, loss in enumerate(losses.tolist())]
