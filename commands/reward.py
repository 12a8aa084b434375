"""`physcorr reward`: score clips with PhysicsRM, fit it to ratings, or distil its language judge."""

import argparse
from pathlib import Path

from .actions import add_actions
from .options import add_overwrite_argument, positive_float, positive_int
from .reward_options import add_language_arguments, add_reward_arguments

_STUDENT = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
_CACHE = Path("physcorr-out/reward-cache")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    score, fit, distill = add_actions(
        parser,
        score="print each clip's PhyScore, with its subject and mechanics parts",
        fit="fit lambda and the subject normalisation to ratings",
        distill="teach a small video-language judge to answer as a large one does",
    )
    for each in (score, distill):
        each.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="clips, folders, or a CSV: video, prompt")
        each.add_argument("--prompt", default="", metavar="TEXT", help="of the clips that have none")
    score.add_argument("--no-subject", action="store_true", help="run DINOv2 only if it can change a PhyScore")
    score.add_argument("--json", action="store_true", help="print one JSON object a line")
    score.add_argument("--csv", type=Path, metavar="FILE", help="also write every column here")
    score.add_argument("--save-questions", type=Path, metavar="FILE", help="write those asked, to edit for --questions")
    fit.add_argument("ratings", type=Path, metavar="RATINGS.csv", help="video, rating, and perhaps prompt or group")
    fit.add_argument("--scale", type=float, nargs=2, metavar=("LOW", "HIGH"), default=(0, 1), help="of ratings (0 1)")
    fit.add_argument("--out", type=Path, metavar="FILE.json", help="write the result, for --calibration")
    add_reward_arguments(score)
    add_reward_arguments(fit)
    add = distill.add_argument
    add("--student", metavar="ID_OR_DIR", default=_STUDENT, help="(%(default)s)")
    add("--student-pixels", type=positive_int, metavar="N", help="(the teacher's)")
    add("--steps", type=positive_int, metavar="N", default=600, help="(%(default)s)")
    add("--batch", type=positive_int, metavar="N", default=4, help="questions a step (%(default)s)")
    add("--learning-rate", type=positive_float, metavar="RATE", default=1e-4, help="(%(default)s)")
    add("--out", type=Path, metavar="DIR", default=Path("physcorr-out/judge"), help="resumes from here (%(default)s)")
    add_language_arguments(distill, "--teacher")
    for each in (score, fit, distill):
        each.add_argument("--cache", type=Path, metavar="DIR", default=_CACHE, help="(%(default)s)")
        add_overwrite_argument(each)


def run(args: argparse.Namespace) -> int | None:
    from ..runs import enough_memory
    from .reward_actions import ACTIONS

    with enough_memory("choose a smaller model, or lower --judge-frames or --judge-pixels"):
        return ACTIONS[args.action](args)
