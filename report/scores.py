"""A batch's scores in words, in a table and on a page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..eval.batch import Scored
from ..eval.compare import TheirScores
from ..eval.laws import EARTH_GRAVITY
from ..eval.scoring import RELIABLE_SHARE, SCORER_VERSION, Score
from ..eval.statistics import mean_interval
from ..eval.verdict import Verdict
from ..runs import Outcome
from .tables import Row, format_table, format_value

_COLUMNS = (
    *(
        "video",
        "verdict",
        "plausibility",
        "frames",
        "balls",
        "rollout_1",
        "rollout_5",
        "reliable",
        "scorable",
        "speed_ratio",
        "ranking_error",
    ),
    *("violations", "missing", "wrong_color", "extra", "collisions", "deepest_overlap", "reference_distance"),
)
_AVERAGED = (
    "plausibility",
    "rollout_1",
    "rollout_5",
    "penalised_1",
    "speed_ratio",
    "ranking_error",
    "reference_distance",
)
_INTERVAL_COLUMNS = {"": "value", "_low": "low", "_high": "high"}
_MOST_DETAILED_CLIPS, _MOST_VIOLATIONS = 10, 10


def outcome_row(outcome: Outcome) -> dict[str, Any]:
    """Every field of a clip's result, or its `video` and `error`."""
    if outcome.error is None:
        return outcome.value.row()
    name, path = outcome.item.name, outcome.item.path
    return {"video": name, "error": outcome.error.removeprefix(f"{path}: ").removeprefix(f"{name}: ")}


def flat_row(outcome: Outcome) -> dict[str, Any]:
    """The same for a CSV file, with the lists as sentences."""
    row = outcome_row(outcome)
    if outcome.error is None:
        violations = outcome.value.score.violations
        row |= {"violations": len(violations), "violation_list": "; ".join(map(str, violations))}
        for name, estimate in row.pop("laws").items():
            row |= {name + end: estimate and estimate[part] for end, part in _INTERVAL_COLUMNS.items()}
        row |= {name: "; ".join(row[name]) for name in ("assumed", "not_judged")} | {"error": None}
    return row


def text_report(scored: Sequence[Scored]) -> list[str]:
    """The verdicts, the table, what was assumed, and the violations."""
    lines = [
        f"{format_value(one.score.video)}: {line}"
        for one in scored[:_MOST_DETAILED_CLIPS]
        for line in _findings(one.score)[:1]
    ]
    lines += _findings(scored[0].score)[1:] if len(scored) == 1 else []
    lines += ["", *format_table(_table_rows(scored, as_text=True)).splitlines()]
    by_assumption = defaultdict(list)
    for one in scored:
        by_assumption[tuple(one.assumed)].append(format_value(one.score.video))
    for assumed, names in list(by_assumption.items())[:_MOST_DETAILED_CLIPS]:
        whose = "" if len(by_assumption) == 1 else f" for {names[0]}" + f" and {len(names) - 1} more" * (len(names) > 1)
        lines += ["", f"Assumed{whose}:", *(f"  {line}" for line in assumed)]
    faulty = [one.score for one in scored if one.score.violations]
    for result in faulty[:_MOST_DETAILED_CLIPS]:
        lines += ["", f"Violations in {format_value(result.video)}:"]
        lines += [f"  {violation}" for violation in result.violations[:_MOST_VIOLATIONS]]
        if len(result.violations) > _MOST_VIOLATIONS:
            lines.append(f"  and {len(result.violations) - _MOST_VIOLATIONS} more; --json lists them all")
    if max(len(by_assumption), len(faulty)) > _MOST_DETAILED_CLIPS:
        lines += ["", "--json, --csv and --report give the other clips' assumptions and violations."]
    return lines


def _findings(result: Score) -> list[str]:
    """The verdict; then what was not judged, and gravity beside the Earth's."""
    lines = [f"{result.verdict}, plausibility {result.plausibility:.2f}: {result.reason}"]
    lines += [f"  {note}" for note in result.not_judged if note not in result.reason]
    if gravity := result.laws.get("gravity_m_s2"):
        lines.append(
            "  gravity {:.3g} m/s^2 (95% interval {:.3g} to {:.3g}), against {} on Earth".format(
                *gravity, EARTH_GRAVITY
            )
        )
    return lines


