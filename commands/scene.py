"""`physcorr scene`: write a true clip's look and laws as an editable TOML file, for `--scene`."""

import argparse
from pathlib import Path

from ..errors import InputError
from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clip", metavar="TRUE_CLIP|billiards", help="a clip whose physics is right")
    add("--out", type=Path, metavar="FILE", help="where to write (CLIP's stem with .scene.toml, in this folder)")
    add("--world-size", type=options.size, metavar="W,H", help="the picture in world units (its longer side is 10)")
    options.add_clip_arguments(parser)
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from ..report.entries import npz_beside
    from ..runs import check_outputs
    from ..sim import Simulation, describe, load_scene, save_scene

    clip = Path(args.clip)
    out = args.out or Path(f"{clip.absolute().stem}.scene.toml")
    check_outputs([out], args.overwrite, [clip])
    if args.clip == "billiards" and not clip.exists():
        if args.world_size or args.crop or args.fps or args.context:
            raise InputError("the billiards scene takes no options; write it as it is, and edit the file")
        scene = load_scene(args.clip)
    else:
        given = None if args.ignore_npz else npz_beside(clip)
        scene = Simulation.from_video(
            clip, world_size=args.world_size, fps=args.fps, scene=given, crop=args.crop, context=args.context
        ).scene
    save_scene(scene, out)
    print("Assumed:", *describe(scene), sep="\n  ")
    print(f"\nWrote {out}; check it, then pass it as --scene")
