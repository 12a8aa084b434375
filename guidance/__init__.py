"""The hook, and the guidance methods. Names load on first use, so that reading settings does not import torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
