"""How this package calls numba. Division by zero gives inf or NaN, as in numpy."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from numba import njit
from numba.core import event
from numba.extending import is_jitted

from .executor import say

_OPTIONS: dict = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": True}
_INNER_OPTIONS: dict = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}


class _Notice(event.Listener):
    """Says why the first run is slow."""

    outlook = "later runs start at once"
    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("physcorr."):
            self.said = True
            say(f"physcorr: compiling the tracker and the simulator (about 40 s); {self.outlook}", sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def compiled[Function: Callable](function: Function) -> Function:
    """Compile on first use, and cache on disk: beside the source, or else in the user's cache folder."""
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(_stamped(function)))
    except RuntimeError:  # numba found no folder that it may write
        _Notice.outlook = "set NUMBA_CACHE_DIR to a writable folder to do this only once"
        return cast(Function, njit(**_OPTIONS)(function))


def inner[Function: Callable](function: Function) -> Function:
    """For a function that only compiled code calls, and that makes no array: it needs no wrapper and no counting."""
    # Pixel sums may be reordered. The engines may not: a seed must give the same chaotic path on every machine.
    loose = {"contract", "arcp", "reassoc", "nsz"} if function.__module__.startswith("physcorr.tracking") else False
    return cast(Function, njit(fastmath=loose, **_INNER_OPTIONS)(_stamped(function)))


def _stamped[Function: Callable](function: Function) -> Function:
    """Name a function after all the source that it calls: numba's cache notices changes to its own file only."""
    callees = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    names = " ".join(callee.__qualname__ for callee in callees if callee.__module__ != function.__module__)
    function.__qualname__ += f"_{zlib.crc32(names.encode(), _checksum(function.__code__.co_filename)):x}"
    return function


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous read-only view. numba would otherwise compile everything again for arrays that are not writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
