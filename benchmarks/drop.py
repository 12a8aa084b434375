"""The drop model, unguided: how much of its motion can be scored, how lawful that is, and what a clip costs.

    python benchmarks/drop.py --model DIR [--cases N] [--seed S] [--steps K] [--workers N]

Every clip is saved as an MP4 and scored with no scene, as `physcorr score` does. A clip that the scorer refuses counts
as 0% scorable. The true clips, and the same through the autoencoder, show what the scorer and the latent allow.
"""

import argparse
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import torch

from physcorr import InputError, score
from physcorr.eval.statistics import mean_interval
from physcorr.experiments.generation import starting_noise
from physcorr.experiments.pinned import one_thread
from physcorr.models import load_model, to_frames, to_video
from physcorr.models.drop.world import FPS, drop_clip
from physcorr.report import format_table
from physcorr.runs import Executor
from physcorr.video import write_video

CONTEXTS = {"no context": 0, "one frame": 1, "five frames": 5}


def scored(frames):
    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder, "clip.mp4"), frames, FPS)
        try:
            result = score(path).to_dict()
        except InputError:
            return {"scorable": 0.0, "lawful": 0.0, "broken": 0.0}
    verdicts = {name: 100.0 * (result["verdict"] == name) for name in ("lawful", "broken")}
    return result | verdicts | {"scorable": 100 * result["scorable"] / max(result["transitions"], 1)}


@torch.no_grad()
def case_rows(model, steps, seed):
    adapter, truth = load_model(model), drop_clip(seed).frames
    sampling, rows = adapter.sampling(steps=steps), {"true clip": scored(truth)}
    noise = starting_noise(seed, adapter.noise_shape(sampling))[None]
    with one_thread():
        coded = to_frames(adapter.decode(adapter.encode(to_video(truth))))[0]
        psnr = 10 * np.log10(255**2 / np.square(coded - truth.astype(float)).mean())
        rows["autoencoded"] = scored(coded) | {"psnr": psnr}
        for label, known in CONTEXTS.items():
            started = time.process_time()
            frames = adapter.sample(truth[None, :known], noise, sampling)[0]
            rows[label] = {"seconds": time.process_time() - started} | scored(frames)
    return rows


def summary(label, rows):
    def interval(name, digits):
        values = [row[name] for row in rows if row.get(name) is not None]
        found = mean_interval(values) if len(values) > 1 else None
        return "{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(digits, found.mean, found.low, found.high) if found else ""

    columns = {"scorable": 1, "lawful": 0, "broken": 0, "rollout_5": 3, "speed_ratio": 2, "psnr": 1, "seconds": 1}
    refused = sum("transitions" not in row for row in rows)
    return {"": label, "refused": refused} | {name: interval(name, digits) for name, digits in columns.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True, help="the pipeline that `physcorr train --architecture drop` made")
    parser.add_argument("--cases", type=int, default=64)
    parser.add_argument("--seed", type=int, default=10000)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--workers", type=int, default=1)
    args, cases = parser.parse_args(), []
    with closing(Executor(args.workers)) as executor:
        seeds = list(range(args.seed, args.seed + args.cases))
        for outcome in executor.run(partial(case_rows, args.model, args.steps), seeds, unit="case"):
            if outcome.error is not None:
                raise SystemExit(f"seed {outcome.item}: {outcome.error}")
            cases.append(outcome.value)
    print(format_table([summary(label, [rows[label] for rows in cases]) for label in cases[0]]))


if __name__ == "__main__":
    main()
