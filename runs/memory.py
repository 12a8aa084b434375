"""Running out of memory, as one line."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError

_TORCH_WORDS = ("out of memory", "can't allocate memory", "not enough memory")  # its RuntimeError, on a GPU or a CPU


@contextmanager
def enough_memory(cure: str) -> Iterator[None]:
    """Answer a failed allocation, NumPy's or torch's, with this cure."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(words in str(error) for words in _TORCH_WORDS):
            raise
        raise InputError(f"out of memory; {cure}") from error
