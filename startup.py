"""A quicker start and end, for processes that are our own."""

import atexit
import gc
import sys


def spare_the_collector() -> None:
    """numba and torch make a million lasting objects. Searching them all for cycles is a quarter of a short run."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    # Triton, which torch's GPU builds load, prints every object of its own that is left at exit.
    atexit.register(lambda: "triton" in sys.modules or gc.freeze())
