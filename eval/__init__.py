"""Errors, validity, violations and the one scorer."""

from .difference import Difference, reference_distances
from .scoring import SCORER_VERSION, Score, expected_centers, score
from .validity import penalised_errors, scorable_transitions, usable_sources
from .verdict import Violation

__all__ = [
    "SCORER_VERSION",
    "Difference",
    "Score",
    "Violation",
    "expected_centers",
    "penalised_errors",
    "reference_distances",
    "scorable_transitions",
    "score",
    "usable_sources",
]
