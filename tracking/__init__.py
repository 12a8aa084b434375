"""Frames to detections to tracks, in pixels."""

from .detectors import DetectorSource, detector_name, load_detector
from .discs import Detections, Detector, Hints, Point
from .footage import Footage, watch
from .link import CLUTTER, EXTRA, MISSING, OUTSIDE, SEEN, WRONG_COLOR, Tracks
from .search import LearnedDetector

__all__ = [
    "CLUTTER",
    "EXTRA",
    "MISSING",
    "OUTSIDE",
    "SEEN",
    "WRONG_COLOR",
    "Detections",
    "Detector",
    "DetectorSource",
    "Footage",
    "Hints",
    "LearnedDetector",
    "Point",
    "Tracks",
    "detector_name",
    "load_detector",
    "watch",
]
