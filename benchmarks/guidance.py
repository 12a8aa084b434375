"""Every guidance method beside its control, on fresh cases, scored from saved MP4s.

    python benchmarks/guidance.py [fast] [best] [slow] [steps] [degraded] [--cases N] [--slow-cases N]

Times are CPU seconds on one thread. The methods of one case run one after another, so that they meet the same machine.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from physcorr import InputError, Simulation, score
from physcorr.eval import reference_distances
from physcorr.eval.statistics import mean_interval, paired_difference
from physcorr.experiments import CONTROL, Generation, clip_case, generate, save_and_track, simulated_case
from physcorr.guidance import Method, Trace
from physcorr.models import Sampling, load_model, to_frames, to_video
from physcorr.report import format_table, write_csv
from physcorr.sim import CLIP_FRAMES, billiards_path
from physcorr.video import write_video

TRAJECTORY = Method.choose("trajectory")
SLOW = {
    "smallest-error": Method.choose("smallest-error", {"cap": 50, "final_strength": 0.1}),
    "pilot": Method.choose("largest-error"),
    "oracle": Method.choose("oracle"),
}
STEP_COUNTS = (10, 20, 100, 200)
CONTEXT_NOISE, CONTEXT_CRF = 20, 38  # grey levels; x264's default is 23
WRONG_RESTITUTION = 0.9


class Bench:
    def __init__(self, scratch: Path) -> None:
        self.adapter, self.scratch = load_model(), scratch
        self.rows: dict[str, list[dict]] = defaultdict(list)
        generate(self.adapter, [self.case(0)], TRAJECTORY, Sampling(10))  # loads compiled code before any timing

    def case(self, seed):
        return simulated_case(seed, self.adapter, CLIP_FRAMES)

    def run(self, label, method, case, steps=50, control="control"):
        started = time.process_time()
        (generation,) = generate(self.adapter, [case], method, Sampling(steps))
        self.record(label, replace(generation, seconds=time.process_time() - started), case, control)

    def record(self, label, generation, case, control="control"):
        sim: Simulation = save_and_track(generation, case, self.scratch / "clip.mp4")
        distances = reference_distances(sim, billiards_path(case.seed)[0])
        row = {"label": label, "seed": case.seed, "control": control, "seconds": generation.seconds}
        row |= {"calls": generation.trace.denoiser_calls, "audit": generation.trace.audit()}
        row |= {f"+{ahead}": distances[case.scene.context - 1 + ahead] for ahead in (5, 10, 20)}
        self.rows[label].append(score(sim).to_dict() | row)

    def beside_control(self, methods, seed):
        if not any(row["seed"] == seed for row in self.rows["control"]):
            self.run("control", CONTROL, self.case(seed))
        for label, method in methods.items():
            self.run(label, method, self.case(seed))

    def slow(self, seed):
        self.beside_control(SLOW, seed)

    def best(self, seed):
        self.beside_control({"best-of-8": Method.choose("best-of-n")}, seed)

    def fast(self, seed):
        self.beside_control({"trajectory": TRAJECTORY}, seed)
        case = self.case(seed)
        floor = to_frames(self.adapter.decode(self.adapter.encode(to_video(case.truth))))[0]
        self.record("floor", Generation(floor, Trace(), 0.0), case)

    def steps(self, seed):
        for steps in STEP_COUNTS:
            control = f"control, {steps} steps"
            self.run(control, CONTROL, self.case(seed), steps, control)
            self.run(f"trajectory, {steps} steps", TRAJECTORY, self.case(seed), steps, control)

    def degraded(self, seed):
        case = self.case(seed)
        noise = np.random.default_rng(seed).normal(0, CONTEXT_NOISE, case.truth.shape)
        path = self.scratch / "worn.mp4"
        write_video(path, (case.truth + noise).clip(0, 255).round().astype(np.uint8), case.scene.fps, crf=CONTEXT_CRF)
        try:
            worn, control = clip_case(path, seed, self.adapter), "control, worn context"
        except InputError as error:
            print(f"seed {seed} is left out of the worn rows: {error}")
        else:
            self.run(control, CONTROL, worn, control=control)
            self.run("trajectory, worn context", TRAJECTORY, worn, control=control)

        # Only the guide's simulator is wrong: the clip is still scored under the true laws.
        laws = replace(case.scene.laws, restitution=WRONG_RESTITUTION, wall_restitution=WRONG_RESTITUTION)
        misled = replace(case, context=case.context.under(replace(case.scene, laws=laws)))
        self.beside_control({}, seed)
        self.run("trajectory, wrong restitution", TRAJECTORY, misled)


def column(rows, key):
    return np.array([row[key] for row in rows], float)


def with_interval(estimate, digits=4):
    return f"{estimate.mean:.{digits}f} ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"


def print_tables(results):
    levels, changes = [], []
    for label, rows in results.items():
        by_seed = {row["seed"]: row for row in results[rows[0]["control"]]}
        controls = [by_seed[row["seed"]] for row in rows]
        levels.append(
            {"": label, "cases": len(rows)}
            | {key: with_interval(mean_interval(column(rows, key))) for key in ("rollout_1", "rollout_5")}
            | {"scorable": f"{column(rows, 'scorable').sum() / column(rows, 'transitions').sum():.2%}"}
            | {"speed_ratio": with_interval(mean_interval(column(rows, "speed_ratio")), 3)}
            | {"calls": round(column(rows, "calls").mean()), "seconds": f"{column(rows, 'seconds').mean():.2f}"}
            | {"time ratio": f"{column(rows, 'seconds').sum() / column(controls, 'seconds').sum():.2f}"}
            | {f"truth {key}": f"{column(rows, key).mean():.3f}" for key in ("+5", "+10", "+20")}
        )
        if label != rows[0]["control"]:
            change = {"": label}
            for key in ("rollout_1", "rollout_5"):
                difference = paired_difference(column(rows, key), column(controls, key))
                change[f"{key} less control's"] = with_interval(difference)
                change[f"{key} factor"] = f"{column(controls, key).mean() / column(rows, key).mean():.2f}"
                change[f"{key} wins"] = f"{difference.wins}/{difference.n}"
            changes.append(change)
    print(format_table(levels), format_table(changes), sep="\n\n")
    for label, rows in results.items():
        if audits := [row["audit"] for row in rows if row["audit"]["audited"]]:
            share = np.average(column(audits, "improved"), weights=column(audits, "audited"))
            updates = column(audits, "audited").sum()
            print(f"{label}: the source's own error fell after {share:.1%} of {updates:.0f} updates")


def main():
    parts = ["fast", "best", "slow", "steps", "degraded"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=parts, help=f"any of {', '.join(parts)} (all)")
    parser.add_argument("--cases", type=int, default=64)
    parser.add_argument("--slow-cases", type=int, default=10, help="for smallest-error, the pilot and the oracle")
    parser.add_argument("--step-cases", type=int, default=8, help="for the other step counts")
    parser.add_argument("--seed", type=int, default=10_000, help="of the first case; tuning uses seeds below 1000")
    parser.add_argument("--csv", type=Path, help="also write a row for each clip")
    args = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        for part in args.parts:
            cases = min(args.cases, {"slow": args.slow_cases, "steps": args.step_cases}.get(part, args.cases))
            for index in tqdm(range(cases), part):
                getattr(bench, part)(args.seed + index)
            if args.csv:  # after each part, so that a stopped run keeps the finished ones
                write_csv(args.csv, [row for rows in bench.rows.values() for row in rows])
    print_tables(bench.rows)


if __name__ == "__main__":
    main()
