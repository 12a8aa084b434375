"""Fit PhyScore's lambda and normalisation to ratings, by Huber loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import spearmanr

from ...errors import InputError
from ..listing import GROUP_COLUMN, read_candidates
from .calibration import Calibration
from .judge import Candidate
from .questions import prompt_key

HUBER_DELTA = 0.2
_RATING_COLUMN = ("rating", "score", "plausibility", "label")
_FOLDS = 5
_PRIOR = 0.01  # holds the three numbers near their start where the ratings say nothing about them


@dataclass(frozen=True)
class Ratings:
    candidates: list[Candidate]
    values: np.ndarray  # in [0, 1]
    groups: list[str]  # the rows of a group are held out together


def read_ratings(path: Path, scale: Sequence[float] = (0, 1)) -> Ratings:
    """A CSV file with a clip and a rating on each row, and perhaps a prompt and a group."""
    table, candidates = read_candidates(path, _RATING_COLUMN)
    values, (low, high) = table.numbers(*_RATING_COLUMN), scale
    for row, value in enumerate(values):
        if np.isnan(value):
            raise table.fault(row, "there is no rating; add one, or remove the row")
        if not low <= value <= high:
            raise table.fault(row, f"the rating {value:g} is not from {low:g} to {high:g}; give the range with --scale")
    named = zip(table.text(*GROUP_COLUMN), candidates, strict=True)
    groups = [prompt_key(group or each.prompt) or str(each.path.resolve()) for group, each in named]
    if len(set(groups)) < _FOLDS:
        raise InputError(f"{path} rates {len(set(groups))} groups, prompts or clips; a held-out test needs {_FOLDS}")
    if np.ptp(values) == 0:
        raise InputError(f"{path}: every rating is the same, so there is nothing to fit")
    return Ratings(candidates, (values - low) / (high - low), groups)


def fit_calibration(form: str, subject: np.ndarray, mechanics: np.ndarray, ratings: np.ndarray) -> Calibration:
    """The least Huber loss, from lambda 0 and the data set's own mean and deviation."""
    mean, deviation = subject.mean(), max(subject.std(), 1e-6)

    def calibration(x: np.ndarray) -> Calibration:
        return Calibration(float(x[0]), float(mean + deviation * x[1]), float(deviation * np.exp(x[2])))

    def residuals(x: np.ndarray) -> np.ndarray:
        return np.append(calibration(x).physcore(form, subject, mechanics) - ratings, _PRIOR * x)

    return calibration(least_squares(residuals, np.zeros(3), loss="huber", f_scale=HUBER_DELTA).x)


def held_out_correlations(
    form: str, subject: np.ndarray, mechanics: np.ndarray, ratings: Ratings
) -> dict[str, float | None]:
    """Spearman's correlation with the ratings, each predicted by a fit that never saw its group."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(ratings.groups))}
    folds = np.random.default_rng(0).permutation(len(numbers))[[numbers[group] for group in ratings.groups]] % _FOLDS
    fitted = np.empty(len(folds))
    for out in (folds == fold for fold in range(_FOLDS)):
        calibration = fit_calibration(form, subject[~out], mechanics[~out], ratings.values[~out])
        fitted[out] = calibration.physcore(form, subject[out], mechanics[out])
    predictions = {
        "fitted, held out": fitted,
        "unfitted": Calibration().physcore(form, subject, mechanics),
        "mechanics only": mechanics,
        "subject only": subject,
    }
    return {
        name: float(spearmanr(values, ratings.values).statistic) if np.ptp(values) else None
        for name, values in predictions.items()
    }
