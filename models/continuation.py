"""Makes a pipeline that takes no context continue one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from torch import Tensor

from ..errors import InputError
from .adapter import Adapter
from .calls import DenoiserCall
from .replay import with_leading
from .schedule import check_scheduler, ideal_output, locate

_CONTINUED: WeakKeyDictionary[Any, int] = WeakKeyDictionary()


def continued_slices(pipe: Any) -> int:
    """How many leading slices `holding` fixes in this pipeline just now."""
    return _CONTINUED.get(pipe, 0)


@contextmanager
def holding(adapter: Adapter, known: Tensor) -> Iterator[None]:
    """Inside the block, the denoiser's clean estimate of the first slices is `known` (B or 1, C, F, H, W).

    Every solver then carries those slices along their true noising path, and the rest is generated beside them.
    """
    scheduler = adapter.pipe.scheduler
    check_scheduler(scheduler)

    def hold(*hooked: Any) -> None:
        call = DenoiserCall(*hooked)
        level, output = locate(scheduler, call.timestep.max()).level, adapter.unpack(call.output, call)
        if output.shape[3:] != known.shape[3:] or output.shape[2] <= known.shape[2]:
            raise InputError("the pipeline must draw at the context's size, and more frames; check its arguments")
        clean = known.to(output.device).repeat(len(output) // len(known), 1, 1, 1, 1)
        noisy = adapter.unpack(call.input, call)[:, : known.shape[1], : known.shape[2]].detach().float()
        ideal = ideal_output(scheduler, clean, (noisy - level.signal * clean) / level.sigma, level.signal, level.sigma)
        call.output.copy_(adapter.pack(with_leading(ideal.to(output), output)))

    with ExitStack() as undo:
        for denoiser in adapter.denoisers():
            undo.enter_context(denoiser.register_forward_hook(hold, with_kwargs=True, prepend=True))
        _CONTINUED[adapter.pipe] = known.shape[2]
        undo.callback(_CONTINUED.pop, adapter.pipe, None)
        yield
