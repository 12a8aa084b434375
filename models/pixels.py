"""Between the scorer's frames and a model's video tensors."""

import numpy as np
import torch
from torch import Tensor


def to_video(frames: np.ndarray) -> Tensor:
    """uint8 frames (T, H, W, 3) or (B, T, H, W, 3) as a float video (B, 3, T, H, W) in [-1, 1]."""
    return torch.from_numpy(np.array(frames, ndmin=5)).movedim(-1, 1) / 127.5 - 1


def to_frames(video: Tensor) -> np.ndarray:
    """A video (B, 3, T, H, W) in [-1, 1] as uint8 frames (B, T, H, W, 3)."""
    levels = (video.detach().float() * 127.5).add_(128).clamp_(0, 255).to("cpu", torch.uint8)
    return np.stack(list(levels.transpose(0, 1).numpy()), axis=-1)
