"""Choice of source: which frame's prediction to aim at next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .draft import Draft

# Called with the current draft, the draft at the step's first pass, and the case's tie-breaking generator.
# None ends the step.
SourceChoice = Callable[[Draft, Draft, np.random.Generator], int | None]


@dataclass(frozen=True)
class SmallestError:
    """The usable source with the smallest error above `threshold` times the step's first smallest error."""

    threshold: float = 0.5

    def __call__(self, draft: Draft, first: Draft, rng: np.random.Generator) -> int | None:
        floor = max(self.threshold * first.errors[first.usable].min(), 1e-6)
        return _lowest(draft.errors, draft.usable & (draft.errors > floor), rng)


def largest_error(draft: Draft, first: Draft, rng: np.random.Generator) -> int | None:
    """The usable source with the largest error."""
    return _lowest(-draft.errors, draft.usable, rng)


def _lowest(values: np.ndarray, allowed: np.ndarray, rng: np.random.Generator) -> int | None:
    return int(rng.choice(np.flatnonzero(allowed & (values == values[allowed].min())))) if allowed.any() else None
