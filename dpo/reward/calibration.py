"""PhyScore's three stored numbers, and its forms."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ...errors import InputError
from ...runs import write_json

CALIBRATION_FORMAT = 1


@dataclass(frozen=True)
class Calibration:
    """sigmoid(`mixing`), the paper's lambda, weighs subject consistency, which `mean` and `deviation` standardise."""

    mixing: float = 0.0
    mean: float = 0.98
    deviation: float = 0.02

    def physcore(self, form: str, subject: ArrayLike, mechanics: ArrayLike) -> np.ndarray:
        """PhyScore from raw cosines and mechanics scores."""
        if form == "ties":
            return np.asarray(mechanics, float)
        standard = (np.asarray(subject, float) - self.mean) / self.deviation
        if form == "subject":
            return expit(standard)
        share = expit(self.mixing)
        return share * (standard if form == "paper" else expit(standard)) + (1 - share) * np.asarray(mechanics, float)


def write_calibration(path: Path, calibration: Calibration, about: dict[str, Any]) -> None:
    write_json(path, {"format": CALIBRATION_FORMAT, **asdict(calibration), **about})


def read_calibration(path: Path) -> tuple[Calibration, dict[str, Any]]:
    """The numbers, and the whole record, which says what they were fitted for."""
    try:
        record = json.loads(path.read_bytes())
        calibration = Calibration(*(float(record[name]) for name in ("mixing", "mean", "deviation")))
        sound = all(map(math.isfinite, vars(calibration).values())) and calibration.deviation > 0
        if sound and record["format"] == CALIBRATION_FORMAT:
            return calibration, record
    except ValueError, KeyError, TypeError:
        pass
    raise InputError(f"{path} is not a calibration of format {CALIBRATION_FORMAT}; 'physcorr reward fit' writes one")
