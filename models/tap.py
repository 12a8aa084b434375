"""Intercepts a pipeline's scheduler steps, without touching the pipeline's code."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ..errors import InputError
from .adapter import Adapter
from .calls import DenoiserCall
from .memory import diffusers_hooks
from .schedule import check_scheduler, forget_history, locate
from .step import Step


@contextmanager
def tap(adapter: Adapter, on_step: Callable[[Step], None], on_denoise: Callable[[], None]) -> Iterator[None]:
    """Inside the block, `on_step` may edit each step before the scheduler takes it. `on_denoise` hears every call."""
    scheduler = adapter.pipe.scheduler
    _check_tappable(adapter)
    take_step = scheduler.step
    signature = inspect.signature(take_step)
    calls: list[DenoiserCall] = []
    replaying, recorded_for = False, None

    def record(*hooked: Any) -> None:
        nonlocal recorded_for
        on_denoise()
        if replaying:
            return
        if recorded_for is not scheduler.timesteps:  # a new run; the last may have been cut off within a step
            calls.clear()
            adapter.check_call(DenoiserCall(*hooked))
            recorded_for = scheduler.timesteps
        calls.append(DenoiserCall(*hooked))

    @functools.wraps(take_step)  # pipelines inspect the signature
    def tapped_step(*args: Any, **kwargs: Any) -> Any:
        nonlocal replaying
        bound = signature.bind(*args, **kwargs)
        given = bound.arguments
        step = Step(adapter, locate(scheduler, given["timestep"]), tuple(calls), given["sample"], given["model_output"])
        calls.clear()
        step.replay.check()
        replaying = True
        try:
            with closing(step):
                on_step(step)
        finally:
            replaying = False
        if step.edited:
            given["sample"], given["model_output"] = step.sample, step.output
            forget_history(scheduler)
            # CogVideoX keeps its DPM solver's history in the pipeline. With None, it would draw other noise.
            if (old := given.get("old_pred_original_sample")) is not None:
                given["old_pred_original_sample"] = adapter.to_scheduler(step.clean).to(old)
        result = take_step(*bound.args, **bound.kwargs)
        if step.nudge is not None:
            result[0].add_(adapter.to_scheduler(step.nudge * step.next_level.stretch).to(result[0]))
            forget_history(scheduler)
        return result

    with ExitStack() as undo:
        for denoiser in adapter.denoisers():
            undo.enter_context(denoiser.register_forward_hook(record, with_kwargs=True))
        scheduler.step = tapped_step
        undo.callback(delattr, scheduler, "step")
        yield


def _check_tappable(adapter: Adapter) -> None:
    check_scheduler(adapter.pipe.scheduler)
    if "step" in vars(adapter.pipe.scheduler):
        raise InputError("this pipeline's scheduler is already hooked; leave the other `attach` block first")
    if any(hook._is_stateful for denoiser in adapter.denoisers() for hook in diffusers_hooks(denoiser)):
        raise InputError(
            "the denoiser has a cache, which would answer guidance with stale outputs; call disable_cache()"
        )
