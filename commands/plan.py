"""`physcorr plan`: find the lawful path nearest to a clip's own, and show the clip with its balls moved onto it."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import options
from .method_options import numbers

if TYPE_CHECKING:
    from ..eval.entries import Entry

_OUT = Path("physcorr-out/plan")
_MOST_LENGTH = 10_000
_FROM_MANIFEST = ("crop", "fps", "frames", "ball", "detector", "view", "ball_diameter")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="CLIP", help="a video, a still picture, an NPY, a folder or a manifest CSV")
    add("--out", type=Path, default=_OUT, metavar="DIR", help=f"gets a folder for each clip ({_OUT})")
    add("--scene", metavar="FILE|billiards", help="fixes the laws: a TOML or NPZ file (default: inferred)")
    options.add_clip_arguments(parser, context="leading frames that stay as they are, and fix the state (none)")
    options.add_tracking_arguments(parser)
    add("--json", action="store_true", help="print each clip's plan.json, as one line")
    options.add_overwrite_argument(parser)
    add = parser.add_argument_group("asking for a motion", "Lengths are ball radii; y points down.").add_argument
    add("--velocity", type=numbers, metavar="X,Y[,X,Y...]", help="at the start, a second; for each ball from the left")
    add("--gravity", type=float, metavar="G", help="downward, per second squared")
    add("--restitution", type=float, metavar="E", help="of every bounce, from 0 to 1")
    add("--ball-diameter", type=options.positive_float, metavar="METRES", help="makes those lengths metres")
    add("--length", type=options.whole(2, _MOST_LENGTH), metavar="N", help="frames to make of a still picture (49)")


def run(args: argparse.Namespace) -> int:
    from ..planning import Motion
    from ..planning.clips import COMPOSITE

    Motion(args.velocity, args.gravity, args.restitution).check_context(args.context or 0)
    folders, statuses = _folders(args), []
    for entry, folder in folders:
        try:
            record = _plan(args, entry, folder)
        except InputError as error:
            if len(folders) == 1:
                raise
            print(f"physcorr: error: {entry.name}: {str(error).removeprefix(f'{entry.name}: ')}", file=sys.stderr)
            record = {"video": entry.name, "status": "failed", "reason": str(error)}
        statuses.append(record["status"])
        if args.json:
            print(json.dumps(record), flush=True)
        elif record["status"] != "failed":
            print(f"{entry.name}: {record['status']}: {record['reason']}\n  files: {folder}", flush=True)
    if not args.json and {"planned", "unchanged"} & set(statuses):
        print(f"\ntarget.mp4 is {COMPOSITE}.")
    return int("failed" in statuses)


def _folders(args: argparse.Namespace) -> list[tuple[Entry, Path]]:
    """Each clip and its folder, checked before any work."""
    from ..eval.entries import Entry, gather_entries
    from ..planning.clips import RECORD
    from ..runs import refuse_existing, refuse_unwritable
    from ..video.images import IMAGE_SUFFIXES

    entries = []
    for name in args.paths:
        picture = Path(name).suffix.lower() in IMAGE_SUFFIXES
        entries += [Entry(name, Path(name).absolute())] if picture else gather_entries([name])
    for stem, uses in Counter(entry.path.stem.casefold() for entry in entries).items():
        if uses > 1:
            raise InputError(
                f"{uses} clips are named '{stem}' and would share a folder; rename one, or plan them apart"
            )
    refuse_unwritable(args.out)
    folders = [args.out / entry.path.stem for entry in entries]
    refuse_existing(folders, args.overwrite)
    for folder in folders:
        # --overwrite replaces a whole folder, so it must be one of ours and hold no input.
        if folder.is_dir() and any(folder.iterdir()) and not (folder / RECORD).is_file():
            raise InputError(f"{folder} holds files that plan did not write; choose another --out")
        inputs = [entry.path for entry in entries] + ([Path(args.scene)] if args.scene else [])
        if any(path.resolve().is_relative_to(folder.resolve()) for path in inputs):
            raise InputError(f"{folder} holds one of the inputs; choose another --out")
    return list(zip(entries, folders, strict=True))


def _plan(args: argparse.Namespace, entry: Entry, folder: Path) -> dict[str, Any]:
    from ..planning import PlanDeclined, plan
    from ..planning.clips import save_declined
    from ..runs import atomic_folder, claim, refuse_existing
    from ..video import npz_beside

    if entry.fault or entry.tracks:
        raise InputError(entry.fault or "tracks alone have no pixels to move; give the clip")
    chosen = {name: vars(args)[name] or vars(entry)[name] or None for name in _FROM_MANIFEST}
    chosen |= {name: vars(args)[name] for name in ("context", "velocity", "gravity", "restitution", "length")}
    scene = args.scene or entry.scene or (None if args.ignore_npz else npz_beside(entry.path))
    try:
        planned = plan(entry.path, scene, **chosen)
    except PlanDeclined as declined:
        planned, reason = None, str(declined)
    with claim(folder):
        refuse_existing([folder], args.overwrite)
        with atomic_folder(folder) as draft:
            return planned.save(draft, entry.name) if planned else save_declined(draft, entry.name, reason)
