"""PhysicsRM on true billiards clips and copies with planted faults: ranking, a fit, and distillation."""

import argparse
from pathlib import Path

import numpy as np

from physcorr.cli import main
from physcorr.dpo.reward import Candidate, LanguageJudge, PhysicsRM, RolloutJudge, VideoLanguageModel
from physcorr.dpo.reward.faults import FAULTS, write_planted
from physcorr.report import write_csv

FIRST_SEED = 10000
TEACHER, STUDENT = (f"HuggingFaceTB/SmolVLM2-{size}-Video-Instruct" for size in ("500M", "256M"))


def planted(out, cases):
    return [write_planted(out / "clips" / f"seed-{seed}", seed) for seed in range(FIRST_SEED, FIRST_SEED + cases)]


def rank(out, cases):
    """The share of pairs in which the true clip has the strictly higher PhyScore."""
    cache = out / "cache"
    rewards = {
        "default": (PhysicsRM(cache=cache), cases),
        "default, `--scene billiards`": (PhysicsRM(RolloutJudge("billiards"), cache=cache), cases),
        "`--ungraded`": (PhysicsRM(graded=False, cache=cache), cases),
        "`--form subject`": (PhysicsRM(form="subject", cache=cache), cases // 10),
        "language judge, mechanics": (
            PhysicsRM(LanguageJudge(VideoLanguageModel(STUDENT, 8, 128)), form="ties", cache=cache, batch=1),
            cases // 25,
        ),
    }
    candidates = [Candidate(path) for files in planted(out, cases) for path in files]
    print("| reward | pairs |", " | ".join(FAULTS), "| all |\n|" + "---|" * (len(FAULTS) + 3))
    for name, (reward, count) in rewards.items():
        scores = np.reshape([each.physcore for each in reward(candidates[: count * (len(FAULTS) + 1)])], (count, -1))
        wins = scores[:, :1] > scores[:, 1:]
        print(f"| {name} | {wins.size} |", *(f"{share:.1%} |" for share in (*wins.mean(0), wins.mean())), flush=True)


def fit(out, cases):
    """Synthetic ratings: 1 for a true clip, falling to 0 with the severity of the planted fault."""
    rows = [
        {"video": path.relative_to(out), "group": path.parent.name, "rating": 1 - severity}
        for files in planted(out, cases // 10)
        for path, severity in files.items()
    ]
    write_csv(out / "synthetic-ratings.csv", rows)
    main(["reward", "fit", str(out / "synthetic-ratings.csv"), "--cache", str(out / "cache")])


def distill(out, cases):
    clips = [str(path) for files in planted(out, cases // 25) for path in files]
    options = f"--teacher {TEACHER} --student {STUDENT} --judge-frames 4 --judge-pixels 128 --student-pixels 64"
    options += " --steps 60 --batch 2 --learning-rate 3e-4 --overwrite"
    main(["reward", "distill", *clips, *options.split(), "--out", str(out / "judge")])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rank, fit, distill)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--cases", type=int, default=100, help="the slower rewards take a share of them")
    parser.add_argument("--out", type=Path, default=Path("physcorr-out/reward-benchmark"))
    args = parser.parse_args()
    parts[args.part](args.out, args.cases)
