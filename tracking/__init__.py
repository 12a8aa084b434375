"""A clip's look; frames to detections to tracks, in pixels."""

from .look import Look

__all__ = ["Look"]
