"""The update audit's plot: which frame each update aimed at, and whether it helped."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..runs import atomic_path

_COLORS = {"error fell": "tab:blue", "error did not fall": "tab:orange", "no longer measurable": "tab:gray"}


def plot_audit(updates: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Target frame against update order, for updates as a run's trace records them."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="update", ylabel="target frame")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    for outcome, color in _COLORS.items():
        chosen = {order: update["frame"] for order, update in enumerate(updates) if _outcome(update) == outcome}
        label = f"{outcome} ({len(chosen) / len(updates):.0%})"
        axes.scatter(list(chosen), list(chosen.values()), s=7, c=color, linewidths=0, label=label)
    figure.legend(loc="outside upper center", ncols=len(_COLORS), frameon=False, markerscale=2.5)
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=110)


def _outcome(update: Mapping[str, Any]) -> str:
    if not update["measurable_after"]:
        return "no longer measurable"
    return "error fell" if update["error_after"] < update["error_before"] else "error did not fall"
