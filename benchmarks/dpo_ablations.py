"""PhyDPO's parts, one at a time, on the built-in model: one small set of pairs, one round, and the same fresh cases."""

import argparse
from dataclasses import replace
from pathlib import Path

from physcorr.dpo.evaluation import evaluate
from physcorr.dpo.generator import Generator
from physcorr.dpo.reward import RewardSettings
from physcorr.dpo.rounds import Tuning
from physcorr.dpo.settings import Draws, Recipe, Training, Weighting
from physcorr.dpo.sources import hardest_mixed, simulated_sources
from physcorr.dpo.trainer import train

PAIRS, FIRST_FRESH = 36, 10000
DRAWS = Draws(pair_steps=20)
PAPER = Training(train_steps=100, validation_cases=0)
QUICK = Training(train_steps=80, batch=2, learning_rate=3e-4, levels=(0.55, 0.92), validation_cases=0)
REWARD = RewardSettings("rollout")
ROWS = {
    "alpha 1": (REWARD, Recipe(draws=DRAWS, training=QUICK)),
    **{
        f"alpha {alpha}": (REWARD, Recipe(draws=DRAWS, weighting=Weighting(alpha), training=QUICK))
        for alpha in (0, 0.5, 2)
    },
    "supervised on the winners": (REWARD, Recipe(draws=DRAWS, training=replace(QUICK, objective="winners"))),
    "the paper's settings": (REWARD, Recipe(draws=DRAWS, training=PAPER)),
    "subject only": (replace(REWARD, form="subject", subject_pairs=1), Recipe(draws=DRAWS, training=QUICK)),
    "guided winners": (REWARD, Recipe(draws=replace(DRAWS, samples=1, guided=True), training=QUICK)),
}


def main(out, cases):
    sources, fresh = (
        hardest_mixed(simulated_sources(1_000_000, 3 * PAIRS), PAIRS),
        simulated_sources(FIRST_FRESH, cases),
    )
    print("| | rollout-5 | change | 95% interval | valid | speed ratio |\n|---|---|---|---|---|---|")
    for number, (name, (reward, recipe)) in enumerate(ROWS.items()):
        # Each row replaces the list of pairs and the comparison; their clips are sampled once.
        pairs = Tuning(Generator(), reward, recipe, workers=1, overwrite=True).sampled_pairs(sources, out / "pairs")
        train(pairs, recipe.training, out / name)
        tuned = Generator(lora=str(out / name / "lora"))
        table = {row["measure"]: row for row in evaluate(tuned, REWARD, fresh, out / "fresh", 1, overwrite=True).table}
        error, valid, speed = table["rollout_5"], table["valid"], table["speed_ratio"]
        if number == 0:
            print(f"| base | {error['before']:.3f} | | | {valid['before']:.1%} | {speed['before']:.2f} |")
        interval = f"{error['low'] / error['before']:+.1%} to {error['high'] / error['before']:+.1%}"
        cells = [name, f"{error['after']:.3f}", error["relative"], interval, f"{valid['after']:.1%}"]
        print("|", " | ".join(cells), f"| {speed['after']:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=32)
    parser.add_argument("--out", type=Path, default=Path("physcorr-out/dpo-ablations"))
    main(**vars(parser.parse_args()))
