"""One fit for the laws: a robust simulator residual, with a price for each number. In pixels and frames."""

from .search import fit_scene

__all__ = ["fit_scene"]
