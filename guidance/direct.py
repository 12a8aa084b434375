"""Direct guidance: repeatedly nudge the latent so that one decoded frame meets the simulator's prediction."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..models import Step, to_video
from ..sim import Scene
from ..tracking import DetectorSource
from .context import read_contexts
from .draft import Draft
from .goals import Descent, Goal
from .hook import Guide
from .losses import LOSSES, Aim
from .rules import FirstImprovement, Proposal, Rule, normalised_gradient, unchecked
from .settings import DirectSettings, LargestErrorSettings, SmallestErrorSettings
from .sources import SmallestError, SourceChoice, largest_error
from .targets import TARGETS
from .trace import Trace, Update


class DirectGuidance(Guide):
    """The loop that every direct method shares. Its parts are plain attributes: `source`, `target`, `loss`, `rule`."""

    def __init__(
        self,
        context: Any,
        scene: Scene | None,
        settings: DirectSettings,
        source: SourceChoice,
        rule: Rule,
        detector: DetectorSource = None,
    ) -> None:
        self.context, self.scene, self.settings, self.window = context, scene, settings, settings.window
        self.source, self.rule, self.detector = source, rule, detector
        self.target, self.loss = TARGETS[settings.reference], LOSSES[settings.loss]

    def start(self, step: Step, active: range) -> None:
        step.require_gradients()
        self.contexts, self._pinned = read_contexts(self.context, self.scene, step, active, self.detector)
        self._strengths = self.settings.strengths_over(active)
        self._ties = [np.random.default_rng(self.settings.tie_seed) for _ in self.contexts]

    def steer(self, step: Step, trace: Trace) -> None:
        if self.settings.cap == 0:
            trace.note("the cap is 0")
            return
        with torch.enable_grad():
            latents = step.latents.detach().requires_grad_()
            clean = step.denoise(latents)
        drafts = first = self._read_all(step, clean, range(len(clean)))
        descent = guess = None
        for remaining in reversed(range(self.settings.cap)):
            sources = self._choose(drafts, first, trace)
            if not sources:
                return
            goals = {case: self._goal(step, drafts[case], source) for case, source in sources.items()}
            repeated = descent is not None and descent.goals == goals
            descent = guess if guess and repeated else self._descend(step, latents, clean, goals)
            moved, updates = self._update(step, latents, descent, drafts, sources, trace)
            if not updates:
                return
            with torch.set_grad_enabled(remaining > 0):
                latents = moved.requires_grad_()
                clean = step.move_to(latents)
            read = partial(self._read_all, step, clean, [update.case for update in updates])
            # A goal that came twice will likely come again, so its gradient is found while a free core reads the draft.
            if repeated and remaining and step.adapter.reentrant and torch.get_num_threads() == 1:
                with ThreadPoolExecutor(1, initializer=torch.init_num_threads) as other_core:
                    reading = other_core.submit(read)
                    guess = self._descend(step, latents, clean, goals, again=True)
                drafts = reading.result()
            else:
                drafts, guess = read(), None
            for update in updates:
                update.error_after = float(drafts[update.case].errors[update.source])
                update.measurable_after = bool(drafts[update.case].usable[update.source])
            trace.updates += updates

    def _read_all(self, step: Step, clean: Tensor, cases: Iterable[int]) -> dict[int, Draft]:
        return {case: self._read(step, clean, case) for case in cases}

    def _read(self, step: Step, clean: Tensor, case: int) -> Draft:
        return Draft.read(step.adapter, clean[case : case + 1], self.contexts[case], self.settings.horizon)

    def _choose(self, drafts: dict[int, Draft], first: dict[int, Draft], trace: Trace) -> dict[int, int]:
        sources = {}
        for case, draft in drafts.items():
            if not draft.usable.any():
                trace.note("no frame of the model's draft was a usable source", case)
            elif (source := self.source(draft, first[case], self._ties[case])) is None:
                trace.note("no usable source had an error above the threshold", case)
            else:
                sources[case] = source
        return sources

    def _goal(self, step: Step, draft: Draft, source: int) -> Goal:
        frame = source + draft.horizon
        return Goal(frame, self.target(draft, source, step.adapter.support(frame)[0]))

    def _descend(
        self, step: Step, latents: Tensor, clean: Tensor, goals: dict[int, Goal], again: bool = False
    ) -> Descent:
        """One backward pass for the whole batch. With `again`, another may follow."""
        with torch.enable_grad():
            losses = {case: self._loss(step, clean, case, goal) for case, goal in goals.items()}
            directions = normalised_gradient(torch.stack(list(losses.values())).sum(), latents, self._pinned, again)
        return Descent(goals, {case: loss.item() for case, loss in losses.items()}, directions)

    def _update(
        self,
        step: Step,
        latents: Tensor,
        descent: Descent,
        drafts: dict[int, Draft],
        sources: dict[int, int],
        trace: Trace,
    ) -> tuple[Tensor, list[Update]]:
        """Each case's rule decides its move."""
        moved, updates = latents.detach().clone(), []
        for case, source in sources.items():
            draft, loss, frame = drafts[case], descent.losses[case], descent.goals[case].frame
            move = descent.directions[case] * step.size * (loss**0.5 if self.settings.size == "sqrt-loss" else 1)
            if self.settings.entries == "target":
                move[:, torch.arange(move.shape[1]) != step.adapter.slice_of(frame)] = 0
            attempt = partial(self._attempt, step, moved, case, move)
            strength = self.rule(Proposal(draft, self._strengths[step.index], attempt))
            if strength is None:
                trace.note("no strength lowered the clip's error", case)
                continue
            moved[case] -= strength * move
            updates.append(Update(case, step.index, loss, strength, source, frame, float(draft.errors[source])))
        return moved, updates

    def _loss(self, step: Step, clean: Tensor, case: int, goal: Goal) -> Tensor:
        frames, slices = step.adapter.support(goal.frame)
        own, scene = clean[case : case + 1, :, slices], self.contexts[case].scene
        return self.loss(Aim(step.adapter, scene, own, to_video(goal.reference), goal.frame - frames.start))

    def _attempt(self, step: Step, latents: Tensor, case: int, move: Tensor, strength: float) -> Draft:
        trial = latents.clone()
        trial[case] -= strength * move
        return self._read(step, step.denoise(trial), case)


class SmallestErrorGuidance(DirectGuidance):
    """The published method. It takes `TrajectoryGuidance`'s inputs, and `SmallestErrorSettings`."""

    def __init__(
        self, context: Any = None, scene: Scene | None = None, *, detector: DetectorSource = None, **settings: Any
    ) -> None:
        chosen = SmallestErrorSettings(**settings)
        super().__init__(context, scene, chosen, SmallestError(chosen.threshold), unchecked, detector)


class LargestErrorGuidance(DirectGuidance):
    """The published pilot: the worst frame first, and only moves that help. See `LargestErrorSettings`."""

    def __init__(
        self, context: Any = None, scene: Scene | None = None, *, detector: DetectorSource = None, **settings: Any
    ) -> None:
        chosen = LargestErrorSettings(**settings)
        super().__init__(context, scene, chosen, largest_error, FirstImprovement(chosen.trials), detector)
