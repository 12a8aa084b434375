"""Command-line flags that choose a model, and what to ask of it."""

import argparse
from typing import TYPE_CHECKING, Any

from .options import positive_int

if TYPE_CHECKING:
    from ..models import Adapter, Sampling


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument("--model", metavar="ID_OR_DIR", help="a diffusers pipeline (the built-in model)")
    group.add_argument("--steps", type=positive_int, metavar="K", default=50, help="sampler steps (50)")


def chosen_model(args: argparse.Namespace) -> tuple["Adapter", "Sampling", dict[str, Any]]:
    """The loaded model, what to ask of it, and how a record should name it."""
    from ..models import Sampling, load_model

    return load_model(args.model), Sampling(steps=args.steps), {"model": args.model or "built-in"}
