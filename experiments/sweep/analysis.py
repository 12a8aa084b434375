"""What a sweep's runs show: each setting against its control, and a verdict that has not seen its own tuning."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...eval.statistics import MeanInterval, PairedDifference, mean_interval, paired_difference

RANKED = "ranking_error"  # the penalised rollout-1 error with the speed guard
_ENOUGH_CASES = 6  # from here on, a gain on every case is always detected
_SLOWER, _FEWER = 0.05, 0.02  # the drop in speed ratio, and in scorable share, that taints a lower error

Measures = dict[str, Any]  # a score's fields, with `valid`, `updates` and `seconds`


@dataclass(frozen=True)
class Pair:
    """A run and its control: the same case, noise, model and step count."""

    case: str
    run: Measures
    control: Measures


@dataclass(frozen=True)
class Comparison:
    """One setting's pairs. The case is the unit: a case's seeds are averaged before any interval is taken."""

    label: str
    pairs: Sequence[Pair]
    lacking: int = 0  # pairs that failed or have not run

    @property
    def cases(self) -> int:
        return len({pair.case for pair in self.pairs})

    def among(self, cases: Collection[str]) -> Comparison:
        return Comparison(self.label, [pair for pair in self.pairs if pair.case in cases], self.lacking)

    def by_case(self, measure: str) -> dict[str, np.ndarray]:
        """The run's and the control's mean of a measure, for each case in which both have one."""
        values = defaultdict(list)
        for pair in self.pairs:
            if None not in (both := (pair.run[measure], pair.control[measure])):
                values[pair.case].append(both)
        return {case: np.mean(seeds, axis=0) for case, seeds in values.items()}

    def measured(self, *measures: str) -> list[str]:
        """Those of these measures that some pair has. A clip with no ball in it has only the ranking error."""
        return [measure for measure in measures if self.by_case(measure)]

    def means(self, measure: str) -> tuple[float, float] | tuple[None, None]:
        """The run's and the control's."""
        values = list(self.by_case(measure).values())
        return tuple(np.mean(values, axis=0).tolist()) if values else (None, None)

    def interval(self, measure: str, of_control: bool = False) -> MeanInterval | None:
        values = [both[int(of_control)] for both in self.by_case(measure).values()]
        return mean_interval(values) if values else None

    def difference(self, measure: str = RANKED) -> PairedDifference:
        return paired_difference(*np.transpose(list(self.by_case(measure).values())))

    def finding(self, measure: str = RANKED) -> str:
        if self.cases < 2:
            return "no verdict"
        difference = self.difference(measure)
        return "no detectable difference" if not difference.detectable else "better" if difference.mean < 0 else "worse"

    def marks(self) -> list[str]:
        """The ways in which a lower error was bought."""
        if all(self.difference(measure).mean >= 0 for measure in self.measured("rollout_1", "rollout_5", RANKED)):
            return []
        marks = []
        speed, control_speed = self.means("speed_ratio")
        if speed is not None and control_speed is not None and speed < min(control_speed, 1) - _SLOWER:
            marks.append("wins by slowing balls")
        valid, control_valid = self.means("valid")
        if valid is not None and control_valid is not None and valid < control_valid - _FEWER:
            marks.append("wins by losing balls")
        return marks


@dataclass(frozen=True)
class Verdict:
    finding: str  # "better", "worse", "no detectable difference" or "no verdict"
    best: str | None  # the label of the setting that it is about
    lines: list[str]


def split_cases(cases: Sequence[str]) -> tuple[list[str], list[str]]:
    """The tuning cases and the held-out ones, by turns, so that adding cases moves none to the other side."""
    return list(cases[0::2]), list(cases[1::2])


def judge(comparisons: Sequence[Comparison], cases: Sequence[str]) -> Verdict:
    """Choose the best setting on the tuning cases, and test it against its control on the held-out ones alone."""
    if not comparisons:
        return _none("the sweep holds only its control")
    if len(cases) == 1:
        return _none("one case decides nothing, because neighbouring settings scatter as widely as their gains")
    if len(comparisons) == 1:
        return _confirm(comparisons[0], "cases", [])
    tuning, held_out = split_cases(cases)
    if len(held_out) < 2:
        return _none("choosing among settings takes at least 4 cases, half to choose on and half to confirm on")
    # A setting that fails on the hard cases would look good on the rest.
    fewest = min(comparison.lacking for comparison in comparisons)
    candidates = [each for each in comparisons if each.lacking == fewest and each.among(tuning).pairs]
    if not candidates:
        return _none("no tuning case has a result yet")
    shared = set.intersection(*({pair.case for pair in each.among(tuning).pairs} for each in candidates)) or tuning
    best = min(candidates, key=lambda each: each.among(shared).means(RANKED)[0] or 0.0)
    lines = [f"Best of {len(candidates)} settings on the {len(shared)} tuning cases: {best.label}."]
    if passed_over := len(comparisons) - len(candidates):
        lines.append(f"{passed_over} more could not be chosen, because they lack results that the others have.")
    return _confirm(best.among(held_out), "held-out cases", lines)


def describe_difference(comparison: Comparison, measure: str) -> str:
    (run, control), change = comparison.means(measure), comparison.difference(measure)
    return (
        f"{measure} {run:.4f} against {control:.4f}: a difference of {change.mean:+.4f} "
        f"(95% interval {change.low:+.4f} to {change.high:+.4f}), lower in {change.wins} of {change.n}"
    )


def _none(reason: str) -> Verdict:
    return Verdict("no verdict", None, [f"No verdict: {reason}."])


def _confirm(chosen: Comparison, which: str, lines: list[str]) -> Verdict:
    if chosen.cases < 2:
        return _none(f"fewer than two {which} have results")
    finding, marks = chosen.finding(), "".join(f"; it {mark}" for mark in chosen.marks())
    claim = f"{finding} between {chosen.label} and" if finding.startswith("no") else f"{chosen.label} is {finding} than"
    lines.append(f"Verdict, on {chosen.cases} {which}: {claim} its control{marks}.")
    lines += [
        f"{describe_difference(chosen, measure)}." for measure in chosen.measured(RANKED, "rollout_1", "rollout_5")
    ]
    valid, speed = chosen.means("valid"), chosen.means("speed_ratio")
    speeds = "" if speed[0] is None else "; speed ratio {:.3f} against {:.3f}".format(*speed)
    lines.append("Scorable {:.1%} against {:.1%}".format(*valid) + f"{speeds}.")
    if finding.startswith("no") and chosen.cases < _ENOUGH_CASES:
        lines.append(f"With under {_ENOUGH_CASES} {which}, even a large difference can go undetected; add cases.")
    if chosen.lacking:
        lines.append(f"{chosen.lacking} of this setting's pairs failed or have not run, and are in no mean.")
    return Verdict(finding, chosen.label, lines)
