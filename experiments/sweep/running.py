"""Run whatever a sweep's folder still lacks."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...report import write_csv
from ...runs import Executor, write_json
from ...runs.store import Store, hash_value
from ..pinned import Memo
from .estimate import Pace, duration_text
from .plan import Cell, make_plan
from .results import CELLS, PAGE, PLAN, TABLE, SweepResults, read_plan, read_results, run_keys
from .spec import Sweep


def run_sweep(
    sweep: Sweep,
    out: str | os.PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
) -> SweepResults | None:
    """Run every cell that `out` does not hold yet, failed ones too, and return all the results.

    The run count, a time estimate and progress go to stderr. `dry_run` stops after the estimate, and returns None.
    """
    out = Path(out).absolute()
    store, ours = Store(out / CELLS), (out / PLAN).exists()
    if not ours and ((out / TABLE).exists() or (out / PAGE).exists()):
        raise InputError(f"{out} holds results that are not a sweep's; choose another --out")
    memo = read_plan(out)["large_files"] if ours else {}
    plan = make_plan(sweep, memo)
    with nullcontext() if dry_run else store.claimed():
        made_on = {cell.key: result["device"] for cell in plan.cells if (result := store.result(cell.key))}
        pending = [cell for cell in plan.cells if cell.key not in made_on]
        controls = sum(cell.setting.method.name == "none" for cell in plan.cells)
        _say(
            f"{len(plan.cells)} runs: {len(sweep.settings)} settings x {len(plan.record['cases'])} cases x "
            f"{len(sweep.seeds)} seeds, with {controls} controls. {len(plan.cells) - len(pending)} are done."
        )
        with plan.cells[0].model.executor(len(pending), workers, scheduler) as executor:
            if pending:
                _rehearse_all(executor, pending, memo, set(made_on.values()))
            if dry_run:
                return None
            _replace_plan(out, plan.record | {"large_files": memo}, stale=bool(pending))
            for outcome in executor.run(partial(_run_cell, store, memo), pending, unit="run"):
                if outcome.error is not None and store.result(outcome.item.key) is None:
                    store.record_failure(outcome.item.key, outcome.error)
        results = read_results(out)
        write_csv(out / TABLE, results.rows())
    return results


def _replace_plan(out: Path, record: dict[str, Any], stale: bool) -> None:
    """File the new plan, keep the rows of an earlier one that it does not cover, and drop an outdated page."""
    if (out / PLAN).exists() and (earlier := read_plan(out))["pairs"] != record["pairs"]:
        stale = True
        if not run_keys(earlier) <= run_keys(record) and (results := read_results(out)).cells:
            kept = out / f"earlier-{hash_value(earlier['pairs'])[:8]}.csv"
            write_csv(kept, results.rows())
            _say(f"This sweep leaves out runs that the folder's last one had; that one's results are in {kept}.")
    if stale:
        (out / PAGE).unlink(missing_ok=True)
    write_json(out / PLAN, record)


def _rehearse_all(executor: Executor, cells: Sequence[Cell], memo: Memo, earlier_devices: set[str]) -> None:
    """Try every kind of control, and every clip, before the first sample. Each worker gets a share, and loads now."""
    kinds = {tuple(cell.setting.shared.items()): cell for cell in cells}.values()
    by_lora = [list(group) for _, group in groupby(kinds, lambda cell: cell.model)]
    clips = list({cell.case.clip: cell for cell in cells if cell.model == cells[0].model}.values())
    shares = [clips[start :: executor.workers] + by_lora[0] for start in range(executor.workers)]
    paces = []
    for outcome in executor.run(partial(_rehearse, memo), [*by_lora[1:], *shares], unit=None):
        if outcome.error is not None:
            raise InputError(outcome.error)
        paces.append(outcome.value)
    pace = min(paces, key=lambda pace: pace.step)
    if earlier_devices and earlier_devices.isdisjoint(pace.device for pace in paces):
        raise InputError(
            f"this sweep's finished runs were made on {min(earlier_devices)}, and would not match new ones on "
            f"{pace.device}; resume with --device {min(earlier_devices)}, or choose another --out"
        )
    seconds = [pace.seconds(cell.setting) for cell in cells]
    total = duration_text(max(sum(seconds) / executor.workers, *seconds))
    _say(f"{len(cells)} to run, on {executor.workers} worker{'s' * (executor.workers > 1)}: about {total}.")


# These two import the worker where they run, which keeps torch out of a process that only directs others.
def _rehearse(memo: Memo, cells: Sequence[Cell]) -> Pace:
    from .worker import rehearse

    return rehearse(cells, memo)


def _run_cell(store: Store, memo: Memo, cell: Cell) -> None:
    from .worker import run_cell

    if store.result(cell.key) is None:  # a worker that died on it, or outlived a killed sweep, may have filed it
        run_cell(cell, store, memo)


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
