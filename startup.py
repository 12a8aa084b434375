"""A quicker start and end, for processes that are our own."""

import atexit
import gc
import sys


def spare_the_collector() -> None:
    """numba and torch make a million lasting objects. Searching them all for cycles is a quarter of a short run."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # it comes with torch's GPU builds, and lists every object of its own that is left
        gc.freeze()
