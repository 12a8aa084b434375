"""`physcorr scene`: write a true clip's look and laws as an editable TOML file, for `--scene`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..sim import Scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clip", metavar="TRUE_CLIP|billiards", help="a clip whose physics is right")
    add("--out", type=Path, metavar="FILE", help="where to write (CLIP's stem with .scene.toml, in this folder)")
    add("--world-size", type=options.size, metavar="W,H", help="the picture in world units (its longer side is 10)")
    options.add_clip_arguments(parser)
    options.add_tracking_arguments(parser)
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from ..runs import claim_files
    from ..sim import describe, save_scene

    clip = Path(args.clip)
    out = args.out or Path(f"{clip.absolute().stem}.scene.toml")
    with claim_files([out], args.overwrite, [clip]):
        scene = _scene(args, clip)
        save_scene(scene, out)
    print("Assumed:", *describe(scene), sep="\n  ")
    print(f"\nWrote {out}; check it, then pass it as --scene")


def _scene(args: argparse.Namespace, clip: Path) -> Scene:
    from ..inference import Simulation
    from ..sim import billiards
    from ..video import npz_beside

    if args.clip == "billiards" and not clip.exists():
        if (
            args.world_size
            or args.crop
            or args.fps
            or args.context
            or args.ball
            or args.frames
            or args.detector
            or args.view
        ):
            raise InputError("the billiards scene takes no options; write it as it is, and edit the file")
        return billiards()
    given = None if args.ignore_npz else npz_beside(clip)
    return Simulation.from_video(
        clip,
        world_size=args.world_size,
        fps=args.fps,
        scene=given,
        crop=args.crop,
        context=args.context,
        frames=args.frames,
        ball=args.ball,
        detector=args.detector,
        view=args.view,
    ).scene
