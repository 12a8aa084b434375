"""The versions that a stored result records."""

from functools import cache
from importlib.metadata import version

from .. import __version__
from ..eval import SCORER_VERSION


@cache
def versions() -> dict[str, str]:
    """Of the code that can change a result."""
    libraries = {name: version(name) for name in ("torch", "diffusers", "numpy", "av")}
    return {"physcorr": __version__, "scorer": SCORER_VERSION} | libraries
