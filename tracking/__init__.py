"""A clip's look; frames to detections to tracks, in pixels."""

from .detect import detect
from .discs import Detections
from .link import EXTRA, MISSING, OUTSIDE, PART, SEEN, WRONG_COLOR, Tracks, link_frame

__all__ = [
    "EXTRA",
    "MISSING",
    "OUTSIDE",
    "PART",
    "SEEN",
    "WRONG_COLOR",
    "Detections",
    "Tracks",
    "detect",
    "link_frame",
]
