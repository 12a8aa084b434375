"""A reward as plain values, which a command line can give and a file can keep."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from .calibration import Calibration, read_calibration
from .language import LanguageJudge, VideoLanguageModel
from .model import PhysicsRM
from .questions import read_questions
from .rollout import RolloutJudge
from .subject import SubjectConsistency
from .writer import QuestionWriter

_OF_LANGUAGE = ("judge_model", "judge_frames", "judge_pixels", "questions", "writer_model", "relevance")


@dataclass(frozen=True)
class RewardSettings:
    """Each field is the flag of the same name. None is the default of the part that it sets."""

    judge: str | None = None
    scene: str | None = None
    form: str | None = None
    ungraded: bool = False
    calibration: str | None = None
    subject_model: str | None = None
    subject_pairs: int | None = None
    judge_model: str | None = None
    judge_frames: int | None = None
    judge_pixels: int | None = None
    questions: str | None = None
    writer_model: str | None = None
    relevance: float | None = None
    reward_batch: int | None = None
    detector: str | None = None

    @property
    def by_rollout(self) -> bool:
        """Whether the rollout scorer has a part in the ranking."""
        return self.settled().judge == "rollout" and self.form != "subject"

    def settled(self, default_judge: str = "rollout") -> RewardSettings:
        """With the judge that the other settings imply, or else the default."""
        flags = [name for name in _OF_LANGUAGE if getattr(self, name) is not None]
        judge = self.judge or ("language" if flags else "rollout" if self.scene or self.detector else default_judge)
        if unused := flags if judge == "rollout" else [name for name in ("scene", "detector") if getattr(self, name)]:
            raise InputError(f"the {judge} judge does not use --{unused[0].replace('_', '-')}; drop it")
        return replace(self, judge=judge)

    def build(self, cache: Path | None = None, workers: int | None = 1, scheduler: str | None = None) -> PhysicsRM:
        balls = self.settled().judge == "rollout"
        calibration, fitted = read_calibration(Path(self.calibration)) if self.calibration else (Calibration(), {})
        reward = PhysicsRM(
            RolloutJudge(self.scene, self.detector) if balls else self.language_judge(cache),
            SubjectConsistency(**_given(model=self.subject_model, pairs=self.subject_pairs)),
            calibration,
            self.form or fitted.get("form", ""),
            not self.ungraded,
            cache,
            self.reward_batch or (8 if balls else 2),
            workers,
            scheduler,
        )
        for name, value in describe_reward(reward).items():
            if (theirs := fitted.get(name, value)) != value:
                raise InputError(f"{self.calibration} was fitted with {name} {theirs}, not {value}; match it, or refit")
        return reward

    def language_judge(self, cache: Path | None) -> LanguageJudge:
        return LanguageJudge(
            VideoLanguageModel(**_given(model=self.judge_model, frames=self.judge_frames, pixels=self.judge_pixels)),
            read_questions(Path(self.questions)) if self.questions else {},
            QuestionWriter(cache=cache, **_given(model=self.writer_model, threshold=self.relevance)),
        )


def describe_reward(reward: PhysicsRM) -> dict[str, Any]:
    """What a calibration holds good for."""
    judge = reward.judge.viewer.model if isinstance(reward.judge, LanguageJudge) else "rollout"
    return {"judge": judge, "form": reward.form, "graded": reward.graded, "subject_model": reward.subject.model}


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
