"""Score the physics of balls in video, and steer diffusers samplers toward it.

Names load on first use, so that scoring never imports torch.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
