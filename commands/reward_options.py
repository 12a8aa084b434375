"""Command-line flags that choose a reward."""

import argparse

from ..dpo.reward import QuestionWriter, SubjectConsistency, VideoLanguageModel
from ..dpo.reward.calibration import FORMS
from .options import add_executor_arguments, positive_float, positive_int


def add_language_arguments(parser: argparse.ArgumentParser, model_flag: str = "--judge-model") -> None:
    add, viewer = parser.add_argument_group("video-language judge").add_argument, VideoLanguageModel
    add(model_flag, dest="judge_model", metavar="ID_OR_DIR", help=f"({viewer.model})")
    add("--judge-frames", type=positive_int, metavar="N", help=f"frames shown ({viewer.frames})")
    add("--judge-pixels", type=positive_int, metavar="N", help=f"their longer side ({viewer.pixels})")
    add("--questions", metavar="FILE.csv", help="your own questions: prompt, question, answer")
    add("--writer-model", metavar="ID_OR_DIR", help=f"writes each other prompt's ({QuestionWriter.model})")
    add("--relevance", type=positive_float, help=f"a written question's least cosine ({QuestionWriter.threshold})")


def add_reward_arguments(parser: argparse.ArgumentParser) -> None:
    add, subject = parser.add_argument_group("reward").add_argument, SubjectConsistency
    add("--judge", choices=("rollout", "language"), help="of mechanics (rollout; language for clips made from prompts)")
    add("--scene", metavar="FILE|billiards", help="the rollout judge's (each clip's NPZ, or inferred from its context)")
    add("--form", choices=FORMS, help="; ".join(f"{name}: {meaning}" for name, meaning in FORMS.items()))
    add("--ungraded", action="store_true", help="mechanics is 0, 0.5 or 1, as in the paper")
    add("--calibration", metavar="FILE.json", help="from 'physcorr reward fit'")
    add("--subject-model", metavar="ID_OR_DIR", help=f"({subject.model})")
    add("--subject-pairs", type=positive_int, metavar="N", help=f"of neighbouring frames ({subject.pairs})")
    add("--reward-batch", type=positive_int, metavar="N", help="clips judged at once (8; 2 by a language judge)")
    add_language_arguments(parser)
    add_executor_arguments(parser)
