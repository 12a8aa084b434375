"""Which adapter serves which pipeline."""

from typing import Any

from ..errors import InputError
from .adapter import Adapter
from .builtin.adapter import BilliardsAdapter

_ADAPTERS: dict[str, type[Adapter]] = {"BilliardsPipeline": BilliardsAdapter}


def register_adapter(pipeline_class: type, adapter: type[Adapter]) -> None:
    """Serve this pipeline class, and its subclasses, with `adapter`."""
    _ADAPTERS[pipeline_class.__name__] = adapter


def adapt(pipe: Any) -> Adapter:
    """The adapter for a pipeline."""
    for parent in type(pipe).__mro__:
        if parent.__name__ in _ADAPTERS:
            return _ADAPTERS[parent.__name__](pipe)
    raise InputError(
        f"{type(pipe).__name__} has no adapter; use one of {', '.join(_ADAPTERS)}, or call register_adapter"
    )
