"""`physcorr dpo`: make preference pairs, train a LoRA on them, and test it on fresh cases."""

import argparse
from pathlib import Path

from . import dpo_options
from .actions import add_actions
from .dpo_options import FIRST_FRESH_CASE, FIRST_TRAINING_CASE, FRESH_CASES
from .model_options import add_model_arguments
from .options import add_overwrite_argument, positive_int
from .reward_options import add_reward_arguments

_RUNS = Path("physcorr-out")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pairs, train, evaluation, whole = parsers = add_actions(
        parser,
        pairs="sample each case several times, and pair its best clip with its worst",
        train="train a LoRA on pairs; also under 'accelerate launch'",
        evaluate="compare a model without and with a LoRA on fresh cases (by default, the shipped one)",
        run="make pairs, train and evaluate, in one command",
    )
    for each, name in zip(parsers, ("pairs", "tuned", "evaluation", "dpo"), strict=True):
        each.add_argument(
            "--out", type=Path, metavar="DIR", default=_RUNS / name, help="resumes from here (%(default)s)"
        )
    for each in (pairs, evaluation, whole):
        dpo_options.add_case_arguments(each, FIRST_FRESH_CASE if each is evaluation else FIRST_TRAINING_CASE)
        add_model_arguments(each)
        add_reward_arguments(each)
        add_overwrite_argument(each)
    for each in (pairs, train, whole):
        dpo_options.add_recipe_argument(each)
    for each in (pairs, whole):
        dpo_options.add_pair_arguments(each)
    dpo_options.add_training_arguments(train, "--steps")
    dpo_options.add_training_arguments(whole)
    pairs.add_argument("--clips", type=Path, metavar="PATH", help="pair your own: a folder of groups, or a CSV file")
    train.add_argument("pairs", type=Path, metavar="PAIRS", help="the folder that 'physcorr dpo pairs' wrote")
    for flag in ("model", "vae", "lora", "device"):
        train.add_argument(f"--{flag}", help="(the pairs' own)")
    train.add_argument("--dtype", choices=("float32", "bfloat16", "float16"), help="(the pairs' own)")
    evaluation.add_argument("--vbench", choices=("1", "2"), help="only write clips of --prompts, for this VBench")
    evaluation.add_argument("--samples", type=positive_int, metavar="N", help="of each prompt (as that VBench asks)")
    whole.add_argument("--rounds", type=positive_int, metavar="N", help="of pairs and training")
    whole.add_argument("--fresh-cases", type=positive_int, metavar="N", default=FRESH_CASES, help="(%(default)s)")


def run(args: argparse.Namespace) -> int | None:
    from ..runs import enough_memory
    from .dpo_actions import ACTIONS

    sampling, training = (
        "lower --frames or --resolution, or try --offload",
        "lower --batch, or try --gradient-checkpointing",
    )
    with enough_memory({"train": training, "run": f"{sampling}; to train, {training}"}.get(args.action, sampling)):
        return ACTIONS[args.action](args)
