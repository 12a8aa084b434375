"""Subject consistency: how alike DINOv2 finds neighbouring frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ...pretrained import load_network, model_identity
from ...video import open_clip
from ..defaults import SUBJECT_MODEL, SUBJECT_PAIRS
from .judge import Candidate, pick_frames, spread

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's
_FRAMES_AT_ONCE = 32


@dataclass(frozen=True)
class SubjectConsistency:
    """The mean cosine between the features of frames t and t + 1, over `pairs` evenly spaced t."""

    model: str = SUBJECT_MODEL
    pairs: int = SUBJECT_PAIRS
    pixels: int = 224

    @cached_property
    def settings(self) -> list[Any]:
        return ["subject", model_identity(self.model), self.pairs, self.pixels]

    def __call__(self, candidates: Sequence[Candidate]) -> list[float]:
        frames: list[np.ndarray] = []
        neighbours = []
        for clip in (open_clip(candidate.path) for candidate in candidates):
            if len(clip) < 2:
                raise InputError(f"{clip.name} has one frame, and so no neighbouring frames to compare")
            starts = spread(self.pairs, len(clip) - 1)
            picked = pick_frames(clip, [*starts, *starts + 1], (self.pixels, self.pixels))
            neighbours.append(len(frames) + np.searchsorted(list(picked), starts))
            frames += picked.values()
        features = self._features(np.stack(frames))
        return [float((features[rows] * features[rows + 1]).sum(axis=1).mean()) for rows in neighbours]

    def _features(self, frames: np.ndarray) -> np.ndarray:
        """Unit vectors (T, D) of the class token."""
        import torch

        network, features = self._network, []
        for some in torch.from_numpy(frames).split(_FRAMES_AT_ONCE):
            pixels = ((some / 255 - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)).movedim(-1, 1)
            features.append(network(pixels.to(network.device, network.dtype)).last_hidden_state[:, 0].float().cpu())
        return torch.nn.functional.normalize(torch.cat(features), dim=1).numpy()

    @cached_property
    def _network(self) -> Any:
        return load_network("AutoModel", self.model)
