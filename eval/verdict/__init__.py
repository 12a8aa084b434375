"""The verdict: tests of what holds in every passive scene, which need no fitted world."""

from .judge import Judgement, Verdict, judge
from .observed import Violation

__all__ = ["Judgement", "Verdict", "Violation", "judge"]
