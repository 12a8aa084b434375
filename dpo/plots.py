"""The pictures of a set of pairs, and of a training run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..report.plots import png
from ..runs import atomic_path
from .weights import BIN_WIDTH

_MOST_BINS = 400
_PANELS = {
    "margin": ("margin",),
    "implicit accuracy": ("accuracy",),
    "error, over the reference's": ("winner_ratio", "loser_ratio"),
}


def write_histograms(path: Path, scores: np.ndarray, gaps: np.ndarray, weights: np.ndarray) -> None:
    """Every clip's PhyScore; and each pair's gap, as it is and as training weighs it."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.hist(scores, _edges(scores), density=True)
    left.set(xlabel="PhyScore", ylabel="density", title=f"{len(scores)} clips")
    right.hist(gaps, _edges(gaps), label="pairs")
    right.hist(gaps, _edges(gaps), weights=weights, histtype="step", lw=1.5, label="weighted")
    right.set(xlabel="winner's PhyScore less loser's", ylabel="pairs", title=f"{len(gaps)} pairs")
    right.legend(frameon=False)
    _write(path, figure)


def write_curves(path: Path, log: Sequence[Mapping[str, float]], validation: Sequence[Mapping[str, float]]) -> None:
    figure = Figure(figsize=(15, 3.4), layout="constrained")
    panels = figure.subplots(1, len(_PANELS) + bool(validation))
    for axes, (title, names) in zip(panels, _PANELS.items(), strict=False):
        for name in names:
            axes.plot([row["step"] for row in log], [row[name] for row in log], lw=1, label=name.partition("_")[0])
        axes.set(xlabel="step", title=title)
        if len(names) > 1:
            axes.legend(frameon=False)
    if validation:
        panels[-1].plot([row["step"] for row in validation], [row["physcore"] for row in validation], "o-")
        panels[-1].set(xlabel="step", title="validation PhyScore")
    _write(path, figure)


def _edges(values: np.ndarray) -> list[float]:
    low, high = np.floor(values.min() / BIN_WIDTH), np.floor(values.max() / BIN_WIDTH) + 1
    return (BIN_WIDTH * np.linspace(low, high, min(int(high - low), _MOST_BINS) + 1)).tolist()


def _write(path: Path, figure: Figure) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(png(figure))
