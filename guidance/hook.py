"""The public hook: runs a guide inside any supported pipeline's own sampling loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError
from ..models import Adapter, Step, adapt, tap
from .trace import Trace
from .window import Window


class Guide:
    """A guidance method. This base class applies nothing; override `steer`, and `start` to prepare."""

    window: Window | None = None

    def start(self, step: Step, active: range) -> None:
        """Called at the first step of each run of the pipeline, with the steps that `steer` will get."""

    def steer(self, step: Step, trace: Trace) -> None:
        """Edit an active step, and record each update in the trace."""


@contextmanager
def attach(pipe: Any, guide: Guide, on_step: Callable[[Step], None] | None = None) -> Iterator[Trace]:
    """Guide every run of `pipe` inside the block, and yield their trace. `on_step` hears each finished step."""
    trace = Trace()
    active, expected = range(0), -1

    def steer(step: Step) -> None:
        nonlocal active, expected
        if step.index != expected:
            active = guide.window.steps(step.count) if guide.window else range(0)
            trace.note("the method is active at no step" if not active else "no active step was reached")
            guide.start(step, active)
        expected = step.index + 1
        if step.index in active:
            if not step.clean.isfinite().all():
                raise InputError(f"the model's output is not finite at step {step.index}; check its weights and dtype")
            guide.steer(step, trace)
        if on_step:
            on_step(step)

    with tap(pipe if isinstance(pipe, Adapter) else adapt(pipe), steer, trace.count_call):
        yield trace
