"""What trajectory guidance aims at: a plan for one case, its encoded target, and the mask that confines it."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..errors import InputError
from ..inference import Simulation
from ..models import Adapter, to_frames, to_video
from ..planning import Compositor, Motion, Plan, PlanDeclined, plan_path
from ..planning.hypotheses import MOVED
from ..sim import Scene, draw
from ..tracking import MISSING, DetectorSource
from ..video import open_clip
from .context import Context

MARGIN_CELLS = 1  # an autoencoder spreads a ball beyond its own outline
_SLACK = 1.0  # radii: an estimate has yet to settle, so even one with no fault is worth moving this far
_HALF_FORMED = 0.05  # of the ball-frames: an early estimate is a blur of several futures, in which balls fade


@dataclass(frozen=True, eq=False)
class Target:
    plan: Plan
    latents: Tensor  # (C, F, H, W)
    mask: Tensor  # (F, H, W) bool
    estimate: Tensor | None  # (C, F, H, W) the x0 that it was made from; None if it owes nothing to one

    def drift(self, clean: Tensor) -> float:
        """How far x0 (C, F, H, W) has changed outside the mask, as a share of its spread."""
        if self.estimate is None or self.mask.all():
            return 0.0
        return float((clean - self.estimate)[:, ~self.mask].square().mean().sqrt() / clean.std())


@dataclass(frozen=True, eq=False)
class Aiming:
    """All that is known of a case before the model has drawn it."""

    adapter: Adapter
    frames: np.ndarray  # (known, H, W, 3) uint8; there may be none
    fps: float
    scene: Scene | None  # fixes the laws
    context: Context | None  # those frames, tracked under that scene, if they show a motion
    motion: Motion
    detector: DetectorSource

    @property
    def is_settled(self) -> bool:
        """Whether the context and the scene leave nothing about the path for the model to decide."""
        if self.context is None:
            return False
        sim = self.context.sim
        travel = np.linalg.norm(np.fmax.reduce(sim.measured) - np.fmin.reduce(sim.measured), axis=1)
        return not (travel < MOVED * sim.scene.laws.radii).all()  # if all lie still, a cue may yet strike

    def target(self, clean: Tensor, patient: bool = False) -> Target:
        """From one case's x0 (C, F, H, W), or else `PlanDeclined`: if `patient`, also for half-formed balls."""
        length = self.adapter.frames_in(clean.shape[1])
        plan = self._forecast(length) if self.is_settled else None
        if plan is None or self.adapter.scene is None:
            with torch.no_grad():
                frames = to_frames(self.adapter.decode(clean[None]))[0]
            if len(self.frames):
                frames[: len(self.frames)] = self.frames
            sim = self._tracked(frames)
            needed = sim.status[: self.scene.context if self.scene else None]  # given laws need only a start
            if patient and plan is None and (share := (needed == MISSING).mean()) > _HALF_FORMED:
                raise PlanDeclined(f"its balls are missing {share:.0%} of the time")
            plan = plan or plan_path(sim, len(self.frames), self.motion, _SLACK)
        if not plan.changes:
            raise PlanDeclined(plan.reason)
        if self.adapter.scene:  # the model draws balls on one ground and nothing else, so there is nothing to keep
            pixels, mask = draw(plan.scene, plan.centers), torch.ones(clean.shape[1:], dtype=torch.bool)
        else:
            pixels, masks = map(np.array, zip(*Compositor(frames, sim, plan, len(self.frames)).frames(), strict=True))
            mask = latent_mask(self.adapter, masks, clean)
        latents = self.adapter.encode(to_video(pixels))[0].to(clean)
        return Target(plan, latents, mask.to(clean.device), None if self.adapter.scene else clean)

    def _forecast(self, length: int) -> Plan:
        assert self.context is not None
        centers = self.context.forecast(length, laws := self.motion.applied_to(self.context.scene))
        simulated = np.broadcast_to(np.arange(length)[:, None] >= len(self.frames), centers.shape[:2])
        return Plan(replace(self.context.scene, laws=laws), centers, simulated, "simulated from the context")

    def _tracked(self, frames: np.ndarray) -> Simulation:
        try:
            sim = Simulation.from_video(open_clip(frames, fps=self.fps), scene=self.scene, detector=self.detector)
        except InputError as error:
            raise PlanDeclined(f"it cannot be tracked ({str(error).partition(': ')[2].partition(';')[0]})") from error
        if self.scene and sim.scene.balls != self.scene.balls:
            raise PlanDeclined(f"it shows {sim.scene.balls} of the scene's {self.scene.balls} balls")
        if len(sim) < len(frames):
            raise PlanDeclined("it has a cut or a fade")
        return sim


def latent_mask(adapter: Adapter, masks: np.ndarray, latents: Tensor) -> Tensor:
    """(F, H, W) bool for latents (..., F, H, W): the cells that hold any pixel of masks (T, h, w), and their margin."""
    slices, height, width = latents.shape[-3:]
    frames, rows, columns = map(torch.from_numpy, np.nonzero(masks))
    fractions = (torch.stack([columns, rows], dim=1) + 0.5) / torch.tensor(masks.shape[:0:-1])
    x, y = adapter.to_grid(fractions, latents).floor().long().T
    owners = torch.tensor([adapter.slice_of(frame) for frame in range(len(masks))])
    cells = torch.zeros(slices, height, width)
    cells[owners[frames], y.clamp(0, height - 1), x.clamp(0, width - 1)] = 1
    return functional.max_pool2d(cells, 2 * MARGIN_CELLS + 1, 1, MARGIN_CELLS) > 0
