"""`physcorr train`: make the built-in model from scratch."""

import argparse
from pathlib import Path

from .options import add_overwrite_argument, natural_int, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        default=Path("physcorr-out/model"),
        help="checkpoints and the result; the same command resumes (%(default)s)",
    )
    parser.add_argument("--steps", type=positive_int, metavar="N", default=24000, help="of the denoiser (%(default)s)")
    parser.add_argument("--autoencoder-steps", type=positive_int, metavar="N", help="(a quarter of --steps)")
    parser.add_argument("--seed", type=natural_int, metavar="S", default=0)
    parser.add_argument("--bf16", action="store_true", help="mixed precision; faster on GPUs and on CPUs with bf16")
    parser.add_argument("--compile", action="store_true", help="use torch.compile; needs a C++ compiler")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from ..models.builtin.recipe import Recipe, train

    recipe = Recipe(args.steps, args.autoencoder_steps or -(-args.steps // 4), args.seed, args.bf16, args.compile)
    folder = train(recipe, args.out, args.overwrite)
    print(f"model: {folder}\ntry it: physcorr guide --model {folder}")
