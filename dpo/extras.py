"""Libraries that only reward models and fine-tuning need."""

from importlib.util import find_spec

from ..errors import InputError


def require(library: str, extra: str = "dpo") -> None:
    if find_spec(library) is None:
        raise InputError(f"this needs {library}; run: pip install 'physcorr[{extra}]'")
