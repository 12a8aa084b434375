"""The verdict: tests of what holds in every passive scene, which need no fitted world."""

from .judge import Judgement, Verdict, judge
from .observed import Violation
from .persistence import PERSISTENCE_KINDS

__all__ = ["PERSISTENCE_KINDS", "Judgement", "Verdict", "Violation", "judge"]
