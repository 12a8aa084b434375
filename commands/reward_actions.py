"""What each action of `physcorr reward` does. Apart from its flags, so that `--help` loads nothing."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..dpo.listing import list_candidates
from ..dpo.reward import LanguageJudge, PhysicsRM
from ..dpo.reward.calibration import write_calibration
from ..dpo.reward.questions import write_questions
from ..dpo.reward.settings import RewardSettings, describe_reward
from ..errors import InputError
from ..report import format_table, write_csv
from ..runs import claim, claim_files, plain
from .actions import filled

_SHOWN = ("video", "physcore", "subject", "mechanics", "first_passed", "second_passed")


def _reward(args: argparse.Namespace) -> PhysicsRM:
    return filled(RewardSettings(), args).build(args.cache, args.workers, args.scheduler)


def _score(args: argparse.Namespace) -> int:
    candidates, reward = list_candidates(args.paths, args.prompt), _reward(args)
    if args.save_questions and not isinstance(reward.judge, LanguageJudge):
        raise InputError("only the language judge has questions to save; add --judge language")
    inputs = [*args.paths, *map(Path, filter(None, (args.questions, args.calibration)))]
    with claim_files([args.csv, args.save_questions], args.overwrite, inputs):
        rewards = reward(candidates, with_subject=not args.no_subject)
        rows = [{"video": str(each.path), **result.to_row()} for each, result in zip(candidates, rewards, strict=True)]
        if args.csv:
            write_csv(args.csv, rows)
        if args.save_questions and isinstance(reward.judge, LanguageJudge):
            write_questions(args.save_questions, reward.judge.asked)
    if args.json:
        print(*(json.dumps(plain(row)) for row in rows), sep="\n")
    elif scored := [row for row in rows if "error" not in row]:
        print(format_table(scored, _SHOWN))
    errors = [result.error for result in rewards if result.error]
    for error in errors:
        print(f"physcorr: error: {error}", file=sys.stderr)
    return int(bool(errors))


def _fit(args: argparse.Namespace) -> None:
    from ..dpo.reward.fitting import fit_calibration, held_out_correlations, read_ratings

    if args.form in ("ties", "subject"):
        raise InputError(f"the form '{args.form}' has no lambda to fit; choose mix or paper")
    if not args.scale[0] < args.scale[1]:
        raise InputError("--scale takes the lowest rating, then the highest")
    ratings, reward = read_ratings(args.ratings, args.scale), replace(_reward(args), form=args.form or "mix")
    with claim_files([args.out], args.overwrite, [args.ratings]):
        rewards = reward(ratings.candidates)
        for error in filter(None, (each.error for each in rewards)):
            raise InputError(f"{error}; or remove its row from {args.ratings}")
        subject, mechanics = np.array([(each.subject, each.mechanics) for each in rewards]).T
        fitted = fit_calibration(reward.form, subject, mechanics, ratings.values)
        correlations = held_out_correlations(reward.form, subject, mechanics, ratings)
        if args.out:
            about = describe_reward(reward) | {"ratings": len(rewards), "spearman": correlations}
            write_calibration(args.out, fitted, about)
    share = 1 / (1 + np.exp(-fitted.mixing))
    print(
        f"{len(rewards)} ratings: lambda {fitted.mixing:.3f}, which gives subject consistency {share:.1%} of PhyScore"
    )
    print(f"subject mean {fitted.mean:.4f}, deviation {fitted.deviation:.4f}\n")
    print(format_table([{"score": name, "rank correlation": value} for name, value in correlations.items()]))


def _distill(args: argparse.Namespace) -> None:
    candidates, teacher = (
        list_candidates(args.paths, args.prompt),
        filled(RewardSettings(), args).language_judge(args.cache),
    )
    student = replace(teacher.viewer, model=args.student, pixels=args.student_pixels or teacher.viewer.pixels)

    from ..dpo.reward.distill import distill

    with claim(args.out):
        rows = distill(
            teacher, student, candidates, args.out, args.steps, args.batch, args.learning_rate, args.overwrite
        )
    print(format_table(rows, ("judge", "agreement", "divergence", "seconds")))
    shown = f"--judge-frames {student.frames} --judge-pixels {student.pixels}"
    print(f"\nuse it: physcorr reward score CLIP --judge-model {args.out / 'student'} {shown}")


ACTIONS: dict[str, Callable[[argparse.Namespace], int | None]] = {"score": _score, "fit": _fit, "distill": _distill}
