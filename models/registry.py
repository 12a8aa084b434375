"""Which adapter serves which pipeline."""

from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import Any

from ..errors import InputError
from ..video import open_clip
from .adapter import Adapter
from .continuation import holding
from .pixels import to_video

# By name, so that using one pipeline imports no other.
_OURS = {
    "BilliardsPipeline": "builtin.adapter:BilliardsAdapter",
    "DropPipeline": "drop.pipeline:DropAdapter",
    "PinnedWanPipeline": "pinned.pipeline:PinnedWanAdapter",
    "WanPipeline": "stock.wan:WanAdapter",
    "WanImageToVideoPipeline": "stock.wan:WanImageAdapter",
    "WanVideoToVideoPipeline": "stock.wan:WanVideoAdapter",
    "CogVideoXPipeline": "stock.cogvideox:CogVideoXAdapter",
    "LTXPipeline": "stock.ltx:LTXAdapter",
    "LTXImageToVideoPipeline": "stock.ltx:LTXImageAdapter",
    "LTXConditionPipeline": "stock.ltx:LTXConditionAdapter",
    "HunyuanVideoPipeline": "stock.hunyuan:HunyuanVideoAdapter",
    "AnimateDiffPipeline": "stock.animatediff:AnimateDiffAdapter",
}
_OUR_PIPELINES = {
    "BilliardsPipeline": "builtin.pipeline",
    "DropPipeline": "drop.pipeline",
    "PinnedWanPipeline": "pinned.pipeline",
}
_REGISTERED: dict[type, type[Adapter]] = {}


def register_adapter(pipeline_class: type, adapter: type[Adapter]) -> None:
    """Serve this pipeline class, and its subclasses, with `adapter`."""
    _REGISTERED[pipeline_class] = adapter


def adapt(pipe: Any) -> Adapter:
    """The adapter for a pipeline."""
    for parent in type(pipe).__mro__:
        if parent in _REGISTERED:
            return _REGISTERED[parent](pipe)
        if parent.__name__ in _OURS:
            return resolve_name(f"{__package__}.{_OURS[parent.__name__]}")(pipe)
    raise _unsupported(type(pipe).__name__)


def pipeline_class(name: str) -> Any:
    """The class that a model_index.json names, if an adapter serves it."""
    for registered in _REGISTERED:
        if registered.__name__ == name:
            return registered
    if name not in _OURS:
        raise _unsupported(name)
    return resolve_name(
        f"{__package__}.{_OUR_PIPELINES[name]}:{name}" if name in _OUR_PIPELINES else f"diffusers:{name}"
    )


def continuing(pipe: Any, context: Any) -> AbstractContextManager[None]:
    """Inside the block, a pipeline that takes no context continues this one: anything that `open_clip` takes."""
    adapter, frames = adapt(pipe), open_clip(context).read()
    adapter.slices_in(len(frames))
    return holding(adapter, adapter.encode(to_video(frames)))


def _unsupported(name: str) -> InputError:
    return InputError(f"{name} has no adapter; use one of {', '.join(_OURS)}, or call register_adapter")
