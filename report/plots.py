"""Plots as PNG bytes, without pyplot's global state."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from ..eval import Violation
from ..eval.statistics import MeanInterval

_MOST_LABELS = 8


def error_by_frame(
    errors: Mapping[str, np.ndarray], context: int, violations: Sequence[Violation], start: int = 0
) -> bytes:
    """Each named error (T,) against the frame, from `start`, with the context shaded and the violations marked."""
    figure = Figure(figsize=(9, 3.2))
    figure.subplots_adjust(0.08, 0.15, 0.99, 0.9)
    axes = figure.subplots()
    for name, values in errors.items():
        axes.plot(
            start + np.arange(context, len(values)), values[context:], ".-" if len(values) < 150 else "-", label=name
        )
    axes.axvspan(start, start + context - 0.5, color="0.92", label="context")
    by_frame = {violation.frame: violation for violation in reversed(violations)}
    upright = axes.get_xaxis_transform()
    if by_frame:
        axes.vlines(list(by_frame), 0, 1, transform=upright, color="tab:red", alpha=0.4, lw=1, label="violation")
    if len(by_frame) <= _MOST_LABELS:
        for frame, first in by_frame.items():
            axes.text(
                frame, 0.98, first.kind, transform=upright, rotation=90, ha="right", va="top", size=8, c="tab:red"
            )
    axes.set(xlabel="frame", ylabel="error (world units)", xlim=(start, None), ylim=(0, None))
    axes.legend(ncols=5, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderaxespad=0)
    return png(figure)


def intervals_by_setting(
    setting: str, values: Sequence[str], panels: Mapping[str, Mapping[str, Mapping[str, MeanInterval]]]
) -> bytes:
    """A panel for each measure, against a setting's `values`: `panels[measure][series][value]` is a mean to draw."""
    figure = Figure(figsize=(4.2 * len(panels), 3.8), layout="constrained")
    for axes, (measure, series) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        dashes = cycle(["--", ":", "-."])
        for order, (name, points) in enumerate(series.items()):
            places = [values.index(value) + 0.2 * ((order + 0.5) / len(series) - 0.5) for value in points]
            means, lows, highs = np.array([(at.mean, at.low, at.high) for at in points.values()]).reshape(-1, 3).T
            reach = np.nan_to_num([means - lows, highs - means], posinf=0).clip(0)
            style = {"color": "0.45", "ls": next(dashes)} if name.startswith("control") else {}
            axes.errorbar(places, means, reach, marker="o", ms=4, capsize=2, label=_literal(name), **style)
        crowded = sum(map(len, values)) > 36
        axes.set_xticks(
            range(len(values)), map(_literal, values), rotation=35 * crowded, ha="right" if crowded else "center"
        )
        axes.set(xlabel=_literal(setting), ylabel=measure, xlim=(-0.4, len(values) - 0.6))
        axes.set_ylim(bottom=0)
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=4, frameon=False, handlelength=4)
    return png(figure)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()


def _literal(text: str) -> str:
    """Users' text, short enough to fit, and not read as TeX."""
    return (text if len(text) <= 48 else f"...{text[-45:]}").replace("$", r"\$")
