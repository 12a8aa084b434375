"""`physcorr simulate`: write simulated clips as MP4, each with its true path as NPZ."""

import argparse
import sys
from pathlib import Path

from . import options

_MOST_CASES = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("physcorr-out/clips"), metavar="DIR", help="where to write (%(default)s)")
    add("--cases", type=options.whole(1, _MOST_CASES), default=1, metavar="N", help="how many clips (1)")
    add("--seed", type=options.natural_int, default=0, metavar="S", help="of the first clip; the others follow (0)")
    add("--frames", type=options.positive_int, metavar="T", help="frames in a clip (49)")
    add("--scene", default="billiards", metavar="FILE|billiards", help="the look and laws to simulate (billiards)")
    add("--size", type=options.whole(16), metavar="PIXELS", help="the picture's width (the scene's)")
    add("--crf", type=options.whole(0, 51), default=18, help="H.264 quality, from 0 (best) to 51 (18)")
    options.add_overwrite_argument(parser)
    options.add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..experiments.dataset import ClipWriter
    from ..runs import claim, refuse_existing, run_all, say
    from ..sim import CLIP_FRAMES, load_scene
    from ..video import check_limits

    scene = load_scene(args.scene)
    (width, height), frames = scene.look.size, args.frames or CLIP_FRAMES
    size = (args.size, round(args.size * height / width)) if args.size else (width, height)
    check_limits(size, frames)
    writer = ClipWriter(scene.resized(size), args.out.absolute(), frames, args.crf)
    seeds = range(args.seed, args.seed + args.cases)
    written = 0
    with claim(args.out / "seed-S.mp4"):
        refuse_existing((file for seed in seeds for file in writer.files(seed)), args.overwrite)
        for one in run_all(writer, seeds, workers=args.workers, scheduler=args.scheduler, start_here=True, unit="clip"):
            written += one.error is None
            if one.error is not None:
                say(f"physcorr: error: seed {one.item}: {one.error}", sys.stderr)
    print(f"Wrote {written} of {len(seeds)} clips to {args.out}, as seed-S.mp4 and seed-S.npz")
    return int(written < len(seeds))
