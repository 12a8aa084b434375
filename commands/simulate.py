"""`physcorr simulate`: write simulated clips as MP4, each with its true path as NPZ."""

import argparse
import sys
from pathlib import Path

from ..errors import InputError
from . import options

_WORST_CRF, _SIZES = 51, range(16, 4097)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("physcorr-out/clips"), metavar="DIR", help="where to write (%(default)s)")
    add("--cases", type=options.positive_int, default=1, metavar="N", help="how many clips (1)")
    add("--seed", type=options.natural_int, default=0, metavar="S", help="of the first clip; the others follow (0)")
    add("--frames", type=options.positive_int, metavar="T", help="frames in a clip (49)")
    add("--scene", default="billiards", metavar="FILE|billiards", help="the look and laws to simulate (billiards)")
    add("--size", type=options.positive_int, metavar="PIXELS", help="the picture's width (the scene's)")
    add("--crf", type=options.natural_int, default=18, help="H.264 quality, from 0 (best) to 51 (18)")
    options.add_overwrite_argument(parser)
    options.add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.crf > _WORST_CRF:
        raise InputError(f"--crf must be from 0 to {_WORST_CRF}, not {args.crf}")
    if args.size and args.size not in _SIZES:
        raise InputError(f"--size must be from {_SIZES[0]} to {_SIZES[-1]} pixels, not {args.size}")

    from ..experiments.dataset import ClipWriter
    from ..runs import check_outputs, run_all
    from ..sim import CLIP_FRAMES, load_scene

    scene = load_scene(args.scene)
    if args.size:
        width, height = scene.look.size
        scene = scene.resized((args.size, round(args.size * height / width)))
    writer = ClipWriter(scene, args.out.absolute(), args.frames or CLIP_FRAMES, args.crf)
    seeds = range(args.seed, args.seed + args.cases)
    check_outputs((file for seed in seeds for file in writer.files(seed)), args.overwrite)
    written = 0
    for outcome in run_all(writer, seeds, workers=args.workers, scheduler=args.scheduler, start_here=True, unit="clip"):
        written += outcome.error is None
        if outcome.error is not None:
            print(f"physcorr: error: seed {outcome.item}: {outcome.error}", file=sys.stderr)
    print(f"Wrote {written} of {len(seeds)} clips to {args.out}, as seed-S.mp4 and seed-S.npz")
    return int(written < len(seeds))