def summary(scored: Sequence[Scored], failed: int) -> list[str]:
    """The means, and everything that limits their meaning."""
    scores, lines = [one.score for one in scored], []
    if len(scores) + failed > 1:
        lines.append(f"Scored {len(scores)} of {len(scores) + failed} clips, with scorer version {SCORER_VERSION}.")
    if failed and scores:
        lines.append(f"{failed} could not be scored, and {'is' if failed == 1 else 'are'} in no mean.")
    if len(scores) > 1:
        counts = Counter(result.verdict for result in scores)
        lines.append(", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(Verdict)) + ".")
        for name in _AVERAGED:
            values = [value for result in scores if (value := getattr(result, name)) is not None]
            if values:
                mean = mean_interval(values)
                interval = f" (95% interval {max(mean.low, 0):.4f} to {mean.high:.4f})" * (mean.n > 1)
                among = f", over the {mean.n} that have one" * (mean.n < len(scores))
                lines.append(f"Mean {name}: {mean.mean:.4f}{interval}{among}.")
        scorable, transitions = np.sum([(result.scorable, result.transitions) for result in scores], axis=0)
        lines.append(f"Scorable transitions: {scorable}/{transitions}.")
    if unreliable := [result for result in scores if not result.reliable]:
        subject = "the clip" if len(scores) == 1 else f"{len(unreliable)} of the clips"
        lines.append(
            f"Unreliable: in {subject}, under {RELIABLE_SHARE:.0%} of the transitions are scorable. "
            "Judge by plausibility or ranking_error, which charge for the rest, and not by the plain errors."
        )
    if uneven := sum(result.uneven_frames for result in scores):
        lines.append(f"{uneven} frames repeat or skip, as after a change of frame rate; they raise the errors.")
    if losses := [loss for result in scores if (loss := result.laws_energy_loss or 0) >= 0.01]:
        among = f", on average, in {len(losses)} of the clips" * (len(scores) > 1)
        lines.append(f"The laws themselves lose {np.mean(losses):.0%} of the energy{among}, and no error counts that.")
    if (kinds := len({one.laws for one in scored})) > 1:
        how = "fitted laws" if any(result.scene_origin == "fitted" for result in scores) else "laws"
        lines.append(
            f"The clips were scored under different {how} ({kinds} sets), so their errors cannot be compared; "
            "their plausibilities can. To share one scene, run 'physcorr scene TRUE_CLIP' and pass its file as --scene."
        )
    return lines


def comparison_report(theirs: TheirScores, rows: Sequence[Row]) -> list[str]:
    """How our scores agree with a user's own, and what was left out."""
    lines = [f"Against {theirs.path} (bias: ours less theirs, with its 95% interval; rank: Spearman's correlation):"]
    lines += format_table(theirs.agreements(rows)).splitlines()
    if (left_out := len(rows) - len(theirs.matched(rows))) or theirs.unmatched:
        lines.append(f"Left out: {left_out} of the clips, and {theirs.unmatched} of its rows, which have no partner.")
    return lines


def write_score_page(path: Path, outcomes: Sequence[Outcome], comparison: Sequence[Row]) -> None:
    """The page of a batch whose overlays have been written."""
    from .overlay import LEGEND
    from .page import Page, Showing, write_page

    scored = [outcome.value for outcome in outcomes if outcome.error is None]
    failed = [outcome_row(outcome) for outcome in outcomes if outcome.error is not None]
    showings = [
        Showing(
            one.score.video,
            {LEGEND: one.overlay},
            one.overlay.with_suffix(".png"),
            [
                *map(str.strip, _findings(one.score)),
                *map(str, one.score.violations),
                f"Assumed: {'; '.join(one.assumed)}.",
            ],
        )
        for one in scored
    ]
    tables: dict[str, Sequence[Row]] = {"Scores": _table_rows(scored, as_text=False), "Not scored": failed}
    tables["Against your scores"] = comparison
    findings = summary(scored, len(failed)) or [f"Scored with scorer version {SCORER_VERSION}."]
    write_page(path, Page("physcorr scores", findings, tables, showings))


def _table_rows(scored: Sequence[Scored], as_text: bool) -> list[Row]:
    rows = [vars(one.score) | {"violations": len(one.score.violations)} for one in scored]
    columns = [name for name in _COLUMNS if name != "reference_distance" or any(row[name] is not None for row in rows)]
    if as_text:
        rows = [row | {"scorable": f"{row['scorable']}/{row['transitions']}"} for row in rows]
    else:
        columns.insert(columns.index("scorable") + 1, "transitions")
    return [{name: row[name] for name in columns} for row in rows]
