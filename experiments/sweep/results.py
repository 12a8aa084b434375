"""A sweep's folder, read back: tidy rows, each setting against its control, and the verdict."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...report.tables import Row
from ...runs.store import Store
from .analysis import RANKED, Comparison, Measures, Pair, Verdict, describe_difference, judge, split_cases
from .grid import swept_keys
from .plan import FOLDER_FORMAT
from .values import value_text

PLAN, CELLS, TABLE, PAGE = "sweep.json", "cells", "results.csv", "index.html"
_PLAN_KEYS = {"versions", "model", "loras", "cases", "settings", "pairs", "large_files"}
_NOT_TABLED = "video", "violations", "not_judged", "laws"  # each cell's own record has them
_PAIRED = (RANKED, "rollout_1", "rollout_5", "scorable", "speed_ratio")


@dataclass(frozen=True)
class SweepResults:
    """What a folder holds of its sweep, finished or not."""

    folder: Path
    plan: dict[str, Any]
    cells: dict[str, dict[str, Any]]  # the finished ones, by key
    failures: dict[str, str]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """One for each setting, over all its cases."""
        found: list[list[Pair | None]] = [[] for _ in self.plan["settings"]]
        for pair in self.plan["pairs"]:
            run, control = self._measures(pair["run"]), self._measures(pair["control"])
            found[pair["setting"]].append(Pair(pair["case"], run, control) if run and control else None)
        return [
            Comparison(setting["label"], list(filter(None, pairs)), pairs.count(None))
            for setting, pairs in zip(self.plan["settings"], found, strict=True)
        ]

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self._contenders, list(self.plan["cases"]))

    @cached_property
    def splits(self) -> dict[str, str]:
        """Whether each case is for tuning, or held out. With nothing to choose among, all are held out."""
        cases = list(self.plan["cases"])
        tuning = split_cases(cases)[0] if len(self._contenders) > 1 else []
        return dict.fromkeys(cases, "held-out") | dict.fromkeys(tuning, "tuning")

    @cached_property
    def _contenders(self) -> list[Comparison]:
        """The settings that are not their own control."""
        numbers = {pair["setting"] for pair in self.plan["pairs"] if pair["run"] != pair["control"]}
        return [self.comparisons[number] for number in sorted(numbers)]

    @cached_property
    def swept(self) -> list[str]:
        return swept_keys([setting["values"] for setting in self.plan["settings"]])

    @cached_property
    def controls(self) -> list[Comparison]:
        """Each kind of control (by step count, LoRA, prompt and so on), paired with the first kind."""
        kinds: dict[str, dict[tuple, Measures | None]] = {}
        for pair in self.plan["pairs"]:
            kind = kinds.setdefault(self.control_label(pair["setting"]), {})
            kind[pair["case"], pair["seed"]] = self._measures(pair["control"])
        first = next(iter(kinds.values()))
        return [
            Comparison(label, [Pair(at[0], own, base) for at, own in kind.items() if own and (base := first[at])])
            for label, kind in kinds.items()
        ]

    def control_label(self, setting: int) -> str:
        values = self.plan["settings"][setting]["control"]
        keys = [key for key in self.swept if values.get(key) is not None]
        return " ".join(["control", *(f"{key}={value_text(values[key])}" for key in keys)])

    def table(self) -> list[Row]:
        """A row for each control and each setting, over all cases. `change` is in the ranking error."""
        return [_summary(each, paired=False) for each in self.controls] + [*map(_summary, self.comparisons)]

    def findings(self) -> list[str]:
        """The verdict, then whatever else a reader must know."""
        lines, first = list(self.verdict.lines), self.controls[0].label
        for other in self.controls[1:]:
            if other.cases > 1:
                change = describe_difference(other, RANKED)
                lines.append(f"Unguided, {other.label} against {first}: {other.finding()}; {change}.")
        keys = run_keys(self.plan)
        if self.failures:
            lines.append(
                f"{len(self.failures)} of {len(keys)} runs failed, and are in no mean. The next sweep retries them."
            )
        if waiting := len(keys) - len(self.cells) - len(self.failures):
            lines.append(f"Unfinished: {waiting} of {len(keys)} runs are still to do. The same sweep command resumes.")
        if empty := sum("unscored" in cell["score"] for cell in self.cells.values()):
            lines.append(f"{empty} clips have no ball to follow: they get the worst {RANKED}, and no rollout error.")
        if len({cell["device"] for cell in self.cells.values()}) > 1:
            lines.append(
                "The runs were made on different kinds of device, so a run and its control may round differently."
            )
        idle, unequal = self.idle_runs()
        if unequal:
            lines.append(f"FAULT: {unequal} of {idle} runs that applied no update differ from their controls.")
        elif idle:
            lines.append(f"{idle} runs applied no update, and each is identical to its control.")
        return lines

    def idle_runs(self) -> tuple[int, int]:
        """How many guided runs applied no update, and how many of those differ from their controls all the same."""
        differs = [
            run["sha256"] != control["sha256"]
            for pair in self.plan["pairs"]
            if (run := self.cells.get(pair["run"])) and (control := self.cells.get(pair["control"]))
            if run["updates"] == 0 and run["settings"]["method"] not in ("none", "best-of-n")
        ]
        return len(differs), sum(differs)

    def rows(self) -> list[Row]:
        """Tidy results: a row for each case, seed and setting, with its control's scores and every input's hash."""
        plan, rows = self.plan, []
        keys = dict.fromkeys(key for setting in plan["settings"] for key in setting["values"])
        for pair in plan["pairs"]:
            setting = plan["settings"][pair["setting"]]
            run, control = self.cells.get(pair["run"], {}), self.cells.get(pair["control"], {})
            error = self.failures.get(pair["run"]) or self.failures.get(pair["control"])
            row = {"case": pair["case"], "split": self.splits[pair["case"]]}
            row |= {"seed": pair["seed"], "noise_seed": pair["noise_seed"], "setting": setting["label"]}
            row |= keys | setting["values"]
            row |= {"status": "failed" if error else "done" if run and control else "waiting", "error": error}
            row |= {name: value for name, value in run.get("score", {}).items() if name not in _NOT_TABLED}
            row |= {f"control_{name}": control.get("score", {}).get(name) for name in _PAIRED}
            row |= {name: run.get(name) for name in ("updates", "denoiser_calls", "seconds")}
            for prefix, arm, cell in (("", "run", run), ("control_", "control", control)):
                row[f"{prefix}clip"] = f"{CELLS}/{pair[arm]}/clip.mp4" if cell else None
                row[f"{prefix}clip_sha256"] = cell.get("sha256")
            row |= {"input_sha256": plan["cases"][pair["case"]], "model_sha256": plan["model"]["sha256"]}
            rows.append(row | {"lora_sha256": plan["loras"].get(setting["values"]["lora"])})
        return list(rows)

    def _measures(self, key: str) -> Measures | None:
        if (cell := self.cells.get(key)) is None:
            return None
        valid = cell["score"]["scorable"] / max(cell["score"]["transitions"], 1)
        return cell["score"] | {"valid": valid, "updates": cell["updates"], "seconds": cell["seconds"]}


def run_keys(plan: dict[str, Any]) -> set[str]:
    """Of every run and control."""
    return {pair[arm] for pair in plan["pairs"] for arm in ("control", "run")}


def read_plan(folder: Path) -> dict[str, Any]:
    try:
        plan = json.loads((folder / PLAN).read_bytes())
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} has no {PLAN}; give the folder that 'physcorr sweep' wrote") from None
    except ValueError:
        plan = None
    if not isinstance(plan, dict) or plan.get("format") != FOLDER_FORMAT or not plan.keys() >= _PLAN_KEYS:
        raise InputError(f"{folder / PLAN} is not a sweep's record of format {FOLDER_FORMAT}; choose another folder")
    return plan


def read_results(folder: str | os.PathLike) -> SweepResults:
    """The results in a sweep's folder, which may still be filling."""
    folder = Path(folder)
    plan, store = read_plan(folder), Store(folder / CELLS)
    keys = run_keys(plan)
    cells = {key: result for key in sorted(keys) if (result := store.result(key))}
    failures = {key: error for key in sorted(keys - cells.keys()) if (error := store.failure(key))}
    return SweepResults(folder, plan, cells, failures)


def _summary(comparison: Comparison, paired: bool = True) -> Row:
    row: dict[str, Any] = {"setting": comparison.label, "cases": comparison.cases}
    row |= {name: comparison.means(name)[0] for name in ("rollout_1", "rollout_5", "valid", "speed_ratio", RANKED)}
    row |= dict.fromkeys(("change", "low", "high", "wins", "finding"))
    if paired and comparison.pairs:
        change = comparison.difference()
        row |= {"change": change.mean, "low": change.low, "high": change.high, "wins": f"{change.wins}/{change.n}"}
        lacking = [f"{comparison.lacking} pairs lacking"] * bool(comparison.lacking)
        row["finding"] = "; ".join([comparison.finding(), *comparison.marks(), *lacking])
    return row | {"seconds": comparison.means("seconds")[0]}
