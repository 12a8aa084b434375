"""Command-line flags that choose a reward."""

import argparse
from pathlib import Path

from ..dpo.reward import (
    Calibration,
    LanguageJudge,
    PhysicsRM,
    QuestionWriter,
    RolloutJudge,
    SubjectConsistency,
    VideoLanguageModel,
)
from ..dpo.reward.calibration import FORMS, read_calibration
from ..dpo.reward.questions import read_questions
from ..errors import InputError
from .options import add_executor_arguments, positive_float, positive_int

_LANGUAGE_FLAGS = ("judge_model", "judge_frames", "judge_pixels", "questions", "writer_model", "relevance")


def add_language_arguments(parser: argparse.ArgumentParser, model_flag: str = "--judge-model") -> None:
    add, viewer = parser.add_argument_group("video-language judge").add_argument, VideoLanguageModel
    add(model_flag, dest="judge_model", metavar="ID_OR_DIR", help=f"({viewer.model})")
    add("--judge-frames", type=positive_int, metavar="N", help=f"frames shown ({viewer.frames})")
    add("--judge-pixels", type=positive_int, metavar="N", help=f"their longer side ({viewer.pixels})")
    add("--questions", type=Path, metavar="FILE.csv", help="your own questions: prompt, question, answer")
    add("--writer-model", metavar="ID_OR_DIR", help=f"writes each other prompt's ({QuestionWriter.model})")
    add("--relevance", type=positive_float, help=f"a written question's least cosine ({QuestionWriter.threshold})")
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", default=Path("physcorr-out/reward-cache"), help="(%(default)s)"
    )


def add_reward_arguments(parser: argparse.ArgumentParser) -> None:
    add, subject = parser.add_argument_group("reward").add_argument, SubjectConsistency
    add("--judge", choices=("rollout", "language"), help="of mechanics (rollout; language for clips made from prompts)")
    add("--scene", metavar="FILE|billiards", help="the rollout judge's (each clip's NPZ, or inferred from its context)")
    add("--form", choices=FORMS, help="; ".join(f"{name}: {meaning}" for name, meaning in FORMS.items()))
    add("--ungraded", action="store_true", help="mechanics is 0, 0.5 or 1, as in the paper")
    add("--calibration", type=Path, metavar="FILE.json", help="from 'physcorr reward fit'")
    add("--subject-model", metavar="ID_OR_DIR", default=subject.model, help="(%(default)s)")
    add("--subject-pairs", type=positive_int, metavar="N", default=subject.pairs, help="of frames (%(default)s)")
    add("--reward-batch", type=positive_int, metavar="N", help="clips judged at once (8; 2 by a language judge)")
    add_language_arguments(parser)
    add_executor_arguments(parser)


def chosen_language_judge(args: argparse.Namespace) -> LanguageJudge:
    viewer = VideoLanguageModel(**_given(model=args.judge_model, frames=args.judge_frames, pixels=args.judge_pixels))
    writer = QuestionWriter(cache=args.cache, **_given(model=args.writer_model, threshold=args.relevance))
    return LanguageJudge(viewer, read_questions(args.questions) if args.questions else {}, writer)


def chosen_reward(args: argparse.Namespace, default_judge: str = "rollout") -> PhysicsRM:
    flags = [name for name in _LANGUAGE_FLAGS if getattr(args, name) is not None]
    judge = args.judge or ("language" if flags else "rollout" if args.scene else default_judge)
    if unused := flags if judge == "rollout" else ["scene"] * bool(args.scene):
        raise InputError(f"the {judge} judge does not use --{unused[0].replace('_', '-')}; drop it")
    calibration, fitted = read_calibration(args.calibration) if args.calibration else (Calibration(), {})
    reward = PhysicsRM(
        RolloutJudge(args.scene) if judge == "rollout" else chosen_language_judge(args),
        SubjectConsistency(args.subject_model, args.subject_pairs),
        calibration,
        args.form or fitted.get("form", ""),
        not args.ungraded,
        args.cache,
        args.reward_batch or (8 if judge == "rollout" else 2),
        args.workers,
        args.scheduler,
    )
    for name, value in describe_reward(reward).items():
        if fitted.get(name, value) != value:
            raise InputError(f"{args.calibration} was fitted with {name} {fitted[name]}, not {value}; match it, or refit")
    return reward


def describe_reward(reward: PhysicsRM) -> dict[str, object]:
    """What a calibration holds good for."""
    judge = reward.judge.viewer.model if isinstance(reward.judge, LanguageJudge) else "rollout"
    return {"judge": judge, "form": reward.form, "graded": reward.graded, "subject_model": reward.subject.model}


def _given(**options: object) -> dict:
    return {name: value for name, value in options.items() if value is not None}
