"""A sweep's throughput on one worker and two, the time to resume a finished one, and how often it sees a false effect.

python benchmarks/sweep.py [workers] [resume] [chance] [--cases N]

Times are of the whole command, loading included. `workers` needs two idle cores.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from physcorr.experiments.sweep import Sweep, read_results
from physcorr.experiments.sweep.analysis import Comparison, Pair, judge
from physcorr.experiments.sweep.plan import make_plan

FIRST_CASE = 10_000
TRIALS = 2000


def timed_sweep(out, workers, *assignments):
    command = [sys.executable, "-m", "physcorr.cli", "sweep", "--out", out, "--workers", str(workers), "--set"]
    started = time.perf_counter()
    subprocess.run([*command, f"first_case={FIRST_CASE}", *assignments], check=True, capture_output=True)
    return time.perf_counter() - started


def workers(folder, args):
    grid = ("method=trajectory", f"cases={args.cases}")
    timed_sweep(folder / "warm", 1, "cases=1", "steps=2")  # compiles
    seconds = {count: timed_sweep(folder / str(count), count, *grid) for count in (1, 2)}
    clips = {count: [cell["sha256"] for cell in read_results(folder / str(count)).cells.values()] for count in seconds}
    rates = {count: steady_rate(folder / str(count)) for count in seconds}
    print("| workers | runs | seconds | throughput | once loaded | same clips |\n|---|---|---|---|---|---|")
    for count, spent in seconds.items():
        ratios = f"{seconds[1] / spent:.2f}x | {rates[count] / rates[1]:.2f}x"
        print(f"| {count} | {len(clips[count])} | {spent:.1f} | {ratios} | {clips[count] == clips[1]} |")


def steady_rate(out):
    """Runs a second, from the filing of the plan, which follows the loading, to that of the last run."""
    ends = [file.stat().st_mtime for file in out.glob("cells/*/result.json")]
    return len(ends) / (max(ends) - (out / "sweep.json").stat().st_mtime)


def resume(folder, args):
    """Resuming reads every cell's record whatever it says, so copies of one real cell stand in for the rest."""
    caps, cases = list(range(1, 10)), 100
    timed_sweep(folder / "one", 1, "cap=1", "cases=1")
    real = max((folder / "one/cells").glob("*/result.json"), key=lambda file: file.stat().st_size).parent
    cells = make_plan(Sweep({"cap": caps}, cases=cases, first_case=FIRST_CASE), {}).cells
    for cell in cells:
        shutil.copytree(real, folder / "all/cells" / cell.key)
    times = [timed_sweep(folder / "all", 2, f"cap={','.join(map(str, caps))}", f"cases={cases}") for _ in range(3)]
    print(f"| finished cells | seconds to resume, slowest of 3 |\n|---|---|\n| {len(cells)} | {max(times):.2f} |")


def chance(folder, args):
    """Equal settings under different noise: each case has its own difficulty, and one run in ten loses a ball."""
    rng = np.random.default_rng(FIRST_CASE)
    print("| settings | cases | no detectable difference | 95% interval |\n|---|---|---|---|")
    for settings, cases in ((1, 4), (1, 6), (1, 16), (8, 16)):
        names, quiet = list(map(str, range(cases))), 0
        for _ in range(TRIALS):
            shape = (settings + 1, cases)
            errors = rng.lognormal(-1, 0.4, cases) * rng.lognormal(0, 0.6, shape)
            controls, *arms = errors + (rng.random(shape) < 0.1) * rng.uniform(0, 5, shape)
            comparisons = [
                Comparison(
                    str(number), list(map(Pair, names, map(measures, arm), map(measures, controls), strict=True))
                )
                for number, arm in enumerate(arms)
            ]
            quiet += judge(comparisons, names).finding == "no detectable difference"
        low, high = binomtest(quiet, TRIALS).proportion_ci()
        print(f"| {settings} | {cases} | {quiet / TRIALS:.1%} of {TRIALS} | {low:.1%} to {high:.1%} |")


def measures(error):
    return {"ranking_error": error, "rollout_1": error, "rollout_5": error, "speed_ratio": 1.0, "valid": 1.0}


if __name__ == "__main__":
    parts = {"workers": workers, "resume": resume, "chance": chance}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--cases", type=int, default=28, help="for `workers`")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch), arguments)
        print(flush=True)
