"""Guidance on a second model: a stock Wan transformer, a generic latent, and shaded balls that fall over textures.

    python benchmarks/second_model.py [--checkpoints DIR] [--cases N] [--slow-cases N]

The first run trains the model, and later ones reuse its checkpoints. Every clip is graded from its saved MP4, under
the true scene. Guidance sees the five context frames: it infers their look, and either is told the laws or fits them.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import maximum_filter
from second_model_recipe import second_model
from textured_world import FPS, FRAMES, LAWS, PIXELS, RADIUS, SIDE, textured_clip
from tqdm import tqdm

from physcorr import InputError, Simulation, score
from physcorr.eval.statistics import mean_interval
from physcorr.experiments import CONTROL, Case, generate
from physcorr.guidance import Context, Method
from physcorr.models import to_frames, to_video
from physcorr.report import format_table
from physcorr.video import open_clip, write_video

TRAJECTORY = Method.choose("trajectory")
_CLEARANCE = 3  # pixels beyond any ball's edge, at which the background counts


def cases_of(seed, truth):
    """The case with its laws fitted to the context, and the same with the true laws."""
    inferred = Context.track(open_clip(truth.frames[:5], fps=FPS))
    laws = replace(LAWS, radii=np.full(inferred.scene.balls, RADIUS), masses=np.ones(inferred.scene.balls))
    told = Context.track(inferred.frames, replace(inferred.scene, laws=laws))
    return [Case(str(seed), seed, context, truth.scene, truth.frames) for context in (inferred, told)]


def graded(clips, truth, scratch):
    """A row for each clip. Its background and the control's are compared on the pixels far from a ball in both."""
    sims, saved = {}, {}
    for label, frames in clips.items():
        write_video(scratch / "clip.mp4", frames, FPS)
        saved[label] = open_clip(scratch / "clip.mp4").read()
        sims[label] = Simulation.from_video(saved[label], scene=truth.scene)
    pixels = np.stack(np.meshgrid(*[np.arange(PIXELS) + 0.5] * 2), axis=-1) * SIDE / PIXELS
    # The control's smudges are failed balls; to count them as its background would flatter guidance.
    smudges = np.linalg.norm(saved["control"] - truth.background.astype(float), axis=-1) > truth.scene.look.threshold
    smudges = maximum_filter(smudges, (1, 2 * _CLEARANCE + 1, 2 * _CLEARANCE + 1))
    rows = {}
    for label, sim in sims.items():
        centers = np.concatenate([sim.centers, sims["control"].centers], axis=1)
        near = np.linalg.norm(pixels - centers[:, :, None, None], axis=-1) < RADIUS + _CLEARANCE * SIDE / PIXELS
        away = ~near.any(axis=1) & ~smudges & (np.arange(FRAMES) >= 5)[:, None, None]
        mine, control = (_psnr((saved[each] - truth.background.astype(float))[away]) for each in (label, "control"))
        rows[label] = score(sim).to_dict() | {"psnr": mine, "psnr_change": mine - control}
    return rows


def _psnr(differences):
    return 10 * np.log10(255**2 / np.square(differences).mean())


def run_case(adapter, seed, slow, cap, scratch):
    truth, sampling = textured_clip(np.random.default_rng(seed)), adapter.sampling(frames=FRAMES, size=(PIXELS, PIXELS))
    inferred, told = cases_of(seed, truth)
    arms = {"control": (CONTROL, told), "trajectory, laws given": (TRAJECTORY, told)}
    arms["trajectory, laws fitted"] = (TRAJECTORY, inferred)
    if slow:
        arms[f"smallest-error, cap {cap}"] = (
            Method.choose("smallest-error", {"cap": cap, "final_strength": 0.1}),
            told,
        )
    clips, costs = {}, {}
    for label, (method, case) in arms.items():
        started = time.process_time()
        (result,) = generate(adapter, [case], method, sampling)
        clips[label] = result.frames
        costs[label] = {"seconds": time.process_time() - started, "updates": len(result.trace.updates)}
    with torch.no_grad():
        clips["true clip, autoencoded"] = to_frames(adapter.decode(adapter.encode(to_video(truth.frames))))[0]
    rows = graded(clips, truth, scratch)
    beside = {"control_5": rows["control"]["rollout_5"], "control_seconds": costs["control"]["seconds"]}
    return {label: row | costs.get(label, {"seconds": 0, "updates": 0}) | beside for label, row in rows.items()}, clips


def summary(label, rows):
    def mean(name):
        return np.mean([row[name] for row in rows if row[name] is not None])

    def interval(name):
        found = mean_interval([row[name] for row in rows])
        return f"{found.mean:.2f} ({found.low:.2f} to {found.high:.2f})"

    return {
        "": label,
        "cases": len(rows),
        "rollout-1": mean("rollout_1"),
        "rollout-5": interval("rollout_5"),
        "control's over it": f"{mean('control_5') / mean('rollout_5'):.1f}",
        "scorable": f"{mean('scorable') / mean('transitions'):.1%}",
        "speed ratio": f"{mean('speed_ratio'):.2f}",
        "background PSNR": f"{mean('psnr'):.1f}",
        "less the control's": interval("psnr_change"),
        "updates": round(mean("updates")),
        "time": f"{mean('seconds') / mean('control_seconds'):.1f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--checkpoints", type=Path, default=Path("physcorr-out/second-model"))
    parser.add_argument("--cases", type=int, default=32)
    parser.add_argument("--slow-cases", type=int, default=4, help="how many of them smallest-error runs on")
    parser.add_argument("--cap", type=int, default=10, help="of smallest-error")
    parser.add_argument("--seed", type=int, default=10000)
    args = parser.parse_args()
    adapter, table = second_model(args.checkpoints), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for number in tqdm(range(args.cases), unit="case"):
            try:
                rows, _ = run_case(adapter, args.seed + number, number < args.slow_cases, args.cap, Path(scratch))
            except InputError as error:
                print(f"seed {args.seed + number} was refused: {error}\n")
                continue
            for label, row in rows.items():
                table[label].append(row)
    print(format_table([summary(label, rows) for label, rows in table.items()]))


if __name__ == "__main__":
    main()
