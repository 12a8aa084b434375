"""A detector by its name."""

import os
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from ..extras import require
from .discs import Detector
from .search import LearnedDetector

DetectorSource = Detector | str | os.PathLike | None


def detector_name(name: str) -> str:
    """A checked name, or a file's absolute path: what a worker elsewhere can load."""
    if name == "sam2":
        require("sam2", "transformers")
    elif name != "learned":
        if not Path(name).is_file():
            raise InputError(
                f"there is no detector '{name}'; give learned, sam2, or an ONNX file from 'physcorr train'"
            )
        return str(Path(name).absolute())
    return name


def load_detector(source: DetectorSource) -> Detector:
    """The built-in detector (None or "learned"), "sam2", an ONNX file from `physcorr train`, or a `Detector`."""
    if not isinstance(source, str | os.PathLike | None):
        return source
    name = detector_name(os.fspath(source or "learned"))
    if name == "sam2":  # by name, since it needs torch and nothing else here does
        return import_module("physcorr.models.sam2").Sam2Detector()
    return LearnedDetector() if name == "learned" else LearnedDetector(name)
