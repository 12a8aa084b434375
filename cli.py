"""The command line: picks a command's module and hands it the arguments."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

# Absolute imports, because this file also runs as a script.
from physcorr import __version__
from physcorr.errors import InputError
from physcorr.startup import spare_the_collector

COMMANDS = {
    "guide": "continue a clip with and without physics guidance, and score both",
    "score": "track the balls in clips and score their motion against a simulator",
    "plan": "find the lawful path nearest to a clip's own, and move its balls onto it, with no model",
    "sweep": "run a grid of settings against their controls, and say which is better",
    "report": "write a sweep's results as one HTML page",
    "scene": "write a clip's look and laws as an editable TOML file",
    "simulate": "write simulated clips as MP4 and NPZ",
    "train": "train a video diffusion model, or the ball detector, on simulated clips",
    "reward": "score the physical plausibility of any clip with PhysicsRM, fit it, or distil its judge",
    "dpo": "fine-tune a model on its own clips, ranked by PhysicsRM, and test the result",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def _build_parser(chosen: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="physcorr", description="Score and steer the physics of balls in generated video.")
    parser.add_argument("--version", action="version", version=f"physcorr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in chosen:  # the other commands' imports would slow the start
            module = import_module(f"physcorr.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if argv is None:  # the process is ours, and not a caller's
        argv = sys.argv[1:]
        spare_the_collector()
    try:
        args = _build_parser(argv[:1]).parse_args(argv)
        return args.run(args) or 0
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(f"physcorr: error: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("physcorr: error: out of memory; use fewer workers, a smaller batch or a smaller clip", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("physcorr: interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
