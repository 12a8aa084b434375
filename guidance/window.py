"""Which sampler steps a method acts on, and how strongly."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True)
class Window:
    """Steps `start` to `end` inclusive. With no `start` it opens a `fraction` of the way through the run."""

    start: int | None = None
    end: int | None = None
    fraction: float = 0.5
    spare_last: bool = False
    may_be_idle: bool = False

    def steps(self, count: int) -> range:
        """The active steps of a run of `count`."""
        last = count - 1 - self.spare_last
        first = max(min(int(self.fraction * count), last), 0) if self.start is None else self.start
        active = range(first, min(last, last if self.end is None else self.end) + 1)
        if not active and not self.may_be_idle:
            span = f"from step {first}" + ("" if self.end is None else f" to step {self.end}")
            reach = f"steps 0 to {last} of {count}" if last >= 0 else f"no step of {count}"
            raise InputError(
                f"no step reaches the window {span}: this method can act on {reach}; "
                "change the start step, the end step or the number of steps"
            )
        return active


@dataclass(frozen=True)
class Strengths:
    """A ramp from `first` to `last` over the active steps, or a value for `each`; `final` replaces the last only."""

    first: float = 0.7
    last: float = 0.2
    final: float | None = None
    each: Sequence[float] | None = None

    def over(self, active: range) -> dict[int, float]:
        """The strength at each active step."""
        if self.each is None:
            values = [self.first + (self.last - self.first) * i / max(len(active) - 1, 1) for i in range(len(active))]
        elif len(self.each) == len(active) or not active:
            values = list(self.each[: len(active)])
        else:
            raise InputError(f"{len(self.each)} strengths were given for {len(active)} active steps; give one for each")
        if values and self.final is not None:
            values[-1] = self.final
        return dict(zip(active, values, strict=True))
