"""How long a sweep will take, from a few timed steps of its model."""

from dataclasses import dataclass

from ...guidance.settings import (
    BestOfSettings,
    DirectSettings,
    LargestErrorSettings,
    TrajectorySettings,
    WindowedSettings,
)
from .grid import Setting

_GRADIENT_PASSES = 3  # a forward and a backward pass, in forward passes
_SAVING_SECONDS = 0.06  # to make a case, and to write and score its clip


@dataclass(frozen=True)
class Pace:
    """The seconds of one sampler step, and of one trip through the autoencoder, on a kind of `device`."""

    step: float
    coding: float
    device: str

    def seconds(self, setting: Setting) -> float:
        """For one run, if its method makes every update that it may."""
        chosen, steps = setting.method.settings, setting.steps
        plain = steps * self.step + self.coding
        active = chosen.window.steps(steps) if isinstance(chosen, WindowedSettings) else range(0)
        if isinstance(chosen, BestOfSettings):
            extra = (chosen.samples - 1) * plain
        elif isinstance(chosen, TrajectorySettings):
            extra = sum(chosen.corrections_over(active).values()) * self.step + self.coding
        else:
            updates = len(active) * (chosen.cap if isinstance(chosen, DirectSettings) else 1)
            trials = len(chosen.trials) if isinstance(chosen, LargestErrorSettings) else 0
            extra = updates * (_GRADIENT_PASSES * self.step + self.coding + trials / 2 * (self.step + self.coding))
        return plain + extra + _SAVING_SECONDS


def duration_text(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
