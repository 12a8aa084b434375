"""Best-of-n: no steering, only a choice among unguided samples."""

from collections.abc import Iterable

import numpy as np

from ..eval import score
from ..sim import Scene
from ..tracking import DetectorSource


def best_of(clips: Iterable[np.ndarray], scene: Scene, detector: DetectorSource = None) -> np.ndarray:
    """The clip with the lowest penalised error under the speed guard, so that slow or vanishing balls never win."""
    return min(clips, key=lambda frames: score(frames, scene, detector=detector).ranking_error)
