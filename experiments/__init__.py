"""Matched control and guided runs, and sweeps of them. Names load on first use, since most of them need torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
