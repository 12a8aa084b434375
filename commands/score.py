"""`physcorr score`: track the balls in clips, judge their physics, and score their motion."""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..eval.batch import ScoreJob
    from ..eval.entries import Entry
    from ..runs import Outcome

_PAGE, _TABLE, _OVERLAYS = "index.html", "scores.csv", "physcorr-overlays"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a video, NPY, folder of clips or frames, manifest CSV or tracks CSV")
    add("--scene", metavar="FILE|billiards", help="one scene for every clip: a TOML or NPZ file (default: inferred)")
    options.add_clip_arguments(parser)
    options.add_tracking_arguments(parser)
    add("--ball-diameter", type=options.positive_float, metavar="METRES", help="to give gravity in m/s^2")
    add(
        "--size", type=options.size, metavar="W,H", help="for a tracks CSV: the picture's size, in the units of x and y"
    )
    add("--radius", type=options.positive_float, metavar="R", help="for a tracks CSV: the balls' radius, likewise")
    add("--reference", type=Path, metavar="PATH", help="add the distance from this true clip, NPZ, or folder of them")
    add("--reference-crop", type=options.crop, metavar="X,Y,W,H", help="the true clip's crop (default: --crop)")
    add("--compare", type=Path, metavar="CSV", help="give bias and rank agreement against these scores")
    add("--json", action="store_true", help="print one JSON object a clip; the summary goes to stderr")
    add("--csv", type=Path, metavar="FILE", help="write the scores")
    add("--tracks", type=Path, metavar="FILE", help="write every ball's track as CSV")
    add("--report", type=Path, metavar="DIR", help="write an overlay clip and an error plot for each, and a page")
    options.add_overwrite_argument(parser)
    options.add_executor_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..eval.compare import read_their_scores
    from ..report.scores import comparison_report, outcome_row, summary, text_report
    from ..runs import claim_files

    entries, job = _entries(args), _job(args)
    theirs = args.compare and read_their_scores(args.compare, [entry.name for entry in entries])
    report = [args.report / name for name in (_PAGE, _TABLE)] if args.report else []
    inputs = [*map(Path, args.paths), args.compare, args.reference, args.scene and Path(args.scene)]
    with claim_files([args.csv, args.tracks, *report], args.overwrite, inputs):
        outcomes = list(_score_all(args, job, entries))
        rows = list(map(outcome_row, outcomes))
        _write_outputs(args, outcomes, theirs.agreements(rows) if theirs else [])
    scored = [outcome.value for outcome in outcomes if outcome.error is None]
    parts = [
        text_report(scored) if scored and not args.json else [],
        summary(scored, len(outcomes) - len(scored)),
        comparison_report(theirs, rows) if theirs else [],
    ]
    if any(parts):
        print("\n\n".join("\n".join(lines) for lines in parts if lines), file=sys.stderr if args.json else sys.stdout)
    return int(len(scored) < len(outcomes))


def _entries(args: argparse.Namespace) -> list[Entry]:
    from ..eval.entries import gather_entries, with_references

    entries = gather_entries(args.paths)
    if args.reference:
        entries = with_references(entries, args.reference)
    if args.reference_crop and not any(entry.reference for entry in entries):
        raise InputError("--reference-crop needs a true clip; add --reference")
    if (args.size or args.radius) and not any(entry.tracks for entry in entries):
        raise InputError("--size and --radius are for a tracks CSV; drop them")
    return entries


def _job(args: argparse.Namespace) -> ScoreJob:
    from ..eval.batch import ScoreJob
    from ..eval.entries import scene_source
    from ..tracking import detector_name

    job = ScoreJob(
        scene=None if args.scene is None else scene_source(args.scene),
        crop=args.crop,
        fps=args.fps,
        context=args.context,
        frames=args.frames,
        ball=tuple(args.ball or ()),
        detector=args.detector and detector_name(args.detector),
        view=args.view,
        ball_diameter=args.ball_diameter,
        size=args.size,
        radius=args.radius,
        reference_crop=args.reference_crop,
        use_npz=not args.ignore_npz,
        keep_laws=bool(args.json or args.csv or args.report),
        keep_tracks=args.tracks is not None,
    )
    if args.report:
        from ..report.clips import draw_clip

        job.draw = partial(draw_clip, args.report.absolute() / _OVERLAYS)
    job.load(job.scene)  # a bad scene is one mistake, not a failure of every clip
    return job


def _score_all(args: argparse.Namespace, job: ScoreJob, entries: Sequence[Entry]) -> Iterator[Outcome]:
    """Each clip's outcome. Its JSON line and its error are printed as soon as they are known."""
    from ..report.scores import outcome_row
    from ..runs import plain, run_all, say
    from ..video import GENERATED_MARK

    if args.report:
        (args.report / _OVERLAYS).mkdir(exist_ok=True)
        (args.report / _OVERLAYS / GENERATED_MARK).touch()
    for outcome in run_all(job, entries, workers=args.workers, scheduler=args.scheduler, start_here=True, unit="clip"):
        if args.json:
            say(json.dumps(plain(outcome_row(outcome))), sys.stdout)
        if outcome.error is not None:
            message = "{video}: {error}".format_map(outcome_row(outcome))
            if len(entries) == 1 and not (args.json or args.csv):
                raise InputError(message)
            say(f"physcorr: error: {message}", sys.stderr)
        yield outcome


def _write_outputs(args: argparse.Namespace, outcomes: Sequence[Outcome], agreements: Sequence[Mapping]) -> None:
    from ..report import write_csv
    from ..report.scores import flat_row, write_score_page
    from ..report.tracks import TRACK_COLUMNS, track_rows

    for path in filter(None, (args.csv, args.report and args.report / _TABLE)):
        write_csv(path, map(flat_row, outcomes))
    if args.tracks:
        tracked = (track_rows(one.item.name, one.value.sim) for one in outcomes if one.error is None)
        write_csv(args.tracks, (row for rows in tracked for row in rows), TRACK_COLUMNS)
    if args.report:
        write_score_page(args.report / _PAGE, outcomes, agreements)
        print(f"Wrote {args.report / _PAGE}", file=sys.stderr)
