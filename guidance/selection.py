"""Best-of-n: no steering, only a choice among unguided samples."""

from collections.abc import Iterable

import numpy as np

from ..errors import UnscorableError
from ..eval import score
from ..sim import Scene
from ..tracking import DetectorSource


def best_of(clips: Iterable[np.ndarray], scene: Scene | None, detector: DetectorSource = None) -> np.ndarray:
    """The clip with the lowest ranking error under their shared scene; with none, the most plausible one."""

    def merit(frames: np.ndarray) -> float:
        try:
            result = score(frames, scene, detector=detector)
        except UnscorableError:
            return -np.inf
        return result.plausibility if scene is None else -result.ranking_error

    return max(clips, key=merit)
