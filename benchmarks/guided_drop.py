"""Planning and guidance in the drop world, with no scene given, judged by the verdict and by `bounces.py`.

    python benchmarks/guided_drop.py planted [--cases N] [--seed S]
    python benchmarks/guided_drop.py model --model DIR [--context N ...] [--published] [--cases N] [--seed S]

`planted` needs no model: it plants a fault in true clips, and judges the planner's composite. `model` samples the drop
model beside its control. The verdict reads a saved MP4; times are CPU seconds on one thread.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import bounces
import cv2
import numpy as np
import torch
from scorer_scenes import share

from physcorr import InputError, plan, score
from physcorr.experiments import CONTROL, generate
from physcorr.experiments.cases import any_case
from physcorr.guidance import Method
from physcorr.models import load_model, to_frames
from physcorr.models.drop.physics import trajectories
from physcorr.models.drop.render import render
from physcorr.models.drop.world import FPS, FRAMES, random_worlds
from physcorr.report import format_table
from physcorr.video import write_video

FAULTS = ("none", "gains energy", "uneven time", "wanders", "vanishes")
LEAST_PSNR = 35.0  # dB


def planted(seed, fault):
    """The frames of `drop_clip(seed)`, with one of FAULTS."""
    world = random_worlds(np.random.default_rng([seed, 0]), 1)
    laws, centers, times = world.laws, world.centers.clone(), np.arange(FRAMES)
    if fault == "gains energy":
        velocities = centers[:, 1] - centers[:, 0] - torch.tensor([0, 0.5]) * laws.gravity
        centers = trajectories(replace(laws, restitution=torch.tensor([1.1])), centers[:, 0], velocities, FRAMES)
    elif fault == "uneven time":
        warped = (times + 2.2 * np.sin(times / 3.5)).clip(0, FRAMES - 1)
        centers = torch.tensor(np.apply_along_axis(lambda path: np.interp(warped, times, path), 1, centers.numpy()))
    elif fault == "wanders":  # sideways and upward, by up to a radius
        phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, (3, 2))
        waves = np.sin(times[:, None, None] / 2.5 + phases) * (times / FRAMES)[:, None, None]
        centers += torch.tensor(7 * np.stack([waves[..., 0], -np.abs(waves[..., 1])], axis=-1))
    elif fault == "vanishes":
        centers[:, 2 * FRAMES // 3 :, 0] = -1e3
    return to_frames(render(laws, world.looks, centers.float()))[0]


def judged(frames, control, scratch):
    write_video(path := scratch / "clip.mp4", frames, FPS)
    try:
        lawful = score(path).verdict == "lawful"
    except InputError:
        lawful = False
    return {"lawful": lawful, "psnr": bounces.psnr_away(frames, control)} | bounces.check(frames)


def planted_rows(args, seed, scratch):
    for fault in FAULTS:
        frames = planted(seed, fault)
        yield f"{fault}: the clip", judged(frames, frames, scratch)
        try:
            planned = plan(frames, fps=FPS)
            target, applied = np.array([frame for frame, _ in planned.frames()]), planned.plan.changes
        except InputError:
            target, applied = frames, False
        yield f"{fault}: the target", judged(target, frames, scratch) | {"applied": applied}


def model_rows(args, seed, scratch):
    methods = {"control": CONTROL, "trajectory": Method.choose("trajectory"), "best-of-8": Method.choose("best-of-n")}
    if args.published:
        methods["published"] = Method.choose("smallest-error", {"cap": 50, "final_strength": 0.1})
    for known in args.context:
        args.adapter.context_frames, control = known, None
        sampling = args.adapter.sampling()
        try:
            case = any_case(None, seed, args.adapter, sampling)
        except InputError as error:
            print(f"seed {seed} is left out, with {known} frames: {error}")
            continue
        for name, method in methods.items():
            started = time.process_time()
            (clip,) = generate(args.adapter, [case], method, sampling)
            seconds = time.process_time() - started
            control = control or (clip.frames, seconds)
            row = {"applied": bool(clip.trace.updates), "time": seconds / control[1]}
            yield f"context {known}: {name}", judged(clip.frames, control[0], scratch) | row


def summary(label, rows):
    def column(key):
        return np.array([row[key] for row in rows if key in row])

    bounced = column("bounces") > 0  # a clip with no bounce would pass for nothing
    return {
        "": label,
        "applied": f"{column('applied').sum():.0f}" if len(column("applied")) else "",
        "lawful": share(column("lawful")),
        "bounces": column("bounces").sum(),
        "on the floor": share(column("gap")[bounced] <= bounces.GAP) if bounced.any() else "",
        "none higher": share(column("rise")[bounced] <= bounces.RISE) if bounced.any() else "",
        f"{LEAST_PSNR:g} dB": share(column("psnr") >= LEAST_PSNR),
        "time": f"{column('time').mean():.2f}" if len(column("time")) else "",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=("planted", "model"))
    parser.add_argument("--model", metavar="DIR", help="a drop model that you have trained")
    parser.add_argument("--context", type=int, nargs="+", default=[0, 1, 5])
    parser.add_argument("--published", action="store_true", help="add the published method, which is slow")
    parser.add_argument("--cases", type=int, default=64)
    parser.add_argument("--seed", type=int, default=10_000, help="of the first case; tuning uses seeds below 1000")
    args, results = parser.parse_args(), defaultdict(list)
    if args.part == "model" and not args.model:
        parser.error("the model part needs --model")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    args.adapter = load_model(args.model) if args.part == "model" else None
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.seed, args.seed + args.cases):
            for label, row in (model_rows if args.adapter else planted_rows)(args, seed, Path(scratch)):
                results[label].append(row)
    print(format_table([summary(label, rows) for label, rows in results.items()]))


if __name__ == "__main__":
    main()
