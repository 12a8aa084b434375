"""Fit a few constants of motion to tracks. The parts work in pixels and frames."""

from .laws import fit_scene

__all__ = ["fit_scene"]
