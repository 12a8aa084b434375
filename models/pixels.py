"""Between the scorer's frames and a model's video tensors."""

import cv2
import numpy as np
import torch
from torch import Tensor


def to_video(frames: np.ndarray) -> Tensor:
    """uint8 frames (T, H, W, 3) or (B, T, H, W, 3) as a float video (B, 3, T, H, W) in [-1, 1]."""
    return torch.from_numpy(np.array(frames, ndmin=5)).movedim(-1, 1) / 127.5 - 1


def to_frames(video: Tensor) -> np.ndarray:
    """A video (B, 3, T, H, W) in [-1, 1] as uint8 frames (B, T, H, W, 3)."""
    cases, _, length, height, width = video.shape
    frames = np.empty((cases, length, height, width, 3), np.uint8)
    for clip, slots in zip(video.detach().transpose(1, 2), frames, strict=True):
        for planes, slot in zip(clip.cpu().float().numpy(), slots, strict=True):
            # OpenCV scales, rounds and clamps in one pass, where torch takes four.
            cv2.merge([cv2.addWeighted(plane, 127.5, plane, 0, 127.5, dtype=cv2.CV_8U) for plane in planes], slot)
    return frames
