"""Command-line flags that choose a reward."""

import argparse

from ..dpo import defaults
from ..dpo.defaults import FORMS
from .options import add_detector_argument, add_executor_arguments, positive_float, positive_int


def add_language_arguments(parser: argparse.ArgumentParser, model_flag: str = "--judge-model") -> None:
    add = parser.add_argument_group("video-language judge").add_argument
    add(model_flag, dest="judge_model", metavar="ID_OR_DIR", help=f"({defaults.JUDGE_MODEL})")
    add("--judge-frames", type=positive_int, metavar="N", help=f"frames shown ({defaults.JUDGE_FRAMES})")
    add("--judge-pixels", type=positive_int, metavar="N", help=f"their longer side ({defaults.JUDGE_PIXELS})")
    add("--questions", metavar="FILE.csv", help="your own questions: prompt, question, answer")
    add("--writer-model", metavar="ID_OR_DIR", help=f"writes each other prompt's ({defaults.WRITER_MODEL})")
    add("--relevance", type=positive_float, help=f"a written question's least cosine ({defaults.LEAST_RELEVANCE})")


def add_reward_arguments(parser: argparse.ArgumentParser) -> None:
    add = (group := parser.add_argument_group("reward")).add_argument
    add("--judge", choices=("rollout", "language"), help="of mechanics (rollout; language for clips made from prompts)")
    add("--scene", metavar="FILE|billiards", help="the rollout judge's (each clip's NPZ, or inferred from its context)")
    add_detector_argument(group)
    add("--form", choices=FORMS, help="; ".join(f"{name}: {meaning}" for name, meaning in FORMS.items()))
    add("--ungraded", action="store_true", help="mechanics is 0, 0.5 or 1, as in the paper")
    add("--calibration", metavar="FILE.json", help="from 'physcorr reward fit'")
    add("--subject-model", metavar="ID_OR_DIR", help=f"({defaults.SUBJECT_MODEL})")
    add("--subject-pairs", type=positive_int, metavar="N", help=f"of neighbouring frames ({defaults.SUBJECT_PAIRS})")
    add("--reward-batch", type=positive_int, metavar="N", help="clips judged at once (8; 2 by a language judge)")
    add_language_arguments(parser)
    add_executor_arguments(parser)
