"""Score the physics of balls in video, and steer diffusers samplers toward it."""

__version__ = "0.1.0"
