"""The model's current clean estimate of one case, decoded and tracked."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..eval import penalised_errors, usable_sources
from ..inference import Simulation
from ..models import Adapter, to_frames
from .context import Context


@dataclass(frozen=True, eq=False)
class Draft:
    """`errors[k]` is the penalised error of frame k + `horizon`, in world units; `usable[k]` if k may be a source."""

    context: Context
    frames: np.ndarray  # (T, H, W, 3) uint8
    sim: Simulation
    horizon: int
    errors: np.ndarray  # (T - horizon,)
    usable: np.ndarray  # (T - horizon,) bool

    @classmethod
    def read(cls, adapter: Adapter, clean: Tensor, context: Context, horizon: int) -> Draft:
        """Decode latents (1, C, F, H, W), put the context frames back, and track."""
        with torch.no_grad():
            frames = to_frames(adapter.decode(clean))[0]
        return cls.of_frames(frames, context, horizon)

    @classmethod
    def of_frames(cls, frames: np.ndarray, context: Context, horizon: int) -> Draft:
        """From decoded frames, which this changes."""
        if not context.drafted:
            frames[: len(context.frames)] = context.frames
        sim = Simulation.from_video(frames, scene=context.scene, detector=context.detector)
        usable = usable_sources(sim)[:-horizon].copy()
        usable[: len(context.frames) - 1] = False
        return cls(context, frames, sim, horizon, penalised_errors(sim, horizon)[horizon:], usable)

    @property
    def error(self) -> float:
        """The whole clip's penalised error."""
        return float(self.errors[max(len(self.context.frames) - self.horizon, 0) :].mean())
