"""Matched runs as text, from the records that their run.json files hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..eval.statistics import paired_difference
from .tables import format_table, format_value

Record = Mapping[str, Any]

_ARMS = ("control", "guided")
_MEASURES = ("missing", "wrong_color", "extra", "speed_ratio", "collisions", "deepest_overlap")


def describe_run(record: Record) -> str:
    """One case: control and guided side by side."""
    columns = {arm: _column(record, arm) for arm in _ARMS}
    rows = [{"": name} | {arm: columns[arm][name] for arm in _ARMS} for name in columns["control"]]
    heading = f"{record['case']}: {record['method']}, {record['updates']} updates"
    reasons = [f"{arm}: {each['reason']}" for arm, each in record.get("verdicts", {}).items() if "reason" in each]
    reasons += [f"plan: {record['plan']}"] if record.get("plan") else []
    return "\n".join([heading, "", format_table(rows), *([""] if reasons else []), *reasons, *_remarks(record)])


def summarise_runs(records: Sequence[Record]) -> str:
    """A row for each case and arm, and the paired differences."""
    shown = ("verdict", "rollout_1", "rollout_5", "scorable", "speed_ratio", "collisions", "deepest_overlap", "seconds")
    rows = [{"case": record["case"], "clip": arm} | _column(record, arm) for record in records for arm in _ARMS]
    lines = [f"{len(records)} cases: {records[0]['method']}", "", format_table(rows, ("case", "clip", *shown))]
    lines += [f"{record['case']}: {remark}" for record in records for remark in _remarks(record) if remark]
    scored = [record["scores"] for record in records if not any("error" in record["scores"][arm] for arm in _ARMS)]
    if len(scored) > 1:
        means = [_means(scored, measure) for measure in ("rollout_1", "rollout_5", "penalised_1")]
        lines += ["", f"means over {len(scored)} of {len(records)} cases", format_table(means), _validity(scored)]
    lawful = {arm: sum(_column(record, arm)["verdict"] == "lawful" for record in records) for arm in _ARMS}
    lines.append("lawful with no scene given: " + ", ".join(f"{arm} {n}/{len(records)}" for arm, n in lawful.items()))
    return "\n".join(lines)


def _column(record: Record, arm: str) -> dict[str, Any]:
    scored = record["scores"][arm]
    judged = record.get("verdicts", {}).get(arm, {})  # with no scene
    return {
        "verdict": judged.get("verdict"),
        "plausibility": judged.get("plausibility"),
        "rollout_1": scored.get("rollout_1"),
        "rollout_5": scored.get("rollout_5"),
        "scorable": None if "error" in scored else f"{scored['scorable']}/{scored['transitions']}",
        **{measure: scored.get(measure) for measure in _MEASURES},
        "denoiser_calls": record["denoiser_calls"][arm],
        "seconds": f"{record['seconds'][arm]:.2f}",
    }


def _remarks(record: Record) -> list[str]:
    remarks = []
    if record["idle_reason"]:
        remarks.append(f"No update was applied: {record['idle_reason']}.")
    audit = record["audit"]
    if audit["audited"]:
        measurable = audit["improved_of_measurable"]
        rest = "" if measurable is None else f" ({measurable:.1%} of those still measurable)"
        remarks.append(f"The chosen source's own error fell after {audit['improved']:.1%} of the updates{rest}.")
    for arm, scored in record["scores"].items():
        if "error" in scored:
            remarks.append(f"The {arm} clip has no score: {scored['error']}")
        elif not scored["reliable"]:
            penalised = format_value(scored["penalised_1"])
            remarks.append(
                f"The {arm} clip's errors are unreliable, as too little is scorable; penalised: {penalised}."
            )
    return ["", *remarks] if remarks else []


def _means(scored: Sequence[Record], measure: str) -> dict[str, Any]:
    control, guided = (np.array([each[arm][measure] for each in scored]) for arm in _ARMS)
    change = paired_difference(guided, control)
    return {
        "": measure,
        "control": control.mean(),
        "guided": guided.mean(),
        "change (95% interval)": f"{change.mean:+.4f} ({change.low:+.4f} to {change.high:+.4f})",
        "better on": f"{change.wins}/{change.n}",
    }


def _validity(scored: Sequence[Record]) -> str:
    parts = []
    for arm in _ARMS:
        share = sum(each[arm]["scorable"] for each in scored) / max(sum(each[arm]["transitions"] for each in scored), 1)
        ratios = [each[arm]["speed_ratio"] for each in scored if each[arm]["speed_ratio"] is not None]
        parts.append(f"{arm}: {share:.1%} scorable, speed ratio {format_value(np.mean(ratios) if ratios else None)}")
    return "; ".join(parts)
