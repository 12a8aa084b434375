"""Intercepts a pipeline's scheduler steps, without touching the pipeline's code."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import nn

from ..errors import InputError
from .adapter import Adapter, DenoiserCall
from .schedule import locate
from .step import Step


@contextmanager
def tap(adapter: Adapter, on_step: Callable[[Step], None], on_denoise: Callable[[], None]) -> Iterator[None]:
    """Inside the block, `on_step` may edit each step before the scheduler takes it. `on_denoise` hears every call."""
    scheduler = adapter.pipe.scheduler
    if "step" in vars(scheduler):
        raise InputError("this pipeline's scheduler is already hooked; leave the other `attach` block first")
    take_step = scheduler.step
    signature = inspect.signature(take_step)
    calls: list[DenoiserCall] = []
    replaying = False

    def record(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> None:
        on_denoise()
        if not replaying:
            calls.append(DenoiserCall(module, args, kwargs, output))

    @functools.wraps(take_step)  # pipelines inspect the signature
    def tapped_step(*args: Any, **kwargs: Any) -> Any:
        nonlocal replaying
        bound = signature.bind(*args, **kwargs)
        given = bound.arguments
        sample, output = given["sample"], given["model_output"]
        position = locate(scheduler, given["timestep"])
        step = Step(adapter, position, sample, output, adapter.predictor(tuple(calls), sample, output))
        calls.clear()
        replaying = True
        try:
            on_step(step)
        finally:
            replaying = False
        given["sample"], given["model_output"] = step.sample, step.output
        result = take_step(*bound.args, **bound.kwargs)
        if step.nudge is not None:
            result[0].add_(adapter.pack(step.nudge).to(result[0].dtype))
        return result

    with ExitStack() as undo:
        for denoiser in adapter.denoisers():
            undo.enter_context(denoiser.register_forward_hook(record, with_kwargs=True))
        scheduler.step = tapped_step
        undo.callback(delattr, scheduler, "step")
        yield
