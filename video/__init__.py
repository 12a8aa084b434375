"""Files, arrays and images to RGB frames, and back."""

from .arrays import map_npy
from .clip import Clip, Crop, FrameRange, open_clip
from .finding import GENERATED_MARK, find_clips, npz_beside
from .source import check_limits
from .writing import write_video

__all__ = [
    "GENERATED_MARK",
    "Clip",
    "Crop",
    "FrameRange",
    "check_limits",
    "find_clips",
    "map_npy",
    "npz_beside",
    "open_clip",
    "write_video",
]
