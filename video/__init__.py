"""Files, arrays and images to RGB frames, and back."""

from .clip import Clip, Crop, open_clip
from .writing import write_video

__all__ = ["Clip", "Crop", "open_clip", "write_video"]
