"""The public hook: runs a guide inside any supported pipeline's own sampling loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import InputError
from ..models import Adapter, Step, adapt, tap
from ..planning import Plan
from .context import Context, DraftNotReady
from .trace import Trace
from .window import Window


class Guide:
    """A guidance method. This base class applies nothing; override `steer`, and `start` to prepare."""

    window: Window | None = None
    contexts: Sequence[Context] = ()  # each case's, once a direct method has started

    @property
    def plans(self) -> Mapping[int, Plan]:
        """The paths that the last run was steered toward, by place in the batch, if the method plans any."""
        return {}

    def start(self, step: Step, active: range) -> None:
        """Called at the first step of each run of the pipeline, with the steps that `steer` will get.

        If it raises `DraftNotReady`, it is called again at the next active step.
        """

    def steer(self, step: Step, trace: Trace) -> None:
        """Edit an active step, and record each update in the trace."""


@contextmanager
def attach(pipe: Any, guide: Guide, on_step: Callable[[Step], None] | None = None) -> Iterator[Trace]:
    """Guide every run of `pipe` inside the block, and yield their trace. `on_step` hears each finished step."""
    trace = Trace()
    active, expected, started = range(0), -1, False

    def steer(step: Step) -> None:
        nonlocal active, expected, started
        if first := step.index != expected:
            active = guide.window.steps(step.count) if guide.window else range(0)
            trace.note("the method is active at no step" if not active else "no active step was reached")
            started, guide.contexts = False, ()
        expected = step.index + 1
        if not step.clean.isfinite().all():
            raise InputError(f"the model's output is not finite at step {step.index}; check its weights and dtype")
        if not started and (step.index in active or first):
            try:
                guide.start(step, active)
                started = True
            except DraftNotReady as waiting:
                trace.note(str(waiting))
        if started and step.index in active:
            guide.steer(step, trace)
        if on_step:
            on_step(step)

    with tap(pipe if isinstance(pipe, Adapter) else adapt(pipe), steer, trace.count_call):
        yield trace
