"""The mechanics judge for ball clips: the scorer's verdict."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import UnscorableError
from ...eval import SCORER_VERSION, score
from ...eval.verdict import PERSISTENCE_KINDS
from ...inference import Simulation
from ...runs.store import hash_files
from ...sim import load_scene
from ...tracking import DetectorSource, LearnedDetector, load_detector
from ...video import npz_beside
from .judge import Candidate, Verdict

DETAILS = (
    *("verdict", "reason", "rollout_1", "rollout_5", "speed_ratio"),
    *("scorable", "transitions", "collisions", "ranking_error"),
)


@dataclass(frozen=True)
class RolloutJudge:
    """`score`'s own judgement. Do the balls persist? Is the clip lawful? The grade is its plausibility.

    With no `scene`, a clip's is its own, or the NPZ beside it. It needs none.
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
        source = self.scene_of(candidate)
        scene = source if source in (None, "billiards") else hash_files(Path(str(source)))
        detector = load_detector(self.detector)
        found_by = hash_files(Path(detector.weights)) if isinstance(detector, LearnedDetector) else repr(detector)
        return ["rollout", SCORER_VERSION, scene, found_by]

    def __call__(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        return list(map(self._judge, candidates))

    def _judge(self, candidate: Candidate) -> Verdict:
        try:
            result = score(self.track(candidate))
        except UnscorableError as error:
            reason = str(error).removeprefix(f"{candidate.path}: ")
            return Verdict(False, False, 0.0, dict.fromkeys(DETAILS) | {"verdict": "unclear", "reason": reason})
        persists = not any(each.kind in PERSISTENCE_KINDS for each in result.violations)
        details = {name: getattr(result, name) for name in DETAILS}
        return Verdict(persists, result.verdict == "lawful", result.plausibility, details)

    def track(self, candidate: Candidate) -> Simulation:
        return Simulation.from_video(candidate.path, scene=self.scene_of(candidate), detector=self.detector)

    def scene_of(self, candidate: Candidate) -> str | os.PathLike | None:
        return self.scene or candidate.scene or npz_beside(candidate.path)
