"""The mechanics judge for ball clips: the rollout scorer."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...eval import SCORER_VERSION, Score, score
from ...inference import Simulation, infer_scene
from ...runs.store import hash_files
from ...sim import Scene, load_scene
from ...tracking import DetectorSource, LearnedDetector, load_detector
from ...video import npz_beside, open_clip
from .judge import Candidate, Verdict

_LOST_SHARE = 0.01  # of the ball-frames: what the tracker may miss in a sound clip
_WRONG_SPEED, _WRONG_PLACE = 0.015, 0.03  # as shares of the picture's diagonal
_HALF_GRADE = 0.1  # the error, in diagonals, that earns a grade of one half
DETAILS = ("rollout_1", "rollout_5", "speed_ratio", "scorable", "transitions", "collisions", "ranking_error")


@dataclass(frozen=True)
class RolloutJudge:
    """Do the balls persist? Do they move as the simulator says, at the right speed?

    With no `scene`, a clip's is its own, or the NPZ beside it, or is inferred from its context frames alone: laws
    fitted to the whole clip would excuse its faults.
    """

    scene: str | os.PathLike | None = None
    detector: DetectorSource = None
    about_balls = True
    parallel = True

    def __post_init__(self) -> None:
        if self.scene is not None:
            load_scene(self.scene)
        load_detector(self.detector)

    def prepare(self, prompts: Iterable[str]) -> None:
        """It needs nothing for a prompt."""

    def identity(self, candidate: Candidate) -> Any:
        source = self._source(candidate)
        scene = source if source in (None, "billiards") else hash_files(Path(str(source)))
        detector = load_detector(self.detector)
        found_by = hash_files(Path(detector.weights)) if isinstance(detector, LearnedDetector) else repr(detector)
        return ["rollout", SCORER_VERSION, scene, found_by]

    def __call__(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        sims = map(self.track, candidates)
        return [verdict_of(score(sim), sim.scene) for sim in sims]

    def track(self, candidate: Candidate) -> Simulation:
        scene = self._source(candidate) or infer_scene(
            open_clip(candidate.path, max_frames=Scene.context), detector=self.detector
        )
        return Simulation.from_video(candidate.path, scene=scene, detector=self.detector)

    def _source(self, candidate: Candidate) -> str | os.PathLike | None:
        return self.scene or candidate.scene or npz_beside(candidate.path)


def verdict_of(result: Score, scene: Scene) -> Verdict:
    """The grade falls with the penalised rollout-5 error and the speed guard, so lost or slow balls never gain."""
    persists = result.missing + result.wrong_color + result.extra <= _LOST_SHARE * result.transitions
    lawful = (
        not result.violations
        and result.speed_penalty < _WRONG_SPEED * scene.diagonal
        and result.rollout_5 < _WRONG_PLACE * scene.diagonal
    )
    error = (result.penalised_5 + result.speed_penalty) / scene.diagonal
    return Verdict(persists, lawful, 1 / (1 + error / _HALF_GRADE), {name: getattr(result, name) for name in DETAILS})
