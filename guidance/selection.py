"""Best-of-n: no steering, only a choice among unguided samples."""

from collections.abc import Iterable

import numpy as np

from ..eval import score
from ..sim import Scene


def best_of(clips: Iterable[np.ndarray], scene: Scene) -> np.ndarray:
    """The clip with the lowest penalised error under the speed guard, so that slow or vanishing balls never win."""
    return min(clips, key=lambda frames: score(frames, scene).ranking_error)
