"""PhysicsRM: how physically plausible a clip is. Nothing here imports torch until a neural network is needed."""

from .calibration import Calibration
from .judge import Candidate, Judge, Verdict
from .language import LanguageJudge, VideoLanguageModel
from .model import PhysicsRM, Reward
from .questions import Question
from .rollout import RolloutJudge
from .settings import RewardSettings
from .subject import SubjectConsistency
from .writer import QuestionWriter

__all__ = [
    "Calibration",
    "Candidate",
    "Judge",
    "LanguageJudge",
    "PhysicsRM",
    "Question",
    "QuestionWriter",
    "Reward",
    "RewardSettings",
    "RolloutJudge",
    "SubjectConsistency",
    "Verdict",
    "VideoLanguageModel",
]
