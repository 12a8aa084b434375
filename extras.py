"""Libraries that only some commands need."""

from importlib.util import find_spec

from .errors import InputError


def require(extra: str, *libraries: str) -> None:
    """Name the install line of the `extra` that brings these libraries, if any is missing."""
    if missing := [name for name in libraries if find_spec(name) is None]:
        raise InputError(f"this needs {', '.join(missing)}; run: pip install 'physcorr[{extra}]'")
