"""Command-line flags of `physcorr dpo`. A flag that is not given takes its value from the recipe."""

import argparse
from pathlib import Path

from ..dpo.settings import RECIPES
from ..experiments.limits import MOST_SEED
from .options import natural_int, positive_float, positive_int, whole

FIRST_TRAINING_CASE, FIRST_FRESH_CASE, FRESH_CASES = 1_000_000, 10_000, 128
_MOST_CASES = 100_000


def add_case_arguments(parser: argparse.ArgumentParser, first_case: int) -> None:
    group = parser.add_argument_group("cases", "By default, prompts for a model that reads text, and else billiards.")
    group.add_argument("--cases", type=whole(1, _MOST_CASES), metavar="N", help="at most this many")
    group.add_argument("--first-case", type=natural_int, metavar="S", default=first_case, help="(%(default)s)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--prompts", type=Path, nargs="+", metavar="FILE", help="a prompt on each line (the shipped lists)")
    add("--contexts", type=Path, nargs="+", metavar="PATH", help="clips to continue, folders, or a CSV: video, prompt")
    add("--simulated", action="store_true", help="continue billiards cases, even if the model reads text")


def add_pair_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("pairs").add_argument
    add("--hard-prompts", type=Path, metavar="FILE", help="to mix with --prompts at 1:2")
    add("--samples", type=whole(2, 256), metavar="N", help="of each case")
    add("--pair-steps", type=whole(1, 1000), metavar="K", help="sampler steps for these (at most --steps)")
    add("--shared-noise", type=float, metavar="R", help="the correlation between their starting latents")
    add("--guided", action="store_true", default=None, help="add a sample under trajectory guidance to each group")
    add("--alpha", type=float, help="the power of the density weights; 0 is plain DPO")
    add("--weight-cap", type=positive_float, metavar="X", help="times the median weight")


def add_training_arguments(parser: argparse.ArgumentParser, *steps_alias: str) -> None:
    add = parser.add_argument_group("training").add_argument
    add("--train-steps", *steps_alias, type=positive_int, metavar="N")
    add("--batch", type=positive_int, metavar="N", help="pairs at once, on each process")
    add("--accumulation", type=positive_int, metavar="N", help="batches a step, on each process")
    add("--learning-rate", type=positive_float, metavar="RATE")
    add("--decay", type=float, metavar="SHARE", help="the last share of the steps, over which that rate falls to 0")
    add("--beta", type=positive_float)
    add("--supervised", type=float, metavar="X", help="add this many times the winner's error to the loss")
    add("--objective", choices=("dpo", "winners"), help="winners is plain supervised tuning")
    add("--reference", choices=("base", "start"), help="the model with no LoRA, or with the one that it starts from")
    add("--local", action=argparse.BooleanOptionalAction, help="prefer by ball and frame; for the built-in model")
    add("--levels", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of noise, from 0, clean, to 1")
    add("--rank", type=whole(1, 1024), metavar="R", help="of the LoRA")
    add("--targets", nargs="+", metavar="NAME", help="the ends of its layers' names (the attention's)")
    add("--validation-cases", type=whole(0, _MOST_CASES), metavar="N", help="0 keeps the last step's weights")
    add("--validations", type=positive_int, metavar="N", help="after the one before the first step")
    add("--mixed-precision", choices=("no", "bf16", "fp16"), help="(as the model's weights)")
    add("--gradient-checkpointing", action="store_true", default=None)
    add("--seed", type=whole(0, MOST_SEED), metavar="S", help="of the LoRA's start and of the batches")


def add_recipe_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipe", choices=RECIPES, help="the defaults (built-in for that model, and else paper)")
