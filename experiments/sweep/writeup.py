"""A sweep's results as one HTML page."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...eval.statistics import MeanInterval
from ...guidance.methods import SETTING_NAMES
from ...report import format_value, write_csv
from ...report.page import HeatMap, Page, Showing, write_page
from ...report.plots import intervals_by_setting
from .analysis import RANKED, Comparison, Pair
from .results import CELLS, PAGE, TABLE, SweepResults, read_results
from .values import SHARED, value_text

_PANELS = {"rollout_1": "rollout-1 error", "valid": "scorable share", "speed_ratio": "speed ratio", RANKED: RANKED}
_MOST_SERIES = 7

TABLE_NOTE = (
    "The table covers all cases, and each row's finding stands alone: among many rows, some differ by chance, so trust "
    "the verdict. ranking_error is rollout-1 with penalties for lost balls and wrong speed; change is its paired "
    "difference from the control, with a 95% interval from low to high; valid is the scorable share of "
    "transitions. A plot averages over the settings that its legend does not name."
)


def write_report(folder: str | os.PathLike) -> Path:
    """Write a sweep's page and its CSV into its folder, from whatever has finished; return the page."""
    results = read_results(folder)
    plan, rows = results.plan, results.rows()
    done = [pair for pair in plan["pairs"] if pair["run"] in results.cells and pair["control"] in results.cells]
    failed = [{key: row[key] for key in ("case", "seed", "setting", "error")} for row in rows if row["error"]]
    labels = [setting["label"] for setting in plan["settings"]]
    software = ", ".join(f"{name} {number}" for name, number in plan["versions"].items())
    page = Page(
        title=f"Sweep: {results.folder.resolve().name}",
        findings=results.findings(),
        tables={"Settings": results.table(), "Failed runs": failed},
        showings=[_showing(results, pair) for pair in done],
        plots={f"Against {key}, with 95% intervals over cases": _plot(results, key) for key in results.swept if done},
        opening=next((at for at, pair in enumerate(done) if labels[pair["setting"]] == results.verdict.best), 0),
        heat_map=_heat_map(results, done) if done else None,
        notes=[
            TABLE_NOTE,
            *([f"In every run: {constants}."] if (constants := _constants(results)) else []),
            f"Model: {plan['model']['name']}, SHA-256 {plan['model']['sha256']}.",
            f"Made by {software}.",
        ],
    )
    write_csv(results.folder / TABLE, rows)
    write_page(results.folder / PAGE, page)
    return results.folder / PAGE


def _constants(results: SweepResults) -> str:
    first, *others = (setting["values"].items() for setting in results.plan["settings"])
    shared = (item for item in first if item[1] is not None and all(item in other for other in others))
    return ", ".join(f"{key}={value_text(value)}" for key, value in shared)


def _showing(results: SweepResults, pair: dict[str, Any]) -> Showing:
    label, run = results.plan["settings"][pair["setting"]]["label"], results.cells[pair["run"]]
    clips, lines = {}, []
    for name, key in ((results.control_label(pair["setting"]), pair["control"]), (label, pair["run"])):
        score, file = results.cells[key]["score"], results.folder / CELLS / key / "clip.mp4"
        if file.is_file():
            clips[name] = file
        errors = ", ".join(
            f"{field} {format_value(score[field])}" for field in ("rollout_1", "rollout_5", "speed_ratio")
        )
        lines.append(f"{name}: {errors}, scorable {score['scorable']}/{score['transitions']}")
    lines.append(f"{run['updates']} updates" + (f": {run['idle_reason']}" if run["idle_reason"] else ""))
    return Showing(f"{pair['case']}, noise {pair['seed']}: {label}", clips, lines=lines, updates=run["update_frames"])


def _heat_map(results: SweepResults, done: list[dict[str, Any]]) -> HeatMap:
    """Each cell is a case's mean over its seeds, and opens its first seed."""
    names = {case: f"{case} ({split})" for case, split in results.splits.items()}
    showings = {(pair["setting"], pair["case"]): index for index, pair in reversed(list(enumerate(done)))}
    cells = {
        (comparison.label, names[case]): (float(run - control), showings[setting, case])
        for setting, comparison in enumerate(results.comparisons)
        for case, (run, control) in comparison.by_case(RANKED).items()
    }
    labels = [comparison.label for comparison in results.comparisons]
    return HeatMap(f"Change in {RANKED}, by setting and case", labels, list(names.values()), cells)


def _plot(results: SweepResults, key: str) -> bytes:
    """A line for each combination of the other swept settings; or, if those are many, their average."""
    filled = [dict.fromkeys(SHARED) | setting["values"] for setting in results.plan["settings"]]
    settings = list(zip(filled, results.comparisons, strict=True))
    settings = [(values, each) for values, each in settings if key in values and each.pairs]
    others = [other for other in results.swept if other != key and (key != "method" or other not in SETTING_NAMES)]

    def named(values: dict[str, Any], keys: Collection[str]) -> list[str]:
        return [f"{other}={value_text(values[other])}" for other in others if other in keys and other in values]

    pooled = len({tuple(named(values, others)) for values, _ in settings}) > _MOST_SERIES
    points: dict[tuple[str, str], list[Pair]] = defaultdict(list)
    for values, each in settings:
        own = ["guided, averaged"] if pooled else named(values, others) or ["guided"]
        control = ["control, averaged"] if pooled else ["control", *named(values, SHARED)]
        for words in (control, own):
            points[" ".join(words), value_text(values[key])] += each.pairs
    found = [values[key] for values, _ in settings]
    if all(isinstance(value, int | float | None) for value in found):
        found.sort(key=lambda value: -1 if value is None else value)
    order = list(dict.fromkeys(map(value_text, found)))
    panels: dict[str, dict[str, dict[str, MeanInterval]]] = {title: defaultdict(dict) for title in _PANELS.values()}
    for series, value in sorted(points, key=lambda point: order.index(point[1])):
        for measure, title in _PANELS.items():
            if mean := Comparison(series, points[series, value]).interval(measure, series.startswith("control")):
                panels[title][series][value] = replace(mean, high=min(mean.high, 1)) if measure == "valid" else mean
    return intervals_by_setting(key, order, panels)
