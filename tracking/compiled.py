"""How this package calls numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit

_Function = TypeVar("_Function", bound=Callable)


def compiled(function: _Function) -> _Function:
    """Compile on first use and cache on disk. Division by zero gives inf or NaN, as in numpy."""
    return cast(_Function, njit(cache=True, error_model="numpy", nogil=True, no_cfunc_wrapper=True)(function))


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous read-only view. numba would otherwise compile everything again for arrays that are not writable."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
