"""`physcorr train`: make the built-in model, a drop model, a Wan transformer of any size, or the ball detector."""

import argparse
import os
import shlex
from contextlib import nullcontext
from pathlib import Path

from ..errors import InputError
from ..experiments.limits import MOST_FRAMES, MOST_SEED
from .options import add_overwrite_argument, positive_float, positive_int, whole

_MOST_WIDTH, _MOST_LAYERS, _MOST_BATCH = 8192, 100, 1024  # the largest Wan is 5120 wide, with 40 layers
_WAN_SETTINGS = ("width", "layers", "heads", "ffn_width", "batch", "frames", "learning_rate")
_OWN_OPTIONS = {
    "built-in": ("autoencoder_steps",),
    "drop": ("autoencoder_steps", "batch"),
    "wan": ("vae", *_WAN_SETTINGS),
    "detector": (),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        default=Path("physcorr-out/model"),
        help="checkpoints and the result; the same command resumes (%(default)s)",
    )
    parser.add_argument("--architecture", choices=_OWN_OPTIONS, default="built-in", help="(%(default)s)")
    parser.add_argument(
        "--steps", type=positive_int, metavar="N", default=24000, help="of the denoiser or the detector (%(default)s)"
    )
    parser.add_argument("--autoencoder-steps", type=positive_int, metavar="N", help="(a quarter of --steps)")
    parser.add_argument(
        "--seed", type=whole(0, MOST_SEED), metavar="S", default=0, help="of the weights and the clips (0)"
    )
    parser.add_argument("--bf16", action="store_true", help="mixed precision; faster on GPUs and on CPUs with bf16")
    parser.add_argument("--compile", action="store_true", help="use torch.compile; needs a C++ compiler")
    add_overwrite_argument(parser)
    wan = parser.add_argument_group("--architecture wan", "The published size is --width 1536 --layers 30.")
    wan.add_argument("--vae", metavar="ID_OR_DIR", help="a Wan VAE, or a pipeline that has one; it is not trained")
    wan.add_argument("--width", type=whole(1, _MOST_WIDTH), metavar="N", help="(256)")
    wan.add_argument("--layers", type=whole(1, _MOST_LAYERS), metavar="N", help="(6)")
    wan.add_argument("--heads", type=positive_int, metavar="N", help="(one for each 128 of the width)")
    wan.add_argument("--ffn-width", type=whole(1, 8 * _MOST_WIDTH), metavar="N", help="(35/6 of the width)")
    wan.add_argument(
        "--batch", type=whole(1, _MOST_BATCH), metavar="N", help="clips a step, on each process (4; 256 for drop)"
    )
    wan.add_argument("--frames", type=whole(2, MOST_FRAMES), metavar="N", help="of each clip (49)")
    wan.add_argument("--learning-rate", type=positive_float, metavar="X", help="(0.4 / the width)")


def run(args: argparse.Namespace) -> None:
    for name, value in vars(args).items():
        users = [architecture for architecture, names in _OWN_OPTIONS.items() if name in names]
        if users and args.architecture not in users and value is not None:
            raise InputError(f"--{name.replace('_', '-')} needs --architecture {' or '.join(users)}")

    if args.compile and args.architecture == "detector":
        raise InputError("the detector is trained without torch.compile; drop --compile")

    from ..runs import claim, enough_memory, refuse_unwritable

    refuse_unwritable(args.out)
    # Under `accelerate launch`, the first process holds the folder for all.
    held = claim(args.out) if os.environ.get("RANK", "0") == "0" else nullcontext()
    with held, enough_memory("free some, or lower a Wan transformer's --batch, --frames or --width"):
        trainers = {"built-in": _train_builtin, "drop": _train_drop, "wan": _train_wan, "detector": _train_detector}
        path = trainers[args.architecture](args)
    use = "score CLIP --detector" if args.architecture == "detector" else "guide --model"
    print(f"model: {path}\ntry it: physcorr {use} {shlex.quote(str(path))}")


def _train_detector(args: argparse.Namespace) -> Path:
    from ..models.detector.recipe import train_detector

    return train_detector(args.steps, args.seed, args.out, args.bf16, args.overwrite)


def _train_builtin(args: argparse.Namespace) -> Path:
    from ..models.builtin.recipe import Recipe, train

    recipe = Recipe(args.steps, _autoencoder_steps(args), args.seed, args.bf16, args.compile)
    return train(recipe, args.out, args.overwrite)


def _train_drop(args: argparse.Namespace) -> Path:
    from ..models.drop.recipe import BATCH, drop_recipe, train_drop

    recipe = drop_recipe(args.steps, args.batch or BATCH, args.seed)
    return train_drop(recipe, _autoencoder_steps(args), args.out, args.bf16, args.compile, args.overwrite)


def _autoencoder_steps(args: argparse.Namespace) -> int:
    return args.autoencoder_steps or -(-args.steps // 4)


def _train_wan(args: argparse.Namespace) -> Path:
    if not args.vae:
        raise InputError("--architecture wan needs --vae, such as Wan-AI/Wan2.1-T2V-1.3B-Diffusers")

    from ..models.pinned.recipe import WanRecipe, train_wan

    given = {name: value for name in _WAN_SETTINGS if (value := vars(args)[name]) is not None}
    return train_wan(
        WanRecipe(args.steps, seed=args.seed, **given), args.vae, args.out, args.bf16, args.compile, args.overwrite
    )
