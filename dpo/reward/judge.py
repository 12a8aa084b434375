"""What PhysicsRM scores, and the interface of its mechanics judges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from ...video import Clip


@dataclass(frozen=True)
class Candidate:
    """A clip to score, the prompt that it was made from, and the scene of the context that it continues."""

    path: Path
    prompt: str = ""
    scene: str | None = None  # a file, or "billiards"


@dataclass(frozen=True)
class Verdict:
    """A judge's answers to its two questions, the easier first. `grade`, in [0, 1], ranks clips that would tie."""

    first: bool
    second: bool
    grade: float
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def steps(self) -> float:
        """The paper's mechanics score."""
        return 0.0 if not self.first else 1.0 if self.second else 0.5


class Judge(Protocol):
    about_balls: bool  # if so, subject consistency only breaks its ties
    parallel: bool  # whether it is light enough for every worker to have a copy

    def prepare(self, prompts: Iterable[str]) -> None:
        """Raise now, before any clip is made, if these prompts' clips could not be judged."""

    def identity(self, candidate: Candidate) -> Any:
        """All that can change this clip's verdict, apart from its pixels, as plain values."""

    def __call__(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        """Judge one batch."""


def spread(count: int, frames: int) -> np.ndarray:
    """At most `count` evenly spaced indices under `frames`."""
    return np.unique(np.linspace(0, frames - 1, count).round().astype(int))


def pick_frames(clip: Clip, indices: Iterable[int], size: tuple[int, int]) -> dict[int, np.ndarray]:
    """These frames, by index, resized whole to (width, height): a crop would cut off the walls."""
    wanted, method = set(indices), cv2.INTER_AREA if size < clip.size else cv2.INTER_CUBIC
    frames = enumerate(clip.frames())
    return {index: cv2.resize(frame, size, interpolation=method) for index, frame in frames if index in wanted}
