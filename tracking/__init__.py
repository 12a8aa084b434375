"""A clip's look; frames to detections to tracks, in pixels."""

from .detect import detect
from .discs import Detections
from .link import EXTRA, MISSING, OUTSIDE, PART, SEEN, WRONG_COLOR, Tracks, link_frame
from .look import Look

__all__ = [
    "EXTRA",
    "MISSING",
    "OUTSIDE",
    "PART",
    "SEEN",
    "WRONG_COLOR",
    "Detections",
    "Look",
    "Tracks",
    "detect",
    "link_frame",
]
